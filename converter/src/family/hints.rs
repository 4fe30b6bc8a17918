//! What the user knows of a model and its files do not say.
#![allow(rustdoc::broken_intra_doc_links, reason = "`[default: ...]` is for --help")]

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use pocketmt::format::{Activation, NormPlacement};

use crate::vocabulary::Splitting;

/// Each field is the flag of the same name, and overrides what the checkpoint says.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Hints {
    /// The language that the model translates from, such as `en`
    #[arg(long, value_name = "LANG")]
    pub from: Option<String>,
    /// The language that it translates into; of a model with several, only this one is kept
    #[arg(long, value_name = "LANG")]
    pub to: Option<String>,
    /// The task prefix that a T5 model expects before the text, or "" for none
    #[arg(long, value_name = "TEXT")]
    pub prefix: Option<String>,
    /// The licence to record in the model file [default: the model card's]
    #[arg(long, alias = "license", value_name = "NAME")]
    pub licence: Option<String>,
    /// What to call the source in the model's origin, instead of its file or folder name.
    #[arg(skip)]
    pub name: Option<String>,

    /// The vocabulary of both sides: a SentencePiece model (.spm, .model), a tokenizer.json, or a
    /// list or dict of words (.txt, .json, .yml, .pt, .pkl) [default: the one beside the checkpoint]
    #[arg(long, value_name = "FILE", help_heading = VOCABULARY)]
    pub vocab: Option<PathBuf>,
    /// The source side's own vocabulary
    #[arg(long, value_name = "FILE", help_heading = VOCABULARY)]
    pub source_vocab: Option<PathBuf>,
    /// The target side's own vocabulary
    #[arg(long, value_name = "FILE", help_heading = VOCABULARY)]
    pub target_vocab: Option<PathBuf>,
    /// How text was cut for a word list: into words and punctuation, into characters, or at spaces
    #[arg(long, value_name = "HOW", value_parser = one_of(SPLITTINGS), help_heading = VOCABULARY)]
    pub split: Option<Splitting>,
    /// The same, for the source side alone
    #[arg(long, value_name = "HOW", value_parser = one_of(SPLITTINGS), help_heading = VOCABULARY)]
    pub source_split: Option<Splitting>,
    /// The same, for the target side alone
    #[arg(long, value_name = "HOW", value_parser = one_of(SPLITTINGS), help_heading = VOCABULARY)]
    pub target_split: Option<Splitting>,
    /// Lower-case text before looking it up in a word list [default: if the list has no capitals]
    #[arg(long, help_heading = VOCABULARY)]
    pub lowercase: bool,
    /// The start token, by spelling or id [default: `<s>`, `<bos>`, `BOS` or the like]
    #[arg(long, value_name = "TOKEN", help_heading = VOCABULARY)]
    pub bos: Option<String>,
    /// The end token, by spelling or id [default: `</s>`, `<eos>`, `EOS` or the like]
    #[arg(long, value_name = "TOKEN", help_heading = VOCABULARY)]
    pub eos: Option<String>,
    /// A word list's unknown token, by spelling or id [default: `<unk>`, `UNK` or the like]
    #[arg(long, value_name = "TOKEN", help_heading = VOCABULARY)]
    pub unk: Option<String>,
    /// Which of the start and end tokens surrounded each source sentence in training
    #[arg(long, value_name = "TOKENS", help_heading = VOCABULARY)]
    pub source_frame: Option<Frame>,

    /// The number of attention heads (`h` or `nhead` in the training code)
    #[arg(long, value_name = "N", help_heading = PYTORCH)]
    pub heads: Option<usize>,
    /// Where the layer norms are: pre is x + f(norm(x)), post is norm(x + f(x))
    #[arg(long, value_name = "PLACE", value_parser = one_of(PLACEMENTS), help_heading = PYTORCH)]
    pub norm: Option<NormPlacement>,
    /// The layer norms' epsilon [default: 1e-5; 1e-6 for the Annotated Transformer's own norm]
    #[arg(long, value_name = "X", help_heading = PYTORCH)]
    pub norm_epsilon: Option<f32>,
    /// The feed-forward activation [default: relu]
    #[arg(long, value_name = "NAME", value_parser = one_of(ACTIVATIONS), help_heading = PYTORCH)]
    pub activation: Option<Activation>,
    /// Whether embeddings are multiplied by the square root of the model's width
    #[arg(long, value_name = "ANSWER", value_parser = one_of(ANSWERS), help_heading = PYTORCH)]
    pub scale_embeddings: Option<bool>,
    /// How the position sinusoids are laid out, if the checkpoint does not store them
    #[arg(long, value_name = "LAYOUT", help_heading = PYTORCH)]
    pub positions: Option<Sinusoids>,
    /// Read only the tensors whose names begin so, from a checkpoint that holds several models
    #[arg(long, value_name = "PREFIX", help_heading = PYTORCH)]
    pub tensor_prefix: Option<String>,
    /// The tensor that embeds source tokens, if its name does not show it
    #[arg(long, value_name = "NAME", help_heading = PYTORCH)]
    pub source_embedding: Option<String>,
    /// The tensor that embeds target tokens, if its name does not show it
    #[arg(long, value_name = "NAME", help_heading = PYTORCH)]
    pub target_embedding: Option<String>,
    /// The output layer's weight, if its name does not show it; the target embedding if tied
    #[arg(long, value_name = "NAME", help_heading = PYTORCH)]
    pub output_weight: Option<String>,
}

