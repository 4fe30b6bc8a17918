//! What a caller may choose.

use crate::format::{BeamStop, Generation, MAX_BEAM, MAX_TOKENS};
use crate::{Direction, Error, Glossary, Kernels, Model, Sampling};

/// How to translate and generate. `batch`, `rows` and `kernels` trade speed and memory, and never
/// change a bit of the result.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The source language. A model with one pair needs neither language.
    pub from: Option<&'a str>,
    /// The target language.
    pub to: Option<&'a str>,
    /// Hypotheses per segment; 1 is greedy search. By default, what the model's authors set.
    pub beam: Option<usize>,
    /// Makes `generate` and `search` draw tokens by chance; a translation never does. With neither
    /// this nor a `beam`, `generate` samples if [the model's authors do](Model::sampling).
    pub sampling: Option<Sampling>,
    /// Scores every token precisely, instead of only those that pass the screen.
    pub full_vocabulary: bool,
    /// Computes log-probabilities even in greedy search of raw text, which alone does without.
    pub scores: bool,
    /// Finds the source of each token or word of a translation. This needs a little more time and
    /// memory, and does not change the text.
    pub alignments: bool,
    /// The fewest tokens of one reply, before its end token. By default, what the authors set.
    pub min_output_tokens: Option<usize>,
    /// The most tokens of one reply, its end token included. By default, what the authors set or
    /// the model holds, and for a translation at most three per source token and sixteen more.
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

impl TextHandling {
    /// What the flags `--raw` and `--no-split` ask for.
    pub fn chosen(raw: bool, no_split: bool) -> Self {
        match (raw, no_split) {
            (true, _) => Self::Raw,
            (false, true) => Self::Lines,
            (false, false) => Self::Sentences,
        }
    }
}

impl Sampling {
    /// Giving any setting asks for sampling. The rest are then those of the model's authors, or
    /// the defaults if they do not sample.
    pub fn chosen(
        model: &Model,
        temperature: Option<f32>,
        top_k: Option<usize>,
        top_p: Option<f32>,
        seed: Option<u64>,
    ) -> Option<Self> {
        let usual = model.sampling().unwrap_or_default();
        ((temperature, top_k, top_p, seed) != (None, None, None, None)).then(|| Self {
            temperature: temperature.unwrap_or(usual.temperature),
            top_k: top_k.unwrap_or(usual.top_k),
            top_p: top_p.unwrap_or(usual.top_p),
            seed: seed.unwrap_or(usual.seed),
        })
    }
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
            sampling: None,
            full_vocabulary: false,
            scores: false,
            alignments: false,
            min_output_tokens: None,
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
    /// The widest beam of any search.
    pub beam: usize,
    pub rows: usize,
    pub screened: bool,
    pub scores: bool,
    pub alignments: Option<Margins>,
    pub choices: Choices,
}

/// What the caller chose over the model's authors.
#[derive(Clone, Copy)]
pub(crate) struct Choices {
    pub beam: Option<u32>,
    pub min_tokens: Option<u32>,
    pub max_tokens: Option<u32>,
    pub sampling: Option<Sampling>,
    /// What the target language makes every reply begin with.
    pub first_token: Option<u32>,
}

/// How many of a source's first and last tokens are not its text. They draw much attention, but
/// translate nothing.
#[derive(Clone, Copy)]
pub(crate) struct Margins {
    pub prefix: usize,
    pub suffix: usize,
}

impl Plan {
    pub fn new(model: &Model, options: &Options) -> Result<Self, Error> {
        let pair = model.direction(options.from, options.to).unwrap_or_default();
        let (header, choices) = (model.header(), Choices::new(model, options, &pair)?);
        let authors = header.generation.beam.max(header.prompting.generation.beam);
        let beam = choices.beam.unwrap_or(authors) as usize;
        Ok(Self {
            kernels: options.kernels,
            batch: within("batch", options.batch, Options::MAX_BATCH)?,
            beam,
            rows: within("rows", options.rows, MAX_TOKENS)?,
            screened: !options.full_vocabulary,
            scores: options.scores || beam > 1 || options.text != TextHandling::Raw,
            alignments: options.alignments.then_some(Margins {
                prefix: pair.source_prefix.len(),
                suffix: pair.source_suffix.len(),
            }),
            choices,
        })
    }
}

impl Choices {
    fn new(model: &Model, options: &Options, pair: &Direction) -> Result<Self, Error> {
        let check = |name, found: Option<usize>, most| {
            found.map(|found| within(name, found, most).map(|found| found as u32)).transpose()
        };
        let longest = model.decoder.max_tokens;
        let max_tokens = check("max_output_tokens", options.max_output_tokens, longest)?;
        let room = options.max_output_tokens.unwrap_or(longest);
        check("min_output_tokens", options.min_output_tokens.filter(|&tokens| tokens > 0), room)?;
        let beam = check("beam", options.beam, MAX_BEAM)?;
        if options.sampling.is_some() && beam > Some(1) {
            return Err(Error::Sampling("sampling follows one hypothesis; leave the beam out"));
        }
        let min_tokens = options.min_output_tokens.map(|tokens| tokens as u32);
        let sampling = options.sampling.map(Sampling::check).transpose()?;
        Ok(Self { beam, min_tokens, max_tokens, sampling, first_token: pair.first_token })
    }

    /// How a prompt is sampled, if it is.
    pub fn prompt_sampling(&self, model: &Model) -> Option<Sampling> {
        self.sampling.or(model.sampling().filter(|_| self.beam.is_none()))
    }

    /// The `authors`' settings with these choices in their place.
    pub fn over(&self, authors: &Generation, samples: bool) -> Generation {
        let beam = if samples { 1 } else { self.beam.unwrap_or(authors.beam) };
        Generation {
            beam,
            // Greedy search is a beam of one that ends with its first end token.
            beam_stop: if beam == 1 { BeamStop::Shrunk } else { authors.beam_stop },
            min_tokens: self.min_tokens.unwrap_or(authors.min_tokens),
            first_token: self.first_token.unwrap_or(authors.first_token),
            ..*authors
        }
    }

    /// The most tokens of a reply that would have a `usual` limit, had the caller not chosen.
    pub fn limit(&self, usual: usize) -> usize {
        let least = self.min_tokens.map_or(0, |tokens| tokens as usize + 1);
        self.max_tokens.map_or(usual.max(least), |tokens| tokens as usize)
    }
}

fn within(name: &'static str, found: usize, most: usize) -> Result<usize, Error> {
    if (1..=most).contains(&found) { Ok(found) } else { Err(Error::Option { name, most, found }) }
}
