//! T5 and Flan-T5, as `transformers` saves them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use ndarray::Array1;
use pocketmt::format::{Activation, NormKind, NormPlacement};

use super::parts::hugging_face::{self, tied_table};
use super::parts::settings::Settings;
use super::parts::source::Source;
use super::parts::vocabularies::{Fit, Vocabularies};
use super::parts::vocabulary_files::Files;
use super::parts::{activation, positions};
use super::{Family, Hints, Model};
use crate::checkpoint::{Direction, Generation};
use crate::network::{Attention, FeedForward, Layer, Matrix, Mixer, Network, Stack};

pub(super) const FAMILY: Family = Family {
    name: "T5",
    recognises: |source| source.model_type() == Some("t5"),
    takes_flag: |flag| flag == "--prefix",
    read,
};

const EMBEDDINGS: [&str; 3] =
    ["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"];
const OUTPUT: &str = "lm_head.weight";
/// The length of the sources that it was trained on.
const PROMPT_TOKENS: usize = 512;

fn read(source: &Source, hints: &Hints) -> Result<Model> {
    let network = network(source)?;
    let vocabularies = Vocabularies::read(&network, Fit::Loose, hints, |_| {
        Ok(Files::default().with(source.find(&["spiece.model", "tokenizer.json"]).as_ref()))
    })?;

    // A task is a prefix, and settings of its own for `generate`.
    let tasks = match &hints.prefix {
        Some(_) => Vec::new(),
        None => translation_tasks(&source.config)?,
    };
    let mut settings = hugging_face::generation_settings(source)?;
    let for_prompts = Some(Box::new(hugging_face::generation(&settings)?));
    if let Some((.., task)) = tasks.first() {
        settings.values.extend(task.values.clone());
    }
    let generation = Generation { for_prompts, ..hugging_face::generation(&settings)? };

    let direction = |from: &str, to: &str, prefix: &str| -> Result<_> {
        Ok(Direction {
            from: from.into(),
            to: to.into(),
            source_prefix: vocabularies.encode(prefix)?,
            source_suffix: vec![generation.end_token],
        })
    };
    let mut directions = Vec::new();
    for (from, to, task) in &tasks {
        directions.push(direction(from, to, &task.or("prefix", String::new())?)?);
    }
    if directions.is_empty() {
        directions.push(direction("", "", hints.prefix.as_deref().unwrap_or_default())?);
    }
    let mut model = Model::new(network, vocabularies, generation, directions);
    // Flan-T5 inherits the list of tasks from the first T5, but is there to be prompted.
    if tasks.is_empty() || model.network.encoder.layers[0].feed_forward.gate.is_some() {
        model.max_tokens = PROMPT_TOKENS;
    }
    Ok(model)
}

/// The two languages and the settings of each task named `translation_xx_to_yy`.
fn translation_tasks(config: &Settings) -> Result<Vec<(String, String, Settings)>> {
    let tasks: BTreeMap<String, _> = config.or("task_specific_params", BTreeMap::new())?;
    let translations = tasks.into_iter().filter_map(|(name, values)| {
        let (from, to) = name.strip_prefix("translation_")?.split_once("_to_")?;
        Some((from.to_owned(), to.to_owned(), Settings { name, values }))
    });
    Ok(translations.collect())
}

fn network(source: &Source) -> Result<Network> {
    let Source { weights, config, .. } = source;
    let width = config.size("d_model")?;
    let table_shape = [config.size("vocab_size")?, width];
    let is_tied = config.or("tie_word_embeddings", true)?;
    let embeddings = tied_table(weights, &EMBEDDINGS, table_shape)?;
    let output = match is_tied && !weights.has(OUTPUT) {
        true => embeddings.clone(),
        false => weights.table(OUTPUT, table_shape)?,
    };

    let projection: String = config.or("feed_forward_proj", "relu".into())?;
    let is_gated = projection.starts_with("gated-");
    let activation = match projection.as_str() {
        "gated-gelu" => Activation::GeluTanh,
        name => activation::named(name.trim_start_matches("gated-"))?,
    };

    let encoder = stack(source, "encoder", embeddings.clone(), is_gated)?;
    let mut decoder = stack(source, "decoder", embeddings, is_gated)?;
    if let Some(norm) = &mut decoder.last_norm
        && config.or("scale_decoder_outputs", is_tied)?
    {
        norm.gain /= (width as f32).sqrt();
    }
    // Early checkpoints have a position bias for cross-attention, which was never used.
    weights.ignore(|name| name.contains("EncDecAttention.relative_attention_bias"));

    Ok(Network {
        norm_kind: NormKind::Rms,
        norm_placement: NormPlacement::Pre,
        norm_epsilon: config.or("layer_norm_epsilon", 1e-6)?,
        activation,
        heads: config.size("num_heads")?,
        attention_scale: 1.0,
        embedding_scale: 1.0,
        encoder,
        decoder,
        output,
        output_bias: Array1::zeros(table_shape[0]),
    })
}

fn stack(source: &Source, name: &str, embeddings: Arc<Matrix>, is_gated: bool) -> Result<Stack> {
    let Source { weights, config, .. } = source;
    let (width, hidden) = (config.size("d_model")?, config.size("d_ff")?);
    let heads = config.size("num_heads")?;
    let channels = heads.saturating_mul(config.size("d_kv")?);
    let is_decoder = name == "decoder";
    let depth = match config.get::<u32>("num_decoder_layers")? {
        Some(_) if is_decoder => config.size("num_decoder_layers")?,
        _ => config.size("num_layers")?,
    };

    let layer = |index| {
        let sublayer = |place: u8| format!("{name}.block.{index}.layer.{place}");
        let norm = |place| weights.norm(&format!("{}.layer_norm", sublayer(place)), width);
        let attention = |place, module| -> Result<_> {
            let linear = |role, shape| {
                weights.linear(&format!("{}.{module}.{role}", sublayer(place)), shape)
            };
            Ok(Attention {
                norm: norm(place)?,
                query: linear("q", [channels, width])?,
                key: linear("k", [channels, width])?,
                value: linear("v", [channels, width])?,
                output: linear("o", [width, channels])?,
            })
        };
        let last = if is_decoder { 2 } else { 1 };
        let dense = |role, shape| {
            weights.linear(&format!("{}.DenseReluDense.{role}", sublayer(last)), shape)
        };
        Ok(Layer {
            mixer: Mixer::Attention(Box::new(attention(0, "SelfAttention")?)),
            cross_attention: is_decoder.then(|| attention(1, "EncDecAttention")).transpose()?,
            feed_forward: FeedForward {
                norm: norm(last)?,
                up: dense(if is_gated { "wi_0" } else { "wi" }, [hidden, width])?,
                gate: is_gated.then(|| dense("wi_1", [hidden, width])).transpose()?,
                down: dense("wo", [width, hidden])?,
            },
        })
    };

    let buckets = format!("{name}.block.0.layer.0.SelfAttention.relative_attention_bias.weight");
    let reach = config.or("relative_attention_max_distance", 128)?;
    Ok(Stack {
        embeddings,
        positions: positions::bucketed(weights, &buckets, heads, reach, is_decoder)?,
        first_norm: None,
        layers: (0..depth).map(layer).collect::<Result<_>>()?,
        last_norm: Some(weights.norm(&format!("{name}.final_layer_norm"), width)?),
    })
}
