//! The tables of text handling, cut to a model's vocabularies and languages.

mod languages;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use languages::Language;
pub use languages::word_lists;
use pocketmt::format::{Character, Composition, Role};
use pocketmt::tokenizer::Tokenizer;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::{compose, is_combining_mark};

use crate::checkpoint::Checkpoint;
use crate::vocabulary::{self, Vocabulary};

/// Punctuation, after the ASCII mark that a model reads in its place if it does not know it.
const PUNCTUATION: [&str; 11] = [
    ".…。｡।۔։።",
    ",，、،",
    ";；؛",
    ":：",
    "!！",
    "?？؟",
    "'‘’‚‛‹›´′",
    "\"“”„‟«»「」『』《》″",
    "-‐‑‒–—―・",
    "(（【",
    ")）】",
];
/// Marks that are left to the model only if it knows them.
const OTHER_PUNCTUATION: &str = "/&¿¡";
/// Ligatures, wide letters and Korean letters apart from their syllables. Tokenizers rewrite them.
const VARIANTS: [[char; 2]; 4] = [['ﬀ', 'ﬆ'], ['Ａ', 'Ｚ'], ['ａ', 'ｚ'], ['\u{1100}', '\u{11C2}']];
/// A letter in fewer pieces than this is a stranger, which the model would not copy.
const FAMILIAR_PIECES: usize = 3;

pub struct Lexicon {
    pub characters: Vec<Character>,
    pub compositions: Vec<Composition>,
}

impl Lexicon {
    pub fn new(checkpoint: &Checkpoint) -> Result<Self> {
        let codes = checkpoint.directions.iter().map(|direction| direction.from.as_str());
        let languages: Vec<_> =
            codes.collect::<BTreeSet<_>>().into_iter().map(Language::of).collect();
        let source = &checkpoint.source_vocabulary;
        source.with_tokenizer(vocabulary::Role::Source, |tokenizer| {
            Self::of(checkpoint, &Reader::new(source, tokenizer, &languages))
        })
    }

    fn of(checkpoint: &Checkpoint, reader: &Reader) -> Self {
        let written =
            piece_counts(&checkpoint.target_vocabulary).into_keys().filter(|&c| other_case(c) != c);
        let marks = PUNCTUATION.iter().flat_map(|marks| marks.chars());
        let variants = VARIANTS.iter().flat_map(|&[first, last]| first..=last);
        let known = reader
            .counts
            .keys()
            .copied()
            .chain(written)
            .chain(marks)
            .chain(variants)
            .chain('\0'..='\x7F');
        let known: BTreeSet<char> = known.flat_map(|c| [c, other_case(c)]).collect();
        let described = known.into_iter().map(|c| (c, reader.describe(c)));
        let described: Vec<_> = described
            .filter(|&(c, (role, partner))| {
                c.is_ascii() || role != Role::Unknown || partner != c && !is_variant(c)
            })
            .collect();

        let compositions: BTreeSet<_> =
            described.iter().flat_map(|&(c, _)| compositions(c)).collect();
        Self {
            characters: described
                .into_iter()
                .map(|(c, (role, partner))| Character::new(c, role, partner))
                .collect(),
            compositions: compositions.into_iter().collect(),
        }
    }
}

/// What a model makes of the characters that it reads.
struct Reader<'a> {
    vocabulary: &'a Vocabulary,
    tokenizer: Tokenizer<'a>,
    languages: &'a [&'a Language],
    counts: BTreeMap<char, usize>,
    /// Whether a script without case is one of the model's own. Its rare letters are no strangers.
    reads_uncased: bool,
}

