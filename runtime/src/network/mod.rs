//! The one encoder-decoder.
//!
//! Both stacks take a list of [`Row`]s, one per token, from any number of sequences and with no
//! padding between them. The encoder gets every token of its segments; the decoder gets the
//! newest token of each hypothesis.

mod fine;
mod gaze;
mod memory;
mod output;
mod sublayers;

use bytemuck::{Pod, Zeroable};

pub(crate) use memory::{Memory, View};
pub(crate) use output::{Allowed, OutputLayer};
use sublayers::{Input, Workspace};

use crate::arena::Arena;
use crate::format::{LANES, NormPlacement, Vector};
use crate::model::parts::{Branch, Norm, Stack};
use crate::options::Plan;
use crate::{Kernels, Model};

/// A token on its way through a stack.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Row {
    /// A token outside the vocabulary, such as `NO_TOKEN`, has a zero embedding.
    pub token: u32,
    pub position: u32,
    /// The memory of its own sequence.
    pub own: View,
    /// The memory of the segment that it belongs to.
    pub source: View,
}

pub(crate) struct Network<'a> {
    model: &'a Model<'a>,
    kernels: Kernels,
    /// Rows that go through a sublayer together.
    block: usize,
    rows: &'a mut [Row],
    row_count: usize,
    /// The residual stream, a row per token.
    stream: &'a mut [Vector],
    /// A block of the stream, normalised.
    normalized: &'a mut [Vector],
    work: Workspace<'a>,
}

impl<'a> Network<'a> {
    pub fn new(arena: &mut Arena<'a>, model: &'a Model<'a>, plan: &Plan) -> Self {
        let shape = &model.header().architecture;
        let longest = model.encoder.max_tokens;
        // Encoding a few blocks at a time spreads the cost of the last, short one.
        let capacity = (plan.batch * longest).min(4 * plan.rows).max(longest);
        let capacity = capacity.max(plan.batch * plan.beam);
        let block = plan.rows.min(capacity);
        let normalized_rows = if shape.norm_placement == NormPlacement::Pre { block } else { 0 };
        let width = shape.padded_width() / LANES;
        Self {
            model,
            kernels: plan.kernels,
            block,
            rows: arena.take(capacity, 1),
            row_count: 0,
            stream: arena.take(capacity, width),
            normalized: arena.take(normalized_rows, width),
            work: Workspace::new(arena, model, plan, block),
        }
    }