/// The tokens around a source sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Frame {
    /// The start token before it, and the end token after it
    Both,
    /// The start token alone
    Start,
    /// The end token alone
    End,
    /// Neither
    None,
}

/// Where the sines and cosines of a position go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Sinusoids {
    /// Sines in even channels and cosines in odd ones, as in the paper
    Interleaved,
    /// All the sines, then all the cosines
    Halves,
    /// As halves, with the longest wavelength exactly 10000 times the shortest
    Marian,
}

impl Hints {
    /// The flags that were given, among those that only some families have a use for.
    pub(super) fn special_flags(&self) -> impl Iterator<Item = &'static str> {
        [
            ("--prefix", self.prefix.is_some()),
            ("--bos", self.bos.is_some()),
            ("--eos", self.eos.is_some()),
            ("--source-frame", self.source_frame.is_some()),
            ("--heads", self.heads.is_some()),
            ("--norm", self.norm.is_some()),
            ("--norm-epsilon", self.norm_epsilon.is_some()),
            ("--activation", self.activation.is_some()),
            ("--scale-embeddings", self.scale_embeddings.is_some()),
            ("--positions", self.positions.is_some()),
            ("--tensor-prefix", self.tensor_prefix.is_some()),
            ("--source-embedding", self.source_embedding.is_some()),
            ("--target-embedding", self.target_embedding.is_some()),
            ("--output-weight", self.output_weight.is_some()),
        ]
        .into_iter()
        .filter_map(|(flag, given)| given.then_some(flag))
    }
}

impl Frame {
    pub(super) fn has_start(self) -> bool {
        matches!(self, Self::Both | Self::Start)
    }

    pub(super) fn has_end(self) -> bool {
        matches!(self, Self::Both | Self::End)
    }
}

const VOCABULARY: &str = "Vocabulary";
const PYTORCH: &str = "A Transformer trained in PyTorch";

type Choices<T> = &'static [(&'static str, T)];

const ANSWERS: Choices<bool> = &[("yes", true), ("no", false)];
const PLACEMENTS: Choices<NormPlacement> =
    &[("pre", NormPlacement::Pre), ("post", NormPlacement::Post)];
const ACTIVATIONS: Choices<Activation> = &[
    ("relu", Activation::Relu),
    ("gelu", Activation::Gelu),
    ("gelu-tanh", Activation::GeluTanh),
    ("swish", Activation::Swish),
];
const SPLITTINGS: Choices<Splitting> = &[
    ("words", Splitting::Words),
    ("characters", Splitting::Characters),
    ("spaces", Splitting::Spaces),
];

/// Accepts the names of `choices`, and lists them in `--help`.
fn one_of<T>(choices: Choices<T>) -> impl TypedValueParser<Value = T>
where
    T: Copy + Send + Sync,
{
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0)).try_map(|name| {
        let choice = choices.iter().find(|choice| choice.0 == name);
        choice.map(|choice| choice.1).ok_or("not one of the possible values")
    })
}
