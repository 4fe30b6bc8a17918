//! Tames the channels that are far larger than the others. When a row of inputs is rounded to int8,
//! they cost the others their precision. What the network computes does not change.
//!
//! With pre-norm, whatever makes a channel divides it by some factor, and the weights that read it
//! are multiplied by the same. That is SmoothQuant (Xiao et al., 2023). With post-norm a channel
//! also goes on along the residual stream, so it cannot be scaled. But its mean can be taken out,
//! and put back by the biases that follow.

use std::collections::HashMap;

use ndarray::{Array1, ArrayView2, Axis};
use pocketmt::format::NormPlacement;

use crate::network::{Attention, FeedForward, Linear, Matrix, Mixer, Network, Norm, Stack};

/// For each matrix, by name: the [`sizes`] of its inputs with pre-norm, or else their means.
pub struct Outliers {
    placement: NormPlacement,
    channels: HashMap<String, Array1<f32>>,
}

impl Outliers {
    /// None for networks that are sound as they are. The outliers that harm come with gates, as in
    /// Flan-T5, and with post-norm from the embeddings on, as in BART.
    pub fn of(Network { norm_placement, encoder, .. }: &Network) -> Option<Self> {
        let has_them = match norm_placement {
            NormPlacement::Pre => encoder.layers.iter().any(|it| it.feed_forward.gate.is_some()),
            NormPlacement::Post => encoder.first_norm.is_some(),
        };
        has_them.then(|| Self { placement: *norm_placement, channels: HashMap::new() })
    }

    pub fn observe(&mut self, matrix: &Matrix, inputs: ArrayView2<f32>) {
        let found = match self.placement {
            NormPlacement::Pre => sizes(inputs),
            NormPlacement::Post => inputs.sum_axis(Axis(0)) / inputs.nrows() as f32,
        };
        self.channels.insert(matrix.name.clone(), found);
    }

    /// A post-norm decoder has other outliers in its first steps than anywhere else. No mean suits
    /// both, so those steps need finer inputs.
    pub fn fine_steps(&self) -> u32 {
        if self.placement == NormPlacement::Post { 4 } else { 0 }
    }

    pub fn tame(&self, Network { encoder, decoder, .. }: &mut Network) {
        let mut memory_readers = Vec::new();
        let memory = self.tame_stack(encoder, &mut Vec::new());
        self.tame_stack(decoder, &mut memory_readers);
        match (memory, self.placement) {
            (Some(norm), NormPlacement::Pre) => self.scale_norm(norm, &mut memory_readers),
            (Some(norm), NormPlacement::Post) => drop(self.centre(norm, &mut memory_readers)),
            (None, _) => {}
        }
    }

    /// Returns the norm that makes the stack's result, if one does.
    fn tame_stack<'n>(
        &self,
        stack: &'n mut Stack,
        memory_readers: &mut Vec<&'n mut Linear>,
    ) -> Option<&'n mut Norm> {
        let mut latest = stack.first_norm.as_mut();
        let mut sublayer =
            |norm, readers: &mut [&mut Linear], output: &mut Linear| match self.placement {
                NormPlacement::Pre => self.scale_norm(norm, readers),
                NormPlacement::Post => {
                    if let Some(earlier) = latest.replace(norm) {
                        output.bias += self.centre(earlier, readers);
                    }
                }
            };
        for layer in &mut stack.layers {
            let Mixer::Attention(own) = &mut layer.mixer else { return None };
            let Attention { norm, query, key, value, output } = &mut **own;
            self.scale_rows(value, output);
            sublayer(norm, &mut [query, key, value], output);
            if let Some(Attention { norm, query, key, value, output }) = &mut layer.cross_attention
            {
                self.scale_rows(value, output);
                sublayer(norm, &mut [query], output);
                memory_readers.extend([key, value]);
            }
            let FeedForward { norm, up, gate, down } = &mut layer.feed_forward;
            gate.iter_mut().for_each(|gate| self.scale_rows(gate, down));
            sublayer(norm, &mut Vec::from_iter([up].into_iter().chain(gate)), down);
        }
        stack.last_norm.as_mut().or(latest.filter(|_| self.placement == NormPlacement::Post))
    }

    /// Returns what it took out of the norm's result.
    fn centre(&self, norm: &mut Norm, readers: &mut [&mut Linear]) -> &Array1<f32> {
        let mean = &self.channels[&readers[0].weight.name];
        norm.bias -= mean;
        readers.iter_mut().for_each(|reader| reader.bias += &reader.weight.values.dot(mean));
        mean
    }

    fn scale_norm(&self, norm: &mut Norm, readers: &mut [&mut Linear]) {
        let factors = self.scale_columns(readers);
        norm.gain /= &factors;
        norm.bias /= &factors;
    }

    fn scale_rows(&self, maker: &mut Linear, reader: &mut Linear) {
        if self.placement == NormPlacement::Pre {
            let factors = self.scale_columns(&mut [reader]);
            maker.bias /= &factors;
            maker.weight.values /= &factors.insert_axis(Axis(1));
            maker.weight.int8_step = None;
        }
    }

    /// Multiplies the columns of `readers`, which share an input, so that they and it are equally
    /// uneven. Returns the factors.
    fn scale_columns(&self, readers: &mut [&mut Linear]) -> Array1<f32> {
        let inputs = &self.channels[&readers[0].weight.name];
        let mut columns = Array1::zeros(inputs.len());
        readers.iter().for_each(|reader| columns += &sizes(reader.weight.values.view()));
        let factors = (inputs * readers.len() as f32 / columns).sqrt();
        for Linear { weight, .. } in readers {
            weight.values *= &factors;
            weight.int8_step = None;
        }
        factors
    }
}

/// How large each column gets within its rows, each of which is rounded on a scale of its own.
/// Fourth powers heed the rare large value. The floor allows for what the sample has not shown.
fn sizes(rows: ArrayView2<f32>) -> Array1<f32> {
    const FLOOR: f32 = 0.25;
    let mut sums = Array1::zeros(rows.ncols());
    for row in rows.rows() {
        let energy = (row.dot(&row) / row.len() as f32).max(f32::MIN_POSITIVE);
        sums.zip_mut_with(&row, |sum: &mut f32, &x| *sum += (x * x / energy).powi(2));
    }
    (sums / rows.nrows() as f32).sqrt().sqrt() + FLOOR
}
