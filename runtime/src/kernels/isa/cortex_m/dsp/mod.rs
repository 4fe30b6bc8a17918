//! The Cortex-M4, M7 and M33: the DSP extension for integers, and the FPU for floats.

pub mod floats;
mod pairs;
mod rows;

pub const NAME: &str = "dsp";

/// `smlad` adds two 16-bit products to a sum.
pub mod products {
    pub use super::pairs::*;
    pub use super::rows::*;
}
