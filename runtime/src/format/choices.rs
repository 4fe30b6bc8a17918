//! The few choices that tell one encoder-decoder from another.

use bytemuck::{CheckedBitPattern, NoUninit};

/// How a vector is normalised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern, NoUninit)]
#[repr(u32)]
pub enum NormKind {
    /// `gain · (x − mean) / √(variance + ε) + bias`
    Layer,
    /// `gain · x / √(mean(x²) + ε) + bias`
    Rms,
}

/// Where a sublayer `f` has its norm `N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern, NoUninit)]
#[repr(u32)]
pub enum NormPlacement {
    /// `x + f(N(x))`
    Pre,
    /// `N(x + f(x))`
    Post,
}

/// The function between the two matrices of a feed-forward sublayer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern, NoUninit)]
#[repr(u32)]
pub enum Activation {
    /// `max(x, 0)`
    Relu,
    /// `x · σ(x)`
    Swish,
    /// `½x · (1 + erf(x / √2))`
    Gelu,
    /// `½x · (1 + tanh(√(2/π) · (x + 0.044715x³)))`
    GeluTanh,
}

/// When a beam search is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern, NoUninit)]
#[repr(u32)]
pub enum BeamStop {
    /// As many hypotheses have finished as the beam is wide.
    Filled,
    /// As `Filled`, and the best live hypothesis scores no better than the worst finished one.
    Unbeaten,
    /// Each finished hypothesis narrows the beam by one, until none is left.
    Shrunk,
}
