//! BART and DistilBART, as `transformers` saves them.

use anyhow::Result;
use pocketmt::format::NormPlacement;

use super::parts::bart_layout::{self, Variant};
use super::parts::source::Source;
use super::parts::vocabularies::{Fit, Vocabularies};
use super::parts::vocabulary_files::Files;
use super::parts::{hugging_face, positions};
use super::{Family, Hints, Model};
use crate::checkpoint::Direction;

pub(super) const FAMILY: Family = Family {
    name: "BART",
    recognises: |source| source.model_type() == Some("bart"),
    takes_flag: |_| false,
    read,
};

const VARIANT: Variant = Variant {
    norm_placement: NormPlacement::Post,
    normalizes_embeddings: true,
    positions: |source, table, width| {
        positions::stored(&source.weights, table, width, positions::FAIRSEQ_FIRST)
    },
    usual_activation: "gelu",
    usually_scales_embeddings: false,
};

fn read(source: &Source, hints: &Hints) -> Result<Model> {
    let network = bart_layout::network(source, &VARIANT)?;
    let vocabularies = Vocabularies::read(&network, Fit::Loose, hints, |_| {
        let subwords = source.find(&["tokenizer.json", "merges.txt"]);
        let has_ids = subwords.as_ref().is_none_or(|path| path.ends_with("tokenizer.json"));
        let word_list = (!has_ids).then(|| source.beside("vocab.json"));
        Ok(Files { subwords, word_list, ..Files::default() })
    })?;
    let settings = hugging_face::generation_settings(source)?;
    let generation = hugging_face::generation(&settings)?;
    let direction = Direction {
        source_prefix: vec![settings.or("bos_token_id", 0)?],
        source_suffix: vec![generation.end_token],
        ..Direction::default()
    };
    // It reads whole articles.
    let max_tokens = positions::MAX_POSITIONS;
    Ok(Model { max_tokens, ..Model::new(network, vocabularies, generation, vec![direction]) })
}
