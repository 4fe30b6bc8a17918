//! What families are built from.

pub mod activation;
pub mod bart_layout;
pub mod directions;
pub mod hugging_face;
pub mod language_codes;
pub mod positions;
pub mod settings;
pub mod side;
pub mod source;
pub mod special_tokens;
pub mod vocabularies;
pub mod vocabulary_files;
pub mod weights;
pub mod word_list;
