//! Marian's own files: Firefox's quantized `.bin` models, and `.npz` as OPUS-MT publishes it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use ndarray::Array1;
use pocketmt::format::{Activation, BeamStop, NormKind, NormPlacement};
use serde_json::{Value, json};

use super::parts::directions::with_target_tags;
use super::parts::language_codes::common_code;
use super::parts::settings::Settings;
use super::parts::side::Side;
use super::parts::source::Source;
use super::parts::special_tokens::END;
use super::parts::vocabularies::{Fit, Vocabularies};
use super::parts::vocabulary_files::{Files, only_file};
use super::parts::weights::Weights;
use super::parts::{activation, positions};
use super::{Family, Hints, Model, Sinusoids};
use crate::checkpoint::{Direction, Generation};
use crate::container::Format;
use crate::file_names::{extension, file_name, is_sentencepiece, plain_name};
use crate::network::{Attention, FeedForward, Layer, Linear, Mixer, Network, Norm, Ssru, Stack};

pub(super) const FAMILY: Family = Family {
    name: "Marian",
    recognises: |source| {
        matches!(source.format, Format::Marian | Format::Npz)
            && !source.attributes.values.is_empty()
    },
    takes_flag: |_| false,
    read,
};

fn read(source: &Source, hints: &Hints) -> Result<Model> {
    refuse_variants(&source.attributes)?;
    let network = network(source)?;
    let decoding = decoder_config(source);
    let vocabularies = Vocabularies::read(&network, Fit::Close, hints, |side| {
        let ids = match side.given_file(hints) {
            Some(_) => None,
            None => vocabulary_file(source, &decoding, side)?,
        };
        // OPUS-MT numbers its pieces in YAML, and cuts text with these.
        let subwords = source.find(&[&format!("{side}.spm")]);
        Ok(Files { subwords, ..Files::default() }.with(ids.as_ref()))
    })?;

    let generation = Generation {
        banned_tokens: match decoding.or("allow-unk", false)? {
            true => Vec::new(),
            false => vec![vocabularies.target().unknown()],
        },
        beam: decoding.or("beam-size", 1)?,
        beam_stop: BeamStop::Shrunk,
        length_penalty: decoding.or("normalize", 1.0)?,
        ..Generation::plain(None, END.find_in(None, vocabularies.target())?)
    };
    let (from, to) = language_pair(&source.file).unwrap_or_default();
    let source_suffix = vec![END.find_in(None, &vocabularies.source)?];
    let plain = Direction { from, to, source_prefix: Vec::new(), source_suffix };
    let directions = with_target_tags(plain, &vocabularies.source);
    Ok(Model::new(network, vocabularies, generation, directions))
}

/// Marian builds many other networks under the same tensor names.
fn refuse_variants(settings: &Settings) -> Result<()> {
    let expected = json!({
        "type": "transformer",
        "transformer-preprocess": "",
        "transformer-postprocess": "an",
        "transformer-postprocess-emb": "",
        "transformer-postprocess-top": "",
        "transformer-ffn-depth": 2,
        "transformer-tied-layers": [],
        "transformer-no-projection": false,
        "transformer-train-position-embeddings": false,
        "transformer-disable-position-embeddings": false,
        "transformer-rnn-projection": false,
        "layer-normalization": false,
        "right-left": false,
        "lemma-dim-emb": 0,
        "ulr": false,
    });
    for (key, value) in &settings.values {
        let Some(expected) = expected.get(key) else { continue };
        // Among the processing steps, `d` is dropout, which only acts in training.
        let effective = match value {
            Value::String(steps) if key.contains("process") => &steps.replace('d', "").into(),
            value => value,
        };
        ensure!(effective == expected, "Marian models with `{key}: {value}` are not supported");
    }
    Ok(())
}

fn network(source: &Source) -> Result<Network> {
    let Source { weights, attributes: settings, .. } = source;
    let (width, heads) = (settings.size("dim-emb")?, settings.size("transformer-heads")?);
    let table = |name| weights.table(name, [weights.matrix_shape(name)?[0], width]);
    let ties = |which| -> Result<bool> {
        Ok(settings.or("tied-embeddings-all", false)? || settings.or(which, false)?)
    };
    let (source_table, target_table) = match ties("tied-embeddings-src")? {
        true => (table("Wemb")?, table("Wemb")?),
        false => (table("encoder_Wemb")?, table("decoder_Wemb")?),
    };
    let tokens = target_table.values.nrows();
    let output = if ties("tied-embeddings")? {
        target_table.clone()
    } else if weights.has("decoder_ff_logit_out_W") {
        Arc::new(weights.transposed_matrix("decoder_ff_logit_out_W", [tokens, width])?)
    } else {
        weights.table("decoder_ff_logit_out_Wt", [tokens, width])?
    };
    let output_bias = match settings.or("output-omit-bias", false)? {
        true => Array1::zeros(tokens),
        false => weights.vector("decoder_ff_logit_out_b", tokens)?,
    };

    let autoregression = settings.or("transformer-decoder-autoreg", "self-attention".to_owned())?;
    let has_ssru = match (autoregression.as_str(), settings.or("dec-cell", String::new())?.as_str())
    {
        ("self-attention", _) => false,
        ("rnn", "ssru") => true,
        _ => bail!("its decoder uses neither self-attention nor SSRU, and is not supported"),
    };
    let stack = |name, depth, embeddings| -> Result<_> {
        let parts = |number| Parts { weights, layer: format!("{name}_l{number}"), width };
        let is_decoder = name == "decoder";
        let [_, hidden] = weights.matrix_shape(&format!("{name}_l1_ffn_W1"))?;
        let layers = (1..=settings.size(depth)?).map(parts);
        let layers = layers.map(|parts| parts.layer(hidden, is_decoder, is_decoder && has_ssru));
        Ok(Stack {
            embeddings,
            positions: positions::computed(Sinusoids::Marian, width, 0),
            first_norm: None,
            layers: layers.collect::<Result<_>>()?,
            last_norm: None,
        })
    };

    let activation: String = settings.need("transformer-ffn-activation")?;
    let is_gelu = activation == "gelu";
    let mut network = Network {
        norm_kind: NormKind::Layer,
        norm_placement: NormPlacement::Post,
        norm_epsilon: 1e-6,
        activation: if is_gelu { Activation::Swish } else { activation::named(&activation)? },
        heads,
        attention_scale: (heads as f32 / width as f32).sqrt(),
        embedding_scale: (width as f32).sqrt(),
        encoder: stack("encoder", "enc-depth", source_table)?,
        decoder: stack("decoder", "dec-depth", target_table)?,
        output,
        output_bias,
    };
    if is_gelu {
        activation::fold_sigmoid_gelu(&mut network);
    }
    // Fixed scales for the inputs of matrices; pocketmt scales each token's as it comes.
    weights.ignore(|name| name.ends_with("_QuantMultA"));
    Ok(network)
}

