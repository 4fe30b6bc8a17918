//! Rounds a linear layer's input to int8, each row with its own scale and zero point.

use bytemuck::{Pod, Zeroable};

use crate::format::{GROUP, INPUT_STEPS, ROUNDER, Vector};
use crate::kernels::isa::{Floats, InputGroup, Isa};

/// A row's value is `scale · (stored − zero)`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct InputScale {
    pub(super) scale: f32,
    pub zero: i32,
}

impl InputScale {
    /// `[inverse, shift]`, such that `x · inverse + shift` has the rounded `x` in its lowest bits.
    #[inline(always)]
    fn rounding<I: Isa>(self) -> [f32; 2] {
        [1.0 / self.scale, ROUNDER + (self.zero - I::INPUT_OFFSET) as f32]
    }
}

/// Room for quantized rows, which are stored in pairs.
pub struct Quantized<'a> {
    pub groups: &'a mut [InputGroup],
    pub scales: &'a mut [InputScale],
}

impl Quantized<'_> {
    /// The `groups` that so many rows need. The count is the same on every chip, and leaves
    /// AVX2 and Cortex-M room to widen each input to 16 bits, with a word to spare for each group.
    pub fn room(rows: usize, inputs: usize) -> usize {
        let groups = rows.div_ceil(2).saturating_mul(inputs / GROUP);
        groups.saturating_mul(2).saturating_add(groups.div_ceil(8))
    }

    /// Whether nine tenths of the first row are zeros, as after T5's ReLU. It is judged by the first
    /// octet of each of its `groups`.
    pub(super) fn is_sparse(&self, groups: usize) -> bool {
        let first_octets = self.groups[..groups].iter().flat_map(|group| group[0][0]);
        self.scales[0].zero == 0 && 10 * first_octets.filter(|&x| x != 0).count() <= 8 * groups
    }
}

/// Quantizes rows of `len` vectors.
#[inline(always)]
pub fn quantize<I: Isa>(isa: I, rows: &[Vector], len: usize, into: &mut Quantized) {
    let groups = len / 2;
    // Two passes, so that one row's division overlaps the next row's search.
    for (row, scale) in rows.chunks_exact(len).zip(into.scales.iter_mut()) {
        *scale = range_of(isa, row);
    }
    for (index, row) in rows.chunks_exact(len).enumerate() {
        let [inverse, shift] = into.scales[index].rounding::<I>();
        let pair = &mut into.groups[index / 2 * groups..][..groups];
        if let Some(loops) = I::LOOPS {
            (loops.round)(row, [inverse, shift], pair, index % 2);
            continue;
        }
        let (inverse, shift) = (isa.splat(inverse), isa.splat(shift));
        for (group, vectors) in pair.iter_mut().zip(row.as_chunks::<2>().0) {
            for (octets, vector) in group.as_chunks_mut::<2>().0.iter_mut().zip(vectors) {
                // The offset comes after the rounding, or it would turn ties the other way.
                let mut rounded = isa.load(vector) * inverse + shift;
                if const { I::INPUT_OFFSET != 0 } {
                    rounded = rounded + isa.splat(I::INPUT_OFFSET as f32);
                }
                let bytes = rounded.low_bytes();
                [octets[0][index % 2], octets[1][index % 2]] = bytemuck::cast(bytes);
            }
        }
    }
}

/// What [`quantize`] drops from `row`.
#[inline(always)]
pub fn leftover<I: Isa>(isa: I, row: &[Vector], into: &mut [Vector]) {
    let input @ InputScale { scale, .. } = range_of(isa, row);
    let [inverse, shift] = input.rounding::<I>();
    for (rest, x) in into.iter_mut().zip(row) {
        let (x, shift) = (isa.load(x), isa.splat(shift));
        // Adding and removing `shift` rounds just as `quantize` does.
        let steps = x * isa.splat(inverse) + shift - shift;
        *rest = (x - steps * isa.splat(scale)).to_array();
    }
}

/// Spreads the row's range over ±127. After a ReLU that doubles the precision.
#[inline(always)]
fn range_of<I: Isa>(isa: I, row: &[Vector]) -> InputScale {
    let (below, above) = match I::LOOPS.map(|loops| (loops.range)(row)) {
        Some([least, most]) => (0.0 - least, most),
        None => reach(isa, row),
    };
    let scale = (below + above).max(1e-20) / INPUT_STEPS;
    // A quarter of the spare step goes below the row, and a half rounds to nearest, so both ends
    // stay within ±127. Only infinities reach 254.
    let steps_below = (below / scale + 0.75) as i32;
    InputScale { scale, zero: steps_below.min(254) - 127 + I::INPUT_OFFSET }
}

/// How far the row goes below zero, and above it.
#[inline(always)]
fn reach<I: Isa>(isa: I, row: &[Vector]) -> (f32, f32) {
    let zero = isa.splat(0.0);
    let (mut least, mut most) = (zero, zero);
    for [first, second] in row.as_chunks().0 {
        let (first, second) = (isa.load(first), isa.load(second));
        least = least.min(first.min(second));
        most = most.max(first.max(second));
    }
    ((zero - least).greatest(), most.greatest())
}
