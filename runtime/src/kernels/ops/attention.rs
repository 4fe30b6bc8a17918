//! The cache of keys and values, and attention over it.
//!
//! A cache grows in *blocks* of sixteen positions. Each head's part of a block holds two vectors
//! of scales, then the keys with a position in each lane, then the values with a channel in each
//! lane. Scores and mixtures are thus both sums of whole vectors, with no sum across lanes.

use core::ops::Range;

use bytemuck::Pod;
use half::f16;

use super::math::{ROUNDER, abs, exp, greatest};
use crate::format::{Architecture, CacheKind, LANES, Vector};
use crate::kernels::isa::{Floats, Isa, array_of};
use crate::kernels::{Kernels, dispatch};

/// The sizes of a model's caches, in vectors.
#[derive(Clone, Copy)]
pub struct CacheShape {
    kind: CacheKind,
    heads: usize,
    /// One head's part of a query, key or value.
    head_len: usize,
    /// One head's part of a block.
    part_len: usize,
}

impl CacheShape {
    pub fn new(shape: &Architecture) -> Self {
        let bytes = match shape.cache {
            CacheKind::Int8 => size_of::<i8>(),
            CacheKind::F16 => size_of::<f16>(),
            CacheKind::F32 => size_of::<f32>(),
        };
        let head_width = shape.head_width as usize;
        Self {
            kind: shape.cache,
            heads: shape.heads as usize,
            head_len: head_width / LANES,
            part_len: 2 + 2 * head_width * bytes / size_of::<f32>(),
        }
    }

    /// The size of a cache of so many positions.
    pub fn len(&self, positions: usize) -> usize {
        positions.div_ceil(LANES) * self.heads * self.part_len
    }

    fn part(&self, block: usize, head: usize) -> Range<usize> {
        let start = (block * self.heads + head) * self.part_len;
        start..start + self.part_len
    }
}

/// Neighbouring rows that attend to the same cache.
pub struct Queries<'a> {
    /// The queries, which the results replace.
    pub rows: &'a mut [Vector],
    pub cache: &'a [Vector],
    /// How many positions of the cache they see.
    pub visible: usize,
    pub bias: Option<RelativeBias<'a>>,
    /// How many vectors on from `cache` the next one to be read lies, or 0. It is prefetched.
    pub next_cache: isize,
}

impl Queries<'_> {
    /// How many queries share each load from the cache.
    const TOGETHER: usize = 4;

    /// Vectors of scratch that attention over so many positions needs.
    pub fn scratch_len(positions: usize) -> usize {
        Self::TOGETHER * positions.div_ceil(LANES)
    }
}

/// Biases by distance, for queries at consecutive positions.
#[derive(Clone, Copy)]
pub struct RelativeBias<'a> {
    /// A row for each head.
    pub table: &'a [f32],
    pub row_len: usize,
    /// The column that the first query adds to its score for position 0.
    pub column: usize,
}

/// Calls a generic function with the cache's type of element.
macro_rules! for_cache {
    ($kernels:expr, $shape:expr, $function:ident($($argument:expr),*)) => {
        match $shape.kind {
            CacheKind::Int8 => dispatch!($kernels, |isa| $function::<_, i8>(isa, $($argument),*)),
            CacheKind::F16 => dispatch!($kernels, |isa| $function::<_, f16>(isa, $($argument),*)),
            CacheKind::F32 => dispatch!($kernels, |isa| $function::<_, f32>(isa, $($argument),*)),
        }
    };
}

impl Kernels {
    /// Appends one row, a key and then a value, to `cache`.
    pub(crate) fn remember(
        self,
        shape: &CacheShape,
        row: &[Vector],
        cache: &mut [Vector],
        position: usize,
    ) {
        if position.is_multiple_of(LANES) {
            // Attention reads whole blocks, so what is not written yet must be zero.
            cache[shape.len(position)..shape.len(position + 1)].fill([0.0; LANES]);
        }
        for_cache!(self, shape, remember(shape, row, cache, position));
    }

    /// `softmax(query · keys + bias) · values`, head by head.
    pub(crate) fn attend(self, shape: &CacheShape, queries: Queries, scratch: &mut [Vector]) {
        for_cache!(self, shape, attend(shape, queries, scratch));
    }

    /// Adds `softmax(query · keys)` of the first `heads` to `sums`, which has a lane for each
    /// position. There is one query, and it is left as it is.
    pub(crate) fn add_attention(
        self,
        shape: &CacheShape,
        query: &Queries,
        heads: usize,
        sums: &mut [Vector],
        scratch: &mut [Vector],
    ) {
        for_cache!(self, shape, add_attention(shape, query, heads, sums, scratch));
    }
}

