//! Helium, on the Cortex-M55 and M85: eight registers of 128 bits.
//!
//! Loads and arithmetic take turns where they can, because the core overlaps a vector instruction
//! only with one of another kind.

pub mod floats;
pub mod products;

pub const NAME: &str = "helium";
