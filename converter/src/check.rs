//! Compares a quantized model with its float weights, and finds what to blame.

use anyhow::Result;
use ndarray::{Array2, ArrayView2, Axis, s};
use pocketmt::Model;
use pocketmt::format::{INPUT_STEPS, WeightKind};

use crate::checkpoint::Checkpoint;
use crate::float_pass;
use crate::network::{Matrix, Network};
use crate::precision::Precision;
use crate::probe::{self, Probe};

/// How closely a model follows its float weights, over the steps of some translations.
#[derive(Clone, Copy, Debug)]
pub struct Agreement {
    /// How many decoding steps were compared.
    pub steps: usize,
    /// The share of steps at which both like the same token best.
    pub same: f32,
    /// By how many nats the float weights prefer their token to the model's, on average. Unlike
    /// `same`, it forgives near ties.
    pub regret: f32,
}

impl Agreement {
    /// Whether quantization to `weights` has done no more than its usual harm. The bounds are a
    /// few times what sound models show; a broken one is far beyond them.
    pub fn is_sound(&self, weights: WeightKind) -> bool {
        self.regret <= if weights == WeightKind::Int4 { 0.25 } else { 0.03 }
    }
}

/// Probes, and what the float weights make of each of their steps.
pub struct Reference<'a> {
    checkpoint: &'a Checkpoint,
    probes: &'a [Probe],
    /// The output layer's input.
    states: Array2<f32>,
    favourites: Vec<usize>,
}

impl<'a> Reference<'a> {
    pub fn new(checkpoint: &'a Checkpoint, probes: &'a [Probe]) -> Self {
        let states = probe::float_states(checkpoint, probes, &mut |_, _| ());
        // All the logits at once could be as large as the model.
        let mut favourites = Vec::new();
        for states in states.axis_chunks_iter(Axis(0), 128) {
            for logits in float_pass::logits(&checkpoint.network, states).rows() {
                let best = logits.indexed_iter().max_by(|a, b| a.1.total_cmp(b.1));
                favourites.push(best.map_or(0, |(token, _)| token));
            }
        }
        Self { checkpoint, probes, states, favourites }
    }

    /// The model's own favourite at each step.
    pub fn choices(&self, model: &Model, full_vocabulary: bool) -> Result<Vec<usize>> {
        probe::choices(model, self.probes, full_vocabulary)
    }

    pub fn agreement(&self, choices: &[usize]) -> Agreement {
        let Network { output, output_bias, .. } = &self.checkpoint.network;
        // What a model would have said in place of a forced token is of no account.
        let Checkpoint { generation, targets, .. } = self.checkpoint;
        let forced = usize::from(generation.first_token.is_some() || !targets.is_empty());
        let places = self.probes.iter().flat_map(|probe| 0..probe.target.len());
        let (mut steps, mut same, mut regret) = (0, 0, 0.0);
        for (step, _) in places.enumerate().filter(|&(_, place)| place >= forced) {
            let (state, best, choice) =
                (self.states.row(step), self.favourites[step], choices[step]);
            steps += 1;
            let logit = |token| output.values.row(token).dot(&state) + output_bias[token];
            let lost = (logit(best) - logit(choice)).max(0.0);
            same += usize::from(lost == 0.0);
            regret += lost;
        }
        let counted = steps.max(1) as f32;
        Agreement { steps, same: same as f32 / counted, regret: regret / counted }
    }

    /// The matrices that a higher precision could help, those whose outputs suffer most first.
    pub fn suspects(&self, precision: &Precision) -> Vec<String> {
        const SAMPLE: usize = 128;
        let mut damage = Vec::new();
        let mut measure = |matrix: &Matrix, inputs: Option<ArrayView2<f32>>, is_table: bool| {
            if precision.kind(matrix) == WeightKind::F16 {
                return;
            }
            // Some rows of the matrix and some of its inputs tell enough, in little memory.
            let (height, width) = matrix.values.dim();
            let rows = Vec::from_iter((0..height).step_by(height.div_ceil(4 * SAMPLE)));
            let exact = matrix.values.select(Axis(0), &rows);
            let stored = match is_table {
                true => precision.round_table(matrix).select(&rows).to_floats(width),
                false => precision.round(&[matrix])[0].select(&rows).to_floats(width),
            };
            let error = inputs.map_or_else(
                || relative_error(&stored, &exact),
                |inputs| {
                    let inputs = inputs.slice(s![..;inputs.nrows().div_ceil(SAMPLE), ..]);
                    let seen = if is_table { inputs.to_owned() } else { to_int8(inputs) };
                    relative_error(&seen.dot(&stored.t()), &inputs.dot(&exact.t()))
                },
            );
            damage.push((error, matrix.name.clone()));
        };
        let network = &self.checkpoint.network;
        let probes = &self.probes[..self.probes.len().div_ceil(4)];
        let states = probe::float_states(self.checkpoint, probes, &mut |matrix, inputs| {
            measure(matrix, Some(inputs), false);
        });
        measure(&network.output, Some(states.view()), true);
        measure(&network.encoder.embeddings, None, true);
        measure(&network.decoder.embeddings, None, true);

        damage.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut seen = std::collections::HashSet::new();
        damage.into_iter().map(|(_, name)| name).filter(|name| seen.insert(name.clone())).collect()
    }
}

/// Roughly what the runtime makes of a linear layer's input.
fn to_int8(inputs: ArrayView2<f32>) -> Array2<f32> {
    let mut rounded = inputs.to_owned();
    for mut row in rounded.rows_mut() {
        let (least, most) = row.fold((0.0, 0.0), |(least, most), &x| (x.min(least), x.max(most)));
        let step = (most - least).max(f32::MIN_POSITIVE) / INPUT_STEPS;
        row.mapv_inplace(|x| (x / step).round() * step);
    }
    rounded
}

/// The error's share of each column's variation, averaged. One huge column cannot hide the rest.
fn relative_error(found: &Array2<f32>, expected: &Array2<f32>) -> f32 {
    let errors = (found - expected).pow2().sum_axis(Axis(0)) / expected.nrows() as f32;
    let shares = &errors / (expected.var_axis(Axis(0), 0.0) + &errors + f32::MIN_POSITIVE);
    shares.mean().unwrap_or_default()
}
