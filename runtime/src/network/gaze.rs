//! Which source token the decoder looks at as it chooses a token: the one that it translates.

use super::sublayers::Workspace;
use super::{Row, View};
use crate::Model;
use crate::arena::Arena;
use crate::format::{LANES, SublayerKind, Vector};
use crate::kernels::ops::Queries;
use crate::options::{Margins, Plan};

/// Cross-attention, summed over the heads that align best.
pub(crate) struct Gaze<'a> {
    /// For each row of a decoder pass, a lane for each source token. Empty without alignments.
    sums: &'a mut [Vector],
    row_len: usize,
    /// The first cross-attention sublayer that counts, and how many of the heads of each do.
    first_layer: usize,
    heads: usize,
}

impl<'a> Gaze<'a> {
    pub fn new(arena: &mut Arena<'a>, model: &Model, plan: &Plan) -> Self {
        let rows = plan.alignments.map_or(0, |_| plan.batch * plan.beam);
        let row_len = model.encoder.max_tokens.div_ceil(LANES);
        let layers = model.decoder.count(SublayerKind::CrossAttention);
        // Recurrent decoders are trained to align with one head. In others no single head does it
        // as well as the upper layers together.
        let (first_layer, heads) = match model.decoder.count(SublayerKind::Ssru) {
            0 => (layers / 2, usize::MAX),
            _ => (layers.saturating_sub(1), 1),
        };
        Self { sums: arena.take(rows, row_len), row_len, first_layer, heads }
    }

    /// The position in a source of `len` tokens that `row` looked at most, within the `margins`.
    pub fn focus(&self, row: usize, len: usize, margins: Margins) -> u32 {
        let sums = &self.sums[row * self.row_len..].as_flattened()[..len];
        let text = margins.prefix..len.saturating_sub(margins.suffix);
        text.max_by(|&a, &b| sums[a].total_cmp(&sums[b])).unwrap_or(0) as u32
    }
}

impl Workspace<'_> {
    /// Notes where the queries of `rows`, the pass's from `first_row`, look in the cross-attention
    /// sublayer whose cache is at `offset`.
    pub(super) fn follow_gaze(
        &mut self,
        rows: &[Row],
        first_row: usize,
        offset: usize,
        len: usize,
    ) {
        let Gaze { sums, row_len, first_layer, heads } = &mut self.gaze;
        let layer = offset / self.memory.source_cache_len;
        if sums.is_empty() || layer < *first_layer {
            return;
        }
        let sums = sums.chunks_mut(*row_len).skip(first_row);
        for ((row, query), sums) in rows.iter().zip(self.hidden.chunks_mut(len)).zip(sums) {
            let View { start, visible } = row.source;
            let sums = &mut sums[..visible.div_ceil(LANES)];
            if layer == *first_layer {
                sums.fill([0.0; LANES]);
            }
            let cache = &self.memory.vectors[start + offset..];
            let query = Queries { rows: query, cache, visible, bias: None, upcoming: &[] };
            self.plan.kernels.add_attention(&self.memory.shape, &query, *heads, sums, self.scores);
        }
    }
}
