//! What happens to each channel on its own: activations, gates and the SSRU's cell.

use core::f32::consts::FRAC_1_SQRT_2;

use super::math::{abs, exp, polynomial, sigmoid};
use crate::format::{Activation, Vector};
use crate::kernels::isa::{Floats, Isa};
use crate::kernels::{Kernels, dispatch};

impl Kernels {
    /// `x ← activation(x)`, times `gate` if there is one.
    pub(crate) fn activate(
        self,
        activation: Activation,
        x: &mut [Vector],
        gate: Option<&[Vector]>,
    ) {
        dispatch!(self, |isa| {
            for (i, x) in x.iter_mut().enumerate() {
                let y = activate(isa, activation, isa.load(x));
                *x = if let Some(gate) = gate { y * isa.load(&gate[i]) } else { y }.to_array();
            }
        });
    }

    /// `f = σ(forget)`, `cell ← f·cell + (1 − f)·candidate`, `x ← x + max(cell, 0)`
    pub(crate) fn recur(
        self,
        cell: &mut [Vector],
        forget: &[Vector],
        candidate: &[Vector],
        x: &mut [Vector],
    ) {
        dispatch!(self, |isa| {
            // Adding and removing this rounds a fading cell to zero before it turns denormal.
            let tiny = isa.splat(1e-12);
            for (i, (cell, x)) in cell.iter_mut().zip(x).enumerate() {
                let kept = sigmoid(isa, isa.load(&forget[i]));
                let mixed =
                    kept * isa.load(cell) + (isa.splat(1.0) - kept) * isa.load(&candidate[i]);
                let mixed = mixed + tiny - tiny;
                *cell = mixed.to_array();
                *x = (isa.load(x) + mixed.max(isa.splat(0.0))).to_array();
            }
        });
    }
}

#[inline(always)]
fn activate<I: Isa>(isa: I, activation: Activation, x: I::Floats) -> I::Floats {
    let relu = x.max(isa.splat(0.0));
    match activation {
        Activation::Relu => relu,
        Activation::Swish => x * sigmoid(isa, x),
        Activation::Gelu => {
            let magnitude = abs(isa, x);
            relu - isa.splat(0.5) * magnitude * erfc(isa, magnitude * isa.splat(FRAC_1_SQRT_2))
        }
        // ½(1 + tanh u) is σ(2u), and 2·√(2/π) is 1.595769.
        Activation::GeluTanh => {
            let inner = x + isa.splat(0.044_715) * x * x * x;
            x * sigmoid(isa, isa.splat(1.595_769) * inner)
        }
    }
}

/// 1 − erf(x) for x ≥ 0, to within 1.5·10⁻⁷: Abramowitz and Stegun's formula 7.1.26.
#[inline(always)]
fn erfc<I: Isa>(isa: I, x: I::Floats) -> I::Floats {
    const SERIES: [f32; 5] = [1.061_405_4, -1.453_152, 1.421_413_8, -0.284_496_72, 0.254_829_6];
    let t = isa.splat(1.0) / (isa.splat(1.0) + isa.splat(0.327_591_1) * x);
    t * polynomial(isa, &SERIES, t) * exp(isa, isa.splat(0.0) - x * x)
}
