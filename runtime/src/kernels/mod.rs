//! All arithmetic on vectors.
//!
//! [`ops`] holds each operation, written once over sixteen lanes. [`isa`] holds those lanes, one
//! file per instruction set. [`Kernels`] joins the two at run time.

mod choice;
mod isa;
mod loops;
pub(crate) mod ops;
#[cfg(test)]
mod tests;
mod trial;

use choice::{Choice, detected, dispatch};
use isa::Baseline;

/// The instruction set to compute with. Every choice gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernels {
    name: &'static str,
    choice: Choice,
}

impl Kernels {
    /// The reference kernels, which run anywhere. On a Cortex-M, the features `dsp` and `helium`
    /// put those kernels in their place.
    pub const PORTABLE: Self = Self { name: Baseline::NAME, choice: Choice::Portable(Baseline) };

    /// Those that this chip can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        detected().filter_map(|(name, choice)| Some(Self { name, choice: choice? }))
    }

    /// The kernels called `name`, if this chip can run them.
    pub fn named(name: &str) -> Option<Self> {
        Self::available().find(|kernels| kernels.name == name)
    }

    /// A short name, such as `avx2`.
    pub fn name(self) -> &'static str {
        self.name
    }
}

impl Default for Kernels {
    /// The fastest that this chip can run.
    fn default() -> Self {
        Self::available().next().unwrap_or(Self::PORTABLE)
    }
}
