//! Marian models as `transformers` saves them, which is how most people get OPUS-MT.

use anyhow::{Result, ensure};
use pocketmt::format::{NormKind, NormPlacement};

use super::parts::hugging_face::{self, bart_layers, tied_table};
use super::parts::settings::Settings;
use super::parts::source::Source;
use super::parts::vocabularies::{Files, Fit, Side, Vocabularies};
use super::parts::{activation, languages, positions};
use super::{Family, Hints, Model, Sinusoids};
use crate::checkpoint::Direction;
use crate::network::{Network, Stack};

pub(super) const FAMILY: Family = Family {
    name: "OPUS-MT",
    recognises: |source| source.model_type() == Some("marian"),
    takes_flag: |_| false,
    read,
};

const SHARED: &str = "model.shared.weight";
const SOURCE: &str = "model.encoder.embed_tokens.weight";
const TARGET: &str = "model.decoder.embed_tokens.weight";
const OUTPUT: &str = "lm_head.weight";

fn read(source: &Source, hints: &Hints) -> Result<Model> {
    let network = network(source)?;
    let tokenizer = Settings::from_json(&source.beside("tokenizer_config.json"))?;
    let is_separate = tokenizer.or("separate_vocabs", false)?;
    let vocabularies = Vocabularies::read(&network, Fit::Close, hints, |side| {
        let ids =
            if is_separate && side == Side::Target { "target_vocab.json" } else { "vocab.json" };
        Ok(Files {
            sentencepiece: Some(source.beside(&format!("{side}.spm"))),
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

    let language = |key| tokenizer.or(key, String::new()).map(|code| languages::common_code(&code));
    let plain = Direction {
        from: language("source_lang")?,
        to: language("target_lang")?,
        source_prefix: Vec::new(),
        source_suffix: vec![vocabularies.source.id("</s>").unwrap_or(generation.end_token)],
    };
    let directions = languages::with_target_tags(plain, &vocabularies.source);
    Ok(Model { network, vocabularies, generation, directions })
}

fn network(source: &Source) -> Result<Network> {
    let Source { weights, config, .. } = source;
    let (width, heads) = (config.size("d_model")?, config.size("encoder_attention_heads")?);
    ensure!(
        heads == config.size("decoder_attention_heads")?,
        "its encoder and decoder differ in their number of heads, which is not supported"
    );

    let is_shared = config.or("share_encoder_decoder_embeddings", true)?;
    let is_tied = config.or("tie_word_embeddings", true)?;
    let source_shape = [config.size("vocab_size")?, width];
    let (mut target_names, target_shape) = match is_shared {
        true => (vec![SHARED, SOURCE, TARGET], source_shape),
        false => (vec![TARGET], [config.or("decoder_vocab_size", source_shape[0])?, width]),
    };
    target_names.extend(is_tied.then_some(OUTPUT));
    let target = tied_table(weights, &target_names, target_shape)?;
    let embeddings =
        if is_shared { target.clone() } else { weights.table(SOURCE, source_shape)? };
    let output = if is_tied { target.clone() } else { weights.table(OUTPUT, target_shape)? };

    let stack = |name, embeddings| -> Result<_> {
        let table = format!("model.{name}.embed_positions.weight");
        let positions = match weights.has(&table) {
            true => positions::stored(weights, &table, width)?,
            false => positions::computed(Sinusoids::Halves, width, 0),
        };
        let layers = bart_layers(source, name)?;
        Ok(Stack { embeddings, positions, first_norm: None, layers, last_norm: None })
    };
    Ok(Network {
        norm_kind: NormKind::Layer,
        norm_placement: NormPlacement::Post,
        norm_epsilon: 1e-5,
        activation: activation::named(&config.or("activation_function", "gelu".to_owned())?)?,
        heads,
        attention_scale: (heads as f32 / width as f32).sqrt(),
        embedding_scale: if config.or("scale_embedding", false)? {
            (width as f32).sqrt()
        } else {
            1.0
        },
        encoder: stack("encoder", embeddings)?,
        decoder: stack("decoder", target)?,
        output,
        output_bias: weights.bias("final_logits_bias", target_shape[0])?,
    })
}
