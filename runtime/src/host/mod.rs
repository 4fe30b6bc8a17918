//! What an operating system adds: mapped files, threads and streams.
//!
//! | Module | Job |
//! |---|---|
//! | `engine`, `options`, `error` | what users call: one model, or several in a row |
//! | `pivot` | joins the translations of two models |
//! | `leg` | one model of an engine, with its options and buffers |
//! | `batch` | shares the segments of many texts among batches and threads |
//! | `answer` | answers a prompt |
//! | `alignment` | says which words translate which |
//! | `file`, `languages` | open a model, and list its languages |
//! | `terms`, `sheet` | a glossary, and how it is read from a spreadsheet |
//! | `stream` | reads lines of text in bounded memory |

mod alignment;
mod answer;
mod batch;
mod engine;
mod error;
mod file;
mod languages;
mod leg;
mod options;
mod pivot;
mod sheet;
mod stream;
mod terms;

pub use alignment::Alignment;
pub(crate) use alignment::words;
pub use batch::Translation;
pub use engine::Engine;
pub use error::HostError;
pub use file::ModelFile;
pub use options::EngineOptions;
pub use stream::{Window, read_windows};
#[cfg(feature = "documents")]
pub(crate) use stream::{line_count, with_unix_line_ends};
pub use terms::Terms;
