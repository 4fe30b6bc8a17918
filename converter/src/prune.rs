//! Cuts the vocabularies down to what a domain's text needs, so that a model fits a smaller flash.
//!
//! A piece stays if the text has it, or if the model says it when it translates that text. So do
//! the single characters of the scripts in use, with which any other word is still spelled.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use ndarray::Axis;
use pocketmt::Model;
use unicode_script::{Script, UnicodeScript};

use crate::checkpoint::{Checkpoint, Direction, Generation};
use crate::flag_error::flag_error;
use crate::network::Matrix;
use crate::probe;
use crate::vocabulary::Vocabulary;

type Ids = BTreeSet<u32>;

/// `draft` is `checkpoint` as it is now, packed. `text` may mix both languages.
pub fn keep_vocabulary(checkpoint: &mut Checkpoint, draft: &Model, text: &str) -> Result<()> {
    let (source, target) = ids_in_use(checkpoint, draft, text)?;
    let Checkpoint { network, source_vocabulary, target_vocabulary, .. } = checkpoint;
    let mut source = with_spelling(source_vocabulary, source);
    let mut target = with_spelling(target_vocabulary, target);
    let one_vocabulary = Arc::ptr_eq(source_vocabulary, target_vocabulary);
    if one_vocabulary || Arc::ptr_eq(&network.encoder.embeddings, &network.decoder.embeddings) {
        source.append(&mut target);
        target = source.clone();
    }
    let list = |ids: Ids, rows: usize| -> Vec<usize> {
        ids.into_iter().map(|id| id as usize).filter(|&id| id < rows).collect()
    };
    let source = list(source, network.encoder.embeddings.values.nrows());
    let target = list(target, network.output_bias.len());

    // Tables that were one stay one.
    let mut cut: HashMap<String, Arc<Matrix>> = HashMap::new();
    for (table, rows) in [
        (&mut network.encoder.embeddings, &source),
        (&mut network.decoder.embeddings, &target),
        (&mut network.output, &target),
    ] {
        let Matrix { name, values, int8_step } = &**table;
        let values = values.select(Axis(0), rows).as_standard_layout().into_owned();
        let matrix = Matrix { name: name.clone(), values, int8_step: *int8_step };
        *table = cut.entry(name.clone()).or_insert(Arc::new(matrix)).clone();
    }
    network.output_bias = network.output_bias.select(Axis(0), &target);
    *source_vocabulary = Arc::new(source_vocabulary.select(&source));
    *target_vocabulary = match one_vocabulary {
        true => source_vocabulary.clone(),
        false => Arc::new(target_vocabulary.select(&target)),
    };
    renumber_special_tokens(checkpoint, &source, &target);
    Ok(())
}

/// `source` and `target` are the old ids that stay, in order.
fn renumber_special_tokens(checkpoint: &mut Checkpoint, source: &[usize], target: &[usize]) {
    let place = |list: &[usize], id: u32| list.binary_search(&(id as usize)).map(|at| at as u32);
    let renumber = |list, id: &mut u32| *id = place(list, *id).expect("special tokens are kept");
    let mut settings = Some(&mut checkpoint.generation);
    while let Some(generation) = settings {
        let Generation { start_token, end_token, first_token, last_token, banned_tokens, .. } =
            generation;
        let optional = [start_token, first_token, last_token].into_iter().flatten();
        optional.chain([end_token]).for_each(|id| renumber(target, id));
        *banned_tokens = banned_tokens.iter().filter_map(|&id| place(target, id).ok()).collect();
        settings = generation.for_prompts.as_deref_mut();
    }
    for direction in &mut checkpoint.directions {
        let frame = direction.source_prefix.iter_mut().chain(&mut direction.source_suffix);
        frame.for_each(|id| renumber(source, id));
    }
    checkpoint.targets.iter_mut().for_each(|language| renumber(target, &mut language.first_token));
}

/// The source and the target tokens of `text` and of its translation, special ones included.
fn ids_in_use(checkpoint: &Checkpoint, draft: &Model, text: &str) -> Result<(Ids, Ids)> {
    let Checkpoint { source_vocabulary, target_vocabulary, generation, .. } = checkpoint;
    let mut source = Ids::from_iter(source_vocabulary.encode(text.lines())?);
    ensure!(
        !source.is_empty(),
        flag_error!("the text for --keep-vocab is empty; give a sample of the domain")
    );
    source.extend(checkpoint.directions.iter().flat_map(Direction::frame));
    let mut probes = probe::sources(draft, checkpoint, Some(text), usize::MAX)?;
    probe::translate(draft, &mut probes)?;
    let mut target = Ids::from_iter(target_vocabulary.encode(text.lines())?);
    target.extend(probes.iter().flat_map(|probe| &probe.target));
    target.extend(generation.special_tokens());
    target.extend(checkpoint.targets.iter().map(|language| language.first_token));
    Ok((source, target))
}

/// Adds the ids that are not text, the characters of the scripts that `ids` are in, and the steps
/// by which those pieces are merged.
fn with_spelling(vocabulary: &Vocabulary, mut ids: Ids) -> Ids {
    let characters = ids.iter().filter_map(|&id| vocabulary.text(id)).flat_map(str::chars);
    let shared = [Script::Common, Script::Inherited];
    let scripts: HashSet<Script> = characters.map(|c| c.script()).chain(shared).collect();
    let spells = |piece: &str| piece.parse().is_ok_and(|c: char| scripts.contains(&c.script()));
    let all = 0..vocabulary.len() as u32;
    ids.extend(all.filter(|&id| vocabulary.text(id).is_none_or(spells)));
    let parts: Vec<u32> = ids.iter().flat_map(|&id| vocabulary.merged_from(id)).collect();
    ids.extend(parts);
    ids
}