/// The tensors of one layer.
struct Parts<'a> {
    weights: &'a Weights,
    layer: String,
    width: usize,
}

impl Parts<'_> {
    fn layer(&self, hidden: usize, is_decoder: bool, has_ssru: bool) -> Result<Layer> {
        Ok(Layer {
            mixer: match has_ssru {
                true => Mixer::Ssru(Box::new(self.ssru()?)),
                false => Mixer::Attention(Box::new(self.attention("self")?)),
            },
            cross_attention: is_decoder.then(|| self.attention("context")).transpose()?,
            feed_forward: FeedForward {
                norm: self.norm("ffn_ffn")?,
                up: self.linear("ffn", "1", [hidden, self.width])?,
                gate: None,
                down: self.linear("ffn", "2", [self.width, hidden])?,
            },
        })
    }

    fn attention(&self, module: &str) -> Result<Attention> {
        let linear = |role| self.linear(module, role, [self.width; 2]);
        Ok(Attention {
            norm: self.norm(&format!("{module}_Wo"))?,
            query: linear("q")?,
            key: linear("k")?,
            value: linear("v")?,
            output: linear("o")?,
        })
    }

    fn ssru(&self) -> Result<Ssru> {
        let weight =
            self.weights.transposed_matrix(&format!("{}_rnn_W", self.layer), [self.width; 2])?;
        Ok(Ssru {
            norm: self.norm("rnn_ffn")?,
            forget: self.linear("rnn", "f", [self.width; 2])?,
            candidate: Linear { weight, bias: Array1::zeros(self.width) },
        })
    }

    fn linear(&self, module: &str, role: &str, shape: [usize; 2]) -> Result<Linear> {
        let name = |kind| format!("{}_{module}_{kind}{role}", self.layer);
        let weight = self.weights.transposed_matrix(&name("W"), shape)?;
        Ok(Linear { weight, bias: self.weights.vector(&name("b"), shape[0])? })
    }

    fn norm(&self, module: &str) -> Result<Norm> {
        let vector =
            |kind| self.weights.vector(&format!("{}_{module}_ln_{kind}", self.layer), self.width);
        Ok(Norm { gain: vector("scale")?, bias: vector("bias")? })
    }
}

/// The configuration for `marian-decoder` that lists this model; empty if there is none.
fn decoder_config(source: &Source) -> Settings {
    let is_config =
        |name: &str| matches!(extension(name), "yml" | "yaml") && !name.contains("vocab");
    let configs = source.neighbours(is_config);
    let mut configs = configs.iter().filter_map(|path| Settings::from_yaml(path).ok());
    let lists_model = |config: &Settings| {
        let models: Vec<PathBuf> = config.need("models").unwrap_or_default();
        models.iter().any(|model| plain_name(model) == plain_name(&source.file))
    };
    configs.find(lists_model).unwrap_or_default()
}

/// The file that gives one side's ids: the decoder configuration's, or the only likely one.
fn vocabulary_file(source: &Source, decoding: &Settings, side: Side) -> Result<Option<PathBuf>> {
    let listed: Vec<PathBuf> = decoding.or("vocabs", Vec::new())?;
    if let Some(listed) = side.pick(listed.first(), listed.last()) {
        let found = source.neighbours(|name| name == plain_name(listed)).pop();
        return Ok(Some(found.unwrap_or_else(|| source.beside(&file_name(listed)))));
    }
    let mut found = source.neighbours(|name| {
        let is_vocabulary = is_sentencepiece(name) || matches!(extension(name), "yml" | "yaml");
        is_vocabulary && name.contains("vocab") && side.may_own(name)
    });
    if found.len() > 1 {
        let own_pair = language_pair(&source.file);
        found.retain(|path| language_pair(path).is_none_or(|pair| Some(pair) == own_pair));
    }
    only_file(found, side)
}

/// Firefox's files are named as in `model.enpt.intgemm.alphas.bin` and `srcvocab.enzh.spm`.
fn language_pair(path: &Path) -> Option<(String, String)> {
    let name = plain_name(path);
    let [_, pair, kind, ..] = name.split('.').collect::<Vec<_>>()[..] else { return None };
    let (from, to) = pair.split_at_checked(2)?;
    let is_language = |code: &str| code.len() == 2 && common_code(code) == code;
    let is_firefox = kind.starts_with("intgemm") || kind == "spm";
    (is_firefox && is_language(from) && is_language(to)).then(|| (from.into(), to.into()))
}
