//! The residual branches, on one block of rows.
//!
//! A branch runs in two halves. [`open`](Workspace::open) reads the sublayer's input into the
//! hidden buffer; then `attend`, `recur` or `add` finishes it and adds the result to the stream.

use super::fine::Fine;
use super::gaze::Gaze;
use super::{Memory, Row, View};
use crate::arena::Arena;
use crate::format::{Activation, LANES, SublayerKind, Vector, relative_row_len};
use crate::kernels::ops::{CacheShape, Finish, Quantized, Queries, RelativeBias};
use crate::model::parts::{Attention, Branch, Linear, Stack};
use crate::options::Plan;
use crate::{Kernels, Model};

/// What a branch reads: a row of `x` for each of `rows`.
#[derive(Clone, Copy)]
pub(super) struct Input<'i> {
    pub rows: &'i [Row],
    pub x: &'i [Vector],
}

pub(crate) struct Workspace<'a> {
    pub plan: Plan,
    activation: Activation,
    pub memory: Memory<'a>,
    /// What lies between a branch's matrices. Between passes it holds logits.
    pub hidden: &'a mut [Vector],
    pub quantized: Quantized<'a>,
    pub scores: &'a mut [Vector],
    pub gaze: Gaze<'a>,
    pub fine: Fine<'a>,
}

impl<'a> Workspace<'a> {
    pub fn new(arena: &mut Arena<'a>, model: &Model, plan: &Plan, block: usize) -> Self {
        let shape = &model.header().architecture;
        let (mut widest_input, mut widest_hidden) = (shape.padded_width(), 0);
        for sublayer in model.encoder.sublayers().chain(model.decoder.sublayers()) {
            let (last, hidden) = match sublayer.branch {
                Branch::SelfAttention(attention) | Branch::CrossAttention(attention) => {
                    (attention.output, attention.key_value.output_len())
                }
                Branch::Ssru { forget, .. } => (forget, 2 * forget.output_len()),
                Branch::FeedForward { up, gate, down } => {
                    (down, up.output_len() + gate.map_or(0, |gate| gate.output_len()))
                }
            };
            widest_input = widest_input.max(last.inputs);
            widest_hidden = widest_hidden.max(hidden);
        }
        let hidden_len = (block * widest_hidden).max(super::output::Layout::new(model, plan).len());
        let room =
            Quantized::room(block, shape.padded_width()).max(Quantized::room(2, widest_input));
        let looks_back = model.decoder.count(SublayerKind::SelfAttention) > 0;
        let longest =
            model.encoder.max_tokens.max(usize::from(looks_back) * model.decoder.max_tokens);
        Self {
            plan: *plan,
            activation: shape.activation,
            memory: Memory::new(arena, model, plan),
            hidden: arena.take(hidden_len, 1),
            quantized: Quantized { groups: arena.take(room, 1), scales: arena.take(block, 1) },
            gaze: Gaze::new(arena, model, plan),
            scores: arena.take(Queries::scratch_len(&CacheShape::new(shape), longest), 1),
            fine: Fine::new(arena, model, widest_input),
        }
    }

    fn kernels(&self) -> Kernels {
        self.plan.kernels
    }

    /// `hidden[start..] = layer(x)`. Returns where the result ends.
    fn project(&mut self, layer: &Linear, input: Input, start: usize, finish: Finish) -> usize {
        let Self { plan: Plan { kernels, .. }, hidden, quantized, fine, .. } = self;
        let y = kernels.linear(layer, input.x, &mut hidden[start..], finish, quantized);
        fine.add_leftovers(*kernels, layer, input, y, quantized);
        start + y.len()
    }

    /// `x ← x + layer(hidden)`
    pub fn add(&mut self, layer: &Linear, x: &mut [Vector], rows: &[Row]) {
        let Self { plan: Plan { kernels, .. }, hidden, quantized, fine, .. } = self;
        let hidden = &mut hidden[..rows.len() * layer.input_len()];
        fine.add_leftovers(*kernels, layer, Input { rows, x: hidden }, x, quantized);
        kernels.add_linear(layer, hidden, x, quantized);
    }

