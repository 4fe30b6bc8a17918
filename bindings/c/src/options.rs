//! What a caller may choose, with zero for every default.

use core::ffi::c_char;
use core::mem;

use pocketmt::{Glossary, Kernels, Model, TextHandling};

use crate::pointers::{self, required};
use crate::status::Failure;

/// How to translate. Zero is the default of every field, so start from `{0}`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Options {
    /// The source language, such as "en". A model with one pair needs neither language.
    pub from: *const c_char,
    /// The target language.
    pub to: *const c_char,
    /// Hypotheses to keep while searching; 1 is greedy. By default, what the model's authors set.
    pub beam: usize,
    /// The fewest tokens of one reply.
    pub min_output_tokens: usize,
    /// The most tokens of one reply.
    pub max_output_tokens: usize,
    /// Optional: makes the functions that generate draw tokens by chance.
    pub sampling: *const Sampling,
    /// Optional: terms with a fixed translation. With `raw` they are not used.
    pub glossary: *const Term,
    /// How many there are.
    pub glossary_terms: usize,
    /// Takes each line as one segment, instead of each sentence.
    pub no_split: bool,
    /// Gives each line to the bare model, with no text handling.
    pub raw: bool,
    /// Scores the whole vocabulary at each step, instead of screening it first.
    pub full_vocabulary: bool,
    /// The instruction set, such as "portable"; by default the fastest. This field and those
    /// after it never change the text.
    pub kernels: *const c_char,
    /// For a translator: tokens that share one pass over the weights; by default 6. More need a
    /// bigger buffer, and are faster.
    pub rows: usize,
    /// For an engine: segments in flight on each thread. By default, as many as are fastest.
    pub batch: usize,
    /// For an engine: threads. By default, one for each core.
    pub threads: usize,
}

/// How to draw tokens; start from `pocketmt_default_sampling`. The settings apply in this order.
#[repr(C)]
pub struct Sampling {
    /// Divides the logits: 1 leaves them, lower is tamer, and 0 always takes the best token.
    pub temperature: f32,
    /// Keeps only so many of the best tokens; 0 keeps all.
    pub top_k: usize,
    /// Keeps only the fewest best tokens that have this share of the probability; 1 keeps all.
    pub top_p: f32,
    /// The same seed, prompt and settings give the same text on every chip.
    pub seed: u64,
}

/// An entry of a glossary.
#[repr(C)]
#[derive(Debug)]
pub struct Term {
    /// Matches whole words. Its small letters match capitals too.
    pub source: *const c_char,
    /// Optional: its translation. Without one, the term is left as it is.
    pub target: *const c_char,
}

// SAFETY: the strings are only read.
unsafe impl Sync for Term {}

/// This `seed`, and for the rest what the model's authors set: NaN and `SIZE_MAX` stand for that.
/// If they do not sample, it is a temperature of 1 and the best 50 tokens.
#[unsafe(no_mangle)]
pub extern "C" fn pocketmt_default_sampling(seed: u64) -> Sampling {
    Sampling { temperature: f32::NAN, top_k: usize::MAX, top_p: f32::NAN, seed }
}

impl Default for Options {
    fn default() -> Self {
        // SAFETY: every field is a number, a `bool` or a raw pointer.
        unsafe { mem::zeroed() }
    }
}

/// The caller's options, checked.
pub(crate) struct Choices<'a> {
    plain: pocketmt::Options<'a>,
    sampling: Option<&'a Sampling>,
    terms: Terms<'a>,
}

impl<'a> Choices<'a> {
    /// Every pointer of `options` must be null or valid for `'a`.
    pub unsafe fn read(options: Option<&Options>) -> Result<Self, Failure> {
        let (options, defaults) =
            (options.copied().unwrap_or_default(), pocketmt::Options::frugal());
        // SAFETY: the caller vouches for the pointers.
        let (from, to, kernels, sampling, terms) = unsafe {
            (
                pointers::string("from", options.from)?,
                pointers::string("to", options.to)?,
                pointers::string("kernels", options.kernels)?,
                options.sampling.as_ref(),
                Terms::read(options.glossary, options.glossary_terms)?,
            )
        };
        let kernels = kernels.map_or(Some(defaults.kernels), Kernels::named);
        let plain = pocketmt::Options {
            from,
            to,
            beam: chosen(options.beam),
            min_output_tokens: chosen(options.min_output_tokens),
            max_output_tokens: chosen(options.max_output_tokens),
            text: TextHandling::chosen(options.raw, options.no_split),
            full_vocabulary: options.full_vocabulary,
            kernels: kernels.ok_or(Failure::Kernels)?,
            rows: chosen(options.rows).unwrap_or(defaults.rows),
            ..defaults
        };
        Ok(Self { plain, sampling, terms })
    }

    pub fn options(&self, model: &Model) -> pocketmt::Options<'_> {
        let glossary = (!self.terms.0.is_empty()).then_some(&self.terms as _);
        let sampling = self.sampling.and_then(|own| own.for_model(model));
        pocketmt::Options { glossary, sampling, ..self.plain }
    }

    #[cfg(not(target_os = "none"))]
    pub fn glossary(&self) -> Option<pocketmt::Terms> {
        (!self.terms.0.is_empty()).then(|| self.terms.pairs().collect())
    }
}

fn chosen(number: usize) -> Option<usize> {
    (number != 0).then_some(number)
}

impl Sampling {
    fn for_model(&self, model: &Model) -> Option<pocketmt::Sampling> {
        let given = |setting: f32| (!setting.is_nan()).then_some(setting);
        let (temperature, top_p) = (given(self.temperature), given(self.top_p));
        let top_k = (self.top_k != usize::MAX).then_some(self.top_k);
        pocketmt::Sampling::chosen(model, temperature, top_k, top_p, Some(self.seed))
    }
}

/// Terms whose strings are known to be text.
#[derive(Debug)]
struct Terms<'a>(&'a [Term]);

impl<'a> Terms<'a> {
    unsafe fn read(terms: *const Term, count: usize) -> Result<Self, Failure> {
        // SAFETY: the caller vouches for the array.
        let terms = Self(unsafe { pointers::array("glossary", terms, count) }?);
        terms.checked().try_for_each(|pair| pair.map(drop))?;
        Ok(terms)
    }

    fn checked(&self) -> impl Iterator<Item = Result<(&'a str, &'a str), Failure>> {
        // SAFETY: the caller of `read` vouches for the strings.
        let string = |string| unsafe { pointers::string("a term of the glossary", string) };
        self.0.iter().map(move |term| {
            let source = required("a term of the glossary", string(term.source)?)?;
            Ok((source.trim(), string(term.target)?.unwrap_or_default().trim()))
        })
    }

    fn pairs(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.checked().flatten()
    }
}

impl Glossary for Terms<'_> {
    fn candidates<'g>(&'g self, _: [char; 2], each: &mut dyn FnMut(&'g str, &'g str)) {
        self.pairs().for_each(|(term, translation)| each(term, translation));
    }
}
