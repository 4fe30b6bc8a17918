//! The screen: a cheap estimate of every logit, good enough to pick the tokens worth scoring.
//!
//! It is two linear layers. The projection narrows a state, and the preview has a row per token.
//!
//! With the states' covariance `C = L·Lᵀ`, the logits are `(W·L) · L⁻¹(h − mean) + constant`, whose
//! second factor varies alike in every direction. A fitted screen keeps the directions in which the
//! rows of `W·L` are largest.

use nalgebra::DMatrix;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis};
use pocketmt::format::{GROUP, WeightKind, previewed_token};

use crate::algebra::{to_array, to_matrix};
use crate::network::{Matrix, Network};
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
/// Rows of the output layer to work on at once. A copy of them all can be most of a model.
const ROWS_AT_ONCE: usize = 4096;

pub struct Screen {
    /// Each has weights and biases.
    pub projection: (RoundedLinear, Array1<f32>),
    pub preview: (RoundedLinear, Array1<f32>),
    /// About how many tokens it lets through at each step.
    pub candidates: u32,
}

impl Screen {
    /// The whole output layer as a screen. It needs no fitting, and errs only by rounding to int8,
    /// which is far too little to lose the best token. It doubles the layer's size, but a batch
    /// then takes one pass of integer products, where otherwise each state takes one of floats.
    pub fn whole(network: &Network) -> Option<Self> {
        let Matrix { values, int8_step, .. } = &*network.output;
        let (tokens, width) = values.dim();
        (tokens >= SMALLEST_VOCABULARY).then(|| {
            let preview = Rounded::nearest(values.view(), *int8_step, WeightKind::Int8);
            Self::new((Array2::eye(width), Array1::zeros(width)), &preview, &network.output_bias)
        })
    }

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
        let rows = centred_product(weights, &to_array(&factor))?;

        // Long rows win most often, so they count for more.
        let lengths = squared_lengths(&rows);
        let moments = weighted_moments(&rows, &(&lengths / lengths.sum()));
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

        let preview = Rounded::nearest(preview.view(), None, WeightKind::Int4);
        let offsets = -projection.dot(&mean);
        Some(Self::new((projection, offsets), &preview, &bias))
    }

    /// `preview` and `bias` are in order of token.
    fn new(
        (projection, offsets): (Array2<f32>, Array1<f32>),
        preview: &RoundedLinear,
        bias: &Array1<f32>,
    ) -> Self {
        let tokens = bias.len() as u32;
        let order: Vec<_> = (0..tokens).map(|row| previewed_token(row, tokens) as usize).collect();
        Self {
            projection: (Rounded::nearest(projection.view(), None, WeightKind::F16), offsets),
            preview: (preview.select(&order), bias.select(Axis(0), &order)),
            candidates: CANDIDATES,
        }
    }
}

/// `(rows − their mean) · factor`
fn centred_product(rows: &Array2<f32>, factor: &Array2<f32>) -> Option<Array2<f32>> {
    let mean = rows.mean_axis(Axis(0))?;
    let mut product = rows.clone();
    for mut part in product.axis_chunks_iter_mut(Axis(0), ROWS_AT_ONCE) {
        let centred = &part - &mean;
        part.assign(&centred.dot(factor));
    }
    Some(product)
}

/// `Σ share · rowᵀ·row`
fn weighted_moments(rows: &Array2<f32>, shares: &Array1<f32>) -> Array2<f32> {
    let mut moments = Array2::zeros((rows.ncols(), rows.ncols()));
    let parts = rows.axis_chunks_iter(Axis(0), ROWS_AT_ONCE);
    for (part, shares) in parts.zip(shares.axis_chunks_iter(Axis(0), ROWS_AT_ONCE)) {
        let weighted = &part * &shares.insert_axis(Axis(1));
        general_mat_mul(1.0, &weighted.t(), &part, 1.0, &mut moments);
    }
    moments
}

fn squared_lengths(rows: &Array2<f32>) -> Array1<f32> {
    rows.map_axis(Axis(1), |row| row.dot(&row))
}

fn median(values: &Array1<f32>) -> f32 {
    *values.to_vec().select_nth_unstable_by(values.len() / 2, f32::total_cmp).1
}

/// The `count` eigenvectors with the largest eigenvalues, as columns.
fn leading_eigenvectors(symmetric: &Array2<f32>, count: usize) -> DMatrix<f32> {
    let eigen = to_matrix(symmetric).symmetric_eigen();
    let mut order: Vec<usize> = (0..symmetric.nrows()).collect();
    order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
    eigen.eigenvectors.select_columns(&order[..count])
}
