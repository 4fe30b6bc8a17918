//! Finer inputs for the decoder's first steps.
//!
//! Some models keep huge values in a few channels there, beside which int8 has no steps left for
//! the others. So what rounding leaves over is rounded and multiplied too: `W·x ≈ W·q + W·(x − q)`.

use super::sublayers::Input;
use crate::arena::Arena;
use crate::format::{LANES, Vector};
use crate::kernels::ops::Quantized;
use crate::model::parts::Linear;
use crate::{Kernels, Model};

pub(crate) struct Fine<'a> {
    /// Rows at positions below this get the second product.
    pub steps: u32,
    leftover: &'a mut [Vector],
}

impl<'a> Fine<'a> {
    pub fn new(arena: &mut Arena<'a>, model: &Model, widest_input: usize) -> Self {
        let is_needed = model.header().fine_steps != 0;
        Self { steps: 0, leftover: arena.take(is_needed.into(), widest_input / LANES) }
    }

    /// Adds to the fine rows of `y` what `layer` misses of them by rounding its `input`.
    pub(super) fn add_leftovers(
        &mut self,
        kernels: Kernels,
        layer: &Linear,
        input: Input,
        y: &mut [Vector],
        quantized: &mut Quantized,
    ) {
        let (inputs, outputs) = (layer.input_len(), layer.output_len());
        for (at, row) in input.rows.iter().enumerate() {
            if row.position < self.steps {
                let (x, y) = (&input.x[at * inputs..][..inputs], &mut y[at * outputs..]);
                kernels.add_leftover(layer, x, y, &mut self.leftover[..inputs], quantized);
            }
        }
    }
}