    /// Appends the keys and values of `input` to the cache at `offset` in each row's own memory.
    pub(super) fn remember(&mut self, attention: &Attention, input: Input, offset: usize) {
        self.project(&attention.key_value, input, 0, Finish::Store);
        let (kernels, rows) = (self.kernels(), input.rows);
        let Memory { vectors, shape, .. } = &mut self.memory;
        let pairs = self.hidden.chunks(attention.key_value.output_len());
        for (index, (row, pair)) in rows.iter().zip(pairs).enumerate() {
            let upcoming = rows.get(index + 1).filter(|next| next.own != row.own).map(|next| {
                let block = shape.len(next.position as usize / LANES * LANES);
                vectors[next.own.start + offset + block..].as_ptr()
            });
            let cache = &mut vectors[row.own.start + offset..];
            kernels.remember(shape, pair, cache, row.position as usize, upcoming);
        }
    }

    pub(super) fn open(&mut self, branch: &Branch, input: Input) {
        // Leftovers must be added before the activation.
        let is_plain_relu = self.activation == Activation::Relu && self.fine.steps == 0;
        match branch {
            Branch::SelfAttention(attention) | Branch::CrossAttention(attention) => {
                self.project(&attention.query, input, 0, Finish::Store);
            }
            Branch::Ssru { forget, candidate } => {
                let end = self.project(forget, input, 0, Finish::Store);
                self.project(candidate, input, end, Finish::Store);
            }
            Branch::FeedForward { up, gate: None, .. } if is_plain_relu => {
                self.project(up, input, 0, Finish::Relu);
            }
            Branch::FeedForward { up, gate, .. } => {
                let end = self.project(up, input, 0, Finish::Store);
                if let Some(gate) = gate {
                    self.project(gate, input, end, Finish::Store);
                }
                let kernels = self.kernels();
                let (hidden, gates) = self.hidden.split_at_mut(end);
                kernels.activate(self.activation, hidden, gate.map(|_| &*gates));
            }
        }
    }

    /// `x ← x + output(softmax(query · keys + bias) · values)`, over the cache at `offset` in the
    /// memory that `view` picks. Self-attention names its `stack`, which may have the bias.
    pub fn attend(
        &mut self,
        attention: &Attention,
        x: &mut [Vector],
        rows: &[Row],
        view: fn(&Row) -> View,
        offset: usize,
        stack: Option<&Stack>,
    ) {
        let (kernels, len) = (self.kernels(), attention.query.output_len());
        let mut done = 0;
        for sequence in rows.chunk_by(|a, b| view(a) == view(b)) {
            let seen = view(&sequence[0]);
            let next = rows.get(done + sequence.len()).map(view);
            let queries = Queries {
                upcoming: next.map(|next| self.memory.cache(next, offset)).unwrap_or_default(),
                rows: &mut self.hidden[done * len..][..sequence.len() * len],
                cache: self.memory.cache(seen, offset),
                visible: seen.visible,
                bias: stack.and_then(|stack| relative_bias(stack, &sequence[0])),
            };
            kernels.attend(&self.memory.shape, queries, self.scores);
            done += sequence.len();
        }
        self.add(&attention.output, x, rows);
    }

    /// One step of the SSRU whose cell is at `offset` in each row's own memory.
    pub fn recur(&mut self, x: &mut [Vector], rows: &[Row], offset: usize) {
        let (kernels, width) = (self.kernels(), x.len() / rows.len());
        let (forget, candidate) = self.hidden.split_at(x.len());
        let gates = forget.chunks(width).zip(candidate.chunks(width));
        for ((row, x), (forget, candidate)) in rows.iter().zip(x.chunks_mut(width)).zip(gates) {
            let cell = &mut self.memory.vectors[row.own.start + offset..][..width];
            if row.position == 0 {
                cell.fill([0.0; LANES]);
            }
            kernels.recur(cell, forget, candidate, x);
        }
    }
}

fn relative_bias<'m>(stack: &Stack<'m>, first: &Row) -> Option<RelativeBias<'m>> {
    let table = stack.distance_biases?;
    let column = stack.max_tokens - first.position as usize;
    Some(RelativeBias { table, row_len: relative_row_len(stack.max_tokens), column })
}