/// A number in a cache.
trait Element: Pod {
    /// What the largest magnitude in a key or value is scaled to.
    const LIMIT: f32;
    fn load<I: Isa>(isa: I, stored: &[Self; LANES]) -> I::Floats;
    fn round<I: Isa>(isa: I, values: I::Floats) -> [Self; LANES];
}

impl Element for i8 {
    const LIMIT: f32 = 127.0;

    #[inline(always)]
    fn load<I: Isa>(isa: I, stored: &[Self; LANES]) -> I::Floats {
        isa.load_i8(stored)
    }

    #[inline(always)]
    fn round<I: Isa>(isa: I, values: I::Floats) -> [Self; LANES] {
        (values + isa.splat(ROUNDER)).low_bytes()
    }
}

impl Element for f16 {
    const LIMIT: f32 = 1024.0;

    #[inline(always)]
    fn load<I: Isa>(isa: I, stored: &[Self; LANES]) -> I::Floats {
        isa.load_f16(stored)
    }

    #[inline(always)]
    fn round<I: Isa>(_: I, values: I::Floats) -> [Self; LANES] {
        values.to_f16()
    }
}

impl Element for f32 {
    const LIMIT: f32 = 1.0;

    #[inline(always)]
    fn load<I: Isa>(isa: I, stored: &[Self; LANES]) -> I::Floats {
        isa.load(stored)
    }

    #[inline(always)]
    fn round<I: Isa>(_: I, values: I::Floats) -> [Self; LANES] {
        values.to_array()
    }
}

/// Sixteen stored vectors: sixteen channels of a block's keys or values.
type Square<E> = [[E; LANES]; LANES];

const KEYS: usize = 0;
const VALUES: usize = 1;

#[inline(always)]
fn remember<I: Isa, E: Element>(
    isa: I,
    shape: &CacheShape,
    row: &[Vector],
    cache: &mut [Vector],
    position: usize,
) {
    let (block, lane) = (position / LANES, position % LANES);
    for head in 0..shape.heads {
        let (scales, squares) = cache[shape.part(block, head)].split_at_mut(2);
        let squares: &mut [Square<E>] = bytemuck::cast_slice_mut(squares);
        for side in [KEYS, VALUES] {
            let vectors = &row[(side * shape.heads + head) * shape.head_len..][..shape.head_len];
            let mut largest = isa.splat(1e-12);
            for vector in vectors {
                largest = largest.max(abs(isa, isa.load(vector)));
            }
            let largest = largest.greatest();
            scales[side][lane] = largest * (1.0 / E::LIMIT);
            let inverse = isa.splat(E::LIMIT / largest);
            for (square, vector) in squares[side * shape.head_len..].iter_mut().zip(vectors) {
                let rounded = E::round(isa, isa.load(vector) * inverse);
                if side == KEYS {
                    square.iter_mut().zip(rounded).for_each(|(channel, key)| channel[lane] = key);
                } else {
                    square[lane] = rounded;
                }
            }
        }
    }
}

#[inline(always)]
fn attend<I: Isa, E: Element>(
    isa: I,
    shape: &CacheShape,
    mut queries: Queries,
    scratch: &mut [Vector],
) {
    let rows = queries.rows.len() / (shape.heads * shape.head_len);
    let together = rows - rows % Queries::TOGETHER;
    for head in 0..shape.heads {
        for row in (0..together).step_by(Queries::TOGETHER) {
            attend_head::<I, E, { Queries::TOGETHER }>(
                isa,
                shape,
                &mut queries,
                row,
                head,
                scratch,
            );
        }
        for row in together..rows {
            attend_head::<I, E, 1>(isa, shape, &mut queries, row, head, scratch);
        }
    }
}

