//! Integer products in plain Rust, so that a file for one chip runs on every other.

use bytemuck::must_cast;

use super::linear::Output;
use super::quantize::{InputScale, Quantized};
use crate::format::{GROUP, LANES};
use crate::kernels::isa::{Baseline, InputGroup, Isa, row_of};
use crate::model::parts::{Groups, Linear};

/// Rows of input that share the unpacking of a panel.
const TOGETHER: usize = 16;

/// `quantized` must come from the [`Baseline`].
#[inline(never)]
pub fn multiply(layer: &Linear, quantized: &Quantized, output: &mut Output) {
    let groups = layer.inputs / GROUP;
    let weights = |group: usize, lane: usize| match layer.groups {
        Groups::Int8(groups) => groups[group].row(lane, layer.layout),
        Groups::Int4(groups) => must_cast(groups[group].row(lane, layer.layout).unpack()),
        Groups::F16(_) => unreachable!("f16 weights take floats"),
    };
    for (panel, factors) in layer.factors.iter().enumerate() {
        for first in (0..output.rows).step_by(TOGETHER) {
            let rows = first..output.rows.min(first + TOGETHER);
            let mut sums = [[0; LANES]; TOGETHER];
            for (group, lane) in (0..groups * LANES).map(|at| (at / LANES, at % LANES)) {
                let weights = weights(panel * groups + group, lane);
                for (row, sums) in rows.clone().zip(&mut sums) {
                    sums[lane] += dot(&weights, &quantized.groups[row / 2 * groups + group], row);
                }
            }
            for (row, sums) in rows.zip(sums) {
                let InputScale { scale, zero } = quantized.scales[row];
                let product =
                    Baseline.recentre(sums, zero, &factors.totals) * Baseline.splat(scale);
                output.finish::<_, 1, 1>(Baseline, row, panel, |_, _| product);
            }
        }
    }
}

fn dot(weights: &[i8; GROUP], pair: &InputGroup, row: usize) -> i32 {
    weights.iter().zip(row_of(pair, row % 2)).map(|(&w, x)| i32::from(w) * i32::from(x)).sum()
}
