//! The original Transformer as people train it in PyTorch: the Annotated Transformer's modules, or
//! `torch.nn.Transformer` with embeddings and an output layer around it.
//!
//! There is no configuration file, so sizes come from shapes and the rest from `choices`.

mod choices;
mod ends;
mod stacks;

use std::path::PathBuf;

use anyhow::Result;
use pocketmt::format::NormKind;

use super::parts::side::Side;
use super::parts::source::Source;
use super::parts::special_tokens::{END, START};
use super::parts::vocabularies::{Fit, Vocabularies};
use super::parts::vocabulary_files::{Files, only_file};
use super::parts::{positions, word_list};
use super::{Family, Hints, Model};
use crate::checkpoint::{Direction, Generation};
use crate::file_names::{extension, is_sentencepiece, is_word_list, plain_name};
use crate::network::{Network, Stack};
use choices::Choices;
use ends::Ends;
use stacks::Stacks;

pub(super) const FAMILY: Family = Family {
    name: "PyTorch Transformer",
    recognises: |source| Stacks::exist_in(&source.weights),
    takes_flag: |flag| flag != "--prefix",
    read,
};

/// Words in the names of what a checkpoint keeps for resuming training.
const TRAINING_STATE: [&str; 7] =
    ["optim", "exp_avg", "momentum_buffer", "scheduler", "scaler", "rng_state", "callbacks"];

fn read(source: &Source, hints: &Hints) -> Result<Model> {
    let weights = &source.weights;
    let prefix = hints.tensor_prefix.as_deref().unwrap_or_default();
    let is_model = |name: &str| {
        let is_number = weights.shape(name).is_ok_and(<[_]>::is_empty);
        name.starts_with(prefix)
            && !is_number
            && !TRAINING_STATE.iter().any(|word| name.contains(word))
    };
    weights.ignore(|name| !is_model(name));
    let names: Vec<_> = weights.names().filter(|name| is_model(name)).collect();

    let stacks = Stacks::find(weights, &names)?;
    let ends = Ends::find(weights, &names, &stacks, hints)?;
    let choices = Choices::settle(source, &stacks, &ends, hints)?;
    let network = network(source, &stacks, &ends, &choices)?;
    let vocabularies = Vocabularies::read(&network, Fit::Close, hints, |side| {
        let found = side.given_file(hints).is_none().then(|| vocabulary_file(source, side));
        Ok(Files::default().with(found.transpose()?.flatten().as_ref()))
    })?;

    let start = |vocabulary| START.find_in(hints.bos.as_deref(), vocabulary);
    let end = |vocabulary| END.find_in(hints.eos.as_deref(), vocabulary);
    let generation = Generation {
        beam: choices.beam,
        ..Generation::plain(Some(start(vocabularies.target())?), end(vocabularies.target())?)
    };
    let (frame, vocabulary) = (choices.frame, &vocabularies.source);
    let direction = Direction {
        from: choices.from,
        to: choices.to,
        source_prefix: Vec::from_iter(frame.has_start().then(|| start(vocabulary)).transpose()?),
        source_suffix: Vec::from_iter(frame.has_end().then(|| end(vocabulary)).transpose()?),
    };
    Ok(Model::new(network, vocabularies, generation, vec![direction]))
}

fn network(source: &Source, stacks: &Stacks, ends: &Ends, choices: &Choices) -> Result<Network> {
    let (weights, width) = (&source.weights, stacks.width);
    let stack = |side: Side| -> Result<_> {
        let table = ends.embeddings(side);
        Ok(Stack {
            embeddings: weights.table(table, [weights.matrix_shape(table)?[0], width])?,
            positions: match ends.positions(side) {
                Some(table) => positions::stored(weights, table, width, 0)?,
                None => positions::computed(choices.sinusoids, width, 0),
            },
            first_norm: None,
            layers: stacks.layers(side)?,
            last_norm: stacks.last_norm(side)?,
        })
    };
    let (encoder, decoder) = (stack(Side::Source)?, stack(Side::Target)?);

    let tokens = decoder.embeddings.values.nrows();
    let output_bias = format!("{}bias", ends.output.trim_end_matches("weight"));
    Ok(Network {
        norm_kind: NormKind::Layer,
        norm_placement: choices.norm,
        norm_epsilon: choices.epsilon,
        activation: choices.activation,
        heads: choices.heads,
        attention_scale: (choices.heads as f32 / width as f32).sqrt(),
        embedding_scale: if choices.scales_embeddings { (width as f32).sqrt() } else { 1.0 },
        encoder,
        decoder,
        output: weights.table(&ends.output, [tokens, width])?,
        output_bias: weights.bias(&output_bias, tokens)?,
    })
}

/// The checkpoint itself if it holds word lists, or else the only likely file beside it.
fn vocabulary_file(source: &Source, side: Side) -> Result<Option<PathBuf>> {
    let lists = word_list::lists_in(&source.attributes.values);
    if lists.iter().any(|(path, _)| is_word_list(&path.to_lowercase())) {
        return Ok(Some(source.file.clone()));
    }

    let mut found = source.neighbours(|name| is_sentencepiece(name) && side.may_own(name));
    found.retain(|path| plain_name(path) != plain_name(&source.file));
    if found.is_empty() {
        found = source.neighbours(|name| {
            let is_list =
                matches!(extension(name), "txt" | "json" | "yml" | "pt" | "pth" | "pkl" | "vocab");
            is_list && is_word_list(name) && side.may_own(name)
        });
    }
    only_file(found, side)
}
