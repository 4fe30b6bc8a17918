//! CTranslate2's model folders, bare or inside an Argos Translate package.

mod network;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use pocketmt::format::BeamStop;

use super::parts::directions::with_target_tags;
use super::parts::settings::Settings;
use super::parts::side::Side;
use super::parts::source::Source;
use super::parts::vocabularies::{Fit, Vocabularies};
use super::parts::vocabulary_files::Files;
use super::{Family, Hints, Model};
use crate::checkpoint::{Direction, Generation};
use crate::container::Format;
use crate::flag_error::flag_error;
use crate::network::Positions;
use crate::vocabulary::Vocabulary;

pub(super) const FAMILY: Family = Family {
    name: "CTranslate2",
    recognises: |source| source.format == Format::CTranslate2,
    takes_flag: |flag| matches!(flag, "--prefix" | "--source-frame"),
    read,
};

fn read(source: &Source, hints: &Hints) -> Result<Model> {
    let network = network::read(source)?;
    let package = Settings::from_json(&in_package(source, "metadata.json"))?;
    let tokens = Tokens::read(source)?;
    let vocabularies = Vocabularies::read(&network, Fit::Close, hints, |side| {
        Ok(Files {
            subwords: sentencepiece(source, side),
            word_list: Some(word_list(source, side)?),
            implied_unknown: Some(tokens.unknown.clone()),
        })
    })?;
    let target = vocabularies.target();
    ensure!(
        package.or("target_prefix", String::new())?.is_empty()
            && ["__en__", "eng_Latn", "en_XX"].iter().all(|tag| target.id(tag).is_none()),
        "its output must begin with a language token, which is not supported"
    );

    let starts_from_zero = source.attributes.or("decoder/start_from_zero_embedding", 0)? != 0;
    let is_argos = package.values.contains_key("from_code");
    let start_token = (!starts_from_zero).then(|| id(target, &tokens.decoder_start)).transpose()?;
    let generation = Generation {
        beam: if is_argos { 4 } else { 2 },
        beam_stop: BeamStop::Filled,
        length_penalty: if is_argos { 0.2 } else { 1.0 },
        min_tokens: 1,
        ..Generation::plain(start_token, id(target, &tokens.end)?)
    };

    // Converted from `transformers`, a model leaves its framing to that library's tokenizer.
    let is_t5 = matches!(network.encoder.positions, Positions::Relative(_));
    let (has_start, has_end) = match hints.source_frame {
        Some(frame) => (frame.has_start(), frame.has_end()),
        None if is_t5 || starts_from_zero => (tokens.adds_start, true),
        None if tokens.decoder_start != tokens.start && !tokens.adds_end => {
            bail!(flag_error!(
                "it does not say which tokens surround a source sentence; give --source-frame"
            ))
        }
        None => (tokens.adds_start, tokens.adds_end),
    };
    ensure!(
        !is_t5 || hints.prefix.is_some(),
        flag_error!(
            "it is a T5 model without its task prefixes; give one, as in \
             --prefix \"translate English to German:\", or --prefix \"\" for none"
        )
    );
    let framing = |wanted: bool, token| wanted.then(|| id(&vocabularies.source, token)).transpose();
    let task = vocabularies.encode(hints.prefix.as_deref().unwrap_or_default())?;
    let plain = Direction {
        from: package.or("from_code", String::new())?,
        to: package.or("to_code", String::new())?,
        source_prefix: framing(has_start, &tokens.start)?.into_iter().chain(task).collect(),
        source_suffix: framing(has_end, &tokens.end)?.into_iter().collect(),
    };
    let directions = with_target_tags(plain, &vocabularies.source);
    Ok(Model::new(network, vocabularies, generation, directions))
}

/// The special tokens and their use: in `config.json` since version 6, and in the model before.
struct Tokens {
    unknown: String,
    start: String,
    end: String,
    decoder_start: String,
    adds_start: bool,
    adds_end: bool,
}

impl Tokens {
    fn read(source: &Source) -> Result<Self> {
        let Source { config, attributes, .. } = source;
        let token = |key, default: &str| config.or(key, attributes.or(key, default.to_owned())?);
        let old_flag = |key, default| attributes.or(key, default).map(|flag: i64| flag != 0);
        let (start, end) = (token("bos_token", "<s>")?, token("eos_token", "</s>")?);
        ensure!(
            !old_flag("user_decoder_start_tokens", 0)?
                && config.values.get("decoder_start_token").is_none_or(|token| !token.is_null()),
            "its caller must choose the decoder's first token, which is not supported"
        );
        let old_decoder_start = if old_flag("with_target_bos", 1)? { &start } else { &end };
        Ok(Self {
            unknown: token("unk_token", "<unk>")?,
            decoder_start: token("decoder_start_token", old_decoder_start)?,
            adds_start: config.or("add_source_bos", old_flag("with_source_bos", 0)?)?,
            adds_end: config.or("add_source_eos", old_flag("with_source_eos", 0)?)?,
            start,
            end,
        })
    }
}

fn id(vocabulary: &Vocabulary, token: &str) -> Result<u32> {
    vocabulary.id(token).with_context(|| format!("the vocabulary lacks its special token {token}"))
}

/// An Argos package keeps the model in `model/`, and its other files one level up.
fn in_package(source: &Source, name: &str) -> PathBuf {
    let folder = source.beside(".").canonicalize().unwrap_or_default();
    if folder.ends_with("model") { folder.with_file_name(name) } else { source.beside(name) }
}

fn sentencepiece(source: &Source, side: Side) -> Option<PathBuf> {
    let [spm, model] = ["spm", "model"].map(|extension| format!("{side}.{extension}"));
    let beside = source.find(&[&spm, &model, "sentencepiece.model", "spiece.model"]);
    beside.or_else(|| Some(in_package(source, "sentencepiece.model")).filter(|path| path.is_file()))
}

fn word_list(source: &Source, side: Side) -> Result<PathBuf> {
    let [json, text] = ["json", "txt"].map(|extension| format!("{side}_vocabulary.{extension}"));
    let found = source.find(&["shared_vocabulary.json", "shared_vocabulary.txt", &json, &text]);
    found.with_context(|| format!("neither shared_vocabulary.json nor {json} lies beside it"))
}
