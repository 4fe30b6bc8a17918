//! Everything that a family reads from a source: all that the later stages know of it.

use std::sync::Arc;

use pocketmt::format::BeamStop;

use crate::network::Network;
use crate::vocabulary::Vocabulary;

#[derive(Clone, Debug)]
pub struct Checkpoint {
    pub network: Network,
    pub source_vocabulary: Arc<Vocabulary>,
    /// The same `Arc` as the source's when they are shared.
    pub target_vocabulary: Arc<Vocabulary>,
    pub generation: Generation,
    /// At least one.
    pub directions: Vec<Direction>,
    /// The family and the source's name, such as `T5, google-t5/t5-small`. Never a full path.
    pub origin: String,
    /// Empty if the source does not say.
    pub licence: String,
    /// Tensors of the source that the family had no use for.
    pub unused_tensors: Vec<String>,
}

/// A language pair, and the tokens that ask the model for it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Direction {
    /// A language code; empty if the source does not say, and then any code is accepted.
    pub from: String,
    pub to: String,
    /// Put before the source text: a start token, a task prefix, a language tag.
    pub source_prefix: Vec<u32>,
    /// Put after the source text: the end token.
    pub source_suffix: Vec<u32>,
}

/// How the model's authors decode.
#[derive(Clone, Debug)]
pub struct Generation {
    /// The decoder's first input; `None` is a zero embedding.
    pub start_token: Option<u32>,
    pub end_token: u32,
    /// Never generated.
    pub banned_tokens: Vec<u32>,
    pub beam: usize,
    pub beam_stop: BeamStop,
    /// A finished hypothesis of `n` tokens, the end included, scores `log p / n^length_penalty`.
    pub length_penalty: f32,
    /// The end token is banned until this many tokens are out.
    pub min_tokens: usize,
}
