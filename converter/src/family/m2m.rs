//! M2M100 and NLLB, as `transformers` saves them. They are one network with two tokenizers.
//!
//! The source begins with its language's token, and the translation is forced to begin with its own.

use anyhow::{Result, bail, ensure};
use pocketmt::format::NormPlacement;

use super::parts::bart_layout::{self, Variant};
use super::parts::settings::Settings;
use super::parts::source::Source;
use super::parts::vocabularies::{Fit, Vocabularies};
use super::parts::vocabulary_files::Files;
use super::parts::{hugging_face, language_codes, positions};
use super::{Family, Hints, Model, Sinusoids};
use crate::checkpoint::{Direction, Target};
use crate::network::Network;

pub(super) const M2M100: Family = Family {
    name: "M2M100",
    recognises: |source| is_either(source) && source.find(&["vocab.json"]).is_some(),
    takes_flag: |_| false,
    read: read_m2m100,
};

pub(super) const NLLB: Family =
    Family { name: "NLLB", recognises: is_either, takes_flag: |_| false, read: read_nllb };

const VARIANT: Variant = Variant {
    norm_placement: NormPlacement::Pre,
    normalizes_embeddings: false,
    positions: |source, table, width| {
        // Early checkpoints store what is now computed.
        source.weights.ignore(|name| name.starts_with(table));
        Ok(positions::computed(Sinusoids::Marian, width, positions::FAIRSEQ_FIRST))
    },
    usual_activation: "relu",
    usually_scales_embeddings: true,
};

/// No file of M2M100's numbers its languages. They follow the pieces, in this order.
const M2M100_LANGUAGES: &str = "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et \
    fa ff fi fr fy ga gd gl gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln \
    lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su \
    sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu";
const WMT21_LANGUAGES: &str = "en ha is ja cs ru zh de";

fn is_either(source: &Source) -> bool {
    source.model_type() == Some("m2m_100")
}

fn read_m2m100(source: &Source, hints: &Hints) -> Result<Model> {
    let network = bart_layout::network(source, &VARIANT)?;
    let vocabularies = Vocabularies::read(&network, Fit::Loose, hints, |_| {
        let files = ["sentencepiece.bpe.model", "vocab.json"].map(|name| source.beside(name));
        Ok(Files::default().with(Some(&files[0])).with(Some(&files[1])))
    })?;
    let names = match &*tokenizer_settings(source)?.or("language_codes", "m2m100".to_owned())? {
        "m2m100" => M2M100_LANGUAGES,
        "wmt21" => WMT21_LANGUAGES,
        other => bail!("its list of languages is `{other}`; m2m100 and wmt21 are supported"),
    };
    let tokens = names.split(' ').map(String::from).zip(vocabularies.source.len() as u32..);
    multilingual(source, network, vocabularies, tokens.collect())
}

fn read_nllb(source: &Source, hints: &Hints) -> Result<Model> {
    let network = bart_layout::network(source, &VARIANT)?;
    let vocabularies = Vocabularies::read(&network, Fit::Loose, hints, |_| {
        Ok(Files::default().with(Some(&source.beside("tokenizer.json"))))
    })?;
    let vocabulary = &vocabularies.source;
    let tokens = (0..vocabulary.len() as u32).filter(|&id| vocabulary.text(id).is_none());
    let tokens = tokens.filter_map(|id| Some((vocabulary.piece(id)?.to_owned(), id)));
    let tokens: Vec<_> = tokens.filter(|(name, _)| language_codes::has_script(name)).collect();
    ensure!(!tokens.is_empty(), "its tokenizer.json has no language tokens such as eng_Latn");
    multilingual(source, network, vocabularies, tokens)
}

fn tokenizer_settings(source: &Source) -> Result<Settings> {
    Settings::from_json(&source.beside("tokenizer_config.json"))
}

/// `tokens` has each language's name and id.
fn multilingual(
    source: &Source,
    network: Network,
    vocabularies: Vocabularies,
    tokens: Vec<(String, u32)>,
) -> Result<Model> {
    let generation = hugging_face::generation(&hugging_face::generation_settings(source)?)?;
    let is_language_last = tokenizer_settings(source)?.or("legacy_behaviour", false)?;
    let (names, ids): (Vec<_>, Vec<_>) = tokens.into_iter().unzip();
    let languages = language_codes::for_each(&names).into_iter().zip(ids);
    let (directions, targets) = languages
        .map(|(codes, token)| {
            let (source_prefix, source_suffix) = match is_language_last {
                true => (vec![], vec![generation.end_token, token]),
                false => (vec![token], vec![generation.end_token]),
            };
            let direction =
                Direction { from: codes.clone(), to: String::new(), source_prefix, source_suffix };
            (direction, Target { codes, first_token: token })
        })
        .unzip();
    Ok(Model { targets, ..Model::new(network, vocabularies, generation, directions) })
}
