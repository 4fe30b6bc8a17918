//! Four bits a weight, on a grid chosen for each run of columns.
//!
//! With inputs `X`, a row's rounding errors `e` cost `‖X·e‖² = ‖Lᵀe‖²`, where `L·Lᵀ = XᵀX`. As `L`
//! is triangular, rounding from the last column to the first lets each weight make up for the
//! errors before it. That is GPTQ (Frantar et al., 2022).

use core::array::from_fn;

use bytemuck::Zeroable;
use nalgebra::DMatrix;
use ndarray::{Array2, ArrayView2, s};
use pocketmt::format::{GROUP, Int4Run, LANES, unpack_nibble};

use super::round;
use crate::algebra::to_array;

/// `L`, padded to `columns`. `damping` pulls `XᵀX` towards a multiple of the identity, which
/// keeps it from trusting the sample too much. There is none if the inputs are all zero.
pub fn input_factor(inputs: ArrayView2<f32>, columns: usize, damping: f32) -> Option<Array2<f32>> {
    let moments = inputs.t().dot(&inputs);
    let floor = damping * moments.diag().mean()?;
    let damped = DMatrix::from_fn(columns, columns, |i, j| {
        moments.get((i, j)).unwrap_or(&0.0) + if i == j { floor } else { 0.0 }
    });
    Some(to_array(&damped.cholesky()?.unpack()))
}

/// Rounds `levels`, which lie within ±127.
pub fn round_matrix(mut levels: Array2<f32>, factor: Option<&Array2<f32>>) -> Array2<Int4Run> {
    let mut runs = Array2::from_elem((levels.nrows(), levels.ncols() / GROUP), Int4Run::zeroed());
    for group in (0..runs.ncols()).rev() {
        let (start, end) = (group * GROUP, (group + 1) * GROUP);
        // How far each column's target moves for a unit of error in each later one of its group.
        let mut pull = [[0.0; GROUP]; GROUP];
        let mut importance = [1.0; GROUP];
        let mut shifts = Array2::zeros((levels.nrows(), GROUP));
        if let Some(factor) = factor {
            let pulls =
                &factor.slice(s![start.., start..end]) / &factor.diag().slice(s![start..end]);
            pull = from_fn(|i| from_fn(|j| if j < i { pulls[[i, j]] } else { 0.0 }));
            importance = from_fn(|j| factor[[start + j, start + j]].powi(2));
            shifts = levels.slice(s![.., end..]).dot(&pulls.slice(s![GROUP.., ..]));
        }
        for (row, run) in runs.column_mut(group).iter_mut().enumerate() {
            let mut targets: [f32; GROUP] =
                from_fn(|j| levels[[row, start + j]] + shifts[[row, j]]);
            let grid = Grid::fitted(&targets, &importance);
            (run.step, run.base) = (grid.step as u8, grid.base as i8);
            for column in (0..GROUP).rev() {
                let nibble = grid.nibble(targets[column]);
                run.nibbles[column % LANES] |= (nibble as u8) << (column / LANES * 4);
                // From here on the matrix holds this weight's error, for the columns before it.
                let error = &mut levels[[row, start + column]];
                *error -= grid.base + grid.step * nibble;
                targets
                    .iter_mut()
                    .zip(&pull[column])
                    .for_each(|(target, pull)| *target += *error * pull);
            }
        }
    }
    runs
}

pub fn levels(run: &Int4Run) -> [i8; GROUP] {
    from_fn(|i| unpack_nibble(run.nibbles[i % LANES] >> (i / LANES * 4), run.step, run.base))
}

/// Sixteen whole numbers within ±127: `base`, `base + step`, and so on.
#[derive(Clone, Copy)]
struct Grid {
    step: f32,
    base: f32,
}

impl Grid {
    /// The best of a few grids near the one that spans the targets. Clipping a little often wins.
    fn fitted(targets: &[f32; GROUP], importance: &[f32; GROUP]) -> Self {
        let (least, most) =
            targets.iter().fold((f32::MAX, f32::MIN), |(a, b), &x| (a.min(x), b.max(x)));
        let spanning = ((most - least) / 15.0).ceil().min(16.0);
        let grids = [0.0, 1.0, 2.0].into_iter().flat_map(|less: f32| {
            let step = (spanning - less).max(1.0);
            [0.0, -0.2, 0.2, -0.4, 0.4].map(|shift| {
                let base = round((least + most) / 2.0 + (shift - 7.5) * step);
                Self { step, base: base.clamp(-127.0, 127.0 - 15.0 * step) }
            })
        });
        let costs = grids.map(|grid| (grid.cost(targets, importance), grid));
        costs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are grids").1
    }

    fn nibble(self, target: f32) -> f32 {
        round(((target - self.base) * self.step.recip()).clamp(0.0, 15.0))
    }

    fn cost(self, targets: &[f32; GROUP], importance: &[f32; GROUP]) -> f32 {
        let error = |i: usize| targets[i] - self.base - self.step * self.nibble(targets[i]);
        let costs: [f32; GROUP] = from_fn(|i| importance[i] * error(i) * error(i));
        ndarray::aview1(&costs).sum()
    }
}
