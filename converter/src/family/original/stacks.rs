//! The encoder's and decoder's layers, in either layout and under any prefix.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::family::parts::side::Side;
use crate::family::parts::weights::{Weights, split};
use crate::flag_error::flag_error;
use crate::network::{Attention, FeedForward, Layer, Mixer, Norm};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Annotated,
    /// `torch.nn.Transformer`, or its encoder and decoder used apart.
    Torch,
}

pub struct Stacks<'a> {
    weights: &'a Weights,
    pub layout: Layout,
    pub width: usize,
    /// Whether the norms are the Annotated Transformer's own, and not `torch.nn.LayerNorm`.
    pub has_annotated_norms: bool,
    /// What comes before `layers.` in each stack's names.
    encoder: &'a str,
    decoder: &'a str,
}

impl<'a> Stacks<'a> {
    pub fn exist_in(weights: &Weights) -> bool {
        weights.names().any(|name| layout_of(name).is_some())
    }

    pub fn find(weights: &'a Weights, names: &[&'a str]) -> Result<Self> {
        let prefixes = |modules: &[&str]| -> BTreeSet<_> {
            let within =
                names.iter().filter(|name| modules.iter().any(|module| name.contains(module)));
            within.filter_map(|name| Some(name.rsplit_once("layers.")?.0)).collect()
        };
        let decoders = prefixes(&[".src_attn.", ".multihead_attn."]);
        let encoders = &prefixes(&[".self_attn."]) - &decoders;
        let layout = names.iter().find_map(|name| layout_of(name));
        let (encoder, decoder, layout) = match (encoders.first(), decoders.first(), layout) {
            _ if encoders.len() > 1 || decoders.len() > 1 => bail!(flag_error!(
                "it holds several models ({}); pick one with --tensor-prefix",
                Vec::from_iter(encoders.union(&decoders).copied()).join(", ")
            )),
            (Some(encoder), Some(decoder), Some(layout)) => (*encoder, *decoder, layout),
            (Some(_), ..) => bail!("it has no decoder; only encoder-decoder models are supported"),
            _ => bail!(flag_error!("it has no encoder, or none under the --tensor-prefix given")),
        };
        let [up, _] = layout.feed_forward();
        let [_, width] = weights.matrix_shape(&format!("{encoder}layers.0.{up}.weight"))?;
        let has_annotated_norms = names.iter().any(|name| name.ends_with(".a_2"));
        Ok(Self { weights, layout, width, has_annotated_norms, encoder, decoder })
    }

    /// Whether a tensor or attribute belongs to a layer of either stack.
    pub fn contains(&self, name: &str) -> bool {
        [self.encoder, self.decoder]
            .iter()
            .any(|stack| name.starts_with(&format!("{stack}layers.")))
    }

    pub fn layers(&self, side: Side) -> Result<Vec<Layer>> {
        let layers = format!("{}layers.", side.pick(self.encoder, self.decoder));
        let [up, _] = self.layout.feed_forward();
        let [hidden, _] = self.weights.matrix_shape(&format!("{layers}0.{up}.weight"))?;
        let depth = self.weights.count(&layers);
        (0..depth).map(|index| self.layer(&format!("{layers}{index}"), side, hidden)).collect()
    }

    pub fn last_norm(&self, side: Side) -> Result<Option<Norm>> {
        let module = format!("{}norm", side.pick(self.encoder, self.decoder));
        let exists = self.weights.names().any(|name| name.starts_with(&format!("{module}.")));
        exists.then(|| self.norm(&module)).transpose()
    }

    fn layer(&self, layer: &str, side: Side, hidden: usize) -> Result<Layer> {
        let norm = |place: usize| match self.layout {
            Layout::Annotated => self.norm(&format!("{layer}.sublayer.{place}.norm")),
            Layout::Torch => self.norm(&format!("{layer}.norm{}", place + 1)),
        };
        let attention = |module, place| self.attention(&format!("{layer}.{module}"), norm(place)?);
        let cross = if self.layout == Layout::Annotated { "src_attn" } else { "multihead_attn" };
        let [up, down] = self.layout.feed_forward();
        Ok(Layer {
            mixer: Mixer::Attention(Box::new(attention("self_attn", 0)?)),
            cross_attention: (side == Side::Target).then(|| attention(cross, 1)).transpose()?,
            feed_forward: FeedForward {
                norm: norm(side.pick(1, 2))?,
                up: self.weights.linear(&format!("{layer}.{up}"), [hidden, self.width])?,
                gate: None,
                down: self.weights.linear(&format!("{layer}.{down}"), [self.width, hidden])?,
            },
        })
    }

    fn attention(&self, module: &str, norm: Norm) -> Result<Attention> {
        let (weights, width) = (self.weights, self.width);
        let linear = |name| weights.linear(&format!("{module}.{name}"), [width; 2]);
        let ([query, key, value], output) = match self.layout {
            Layout::Annotated => {
                ([linear("linears.0")?, linear("linears.1")?, linear("linears.2")?], "linears.3")
            }
            Layout::Torch => {
                let [weight, bias] =
                    ["weight", "bias"].map(|kind| format!("{module}.in_proj_{kind}"));
                let fused = weights.linear_from(&weight, &bias, [3 * width, width])?;
                (split(fused, ["query", "key", "value"]), "out_proj")
            }
        };
        Ok(Attention { norm, query, key, value, output: linear(output)? })
    }

    fn norm(&self, module: &str) -> Result<Norm> {
        if !self.has_annotated_norms {
            return self.weights.norm(module, self.width);
        }
        // This norm's variance divides by `width − 1`.
        let [gain, bias] = ["a_2", "b_2"].map(|name| format!("{module}.{name}"));
        let mut norm = self.weights.norm_from(&gain, &bias, self.width)?;
        norm.gain *= (1.0 - 1.0 / self.width as f32).sqrt();
        Ok(norm)
    }
}

impl Layout {
    fn feed_forward(self) -> [&'static str; 2] {
        match self {
            Self::Annotated => ["feed_forward.w_1", "feed_forward.w_2"],
            Self::Torch => ["linear1", "linear2"],
        }
    }
}

fn layout_of(name: &str) -> Option<Layout> {
    let (_, layer) = name.rsplit_once("layers.")?;
    let marks =
        [(".self_attn.linears.", Layout::Annotated), (".self_attn.in_proj_", Layout::Torch)];
    marks.into_iter().find_map(|(mark, layout)| layer.contains(mark).then_some(layout))
}
