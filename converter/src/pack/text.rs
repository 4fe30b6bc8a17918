//! The sections that are about text and not weights: tokenizers, languages and the lexicon.

use std::sync::Arc;

use anyhow::Result;
use pocketmt::format::{DirectionRecord, LexiconRecord, Span, TargetRecord};

use super::Sections;
use crate::checkpoint::Checkpoint;
use crate::lexicon::{Lexicon, word_lists};
use crate::vocabulary::Role;

/// The source's and the target's.
pub fn tokenizers(sections: &mut Sections, checkpoint: &Checkpoint) -> Result<[Span; 2]> {
    let Checkpoint { source_vocabulary: source, target_vocabulary: target, .. } = checkpoint;
    if Arc::ptr_eq(source, target) {
        return Ok([sections.add(&source.to_bytes(Role::Both)?)?; 2]);
    }
    let source = sections.add(&source.to_bytes(Role::Source)?)?;
    Ok([source, sections.add(&target.to_bytes(Role::Target)?)?])
}

pub fn lexicon(sections: &mut Sections, checkpoint: &Checkpoint) -> Result<LexiconRecord> {
    let Lexicon { characters, compositions } = Lexicon::new(checkpoint)?;
    Ok(LexiconRecord {
        characters: sections.add(&characters)?,
        compositions: sections.add(&compositions)?,
    })
}

pub fn directions(sections: &mut Sections, checkpoint: &Checkpoint) -> Result<Span> {
    let records = checkpoint.directions.iter().map(|direction| {
        Ok(DirectionRecord {
            from: sections.add(direction.from.as_bytes())?,
            to: sections.add(direction.to.as_bytes())?,
            source_prefix: sections.add(&direction.source_prefix)?,
            source_suffix: sections.add(&direction.source_suffix)?,
            words: sections.add(word_lists(&direction.from).as_bytes())?,
        })
    });
    let records = records.collect::<Result<Vec<_>>>()?;
    sections.add(&records)
}

pub fn targets(sections: &mut Sections, checkpoint: &Checkpoint) -> Result<Span> {
    let records = checkpoint.targets.iter().map(|target| {
        let codes = sections.add(target.codes.as_bytes())?;
        Ok(TargetRecord { codes, first_token: target.first_token })
    });
    let records = records.collect::<Result<Vec<_>>>()?;
    sections.add(&records)
}
