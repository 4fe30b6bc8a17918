//! The source and target vocabularies, from the files that a family points to.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::positions::MAX_POSITIONS;
use super::side::Side;
use super::special_tokens;
use super::vocabulary_files::{Contents, Files};
use crate::checkpoint::Generation;
use crate::family::Hints;
use crate::flag_error::flag_error;
use crate::network::Network;
use crate::vocabulary::Vocabulary;

/// How many tokens a vocabulary may lack, against the rows of its embedding table.
#[derive(Clone, Copy)]
pub enum Fit {
    /// Only what rounding the table up would add. Any other mismatch shows a wrong file.
    Close,
    /// Any number: the model has tokens that are no part of text.
    Loose,
}

pub struct Vocabularies {
    pub source: Vocabulary,
    /// `None` if it is the source's.
    target: Option<Vocabulary>,
}

impl Vocabularies {
    /// Reads what `files` names for each side, but prefers what the user gave.
    pub fn read(
        network: &Network,
        fit: Fit,
        hints: &Hints,
        files: impl Fn(Side) -> Result<Files>,
    ) -> Result<Self> {
        let contents =
            |side: Side| Contents::read(files(side)?.with(side.given_file(hints)), side, hints);
        let (source, target) = (contents(Side::Source)?, contents(Side::Target)?);
        let rows =
            |side: Side| side.pick(&network.encoder, &network.decoder).embeddings.values.nrows();
        let build = |contents: &Contents, side| -> Result<_> {
            let mut vocabulary = contents.build(side, hints)?;
            vocabulary.shed_special_tokens(rows(side));
            Ok(vocabulary)
        };
        let target = (target != source).then(|| build(&target, Side::Target)).transpose()?;
        let both = Self { source: build(&source, Side::Source)?, target };

        for side in [Side::Source, Side::Target] {
            let (len, rows) = (side.pick(&both.source, both.target()).len(), rows(side));
            let fits = match (fit, rows.checked_sub(len)) {
                (_, None) => false,
                // A table is rounded up to a multiple of 8 to 128 rows, which adds few.
                (Fit::Close, Some(spare)) => {
                    spare == 0 || rows % 8 == 0 && spare < 128.min(rows / 8)
                }
                (Fit::Loose, Some(_)) => true,
            };
            ensure!(
                fits,
                flag_error!(
                    "the {side} vocabulary has {len} tokens, but the model has {rows}; \
                     give the one that it was trained with, with --{side}-vocab"
                )
            );
        }
        Ok(both)
    }

    pub fn target(&self) -> &Vocabulary {
        self.target.as_ref().unwrap_or(&self.source)
    }

    /// The ids of source text, such as a task prefix.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        if text.is_empty() {
            return Ok(Vec::new());
        }
        let tokens = self.source.encode([text])?;
        ensure!(tokens.len() <= MAX_POSITIONS, "the prefix is longer than {MAX_POSITIONS} tokens");
        Ok(tokens)
    }

    /// Makes the special tokens decode to nothing.
    pub fn finish(mut self, generation: &Generation) -> (Arc<Vocabulary>, Arc<Vocabulary>) {
        let target = self.target.as_mut().unwrap_or(&mut self.source);
        let mut silent = special_tokens::silent(target);
        silent.extend(generation.start_token.into_iter().chain([generation.end_token]));
        target.silence(&silent);
        let source = Arc::new(self.source);
        (source.clone(), self.target.map_or(source, Arc::new))
    }
}
