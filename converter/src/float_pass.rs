//! The network's equations in plain `f32`, for calibrating and checking a quantized model.
//!
//! The decoder is teacher-forced. All examples are stacked, a row per token, so that each matrix
//! is multiplied once.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};
use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut1, Zip, s};
use pocketmt::format::{Activation, NormKind, NormPlacement};

use crate::network::{
    Attention, FeedForward, Linear, Matrix, Mixer, Network, Norm, Positions, Ssru, Stack,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Example {
    /// With its prefix and suffix.
    pub source: Vec<u32>,
    /// The start token, then the output so far. `None` is a zero embedding.
    pub decoder_input: Vec<Option<u32>>,
}

/// Returns the output layer's input: a row for each decoder input, example after example.
///
/// `observe` sees each matrix of the layers once, with all the rows that it is about to multiply.
///
/// # Panics
/// If a token has no embedding, or a sequence is longer than an absolute position table.
pub fn run(
    network: &Network,
    examples: &[Example],
    observe: &mut dyn FnMut(&Matrix, ArrayView2<f32>),
) -> Array2<f32> {
    let sources: Vec<Vec<_>> =
        examples.iter().map(|example| example.source.iter().copied().map(Some).collect()).collect();
    let targets: Vec<_> = examples.iter().map(|example| example.decoder_input.clone()).collect();
    let mut pass = Pass { network, observe };
    let memory = pass.stack(&network.encoder, &sources, None);
    pass.stack(&network.decoder, &targets, Some(&memory)).rows
}

/// A score for every target token, for each row of `states`.
pub fn logits(network: &Network, states: ArrayView2<f32>) -> Array2<f32> {
    states.dot(&network.output.values.t()) + &network.output_bias
}

/// Several sequences, stacked.
struct Sequences {
    rows: Array2<f32>,
    /// Which rows each sequence owns.
    spans: Vec<Range<usize>>,
}

struct Pass<'a> {
    network: &'a Network,
    observe: &'a mut dyn FnMut(&Matrix, ArrayView2<f32>),
}

