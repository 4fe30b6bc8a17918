//! What a caller may choose.

use crate::format::{BeamStop, MAX_BEAM, MAX_TOKENS};
use crate::{Error, Glossary, Kernels, Model};

/// How to translate. `batch`, `rows` and `kernels` trade speed and memory, and never change a bit
/// of the result.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The source language. A model with one pair needs neither language.
    pub from: Option<&'a str>,
    /// The target language.
    pub to: Option<&'a str>,
    /// Hypotheses per segment; 1 is greedy search. By default, what the model's authors set.
    pub beam: Option<usize>,
    /// Scores every token precisely, instead of only those that pass the screen.
    pub full_vocabulary: bool,
    /// Computes log-probabilities even in greedy search of raw text, which alone does without.
    pub scores: bool,
    /// Finds the source of each token or word of a translation. This needs a little more time and
    /// memory, and does not change the text.
    pub alignments: bool,
    /// The most tokens of one translation. By default, three per source token and sixteen more.
    pub max_output_tokens: Option<usize>,
    /// How text is prepared for the model.
    pub text: TextHandling,
    /// Terms with a fixed translation. Raw text ignores them.
    pub glossary: Option<&'a dyn Glossary>,
    /// Segments in flight at once. More are faster in bulk, and each needs its own caches.
    pub batch: usize,
    /// Tokens that share one pass over a matrix. Fewer need less memory, but read weights oftener.
    pub rows: usize,
    /// The instruction set.
    pub kernels: Kernels,
}

/// How text is prepared for the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TextHandling {
    /// Each sentence is a segment. Layout, addresses, placeholders, numbers and emoji survive,
    /// shouting is understood, and loops are caught; `docs/text.md` has it all.
    #[default]
    Sentences,
    /// As `Sentences`, but a line is cut only at tabs and bars, or if it is too long.
    Lines,
    /// Each line goes to the model as it is.
    Raw,
}

impl Options<'_> {
    /// The largest `batch`.
    pub const MAX_BATCH: usize = 1024;

    /// The least memory that is still practical, for microcontrollers.
    pub fn frugal() -> Self {
        Self { rows: 6, ..Self::default() }
    }
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            from: None,
            to: None,
            beam: None,
            full_vocabulary: false,
            scores: false,
            alignments: false,
            max_output_tokens: None,
            text: TextHandling::default(),
            glossary: None,
            batch: 1,
            rows: 72,
            kernels: Kernels::default(),
        }
    }
}

/// Options, checked and completed from a model.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub kernels: Kernels,
    pub batch: usize,
    pub beam: usize,
    pub beam_stop: BeamStop,
    pub rows: usize,
    pub screened: bool,
    pub scores: bool,
    pub alignments: Option<Frame>,
    pub max_output_tokens: Option<usize>,
}

/// How many of a source's first and last tokens are not its text. They draw much attention, but
/// translate nothing.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub prefix: usize,
    pub suffix: usize,
}

impl Plan {
    pub fn new(model: &Model, options: &Options) -> Result<Self, Error> {
        let within = |name, found, most| match found {
            1.. if found <= most => Ok(found),
            _ => Err(Error::Option { name, most, found }),
        };
        let generation = &model.header().generation;
        let beam = within("beam", options.beam.unwrap_or(generation.beam as usize), MAX_BEAM)?;
        let max_output_tokens = options
            .max_output_tokens
            .map(|tokens| within("max_output_tokens", tokens, model.decoder.max_tokens));
        Ok(Self {
            kernels: options.kernels,
            batch: within("batch", options.batch, Options::MAX_BATCH)?,
            beam,
            // Greedy search is a beam of one that ends with its first end token.
            beam_stop: if beam == 1 { BeamStop::Shrunk } else { generation.beam_stop },
            rows: within("rows", options.rows, MAX_TOKENS)?,
            screened: !options.full_vocabulary,
            scores: options.scores || beam > 1 || options.text != TextHandling::Raw,
            alignments: options.alignments.then(|| {
                let pair = model.direction(options.from, options.to).unwrap_or_default();
                Frame { prefix: pair.source_prefix.len(), suffix: pair.source_suffix.len() }
            }),
            max_output_tokens: max_output_tokens.transpose()?,
        })
    }

    /// Continuations that a step considers for each segment. Twice the beam are enough to fill it
    /// even if every hypothesis ends.
    pub fn candidates(&self) -> usize {
        if self.beam_stop == BeamStop::Shrunk { self.beam } else { 2 * self.beam }
    }
}
