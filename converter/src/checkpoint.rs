//! Everything that a family reads from a source: all that the later stages know of it.

use std::sync::Arc;

use pocketmt::Sampling;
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
    /// If there are any, the directions are source languages, each translated into all of these.
    pub targets: Vec<Target>,
    /// The usual limit on source tokens: enough for a sentence, a prompt or an article.
    pub max_tokens: usize,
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
    /// The language's codes, with spaces between them and the usual one first. Empty if the source
    /// does not say, and then any code is accepted.
    pub from: String,
    pub to: String,
    /// Put before the source text: a start token, a task prefix, a language tag.
    pub source_prefix: Vec<u32>,
    /// Put after the source text: the end token.
    pub source_suffix: Vec<u32>,
}

/// A target language that is chosen by the token that a translation begins with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub codes: String,
    pub first_token: u32,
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
    /// When a beam search has finished enough hypotheses.
    pub beam_stop: BeamStop,
    /// A finished hypothesis of `n` tokens, the end included, scores `log p / n^length_penalty`.
    pub length_penalty: f32,
    /// The end token is banned until this many tokens are out.
    pub min_tokens: usize,
    /// The most tokens of a reply, the end token included.
    pub max_tokens: Option<usize>,
    /// Every reply begins with it.
    pub first_token: Option<u32>,
    /// A reply that reaches its limit ends with it.
    pub last_token: Option<u32>,
    /// No run of this many tokens comes twice; 0 allows all.
    pub no_repeat: usize,
    pub sampling: Option<Sampling>,
    /// If translating is a task, with a prefix and settings of its own: the settings for prompts.
    pub for_prompts: Option<Box<Generation>>,
}

impl Direction {
    /// The tokens around the source text.
    pub fn frame(&self) -> impl Iterator<Item = u32> {
        self.source_prefix.iter().chain(&self.source_suffix).copied()
    }
}

impl Generation {
    /// The tokens that start, end or are forced into a reply, those for prompts included.
    pub fn special_tokens(&self) -> impl Iterator<Item = u32> {
        let both = [self].into_iter().chain(self.for_prompts.as_deref());
        both.flat_map(|it| [it.start_token, Some(it.end_token), it.first_token, it.last_token])
            .flatten()
    }

    /// Greedy search with no rules.
    pub fn plain(start_token: Option<u32>, end_token: u32) -> Self {
        Self {
            start_token,
            end_token,
            banned_tokens: Vec::new(),
            beam: 1,
            beam_stop: BeamStop::Unbeaten,
            length_penalty: 1.0,
            min_tokens: 0,
            max_tokens: None,
            first_token: None,
            last_token: None,
            no_repeat: 0,
            sampling: None,
            for_prompts: None,
        }
    }
}