    pub fn memory(&mut self) -> &mut Memory<'a> {
        &mut self.work.memory
    }

    /// How many more rows the next pass can take.
    pub fn room(&self) -> usize {
        self.rows.len() - self.row_count
    }

    pub fn push(&mut self, row: Row) {
        self.rows[self.row_count] = row;
        self.row_count += 1;
    }

    /// Reads the pushed rows, and fills the source memories of their segments.
    pub fn encode(&mut self) {
        self.work.fine.steps = 0;
        // A source memory is free until the encoder is done, so it serves each sublayer in turn.
        let rows = self.run(&self.model.encoder, 0);
        let mut offset = 0;
        for sublayer in self.model.decoder.sublayers() {
            if let Branch::CrossAttention(attention) = sublayer.branch {
                for (rows, x) in blocks(&self.rows[..rows], self.stream, self.block, self.model) {
                    self.work.remember(&attention, Input { rows, x }, offset);
                }
                offset += self.work.memory.source_cache_len;
            }
        }
    }

    /// Advances the hypotheses of the pushed rows, and returns their logits, to be read in order.
    /// They are screened only given `bans`: how many tokens each row must not say, if any.
    pub fn decode<'p>(&'p mut self, bans: Option<&'p [u32]>) -> OutputLayer<'p, 'a> {
        self.work.fine.steps = self.model.header().fine_steps;
        let rows = self.run(&self.model.decoder, self.work.memory.own_cache_len);
        OutputLayer::new(self.model, &mut self.work, self.stream, rows, bans)
    }

    /// Takes the pushed rows through `stack` and returns their count. Its self-attention
    /// sublayers keep their caches `cache_stride` apart.
    fn run(&mut self, stack: &Stack, cache_stride: usize) -> usize {
        let rows = &self.rows[..core::mem::take(&mut self.row_count)];
        let Self { model, kernels, block, .. } = *self;
        let (work, shape) = (&mut self.work, &model.header().architecture);
        let width = shape.padded_width() / LANES;
        let stream = &mut self.stream[..rows.len() * width];
        let normalize = |norm: &Norm, x: &mut [Vector]| kernels.normalize(shape, norm, x);
        let pre_norm = shape.norm_placement == NormPlacement::Pre;

        for (row, x) in rows.iter().zip(stream.chunks_exact_mut(width)) {
            embed(model, kernels, stack, row, x);
        }
        stack.first_norm.inspect(|norm| normalize(norm, stream));

        let (mut own_cache, mut source_cache, mut cell) = (0, 0, work.memory.cells_start);
        for sublayer in stack.sublayers() {
            let norm = pre_norm.then_some(&sublayer.norm);
            // A token may attend to those of later blocks, so all are remembered first.
            if let Branch::SelfAttention(attention) = &sublayer.branch {
                for (rows, x) in blocks(rows, stream, block, model) {
                    let x = branch_input(x, norm, self.normalized, normalize);
                    work.remember(attention, Input { rows, x }, own_cache);
                }
            }
            for (nth, (rows, x)) in blocks(rows, stream, block, model).enumerate() {
                let input = Input { rows, x: branch_input(x, norm, self.normalized, normalize) };
                work.open(&sublayer.branch, input);
                match &sublayer.branch {
                    Branch::SelfAttention(attention) => {
                        work.attend(attention, x, rows, |row| row.own, own_cache, Some(stack));
                    }
                    Branch::CrossAttention(attention) => {
                        let query_len = attention.query.output_len();
                        work.follow_gaze(rows, nth * block, source_cache, query_len);
                        work.attend(attention, x, rows, |row| row.source, source_cache, None);
                    }
                    Branch::Ssru { .. } => work.recur(x, rows, cell),
                    Branch::FeedForward { down, .. } => work.add(down, x, rows),
                }
                if !pre_norm {
                    normalize(&sublayer.norm, x);
                }
            }
            match sublayer.branch {
                Branch::SelfAttention(_) => own_cache += cache_stride,
                Branch::CrossAttention(_) => source_cache += work.memory.source_cache_len,
                Branch::Ssru { .. } => cell += width,
                Branch::FeedForward { .. } => {}
            }
        }
        stack.last_norm.inspect(|norm| normalize(norm, stream));
        rows.len()
    }
}

/// `x = scale · embedding + position`
fn embed(model: &Model, kernels: Kernels, stack: &Stack, row: &Row, x: &mut [Vector]) {
    x.fill([0.0; LANES]);
    if let Some(positions) = &stack.positions {
        kernels.add_embedding(positions, row.position as usize, 1.0, x);
    }
    if (row.token as usize) < stack.embeddings.rows {
        let scale = model.header().architecture.embedding_scale;
        kernels.add_embedding(&stack.embeddings, row.token as usize, scale, x);
    }
}

/// `x` itself, or with a `norm` a normalised copy of it.
fn branch_input<'x>(
    x: &'x [Vector],
    norm: Option<&Norm>,
    copy: &'x mut [Vector],
    normalize: impl Fn(&Norm, &mut [Vector]),
) -> &'x [Vector] {
    let Some(norm) = norm else { return x };
    let copy = &mut copy[..x.len()];
    copy.copy_from_slice(x);
    normalize(norm, copy);
    copy
}

/// Rows and their part of the stream, `block` at a time.
fn blocks<'x>(
    rows: &'x [Row],
    stream: &'x mut [Vector],
    block: usize,
    model: &Model,
) -> impl Iterator<Item = (&'x [Row], &'x mut [Vector])> + use<'x> {
    let width = model.header().architecture.padded_width() / LANES;
    rows.chunks(block).zip(stream[..rows.len() * width].chunks_mut(block * width))
}