/// One head of the `Q` queries from `row`.
#[inline(always)]
fn attend_head<I: Isa, E: Element, const Q: usize>(
    isa: I,
    shape: &CacheShape,
    queries: &mut Queries,
    row: usize,
    head: usize,
    scratch: &mut [Vector],
) {
    let Queries { cache, visible, bias, .. } = *queries;
    let blocks = visible.div_ceil(LANES);
    let at = |q: usize, i: usize| ((row + q) * shape.heads + head) * shape.head_len + i;
    let part = |block: usize| {
        let (scales, squares) = cache[shape.part(block, head)].split_at(2);
        (scales, bytemuck::cast_slice::<_, Square<E>>(squares))
    };
    let weights = &mut scratch[..Q * blocks];
    // A batch's caches outgrow the processor's, and are read in too many pieces for it to foresee.
    let next_cache = if row == 0 { queries.next_cache } else { 0 };
    let prefetch = |vectors: &[Vector]| {
        for vector in if next_cache == 0 { &[] } else { vectors } {
            isa.prefetch(core::ptr::from_ref(vector).wrapping_offset(next_cache).cast());
        }
    };

    for block in 0..blocks {
        let (scales, squares) = part(block);
        let mut scores = [isa.splat(0.0); Q];
        prefetch(scales);
        for (i, keys) in squares[..shape.head_len].iter().enumerate() {
            prefetch(bytemuck::cast_slice(keys));
            mix(isa, &mut scores, array_of(|q| &queries.rows[at(q, i)]), keys);
        }
        for (q, mut score) in scores.into_iter().enumerate() {
            score = score * isa.load(&scales[KEYS]);
            if let Some(RelativeBias { table, row_len, column }) = bias {
                let start = head * row_len + column - (row + q) + block * LANES;
                score = score + isa.load(window(table, start));
            }
            let hidden = ((block + 1) * LANES).saturating_sub(visible);
            weights[q * blocks + block] = (score + isa.load(window(&MASK, hidden))).to_array();
        }
    }

    let mut totals = [0.0; Q];
    for (total, weights) in totals.iter_mut().zip(weights.chunks_exact_mut(blocks)) {
        let top = isa.splat(greatest(isa, weights));
        let mut sum = isa.splat(0.0);
        for (block, weight) in weights.iter_mut().enumerate() {
            let power = exp(isa, isa.load(weight) - top);
            sum = sum + power;
            *weight = (power * isa.load(&part(block).0[VALUES])).to_array();
        }
        *total = sum.sum();
    }

    for i in 0..shape.head_len {
        let mut mixtures = [isa.splat(0.0); Q];
        for block in 0..blocks {
            let values = &part(block).1[shape.head_len + i];
            prefetch(bytemuck::cast_slice(values));
            mix(isa, &mut mixtures, array_of(|q| &weights[q * blocks + block]), values);
        }
        for (q, mixture) in mixtures.into_iter().enumerate() {
            queries.rows[at(q, i)] = (mixture * isa.splat(1.0 / totals[q])).to_array();
        }
    }
}

#[inline(always)]
fn add_attention<I: Isa, E: Element>(
    isa: I,
    shape: &CacheShape,
    query: &Queries,
    heads: usize,
    sums: &mut [Vector],
    scratch: &mut [Vector],
) {
    let weights = &mut scratch[..query.visible.div_ceil(LANES)];
    for (head, channels) in query.rows.chunks(shape.head_len).enumerate().take(heads) {
        for (block, weight) in weights.iter_mut().enumerate() {
            let (scales, squares) = query.cache[shape.part(block, head)].split_at(2);
            let mut score = [isa.splat(0.0)];
            for (channels, keys) in channels.iter().zip(bytemuck::cast_slice(squares)) {
                mix::<I, E, 1>(isa, &mut score, [channels], keys);
            }
            let mask = window(&MASK, ((block + 1) * LANES).saturating_sub(query.visible));
            *weight = (score[0] * isa.load(&scales[KEYS]) + isa.load(mask)).to_array();
        }
        let (top, mut total) = (isa.splat(greatest(isa, weights)), isa.splat(0.0));
        for weight in weights.iter_mut() {
            let power = exp(isa, isa.load(weight) - top);
            (total, *weight) = (total + power, power.to_array());
        }
        let inverse = isa.splat(1.0 / total.sum());
        for (sum, weight) in sums.iter_mut().zip(&*weights) {
            *sum = (isa.load(sum) + isa.load(weight) * inverse).to_array();
        }
    }
}

/// Adds to each of `sums` the square's vectors, weighted by that query's `weights`.
#[inline(always)]
fn mix<I: Isa, E: Element, const Q: usize>(
    isa: I,
    sums: &mut [I::Floats; Q],
    weights: [&Vector; Q],
    square: &Square<E>,
) {
    // Adding in pairs halves the chain of additions that wait for each other.
    for (pair, [first, second]) in square.as_chunks().0.iter().enumerate() {
        let (first, second) = (E::load(isa, first), E::load(isa, second));
        for (sum, weights) in sums.iter_mut().zip(weights) {
            let [a, b] = weights.as_chunks().0[pair];
            *sum = *sum + (first * isa.splat(a) + second * isa.splat(b));
        }
    }
}

/// The window that starts at `n` hides the last `n` lanes of a vector of scores.
static MASK: [f32; 2 * LANES] = bytemuck::must_cast([[0.0; LANES], [f32::MIN; LANES]]);

#[inline(always)]
fn window(values: &[f32], start: usize) -> &Vector {
    &values[start..][..LANES].as_chunks().0[0]
}
