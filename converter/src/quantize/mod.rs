//! Rounds float matrices to the precision that a model file stores.

mod int4;

use half::f16;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use pocketmt::format::{GROUP, Int4Run, WeightKind};

/// A matrix as `scale · level`, with a scale for each row. Columns are padded to whole groups.
pub struct Rounded {
    pub scales: Array1<f32>,
    pub levels: Levels,
}

pub enum Levels {
    Int8(Array2<i8>),
    F16(Array2<f16>),
    Int4(Array2<Int4Run>),
}

/// What a row's largest magnitude is scaled to.
const LARGEST_LEVEL: f32 = 127.0;

impl Rounded {
    /// Rounds each weight on its own. With an `int8_step`, int8 keeps the checkpoint's integers.
    pub fn nearest(values: ArrayView2<f32>, int8_step: Option<f32>, kind: WeightKind) -> Self {
        let step = int8_step.filter(|_| kind != WeightKind::Int4);
        let (scales, levels) = scale_rows(values, |fitted| match (step, kind) {
            (Some(step), _) => step,
            // A power of two leaves the mantissas alone, so an f16 checkpoint carries over exactly.
            (None, WeightKind::F16) => f32::from_bits(fitted.to_bits() & f32::INFINITY.to_bits()),
            (None, _) => fitted,
        });
        let levels = match kind {
            WeightKind::Int8 => Levels::Int8(levels.mapv(|x| round(x).clamp(-127.0, 127.0) as i8)),
            WeightKind::F16 => Levels::F16(levels.mapv(f16::from_f32)),
            WeightKind::Int4 => Levels::Int4(int4::round_matrix(levels, None)),
        };
        Self { scales, levels }
    }

    /// Rounds to int4 so that, on inputs like these, the errors of a row's weights cancel.
    pub fn compensated(values: ArrayView2<f32>, inputs: ArrayView2<f32>, damping: f32) -> Self {
        let (scales, levels) = scale_rows(values, |fitted| fitted);
        let factor = int4::input_factor(inputs, levels.ncols(), damping);
        Self { scales, levels: Levels::Int4(int4::round_matrix(levels, factor.as_ref())) }
    }

    pub fn kind(&self) -> WeightKind {
        match self.levels {
            Levels::Int8(_) => WeightKind::Int8,
            Levels::F16(_) => WeightKind::F16,
            Levels::Int4(_) => WeightKind::Int4,
        }
    }

    /// The levels as floats, padding included.
    pub fn float_levels(&self) -> Array2<f32> {
        match &self.levels {
            Levels::Int8(levels) => levels.mapv(f32::from),
            Levels::F16(levels) => levels.mapv(f32::from),
            Levels::Int4(runs) => {
                let shape = (runs.nrows(), runs.ncols() * GROUP);
                let levels = runs.iter().flat_map(int4::levels).map(f32::from).collect();
                Array2::from_shape_vec(shape, levels).expect("each run has a group of levels")
            }
        }
    }

    /// The weights that the runtime will multiply with.
    pub fn to_floats(&self, columns: usize) -> Array2<f32> {
        self.float_levels().slice_move(s![.., ..columns]) * self.scales.view().insert_axis(Axis(1))
    }
}

/// Each row's scale, and the padded matrix in units of those. `choose` may replace the scale that
/// just fits the row.
fn scale_rows(values: ArrayView2<f32>, choose: impl Fn(f32) -> f32) -> (Array1<f32>, Array2<f32>) {
    let scales = values.map_axis(Axis(1), |row| {
        choose(row.fold(0.0, |largest, x| x.abs().max(largest)) / LARGEST_LEVEL)
    });
    let mut levels = Array2::zeros((values.nrows(), values.ncols().next_multiple_of(GROUP)));
    for ((mut levels, values), &scale) in
        levels.rows_mut().into_iter().zip(values.rows()).zip(&scales)
    {
        if scale.is_normal() {
            levels
                .slice_mut(s![..values.len()])
                .zip_mut_with(&values, |level, x| *level = x / scale);
        }
    }
    (scales.mapv(|scale| if scale.is_normal() { scale } else { 0.0 }), levels)
}

/// To the nearest whole number, for magnitudes under 2²². Unlike `f32::round`, this vectorises.
fn round(x: f32) -> f32 {
    const ROUNDER: f32 = 12_582_912.0;
    x + ROUNDER - ROUNDER
}