impl Pass<'_> {
    /// Runs the encoder or, given the encoder's output, the decoder.
    fn stack(
        &mut self,
        stack: &Stack,
        tokens: &[Vec<Option<u32>>],
        memory: Option<&Sequences>,
    ) -> Sequences {
        let Sequences { rows: mut x, spans } = self.embed(stack, tokens);
        if let Some(norm) = &stack.first_norm {
            x = self.normalize(norm, x);
        }
        let own_bias = |head, query, key| match &stack.positions {
            _ if memory.is_some() && key > query => f32::NEG_INFINITY,
            Positions::Absolute(_) => 0.0,
            Positions::Relative(table) => {
                let reach = table.ncols() / 2;
                table[[head, usize::saturating_sub(reach + key, query).min(2 * reach)]]
            }
        };

        for layer in &stack.layers {
            x = match &layer.mixer {
                Mixer::Attention(own) => self.sublayer(&own.norm, x, |pass, x| {
                    pass.attend(own, (x, &spans), (x, &spans), own_bias)
                }),
                Mixer::Ssru(ssru) => {
                    self.sublayer(&ssru.norm, x, |pass, x| pass.recur(ssru, x, &spans))
                }
            };
            if let (Some(cross), Some(memory)) = (&layer.cross_attention, memory) {
                x = self.sublayer(&cross.norm, x, |pass, x| {
                    pass.attend(cross, (x, &spans), (&memory.rows, &memory.spans), |_, _, _| 0.0)
                });
            }
            let feed_forward = &layer.feed_forward;
            x = self.sublayer(&feed_forward.norm, x, |pass, x| pass.feed(feed_forward, x));
        }

        if let Some(norm) = &stack.last_norm {
            x = self.normalize(norm, x);
        }
        Sequences { rows: x, spans }
    }

    fn embed(&self, stack: &Stack, sequences: &[Vec<Option<u32>>]) -> Sequences {
        let embeddings = &stack.embeddings.values;
        let mut rows = Array2::zeros((sequences.iter().map(Vec::len).sum(), embeddings.ncols()));
        let (mut spans, mut start) = (Vec::new(), 0);
        for tokens in sequences {
            for (position, token) in tokens.iter().enumerate() {
                let mut row = rows.row_mut(start + position);
                if let &Some(token) = token {
                    row.scaled_add(self.network.embedding_scale, &embeddings.row(token as usize));
                }
                if let Positions::Absolute(table) = &stack.positions {
                    row += &table.row(position);
                }
            }
            spans.push(start..start + tokens.len());
            start += tokens.len();
        }
        Sequences { rows, spans }
    }

    /// Wraps `f` in its residual connection and norm.
    fn sublayer(
        &mut self,
        norm: &Norm,
        x: Array2<f32>,
        f: impl FnOnce(&mut Self, &Array2<f32>) -> Array2<f32>,
    ) -> Array2<f32> {
        match self.network.norm_placement {
            NormPlacement::Pre => f(self, &self.normalize(norm, x.clone())) + x,
            NormPlacement::Post => {
                let sum = f(self, &x) + x;
                self.normalize(norm, sum)
            }
        }
    }

    fn normalize(&self, norm: &Norm, mut x: Array2<f32>) -> Array2<f32> {
        let width = x.ncols() as f32;
        for mut row in x.rows_mut() {
            if self.network.norm_kind == NormKind::Layer {
                row -= row.sum() / width;
            }
            row /= (row.dot(&row) / width + self.network.norm_epsilon).sqrt();
            row *= &norm.gain;
            row += &norm.bias;
        }
        x
    }

    /// Each sequence of `x` attends to its own sequence of `seen`. `bias(head, query, key)` is
    /// added to each score.
    fn attend(
        &mut self,
        attention: &Attention,
        (x, spans): (&Array2<f32>, &[Range<usize>]),
        (seen, seen_spans): (&Array2<f32>, &[Range<usize>]),
        bias: impl Fn(usize, usize, usize) -> f32,
    ) -> Array2<f32> {
        let queries = self.linear(&attention.query, x) * self.network.attention_scale;
        let keys = self.linear(&attention.key, seen);
        let values = self.linear(&attention.value, seen);

        let head_width = queries.ncols() / self.network.heads;
        let mut mixed = Array2::zeros(queries.dim());
        for (span, seen_span) in spans.iter().zip(seen_spans) {
            for head in 0..self.network.heads {
                let channels = head * head_width..(head + 1) * head_width;
                let (own, other) =
                    (s![span.clone(), channels.clone()], s![seen_span.clone(), channels]);
                let mut scores = queries.slice(own).dot(&keys.slice(other).t());
                for ((query, key), score) in scores.indexed_iter_mut() {
                    *score += bias(head, query, key);
                }
                scores.rows_mut().into_iter().for_each(softmax);
                mixed.slice_mut(own).assign(&scores.dot(&values.slice(other)));
            }
        }
        self.linear(&attention.output, &mixed)
    }

    fn recur(&mut self, ssru: &Ssru, x: &Array2<f32>, spans: &[Range<usize>]) -> Array2<f32> {
        let forget = self.linear(&ssru.forget, x).mapv_into(sigmoid);
        let mut y = self.linear(&ssru.candidate, x);
        for span in spans {
            let mut cell = Array1::<f32>::zeros(y.ncols());
            for step in span.clone() {
                Zip::from(&mut cell).and(forget.row(step)).and(y.row_mut(step)).for_each(
                    |cell, &forget, y| {
                        *cell = forget * *cell + (1.0 - forget) * *y;
                        *y = cell.max(0.0);
                    },
                );
            }
        }
        y
    }

    fn feed(&mut self, feed_forward: &FeedForward, x: &Array2<f32>) -> Array2<f32> {
        let activation = self.network.activation;
        let mut hidden = self.linear(&feed_forward.up, x).mapv_into(|x| activate(activation, x));
        if let Some(gate) = &feed_forward.gate {
            hidden *= &self.linear(gate, x);
        }
        self.linear(&feed_forward.down, &hidden)
    }

    fn linear(&mut self, linear: &Linear, x: &Array2<f32>) -> Array2<f32> {
        (self.observe)(&linear.weight, x.view());
        x.dot(&linear.weight.values.t()) + &linear.bias
    }
}

fn softmax(mut scores: ArrayViewMut1<f32>) {
    let highest = scores.fold(f32::NEG_INFINITY, |highest, &score| highest.max(score));
    scores.mapv_inplace(|score| libm::expf(score - highest));
    scores /= scores.sum();
}

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + libm::expf(-x))
}

fn activate(activation: Activation, x: f32) -> f32 {
    const SQRT_2_OVER_PI: f32 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    match activation {
        Activation::Relu => x.max(0.0),
        Activation::Swish => x * sigmoid(x),
        Activation::Gelu => 0.5 * x * (1.0 + libm::erff(x * FRAC_1_SQRT_2)),
        Activation::GeluTanh => {
            0.5 * x * (1.0 + libm::tanhf(SQRT_2_OVER_PI * (x + 0.044715 * x * x * x)))
        }
    }
}
