//! The tensors around the layers: embeddings, position tables and the output layer.
//!
//! Authors name these as they please, so they are found by shape and by the words in their names.

use anyhow::{Result, bail};

use super::stacks::Stacks;
use crate::family::Hints;
use crate::family::parts::side::Side;
use crate::family::parts::weights::Weights;
use crate::flag_error::flag_error;

pub struct Ends {
    /// The source's, then the target's.
    embeddings: [String; 2],
    positions: [Option<String>; 2],
    pub output: String,
}

/// A tensor's full name, and in lower case the part that sets it apart from the model's others.
type Candidate<'a> = (&'a str, String);

impl Ends {
    pub fn find(weights: &Weights, names: &[&str], stacks: &Stacks, hints: &Hints) -> Result<Self> {
        let root = common_root(names);
        let is_table =
            |name: &str| matches!(weights.shape(name), Ok([_, _] | [1, _, _] | [_, 1, _]));
        let tables = names.iter().filter(|name| !stacks.contains(name) && is_table(name));
        let tables = tables.map(|&name| (name, name[root..].to_lowercase()));

        let (mut positions, others): (Vec<_>, Vec<_>) = tables.partition(|(_, own)| {
            own.split(['.', '_']).any(|word| word == "pe" || word.starts_with("pos"))
        });
        positions.retain(|(name, _)| !name.ends_with("_ids"));
        let (embeddings, mut outputs): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|(_, own)| ["emb", "lut", "wte"].iter().any(|word| own.contains(word)));
        outputs.retain(|(name, _)| {
            let given = [&hints.source_embedding, &hints.target_embedding];
            name.ends_with("weight") && given.iter().all(|given| given.as_deref() != Some(name))
        });

        let embedding = |side: Side| {
            let given = side.pick(&hints.source_embedding, &hints.target_embedding);
            let (role, flag) = (format!("{side} embedding"), format!("--{side}-embedding"));
            choose(given, &for_side(&embeddings, side), &role, &flag)
        };
        let position = |side| match for_side(&positions, side)[..] {
            [] => Ok(None),
            [only] => Ok(Some(only.to_owned())),
            ref several => bail!("it has several {side} position tables: {}", several.join(", ")),
        };
        let outputs: Vec<_> = outputs.iter().map(|(name, _)| *name).collect();
        Ok(Self {
            embeddings: [embedding(Side::Source)?, embedding(Side::Target)?],
            positions: [position(Side::Source)?, position(Side::Target)?],
            output: choose(
                &hints.output_weight,
                &outputs,
                "output layer's weight",
                "--output-weight (the target embedding, if the two are tied)",
            )?,
        })
    }

    pub fn embeddings(&self, side: Side) -> &str {
        &self.embeddings[side.pick(0, 1)]
    }

    /// A table that is stored once, under one side's name, is a module that both sides share.
    pub fn positions(&self, side: Side) -> Option<&str> {
        self.positions[side.pick(0, 1)].as_deref().or(self.positions[side.pick(1, 0)].as_deref())
    }

    /// Whether these are the Annotated Transformer's embeddings or the PyTorch tutorial's. Both
    /// scale by √width, add interleaved sinusoids, and put a start and an end token round a source.
    pub fn are_well_known(&self) -> bool {
        let is_known = |name: &String| {
            name.ends_with("lut.weight") || name.ends_with("_tok_emb.embedding.weight")
        };
        self.embeddings.iter().all(is_known)
    }
}

/// The candidates named for `side`; if there are none, those named for neither side.
fn for_side<'a>(candidates: &[Candidate<'a>], side: Side) -> Vec<&'a str> {
    let named_for = |side| -> Vec<_> {
        candidates
            .iter()
            .filter(|(_, own)| Side::named_by(own) == side)
            .map(|(name, _)| *name)
            .collect()
    };
    Some(named_for(Some(side))).filter(|own| !own.is_empty()).unwrap_or_else(|| named_for(None))
}

fn choose(given: &Option<String>, candidates: &[&str], role: &str, flag: &str) -> Result<String> {
    match (given, candidates) {
        (Some(name), _) => Ok(name.clone()),
        (None, [only]) => Ok((*only).to_owned()),
        (None, []) => {
            bail!(flag_error!("the {role} is missing, or has an unusual name; name it with {flag}"))
        }
        (None, _) => {
            bail!(flag_error!(
                "the {role} could be any of {}; name it with {flag}",
                candidates.join(", ")
            ))
        }
    }
}

/// The length of the dotted prefix that all of the sorted `names` share.
fn common_root(names: &[&str]) -> usize {
    let (Some(first), Some(last)) = (names.first(), names.last()) else { return 0 };
    let ends = first.match_indices('.').map(|(at, _)| at + 1);
    ends.take_while(|&end| last.starts_with(&first[..end])).last().unwrap_or(0)
}
