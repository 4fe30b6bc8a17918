//! The second stage: a family's names and settings are mapped onto the one [`Network`].
//!
//! A family is one module with a `Family` in it, listed in `FAMILIES`. What families share is in
//! `parts`.

mod bart;
mod ctranslate2;
mod hints;
mod m2m;
mod marian;
mod opus_mt;
mod original;
mod parts;
mod t5;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

pub use hints::{Frame, Hints, Sinusoids};
use parts::directions::{select_languages, select_pairs};
use parts::source::Source;
use parts::vocabularies::Vocabularies;

use crate::checkpoint::{Checkpoint, Direction, Generation, Target};
use crate::flag_error::flag_error;
use crate::network::{Mixer, Network};

/// The first that recognises a source reads it.
const FAMILIES: &[Family] = &[
    marian::FAMILY,
    ctranslate2::FAMILY,
    t5::FAMILY,
    opus_mt::FAMILY,
    bart::FAMILY,
    m2m::M2M100,
    m2m::NLLB,
    original::FAMILY,
];

struct Family {
    name: &'static str,
    /// Whether the source is meant to be of this family, however damaged it may be.
    recognises: fn(&Source) -> bool,
    /// Whether it has a use for one of the flags that [`Hints::special_flags`] lists.
    takes_flag: fn(&str) -> bool,
    read: fn(&Source, &Hints) -> Result<Model>,
}

/// The part of a [`Checkpoint`] that differs between families.
struct Model {
    network: Network,
    vocabularies: Vocabularies,
    generation: Generation,
    directions: Vec<Direction>,
    targets: Vec<Target>,
    max_tokens: usize,
}

impl Model {
    /// A model whose sources are single sentences, and whose directions are pairs.
    fn new(
        network: Network,
        vocabularies: Vocabularies,
        generation: Generation,
        directions: Vec<Direction>,
    ) -> Self {
        Self { network, vocabularies, generation, directions, targets: Vec::new(), max_tokens: 128 }
    }
}

/// Reads a model's folder or its checkpoint file, whatever the family.
///
/// The network's shapes are consistent, its values finite, and every token id has an embedding.
pub fn read(source: &Path, hints: &Hints) -> Result<Checkpoint> {
    let source = Source::open(source)?;
    let family = detect(&source)?;
    if let Some(flag) = hints.special_flags().find(|flag| !(family.takes_flag)(flag)) {
        bail!(flag_error!(
            "{flag} does not apply to a {} model, whose files settle it; leave it out",
            family.name
        ));
    }
    let model = (family.read)(&source, hints)
        .and_then(checked)
        .with_context(|| format!("cannot convert {}", source.file.display()))?;

    let (source_vocabulary, target_vocabulary) = model.vocabularies.finish(&model.generation);
    let (directions, targets) = match model.targets[..] {
        [] => (select_pairs(&model.directions, hints)?, Vec::new()),
        _ => select_languages(&model.directions, &model.targets, hints)?,
    };
    Ok(Checkpoint {
        network: model.network,
        source_vocabulary,
        target_vocabulary,
        generation: model.generation,
        directions,
        targets,
        max_tokens: model.max_tokens,
        origin: format!("{}, {}", family.name, hints.name.as_ref().unwrap_or(&source.name)),
        licence: hints.licence.clone().unwrap_or_else(|| source.licence()),
        unused_tensors: source.weights.unused(),
    })
}

fn detect(source: &Source) -> Result<&'static Family> {
    if let Some(family) = FAMILIES.iter().find(|family| (family.recognises)(source)) {
        return Ok(family);
    }
    let file = source.file.display();
    let supported = Vec::from_iter(FAMILIES.iter().map(|family| family.name)).join(", ");
    match source.model_type() {
        Some(kind) => bail!("{file} is a `{kind}` model; the supported families are {supported}"),
        None => bail!(
            "{file} holds no model of a supported family ({supported}); \
             a Hugging Face model needs its config.json beside it"
        ),
    }
}

/// Shapes were checked as each tensor was read. This checks what ties the rest to them.
fn checked(model: Model) -> Result<Model> {
    let Model { network, generation, .. } = &model;
    for layer in network.encoder.layers.iter().chain(&network.decoder.layers) {
        let Mixer::Attention(attention) = &layer.mixer else { continue };
        let (channels, heads) = (attention.query.bias.len(), network.heads);
        ensure!(channels.is_multiple_of(heads), "{heads} heads cannot share {channels} channels");
    }
    let (epsilon, penalty) = (network.norm_epsilon, generation.length_penalty);
    ensure!(epsilon > 0.0 && epsilon.is_finite(), "the norm's epsilon is {epsilon}, not positive");
    for scale in [network.attention_scale, network.embedding_scale] {
        ensure!(scale.is_normal(), "{scale} is no use as a scale");
    }
    ensure!(penalty.is_finite(), "the length penalty is {penalty}");
    ensure!(generation.beam > 0, "the beam size is 0");

    let source_rows = network.encoder.embeddings.values.nrows();
    let target_rows = network.output.values.nrows();
    let framing = model.directions.iter().flat_map(Direction::frame).map(|id| (id, source_rows));
    let languages = model.targets.iter().map(|target| target.first_token);
    let banned = generation.banned_tokens.iter().copied();
    let special = generation.special_tokens().chain(languages).chain(banned);
    for (id, rows) in framing.chain(special.map(|id| (id, target_rows))) {
        ensure!((id as usize) < rows, "special token {id} is beyond the model's {rows} tokens");
    }
    Ok(model)
}
