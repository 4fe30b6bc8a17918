//! Marian models as `transformers` saves them, which is how most people get OPUS-MT.

use anyhow::Result;
use pocketmt::format::NormPlacement;

use super::parts::bart_layout::{self, Variant};
use super::parts::directions::with_target_tags;
use super::parts::language_codes::common_code;
use super::parts::settings::Settings;
use super::parts::side::Side;
use super::parts::source::Source;
use super::parts::vocabularies::{Fit, Vocabularies};
use super::parts::vocabulary_files::Files;
use super::parts::{hugging_face, positions};
use super::{Family, Hints, Model, Sinusoids};
use crate::checkpoint::Direction;

pub(super) const FAMILY: Family = Family {
    name: "OPUS-MT",
    recognises: |source| source.model_type() == Some("marian"),
    takes_flag: |_| false,
    read,
};

const VARIANT: Variant = Variant {
    norm_placement: NormPlacement::Post,
    normalizes_embeddings: false,
    positions: |source, table, width| match source.weights.has(table) {
        true => positions::stored(&source.weights, table, width, 0),
        false => Ok(positions::computed(Sinusoids::Halves, width, 0)),
    },
    usual_activation: "gelu",
    usually_scales_embeddings: false,
};

fn read(source: &Source, hints: &Hints) -> Result<Model> {
    let network = bart_layout::network(source, &VARIANT)?;
    let tokenizer = Settings::from_json(&source.beside("tokenizer_config.json"))?;
    let is_separate = tokenizer.or("separate_vocabs", false)?;
    let vocabularies = Vocabularies::read(&network, Fit::Close, hints, |side| {
        let ids =
            if is_separate && side == Side::Target { "target_vocab.json" } else { "vocab.json" };
        Ok(Files {
            subwords: Some(source.beside(&format!("{side}.spm"))),
            word_list: Some(source.beside(ids)),
            ..Files::default()
        })
    })?;

    // The padding row was added after training. Its logit is zero, which can win.
    let settings = hugging_face::generation_settings(source)?;
    let mut generation = hugging_face::generation(&settings)?;
    let padding = settings.get::<u32>("pad_token_id")?;
    let banned = &mut generation.banned_tokens;
    banned.extend(padding.filter(|id| !banned.contains(id) && *id != generation.end_token));

    let language = |key| tokenizer.or(key, String::new()).map(|code| common_code(&code));
    let plain = Direction {
        from: language("source_lang")?,
        to: language("target_lang")?,
        source_prefix: Vec::new(),
        source_suffix: vec![vocabularies.source.id("</s>").unwrap_or(generation.end_token)],
    };
    let directions = with_target_tags(plain, &vocabularies.source);
    Ok(Model::new(network, vocabularies, generation, directions))
}
