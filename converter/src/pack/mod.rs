//! Lays a checkpoint out as a model file.

mod generation;
mod heads;
mod panels;
mod repack;
mod sections;
mod text;

use std::collections::HashMap;

use anyhow::Result;
pub use heads::pad_heads;
use ndarray::{Array1, Array2, s};
use panels::Rows;
use pocketmt::format::*;
pub use repack::{Chip, repack};
pub use sections::ModelBytes;
use sections::Sections;

use crate::checkpoint::Checkpoint;
use crate::network::{Attention, Layer, Linear, Matrix, Mixer, Network, Norm, Positions, Stack};
use crate::precision::Precision;
use crate::quantize::{Rounded, RoundedLinear};
use crate::screen::Screen;

/// The most tokens that the file takes and gives.
#[derive(Clone, Copy)]
pub struct Limits {
    pub source: usize,
    pub target: usize,
}

/// `checkpoint` must have been through [`pad_heads`].
pub fn pack(
    checkpoint: &Checkpoint,
    limits: Limits,
    precision: &Precision,
    screen: Option<&Screen>,
) -> Result<ModelBytes> {
    let Checkpoint { network, generation, .. } = checkpoint;
    let mut packer =
        Packer { network, precision, sections: Sections::new(), tables: HashMap::new() };
    // Rounding these takes the most memory, so it is done while the file is still small.
    let (output, screen) = (packer.table(&network.output)?, packer.screen(screen)?);
    // The decoder usually has more positions. It goes first, so that the encoder can share them.
    let decoder = packer.stack(&network.decoder, limits.target)?;
    let encoder = packer.stack(&network.encoder, limits.source)?;
    let mut sections = packer.sections;
    let [source_tokenizer, target_tokenizer] = text::tokenizers(&mut sections, checkpoint)?;
    let header = Header {
        architecture: Architecture {
            width: network.output.values.ncols() as u32,
            heads: network.heads as u32,
            head_width: head_width(network) as u32,
            norm_kind: network.norm_kind,
            norm_placement: network.norm_placement,
            norm_epsilon: network.norm_epsilon,
            activation: network.activation,
            embedding_scale: network.embedding_scale,
            cache: precision.cache,
        },
        generation: generation::record(generation),
        prompting: generation::prompting(generation),
        encoder,
        decoder,
        output,
        output_bias: sections.add(&network.output_bias.to_vec())?,
        screen,
        source_tokenizer,
        target_tokenizer,
        directions: text::directions(&mut sections, checkpoint)?,
        targets: text::targets(&mut sections, checkpoint)?,
        origin: sections.add(checkpoint.origin.as_bytes())?,
        licence: sections.add(checkpoint.licence.as_bytes())?,
        lexicon: text::lexicon(&mut sections, checkpoint)?,
        fine_steps: precision.fine_steps,
    };
    sections.finish(&header)
}

struct Packer<'a> {
    network: &'a Network,
    precision: &'a Precision,
    sections: Sections,
    /// Those stored so far, by name, so that a tied table is rounded once.
    tables: HashMap<String, TableRecord>,
}

