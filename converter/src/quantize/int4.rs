//! Four bits a weight, on a [`Grid`] chosen for each stretch of a row.
//!
//! With inputs `X`, a row's rounding errors `e` cost `‖X·e‖² = ‖Lᵀe‖²`, where `L·Lᵀ = XᵀX`. As `L`
//! is triangular, rounding from the last column to the first lets each weight make up for the
//! errors before it. That is GPTQ (Frantar et al., 2022).

use core::array::from_fn;
use core::convert::identity;

use bytemuck::Pod;
use nalgebra::DMatrix;
use ndarray::{Array2, ArrayView2, s};
use pocketmt::format::{BLOCK, BLOCK_LEVELS, GROUP, Int4Block, Int4Run, LANES};

use super::grids::{Bell, Even, Grid};
use super::{Levels, Rounded, in_units, largest_magnitude, row_scales};
use crate::algebra::to_array;

/// A stretch of int4 weights as the file has it. Only in this do tables differ from linear layers.
pub trait Int4: Pod {
    /// With a `calibration`, the errors of a row's weights cancel on inputs like its own.
    fn round(values: ArrayView2<f32>, calibration: Option<Calibration>) -> Rounded<Self>;
    fn levels(&self) -> impl Iterator<Item = f32>;
}

impl Int4 for Int4Run {
    fn round(values: ArrayView2<f32>, calibration: Option<Calibration>) -> Rounded<Self> {
        let scales = row_scales(values, identity);
        let levels = in_units(values, &scales, GROUP, identity);
        Rounded { scales, levels: Levels::Int4(round_matrix::<Even, _>(levels, calibration)) }
    }

    fn levels(&self) -> impl Iterator<Item = f32> {
        self.unpack().into_iter().flatten().map(f32::from)
    }
}

impl Int4 for Int4Block {
    fn round(values: ArrayView2<f32>, calibration: Option<Calibration>) -> Rounded<Self> {
        // A block's own step has range enough for all rows to share one scale.
        let scale = largest_magnitude(values) / Bell::REACH;
        let scales = row_scales(values, |_| scale);
        let levels = in_units(values, &scales, BLOCK, identity);
        Rounded { scales, levels: Levels::Int4(round_matrix::<Bell, _>(levels, calibration)) }
    }

    fn levels(&self) -> impl Iterator<Item = f32> {
        let halves =
            |pairs: [u8; LANES]| [pairs.map(|pair| pair & 15), pairs.map(|pair| pair >> 4)];
        let nibbles = self.runs.into_iter().flat_map(halves).flatten();
        nibbles.map(|nibble| f32::from(self.step) * f32::from(BLOCK_LEVELS[usize::from(nibble)]))
    }
}

/// What a matrix is multiplied with, and how far to trust that.
#[derive(Clone, Copy)]
pub struct Calibration<'a> {
    pub inputs: ArrayView2<'a, f32>,
    /// The share of its mean that is added to the diagonal of `XᵀX`. The more it is, the closer
    /// each weight stays to its own value.
    pub damping: f32,
}

impl Calibration<'_> {
    /// `L`, padded to `columns`. There is none if the inputs are all zero.
    fn factor(self, columns: usize) -> Option<Array2<f32>> {
        let moments = self.inputs.t().dot(&self.inputs);
        let floor = self.damping * moments.diag().mean()?;
        let damped = DMatrix::from_fn(columns, columns, |i, j| {
            moments.get((i, j)).unwrap_or(&0.0) + if i == j { floor } else { 0.0 }
        });
        Some(to_array(&damped.cholesky()?.unpack()))
    }
}

/// Rounds `levels`, which are within the grids' reach, `N` columns to a grid.
fn round_matrix<G: Grid<N>, const N: usize>(
    mut levels: Array2<f32>,
    calibration: Option<Calibration>,
) -> Array2<G::Stored> {
    let factor = calibration.and_then(|calibration| calibration.factor(levels.ncols()));
    let mut stored = Array2::from_elem((levels.nrows(), levels.ncols() / N), G::ZERO);
    for stretch in (0..stored.ncols()).rev() {
        let (start, end) = (stretch * N, (stretch + 1) * N);
        // How far each column's target moves for a unit of error in each later one of its stretch.
        let mut pull = [[0.0; N]; N];
        let mut importance = [1.0; N];
        let mut shifts = Array2::zeros((levels.nrows(), N));
        if let Some(factor) = &factor {
            let pulls =
                &factor.slice(s![start.., start..end]) / &factor.diag().slice(s![start..end]);
            pull = from_fn(|i| from_fn(|j| if j < i { pulls[[i, j]] } else { 0.0 }));
            importance = from_fn(|j| factor[[start + j, start + j]].powi(2));
            shifts = levels.slice(s![.., end..]).dot(&pulls.slice(s![N.., ..]));
        }
        for (row, stored) in stored.column_mut(stretch).iter_mut().enumerate() {
            let mut targets: [f32; N] = from_fn(|j| levels[[row, start + j]] + shifts[[row, j]]);
            let grid: G = best_grid(&targets, &importance);
            let mut nibbles = [0; N];
            for column in (0..N).rev() {
                let (nibble, level) = grid.nearest(targets[column]);
                nibbles[column] = nibble;
                // From here on the matrix holds this weight's error, for the columns before it.
                let error = &mut levels[[row, start + column]];
                *error -= level;
                targets
                    .iter_mut()
                    .zip(&pull[column])
                    .for_each(|(target, pull)| *target += *error * pull);
            }
            *stored = grid.store(&nibbles);
        }
    }
    stored
}

/// The grid with the least squared error, each weight's counting by its `importance`.
fn best_grid<G: Grid<N>, const N: usize>(targets: &[f32; N], importance: &[f32; N]) -> G {
    let cost = |grid: G| {
        let errors: [f32; N] = from_fn(|i| targets[i] - grid.nearest(targets[i]).1);
        let costs: [f32; N] = from_fn(|i| importance[i] * errors[i] * errors[i]);
        ndarray::aview1(&costs).sum()
    };
    let (least, most) =
        targets.iter().fold((f32::MAX, f32::MIN), |(a, b), &x| (a.min(x), b.max(x)));
    let costs = G::spanning(least, most).map(|grid| (cost(grid), grid));
    costs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are grids").1
}
