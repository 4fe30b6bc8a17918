//! The files that hold one side's vocabulary, and what is in them.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use super::side::Side;
use super::{special_tokens, word_list};
use crate::container::{Span, text};
use crate::family::Hints;
use crate::file_names::{is_sentencepiece, names, plain_name};
use crate::flag_error::flag_error;
use crate::vocabulary::{Splitting, Vocabulary};

const TOKENIZER_JSON: &str = "tokenizer.json";

/// Where one side's vocabulary is. With both files, the first cuts text and the second numbers it.
#[derive(Default)]
pub struct Files {
    /// A SentencePiece model, a `tokenizer.json` or a `merges.txt`.
    pub subwords: Option<PathBuf>,
    pub word_list: Option<PathBuf>,
    /// The unknown token, for a word list that leaves it out and means it to come last.
    pub implied_unknown: Option<String>,
}

impl Files {
    /// Puts `path` in the place that its name suggests.
    pub fn with(mut self, path: Option<&PathBuf>) -> Self {
        match path {
            // It numbers its own pieces.
            Some(path) if plain_name(path).ends_with(TOKENIZER_JSON) => {
                (self.subwords, self.word_list) = (Some(path.clone()), None);
            }
            Some(path) if is_sentencepiece(&plain_name(path)) => self.subwords = Some(path.clone()),
            Some(path) => self.word_list = Some(path.clone()),
            None => {}
        }
        self
    }
}

/// The one file among those `found` that could be a side's vocabulary. A guess between several
/// would still translate fluently, so it is left to the user.
pub fn only_file(mut found: Vec<PathBuf>, side: Side) -> Result<Option<PathBuf>> {
    ensure!(
        found.len() <= 1,
        flag_error!(
            "several files could be its {side} vocabulary ({}); \
             give each side's with --source-vocab and --target-vocab",
            names(&found)
        )
    );
    Ok(found.pop())
}

/// All that decides one side's vocabulary. Sides with equal contents share one.
#[derive(PartialEq)]
pub enum Contents {
    Pieces { model: Vec<u8>, ids: Option<Vec<String>> },
    TokenizerJson(String),
    Merges { merges: String, ids: Vec<String> },
    Words { words: Vec<String>, splitting: Splitting, unknown: u32 },
}

impl Contents {
    pub fn read(files: Files, side: Side, hints: &Hints) -> Result<Self> {
        let mut words =
            files.word_list.as_deref().map(|path| word_list::read(path, side)).transpose()?;
        if let (Some(words), Some(unknown)) = (&mut words, &files.implied_unknown)
            && !words.contains(unknown)
        {
            words.push(unknown.clone());
        }
        match (files.subwords.as_deref(), words) {
            (Some(path), _) if plain_name(path).ends_with(TOKENIZER_JSON) => {
                Ok(Self::TokenizerJson(text::read(path)?))
            }
            (Some(path), Some(ids)) if path.ends_with("merges.txt") => {
                Ok(Self::Merges { merges: text::read(path)?, ids })
            }
            (Some(path), ids) => Ok(Self::Pieces { model: Span::open(path)?.to_vec()?, ids }),
            (None, Some(words)) => Self::from_words(
                words,
                hints.unk.as_ref().or(files.implied_unknown.as_ref()),
                side,
                hints,
            ),
            (None, None) => bail!(flag_error!(
                "there is no {side} vocabulary beside it; give one with --{side}-vocab, \
                 or with --vocab if both sides share it"
            )),
        }
    }

    fn from_words(
        words: Vec<String>,
        unknown: Option<&String>,
        side: Side,
        hints: &Hints,
    ) -> Result<Self> {
        let is_common =
            |test: fn(&&String) -> bool| words.iter().filter(test).count() > words.len() / 20;
        ensure!(
            !is_common(|word| word.starts_with('▁')),
            flag_error!(
                "the {side} vocabulary lists SentencePiece pieces; \
                 give the .spm or .model file that makes them with --{side}-vocab"
            )
        );
        ensure!(
            !is_common(|word| word.ends_with("@@")
                || word.starts_with("##")
                || word.starts_with('Ġ')),
            flag_error!(
                "the {side} vocabulary lists subwords that cannot be used alone; \
                 give a SentencePiece model or a tokenizer.json with --{side}-vocab"
            )
        );
        let splitting = side.pick(hints.source_split, hints.target_split).or(hints.split);
        let splitting = splitting.with_context(|| {
            flag_error!(
                "a word list does not say how {side} text was cut; give --{side}-split (or --split \
                 for both sides) with words, characters or spaces"
            )
        })?;
        let id_of = |spelling: &str| Some(words.iter().position(|word| word == spelling)? as u32);
        let unknown = special_tokens::UNKNOWN.find(unknown.map(String::as_str), id_of)?;
        Ok(Self::Words { words, splitting, unknown })
    }

    pub fn build(&self, side: Side, hints: &Hints) -> Result<Vocabulary> {
        let built = match self {
            Self::Pieces { model, ids: None } => Vocabulary::from_sentencepiece(model),
            Self::Pieces { model, ids: Some(ids) } => Vocabulary::from_sentencepiece(model)
                .and_then(|pieces| pieces.with_ids(ids.clone())),
            Self::TokenizerJson(json) => Vocabulary::from_tokenizer_json(json),
            Self::Merges { merges, ids } => Vocabulary::from_merges(ids.clone(), merges),
            Self::Words { words, splitting, unknown } => {
                // A list without capitals could only make unknown words of them.
                let mut ordinary = words.iter().filter(|word| !special_tokens::is_well_known(word));
                let lowercase =
                    hints.lowercase || !ordinary.any(|word| word.contains(char::is_uppercase));
                Vocabulary::from_words(words.clone(), *splitting, lowercase, *unknown)
            }
        };
        built.with_context(|| format!("cannot use the {side} vocabulary"))
    }
}
