//! Rounds float matrices to the precision that a model file stores.

mod grids;
mod int4;

use half::f16;
pub use int4::{Calibration, Int4};
use ndarray::{Array1, Array2, ArrayView, ArrayView2, Axis, Dimension, s};
use pocketmt::format::{GROUP, Int4Block, Int4Run, ROUNDER, WeightKind};

/// A matrix as `scale · level`, with a scale for each row. Columns are padded to whole groups.
#[derive(Clone)]
pub struct Rounded<I: Int4> {
    pub scales: Array1<f32>,
    pub levels: Levels<I>,
}

/// The weights of a linear layer, which the runtime multiplies as integers.
pub type RoundedLinear = Rounded<Int4Run>;
/// Embeddings, positions or the output layer, of which the runtime reads single rows as floats.
pub type RoundedTable = Rounded<Int4Block>;

#[derive(Clone)]
pub enum Levels<I> {
    Int8(Array2<i8>),
    F16(Array2<f16>),
    Int4(Array2<I>),
}

/// What a row's largest magnitude is scaled to.
const LARGEST_LEVEL: f32 = 127.0;

impl<I: Int4> Rounded<I> {
    /// Rounds each weight on its own. With an `int8_step`, int8 keeps the checkpoint's integers.
    pub fn nearest(values: ArrayView2<f32>, int8_step: Option<f32>, kind: WeightKind) -> Self {
        match kind {
            WeightKind::Int8 => {
                let scales = row_scales(values, |fitted| int8_step.unwrap_or(fitted));
                let level = |x| round(x).clamp(-LARGEST_LEVEL, LARGEST_LEVEL) as i8;
                Self { levels: Levels::Int8(in_units(values, &scales, GROUP, level)), scales }
            }
            WeightKind::F16 => {
                // A power of two leaves the mantissas alone, so f16 weights carry over exactly.
                let power_of_two = |x: f32| f32::from_bits(x.to_bits() & f32::INFINITY.to_bits());
                let scales = row_scales(values, |fitted| int8_step.unwrap_or(power_of_two(fitted)));
                let levels = in_units(values, &scales, GROUP, f16::from_f32);
                Self { levels: Levels::F16(levels), scales }
            }
            WeightKind::Int4 => I::round(values, None),
        }
    }

    pub fn kind(&self) -> WeightKind {
        match self.levels {
            Levels::Int8(_) => WeightKind::Int8,
            Levels::F16(_) => WeightKind::F16,
            Levels::Int4(_) => WeightKind::Int4,
        }
    }

    /// These `rows` alone, in this order.
    pub fn select(&self, rows: &[usize]) -> Self {
        let levels = match &self.levels {
            Levels::Int8(levels) => Levels::Int8(levels.select(Axis(0), rows)),
            Levels::F16(levels) => Levels::F16(levels.select(Axis(0), rows)),
            Levels::Int4(packed) => Levels::Int4(packed.select(Axis(0), rows)),
        };
        Self { scales: self.scales.select(Axis(0), rows), levels }
    }

    /// One row's levels as floats, padding included.
    pub fn row(&self, row: usize) -> Array1<f32> {
        match &self.levels {
            Levels::Int8(levels) => levels.row(row).mapv(f32::from),
            Levels::F16(levels) => levels.row(row).mapv(f32::from),
            Levels::Int4(packed) => packed.row(row).iter().flat_map(I::levels).collect(),
        }
    }

    /// The first `columns` of the weights that the runtime will multiply with.
    pub fn to_floats(&self, columns: usize) -> Array2<f32> {
        let mut floats = Array2::zeros((self.scales.len(), columns));
        for (row, &scale) in self.scales.indexed_iter() {
            floats.row_mut(row).scaled_add(scale, &self.row(row).slice(s![..columns]));
        }
        floats
    }
}

fn largest_magnitude(values: ArrayView<f32, impl Dimension>) -> f32 {
    values.fold(0.0, |largest, x| x.abs().max(largest))
}

/// Each row's scale, or 0 if it is too small to have one. `choose` may replace the scale that just
/// fits the row.
fn row_scales(values: ArrayView2<f32>, choose: impl Fn(f32) -> f32) -> Array1<f32> {
    let scales = values.map_axis(Axis(1), |row| choose(largest_magnitude(row) / LARGEST_LEVEL));
    scales.mapv_into(|scale| if scale.is_normal() { scale } else { 0.0 })
}

/// The matrix in units of its `scales`, each made a `level`, and padded to a multiple of `unit`
/// columns.
fn in_units<T: Default>(
    values: ArrayView2<f32>,
    scales: &Array1<f32>,
    unit: usize,
    level: impl Fn(f32) -> T,
) -> Array2<T> {
    let mut levels = Array2::default((values.nrows(), values.ncols().next_multiple_of(unit)));
    for ((mut levels, values), &scale) in
        levels.rows_mut().into_iter().zip(values.rows()).zip(scales)
    {
        if scale != 0.0 {
            levels
                .slice_mut(s![..values.len()])
                .zip_mut_with(&values, |to, x| *to = level(x / scale));
        }
    }
    levels
}

/// To the nearest whole number, for magnitudes under 2²². Unlike `f32::round`, this vectorises.
fn round(x: f32) -> f32 {
    // The sum is too large to hold a fraction.
    x + ROUNDER - ROUNDER
}
