//! Layer norm and RMS norm.

use crate::format::{Architecture, NormKind, Vector};
use crate::kernels::isa::{Floats, Isa};
use crate::kernels::{Kernels, dispatch};
use crate::model::parts::Norm;

impl Kernels {
    /// Normalises each row of `x` in place.
    pub(crate) fn normalize(self, shape: &Architecture, norm: &Norm, x: &mut [Vector]) {
        dispatch!(self, |isa| {
            for row in x.chunks_exact_mut(norm.gains.len()) {
                normalize(isa, shape, norm, row);
            }
        });
    }
}

#[inline(always)]
fn normalize<I: Isa>(isa: I, shape: &Architecture, norm: &Norm, row: &mut [Vector]) {
    let per_channel = 1.0 / shape.width as f32;
    let mean = match shape.norm_kind {
        NormKind::Rms => 0.0,
        NormKind::Layer => {
            let mut sum = isa.splat(0.0);
            for [first, second] in row.as_chunks().0 {
                sum = sum + (isa.load(first) + isa.load(second));
            }
            sum.sum() * per_channel
        }
    };
    let centre = isa.splat(mean);
    let mut squares = isa.splat(0.0);
    for [first, second] in row.as_chunks().0 {
        let (first, second) = (isa.load(first) - centre, isa.load(second) - centre);
        squares = squares + (first * first + second * second);
    }
    // Padding channels are zero, so each has added the mean's square.
    let padding = (shape.padded_width() - shape.width as usize) as f32;
    let variance = (squares.sum() - padding * mean * mean).max(0.0) * per_channel;
    let scale = isa.splat(1.0 / libm::sqrtf(variance + shape.norm_epsilon));
    for ((x, gain), bias) in row.iter_mut().zip(norm.gains).zip(norm.biases) {
        *x = ((isa.load(x) - centre) * scale * isa.load(gain) + isa.load(bias)).to_array();
    }
}
