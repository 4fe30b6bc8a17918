//! The settings that the weights cannot show, such as the number of heads.
//!
//! A flag decides first. Then come the checkpoint's attributes, of which a pickled module has many.
//! Last, tensors that are named as in some well-known code are taken to come from that code.
//!
//! Nothing more is guessed, because a wrong guess still translates fluently.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use pocketmt::format::{Activation, NormPlacement};
use serde_json::Value;

use super::ends::Ends;
use super::stacks::{Layout, Stacks};
use crate::family::parts::activation;
use crate::family::parts::side::Side;
use crate::family::parts::source::Source;
use crate::family::{Frame, Hints, Sinusoids};
use crate::flag_error::flag_error;

const HEADS: [&str; 7] =
    ["heads", "n_heads", "num_heads", "nhead", "nheads", "n_head", "num_attention_heads"];

pub struct Choices {
    pub heads: usize,
    pub norm: NormPlacement,
    pub epsilon: f32,
    pub activation: Activation,
    pub scales_embeddings: bool,
    pub sinusoids: Sinusoids,
    pub frame: Frame,
    pub beam: usize,
    pub from: String,
    pub to: String,
}

impl Choices {
    pub fn settle(source: &Source, stacks: &Stacks, ends: &Ends, hints: &Hints) -> Result<Self> {
        let told = Attributes::of(source);
        let is_annotated = stacks.layout == Layout::Annotated;
        let is_known = ends.are_well_known();

        let heads = told.unless(hints.heads, "--heads", |_, key, value| {
            let is_heads = HEADS.contains(&key) || is_annotated && key == "h";
            value.as_u64().filter(|_| is_heads).map(|heads| heads as usize)
        })?;
        let norm = told.unless(hints.norm, "--norm", |_, key, value| {
            let is_pre = match (key, value.as_str()) {
                ("norm_first" | "pre_norm" | "normalize_before", _) => value.as_bool()?,
                ("norm", Some(place @ ("pre" | "post"))) => place == "pre",
                _ => return None,
            };
            Some(if is_pre { NormPlacement::Pre } else { NormPlacement::Post })
        })?;
        let scales =
            told.unless(hints.scale_embeddings, "--scale-embeddings", |_, key, value| {
                value.as_bool().filter(|_| matches!(key, "scale_embedding" | "scale_embeddings"))
            })?;
        let scales = scales.or(is_known.then_some(true));
        let needs_no_layout = is_known || ends.positions(Side::Source).is_some();
        let sinusoids = hints.positions.or(needs_no_layout.then_some(Sinusoids::Interleaved));
        let frame = hints.source_frame.or(is_known.then_some(Frame::Both));

        let (Some(heads), Some(norm), Some(scales_embeddings), Some(sinusoids), Some(frame)) =
            (heads, norm, scales, sinusoids, frame)
        else {
            let norm_flag = match is_annotated {
                true => "--norm pre|post (the Annotated Transformer as published is pre)",
                false => "--norm pre|post (torch.nn.Transformer is post unless norm_first is set)",
            };
            let flags = [
                (heads.is_none(), "--heads N"),
                (norm.is_none(), norm_flag),
                (scales.is_none(), "--scale-embeddings yes|no"),
                (sinusoids.is_none(), "--positions interleaved|halves|marian"),
                (frame.is_none(), "--source-frame both|start|end|none"),
            ];
            let flags: Vec<_> = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
            bail!(flag_error!(
                "it does not say all of how the model was built; give {}",
                flags.join(", ")
            ));
        };
        let width = stacks.width;
        ensure!(
            width.is_multiple_of(heads),
            flag_error!("{heads} heads cannot share a width of {width}; check --heads")
        );

        let epsilon = told.unless(hints.norm_epsilon, "--norm-epsilon", |path, key, value| {
            // An optimizer has an `eps` too.
            let is_epsilon = key == "layer_norm_eps" || key == "eps" && stacks.contains(path);
            value.as_f64().filter(|_| is_epsilon).map(|epsilon| epsilon as f32)
        })?;
        let language =
            |keys: &[&str]| told.first(keys).and_then(Value::as_str).unwrap_or_default().to_owned();
        let beam = told.first(&["beam_size", "num_beams"]).and_then(Value::as_u64);
        Ok(Self {
            heads,
            norm,
            epsilon: epsilon.unwrap_or(if stacks.has_annotated_norms { 1e-6 } else { 1e-5 }),
            activation: hints.activation.map_or_else(|| told.activation(), Ok)?,
            scales_embeddings,
            sinusoids,
            frame,
            beam: beam.unwrap_or(1) as usize,
            from: language(&["from", "source_lang", "src_lang"]),
            to: language(&["to", "target_lang", "tgt_lang", "trg_lang"]),
        })
    }
}

/// The checkpoint's attributes and those of a `config.json` beside it, by dotted path.
struct Attributes<'a>(BTreeMap<&'a str, &'a Value>);

impl<'a> Attributes<'a> {
    fn of(source: &'a Source) -> Self {
        let all = source.config.values.iter().chain(&source.attributes.values);
        Self(all.map(|(path, value)| (path.as_str(), value)).collect())
    }

    /// Each attribute's path, the last part of that, and its value.
    fn iter(&self) -> impl Iterator<Item = (&'a str, &'a str, &'a Value)> {
        self.0.iter().map(|(&path, &value)| (path, last_part(path), value))
    }

    fn first(&self, keys: &[&str]) -> Option<&'a Value> {
        self.iter().find(|(_, key, _)| keys.contains(key)).map(|(.., value)| value)
    }

    /// What was `given`, or else the value on which all the attributes that `read` accepts agree.
    fn unless<T: PartialEq>(
        &self,
        given: Option<T>,
        flag: &str,
        read: impl Fn(&'a str, &'a str, &'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        if given.is_some() {
            return Ok(given);
        }
        let mut found =
            self.iter().filter_map(|(path, key, value)| Some((path, read(path, key, value)?)));
        let Some((path, first)) = found.next() else { return Ok(None) };
        if let Some((other, _)) = found.find(|(_, value)| *value != first) {
            bail!(flag_error!(
                "its {path} and {other} differ, and one value must serve all layers; give {flag}"
            ));
        }
        Ok(Some(first))
    }

    /// In a pickled module this is the full name of a function or a class.
    fn activation(&self) -> Result<Activation> {
        let name = self.unless(None, "--activation", |path, key, value| {
            let name =
                value.as_str().filter(|_| matches!(key, "activation" | "activation_fn" | "act"))?;
            match self.0.get(format!("{path}.approximate").as_str()) {
                Some(&approximation) if approximation == "tanh" => Some("gelu-tanh".to_owned()),
                _ => Some(last_part(name).to_lowercase()),
            }
        })?;
        activation::named(name.as_deref().unwrap_or("relu"))
            .context(flag_error!("give --activation"))
    }
}

fn last_part(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(_, last)| last)
}
