//! Fits the screen: a low-rank estimate of the output layer, good enough to pick candidates.
//!
//! With the states' covariance `C = L·Lᵀ`, the logits are `(W·L) · L⁻¹(h − mean) + constant`, whose
//! second factor varies alike in every direction. The screen keeps the directions in which the
//! rows of `W·L` are largest.

use nalgebra::DMatrix;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use pocketmt::format::{GROUP, WeightKind, previewed_token};

use crate::algebra::{to_array, to_matrix};
use crate::network::Network;
use crate::quantize::{Rounded, RoundedLinear};

/// Below this many tokens, scoring them all is about as cheap.
const SMALLEST_VOCABULARY: usize = 8192;
/// How many candidates to try first.
const CANDIDATES: u32 = 448;
/// The share of each channel's variance that is added to it. The winning token's own direction is
/// rare in any sample of states, so the sample is only half believed.
const SHRINKAGE: f32 = 1.5;
/// The bonus, in nats, of a token that loses as much to the projection as the median one. The
/// winner gains from the lost part of its row, and the more so the more of it is lost.
const OPTIMISM: f32 = 5.0;

pub struct Screen {
    /// Weights and biases.
    pub projection: (RoundedLinear, Array1<f32>),
    pub preview: (RoundedLinear, Array1<f32>),
    pub candidates: u32,
}

impl Screen {
    /// None if the model is too small to gain from one. `states` are inputs of the output layer.
    pub fn fit(network: &Network, states: ArrayView2<f32>) -> Option<Self> {
        let weights = &network.output.values;
        let rank = (weights.ncols() / 4).next_multiple_of(GROUP).min(weights.ncols());
        if weights.nrows() < SMALLEST_VOCABULARY {
            return None;
        }
        let mean = states.mean_axis(Axis(0))?;
        let centred = &states - &mean;
        let mut covariance = centred.t().dot(&centred) / states.nrows() as f32;
        let floor = 1e-6 * covariance.diag().mean()?;
        covariance.diag_mut().mapv_inplace(|variance| variance * (1.0 + SHRINKAGE) + floor);
        let factor = to_matrix(&covariance).cholesky()?.unpack();
        // What all rows have in common moves all logits alike, and changes no ranking.
        let rows = (weights - &weights.mean_axis(Axis(0))?).dot(&to_array(&factor));

        // Long rows win most often, so they count for more.
        let lengths = squared_lengths(&rows);
        let shares = (&lengths / lengths.sum()).insert_axis(Axis(1));
        let moments = (&rows * &shares).t().dot(&rows);
        let basis = leading_eigenvectors(&moments, rank);
        let projection = to_array(&factor.tr_solve_lower_triangular(&basis)?.transpose());
        let kept = rows.dot(&to_array(&basis));
        drop(rows);
        let lost = (&lengths - squared_lengths(&kept)).mapv(|lost| lost.max(0.0));

        // Each row is stretched back to its full length, for the same reason as the bonus.
        let stretch = (&lengths / (squared_lengths(&kept) + f32::EPSILON)).sqrt();
        let stretch = (&stretch / median(&stretch)).mapv(|stretch| stretch.min(4.0));
        // Rounding errs least when the rows and the states share each channel's size equally.
        let shares = (kept.std_axis(Axis(0), 0.0) + f32::EPSILON).sqrt();
        let preview = kept * stretch.insert_axis(Axis(1)) / &shares;
        let projection = projection * shares.insert_axis(Axis(1));
        let bonus = (&lost / (median(&lost) + f32::EPSILON)).sqrt() * OPTIMISM;
        let bias = &network.output_bias + weights.dot(&mean) + bonus;
        let tokens = bias.len() as u32;
        let order: Vec<_> = (0..tokens).map(|row| previewed_token(row, tokens) as usize).collect();
        let (preview, bias) = (preview.select(Axis(0), &order), bias.select(Axis(0), &order));

        Some(Self {
            projection: (
                Rounded::nearest(projection.view(), None, WeightKind::F16),
                -projection.dot(&mean),
            ),
            preview: (Rounded::nearest(preview.view(), None, WeightKind::Int4), bias),
            candidates: CANDIDATES,
        })
    }
}

fn squared_lengths(rows: &Array2<f32>) -> Array1<f32> {
    rows.map_axis(Axis(1), |row| row.dot(&row))
}

fn median(values: &Array1<f32>) -> f32 {
    *values.to_vec().select_nth_unstable_by(values.len() / 2, f32::total_cmp).1
}

/// As columns.
fn leading_eigenvectors(symmetric: &Array2<f32>, count: usize) -> DMatrix<f32> {
    let eigen = to_matrix(symmetric).symmetric_eigen();
    let mut order: Vec<usize> = (0..symmetric.nrows()).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    eigen.eigenvectors.select_columns(&order[..count])
}
