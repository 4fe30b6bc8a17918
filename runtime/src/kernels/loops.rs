//! Whole loops, for chips whose registers the compiler cannot fill.

use half::f16;

use super::isa::InputGroup;
use super::ops::{Output, Quantized};
use crate::format::{Int4Block, Int8Run, LANES, Vector};
use crate::model::parts::Linear;

/// The product of a table's row with a state.
pub type RowProduct<R> = fn(&[R], &[Vector]) -> f32;

/// Each stands in for a loop of [`ops`](super::ops), and must give the same bits.
pub struct Loops {
    /// The least and the greatest of a row and zero.
    pub range: fn(&[Vector]) -> [f32; 2],
    /// Stores the low bytes of `row · factor + shift` in one half of a pair of rows.
    pub round: fn(&[Vector], [f32; 2], &mut [InputGroup], usize),
    /// A whole integer product, which may overwrite its input. It declines a foreign layout.
    /// Only the baseline's is called: other instruction sets multiply through `Isa::dot`.
    pub multiply: fn(&Linear, &mut Quantized, &mut Output) -> bool,
    /// The sum of a panel's columns of f16 weights, each times its input, in order.
    pub halves: fn(&[[f16; LANES]], &[f32]) -> Vector,
    /// Adds a square's vectors to a sum, each with its weight, in pairs.
    pub mix: fn(&Vector, &Vector, &[[i8; LANES]; LANES]) -> Vector,
    pub int8_product: RowProduct<Int8Run>,
    pub int4_product: RowProduct<Int4Block>,
}
