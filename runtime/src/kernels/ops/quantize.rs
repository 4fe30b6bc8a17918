//! Rounds a linear layer's input to int8, each row with its own scale and zero point.

use bytemuck::{Pod, Zeroable};

use super::math::ROUNDER;
use crate::format::Vector;
use crate::kernels::isa::{Floats, InputGroup, Isa};

/// A row's value is `scale · (stored − zero)`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct InputScale {
    pub(super) scale: f32,
    pub(super) zero: i32,
}

/// Room for quantized rows, which are stored in pairs.
pub struct Quantized<'a> {
    pub groups: &'a mut [InputGroup],
    pub scales: &'a mut [InputScale],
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
        let InputScale { scale, zero } = into.scales[index];
        let (inverse, shift) = (isa.splat(1.0 / scale), isa.splat(ROUNDER + zero as f32));
        let pair = &mut into.groups[index / 2 * groups..][..groups];
        for (group, vectors) in pair.iter_mut().zip(row.as_chunks::<2>().0) {
            for (octets, vector) in group.as_chunks_mut::<2>().0.iter_mut().zip(vectors) {
                let bytes = (isa.load(vector) * inverse + shift).low_bytes();
                [octets[0][index % 2], octets[1][index % 2]] = bytemuck::cast(bytes);
            }
        }
    }
}

/// Spreads the row's range over ±127. After a ReLU that doubles the precision.
#[inline(always)]
fn range_of<I: Isa>(isa: I, row: &[Vector]) -> InputScale {
    let zero = isa.splat(0.0);
    let (mut least, mut most) = (zero, zero);
    for [first, second] in row.as_chunks().0 {
        let (first, second) = (isa.load(first), isa.load(second));
        least = least.min(first.min(second));
        most = most.max(first.max(second));
    }
    let (below, above) = ((zero - least).greatest(), most.greatest());
    // 253 steps, not 254: rounding the zero point may shift the row by half a step.
    let scale = (below + above).max(1e-20) / 253.0;
    let steps_below = (below / scale + 0.75) as i32;
    InputScale { scale, zero: steps_below.min(254) - 127 + I::INPUT_OFFSET }
}