impl Packer<'_> {
    fn stack(&mut self, stack: &Stack, max_tokens: usize) -> Result<StackRecord> {
        let mut sublayers = Vec::new();
        for layer in &stack.layers {
            self.layer(layer, &mut sublayers)?;
        }
        let (positions, distance_biases) = match &stack.positions {
            Positions::Absolute(table) => {
                let rows = table.slice(s![..max_tokens, ..]);
                let rounded = Rounded::nearest(rows, None, self.precision.of_positions());
                (panels::table(&mut self.sections, &rounded)?, Span::default())
            }
            Positions::Relative(table) => {
                (TableRecord::ABSENT, self.sections.add(&distance_biases(table, max_tokens))?)
            }
        };
        Ok(StackRecord {
            max_tokens: max_tokens as u32,
            embeddings: self.table(&stack.embeddings)?,
            positions,
            distance_biases,
            first_norm: self.norm(stack.first_norm.as_ref())?,
            sublayers: self.sections.add(&sublayers)?,
            last_norm: self.norm(stack.last_norm.as_ref())?,
        })
    }

    fn layer(&mut self, layer: &Layer, sublayers: &mut Vec<SublayerRecord>) -> Result<()> {
        sublayers.push(match &layer.mixer {
            Mixer::Attention(attention) => {
                self.attention(SublayerKind::SelfAttention, attention)?
            }
            Mixer::Ssru(ssru) => {
                let linears = [Some(&ssru.forget), Some(&ssru.candidate), None];
                self.sublayer(SublayerKind::Ssru, &ssru.norm, linears)?
            }
        });
        if let Some(attention) = &layer.cross_attention {
            sublayers.push(self.attention(SublayerKind::CrossAttention, attention)?);
        }
        let feed = &layer.feed_forward;
        let linears = [Some(&feed.up), feed.gate.as_ref(), Some(&feed.down)];
        sublayers.push(self.sublayer(SublayerKind::FeedForward, &feed.norm, linears)?);
        Ok(())
    }

    fn sublayer(
        &mut self,
        kind: SublayerKind,
        norm: &Norm,
        linears: [Option<&Linear>; 3],
    ) -> Result<SublayerRecord> {
        let [first, second, third] = linears.map(|linear| {
            linear.map_or(Ok(LinearRecord::ABSENT), |linear| self.linear(&[linear], 1.0))
        });
        let norm = self.norm(Some(norm))?;
        Ok(SublayerRecord { kind, norm, first: first?, second: second?, third: third? })
    }

    fn attention(&mut self, kind: SublayerKind, attention: &Attention) -> Result<SublayerRecord> {
        Ok(SublayerRecord {
            kind,
            first: self.linear(&[&attention.query], self.network.attention_scale)?,
            second: self.linear(&[&attention.key, &attention.value], 1.0)?,
            third: self.linear(&[&attention.output], 1.0)?,
            norm: self.norm(Some(&attention.norm))?,
        })
    }

    /// One layer that computes all of `parts`, times `factor`.
    fn linear(&mut self, parts: &[&Linear], factor: f32) -> Result<LinearRecord> {
        let rounded = self.precision.round(&Vec::from_iter(parts.iter().map(|part| &part.weight)));
        let rows = parts.iter().zip(&rounded);
        let rows = rows.map(|(part, weights)| Rows { weights, bias: part.bias.view(), factor });
        panels::linear(&mut self.sections, &rows.collect::<Vec<_>>(), GROUP)
    }

    fn table(&mut self, matrix: &Matrix) -> Result<TableRecord> {
        if !self.tables.contains_key(&matrix.name) {
            let record = panels::table(&mut self.sections, &self.precision.round_table(matrix))?;
            self.tables.insert(matrix.name.clone(), record);
        }
        Ok(self.tables[&matrix.name])
    }

    fn norm(&mut self, norm: Option<&Norm>) -> Result<Span> {
        let padded = |values: &Array1<f32>| {
            let mut padded = values.to_vec();
            padded.resize(values.len().next_multiple_of(GROUP), 0.0);
            padded
        };
        let values = norm.map(|norm| [padded(&norm.gain), padded(&norm.bias)].concat());
        self.sections.add(&values.unwrap_or_default())
    }

    fn screen(&mut self, screen: Option<&Screen>) -> Result<ScreenRecord> {
        let Some(Screen { projection, preview, candidates }) = screen else {
            let absent = LinearRecord::ABSENT;
            return Ok(ScreenRecord { projection: absent, preview: absent, candidates: 0 });
        };
        let mut linear = |(weights, bias): &(RoundedLinear, Array1<f32>), unit| {
            let rows = Rows { weights, bias: bias.view(), factor: 1.0 };
            panels::linear(&mut self.sections, &[rows], unit)
        };
        Ok(ScreenRecord {
            projection: linear(projection, GROUP)?,
            preview: linear(preview, LANES)?,
            candidates: *candidates,
        })
    }
}

/// Every layer's heads are as wide as the first one's.
fn head_width(network: &Network) -> usize {
    let mut attentions = network.decoder.layers.iter().flat_map(|layer| &layer.cross_attention);
    attentions.next().map_or(0, |attention| attention.query.bias.len() / network.heads)
}

/// Each head's bias for every distance within `max_tokens`. Those beyond the reach of `table` take
/// its outermost column.
fn distance_biases(table: &Array2<f32>, max_tokens: usize) -> Vec<f32> {
    let (shape, reach) = ((table.nrows(), relative_row_len(max_tokens)), table.ncols() / 2);
    let bias = |(head, column): (usize, usize)| {
        table[[head, (reach + column).saturating_sub(max_tokens).min(2 * reach)]]
    };
    Array2::from_shape_fn(shape, bias).into_raw_vec_and_offset().0
}