impl<'a> Reader<'a> {
    fn new(
        vocabulary: &'a Vocabulary,
        tokenizer: Tokenizer<'a>,
        languages: &'a [&'a Language],
    ) -> Self {
        let counts = piece_counts(vocabulary);
        let uncased: usize =
            counts.iter().filter(|(c, _)| is_uncased(**c)).map(|(_, count)| count).sum();
        Self {
            vocabulary,
            tokenizer,
            languages,
            reads_uncased: 10 * uncased > vocabulary.len(),
            counts,
        }
    }

    fn describe(&self, c: char) -> (Role, char) {
        if let Some(marks) = PUNCTUATION.iter().find(|marks| marks.contains(c)) {
            let plain = char::from(marks.as_bytes()[0]);
            return match [c, plain].into_iter().find(|&mark| self.spells(mark)) {
                Some(known) => (Role::Punctuation, known),
                None => (Role::Punctuation, plain),
            };
        }
        let is_joiner = matches!(c, '\u{200C}' | '\u{200D}');
        let role = match c {
            _ if !self.spells(c) => Role::Unknown,
            _ if OTHER_PUNCTUATION.contains(c) => Role::Punctuation,
            _ if c.is_alphabetic() => self.letter(c),
            '\u{300}'..='\u{36F}' | '\u{FE00}'..='\u{FE0F}' => Role::Unknown,
            _ if is_combining_mark(c) || is_joiner => {
                if self.reads_uncased {
                    Role::Letter
                } else {
                    Role::Unknown
                }
            }
            _ if c.is_control() || c.is_whitespace() || !c.nfkc().eq([c]) => Role::Unknown,
            _ => Role::Sign,
        };
        (role, other_case(c))
    }

    fn letter(&self, c: char) -> Role {
        let small = if c.is_uppercase() { other_case(c) } else { c };
        let is_own = |language: &&Language| language.letters.is_some_and(|own| own.contains(small));
        let pieces: usize = [c, other_case(c)]
            .iter()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .filter_map(|c| self.counts.get(c))
            .sum();
        match () {
            _ if c.is_ascii() || self.languages.iter().any(is_own) => Role::Letter,
            _ if is_uncased(c) => {
                if self.reads_uncased {
                    Role::Letter
                } else {
                    Role::Unknown
                }
            }
            _ if is_variant(c) => Role::Letter,
            _ if pieces < FAMILIAR_PIECES => Role::Unknown,
            _ if self.languages.iter().all(|language| language.letters.is_some()) => Role::Loan,
            _ => Role::Letter,
        }
    }

    /// Whether `c` becomes pieces of text, rather than nothing, bytes or the unknown token.
    fn spells(&self, c: char) -> bool {
        let (mut tokens, mut scratch) = ([0; 16], vec![0; self.tokenizer.scratch_len()]);
        let count =
            self.tokenizer.encode(c.encode_utf8(&mut [0; 4]), &mut tokens, &mut scratch).tokens;
        let is_text = |&token: &u32| self.vocabulary.text(token).is_some();
        // A list of whole words need not have their letters alone.
        let is_in_words = self.tokenizer.has_whole_words()
            && c.is_alphabetic()
            && c.to_lowercase().chain([c]).any(|c| self.counts.contains_key(&c));
        is_in_words || count > 0 && tokens[..count].iter().all(is_text)
    }
}

/// In how many pieces each character occurs.
fn piece_counts(vocabulary: &Vocabulary) -> BTreeMap<char, usize> {
    let mut counts = BTreeMap::new();
    for text in (0..vocabulary.len() as u32).filter_map(|id| vocabulary.text(id)) {
        text.chars().filter(|&c| c != '▁').for_each(|c| *counts.entry(c).or_default() += 1);
    }
    counts
}

fn is_variant(c: char) -> bool {
    VARIANTS.iter().any(|&[first, last]| (first..=last).contains(&c))
}

fn is_uncased(c: char) -> bool {
    c.is_alphabetic() && !c.is_lowercase() && !c.is_uppercase()
}

fn other_case(c: char) -> char {
    let other: String = if c.is_uppercase() {
        c.to_lowercase().take(1).collect()
    } else {
        c.to_uppercase().collect()
    };
    other.parse().unwrap_or(c)
}

/// The steps from the parts of `c` to `c`. Korean syllables are left to the tokenizer.
fn compositions(c: char) -> Vec<Composition> {
    let mut parts = c.nfd();
    let first = parts.next().unwrap_or(c);
    let steps = parts.filter(|&part| is_combining_mark(part)).scan(first, |letter, accent| {
        let step = [*letter, accent, compose(*letter, accent)?];
        *letter = step[2];
        Some(step.map(u32::from))
    });
    steps.collect()
}
