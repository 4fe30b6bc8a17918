//! One matrix product, for `tests/cortex_m`: a bare chip cannot run this crate's own tests.

use super::Kernels;
use super::ops::{Finish, Quantized};
use crate::arena::Arena;
use crate::format::{LANES, LinearRecord, Vector};
use crate::model::parts::{File, Linear};

impl Kernels {
    /// Multiplies `x` with the matrix that `record` finds in `file`. With `add`, the result is
    /// added to `y` and `x` is overwritten. Panics if anything does not fit.
    #[doc(hidden)]
    pub fn try_product(
        self,
        (file, record): (&[u8], &LinearRecord),
        x: &mut [Vector],
        (y, add): (&mut [Vector], bool),
        scratch: &mut [u8],
    ) {
        let inputs = usize::from(record.inputs);
        let rows = x.len() * LANES / inputs;
        let layer = Linear::new(File(file), record, inputs, y.len() * LANES / rows);
        let layer = layer.expect("the record describes such a matrix");
        let mut arena = Arena::new(scratch);
        let groups = arena.take(Quantized::room(if add { 2 } else { rows }, inputs), 1);
        let quantized = &mut Quantized { groups, scales: arena.take(rows, 1) };
        if add {
            self.add_linear(&layer, x, y, quantized);
        } else {
            self.linear(&layer, x, y, Finish::Store, quantized);
        }
    }
}
