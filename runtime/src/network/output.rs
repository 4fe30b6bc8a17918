//! The output layer: from the decoder's states to the best next tokens.
//!
//! Scoring a whole vocabulary would cost more than the rest of the decoder. So the screen first
//! estimates every logit cheaply, and only a few hundred of the best are scored precisely.

use bytemuck::cast_slice_mut;

use super::Memory;
use super::sublayers::Workspace;
use crate::Model;
use crate::format::{LANES, Vector};
use crate::kernels::ops::{Finish, Ranking, Rescoring, Scored};
use crate::model::parts::Screen;
use crate::options::Plan;

/// How the output layer uses the hidden buffer, in vectors.
#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    screen: Option<&'a Screen<'a>>,
    /// States that share one pass over the screen.
    together: usize,
    /// The size of a list of tokens. Four such come first in the buffer.
    list_len: usize,
}

impl<'a> Layout<'a> {
    pub fn new(model: &'a Model<'a>, plan: &Plan) -> Self {
        /// A full tile, whose estimates still fit the processor's cache.
        const TOGETHER: usize = 6;
        let screen = model.screen.as_ref().filter(|_| plan.screened);
        // Ties and rounding let more tokens through than the screen asks for.
        let listed = screen.map_or(0, |screen| 2 * screen.candidates).max(256);
        let together = TOGETHER.min(plan.rows).min(plan.batch * plan.beam);
        Self { screen, together, list_len: listed.div_ceil(LANES) }
    }

    pub fn len(&self) -> usize {
        let row = |screen: &Screen| screen.preview.output_len() + screen.preview.input_len();
        4 * self.list_len + self.together * self.screen.map_or(0, row)
    }
}

/// What a hypothesis may say next.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Allowed {
    Any,
    AllBut(u32),
    Only(u32),
}

/// The logits of one decoder pass, computed as they are asked for.
pub(crate) struct OutputLayer<'p, 'a> {
    model: &'a Model<'a>,
    layout: Layout<'a>,
    work: &'p mut Workspace<'a>,
    states: &'p [Vector],
    width: usize,
    next_row: usize,
}

impl<'p, 'a> OutputLayer<'p, 'a> {
    pub(super) fn new(
        model: &'a Model<'a>,
        work: &'p mut Workspace<'a>,
        stream: &'p [Vector],
        rows: usize,
    ) -> Self {
        let width = model.header().architecture.padded_width() / LANES;
        let layout = Layout::new(model, &work.plan);
        Self { model, layout, work, states: &stream[..rows * width], width, next_row: 0 }
    }

    pub fn memory(&mut self) -> &mut Memory<'a> {
        &mut self.work.memory
    }

    /// Ranks the next row's best tokens by their logits, and shows `observe` all that it scores.
    /// If the plan asks for scores, returns what to subtract to get log-probabilities.
    pub fn next(
        &mut self,
        allowed: Allowed,
        best: &mut Ranking,
        observe: &mut dyn FnMut(&[u32], &[f32]),
    ) -> Option<f32> {
        let Layout { screen, together, list_len } = self.layout;
        let Plan { kernels, scores, .. } = self.work.plan;
        let (row, turn) = (self.next_row, self.next_row % together);
        self.next_row += 1;
        if let (Some(screen), 0) = (screen, turn) {
            self.estimate(screen, row);
        }
        let Model { output: table, output_bias: biases, .. } = self.model;
        let with =
            Rescoring { table, biases, state: &self.states[row * self.width..][..self.width] };
        let (list, rest) = self.work.hidden.split_at_mut(list_len);
        let (logits, rest) = rest.split_at_mut(list_len);
        let (peaks, estimates) = rest.split_at_mut(2 * list_len);
        let list: &mut [u32] = cast_slice_mut(list);

        let mut total = f32::MIN;
        let mut consider = |tokens: &[u32], logits: &mut [Vector]| {
            let logits = &mut logits[..tokens.len().div_ceil(LANES)];
            let (found, padding) = logits.as_flattened_mut().split_at_mut(tokens.len());
            kernels.rescore(with, tokens, found);
            padding.fill(f32::MIN);
            observe(tokens, found);
            for (&token, &score) in tokens.iter().zip(&*found) {
                if score > best.bar() && allowed != Allowed::AllBut(token) {
                    best.offer(Scored { score, token, parent: 0 });
                }
            }
            if scores {
                total = log_add_exp(total, kernels.log_sum_exp(logits));
            }
        };
        if let Some(screen) = screen {
            let len = screen.preview.output_len();
            let estimates = &mut estimates[turn * len..][..len];
            estimates.as_flattened_mut()[table.tokens()..].fill(f32::NEG_INFINITY);
            let hits = cast_slice_mut(logits);
            let listed = kernels.shortlist(estimates, screen.candidates, peaks, hits, list);
            consider(&list[..listed], logits);
        } else {
            for first in (0..table.tokens()).step_by(list.len()) {
                list.iter_mut().zip(first as u32..).for_each(|(place, token)| *place = token);
                consider(&list[..list.len().min(table.tokens() - first)], logits);
            }
        }
        if let Allowed::Only(token) = allowed {
            let mut score = [0.0];
            kernels.rescore(with, &[token], &mut score);
            best.clear();
            best.offer(Scored { score: score[0], token, parent: 0 });
        }
        scores.then_some(total)
    }

    /// Estimates the logits of the next few rows from `row`.
    fn estimate(&mut self, screen: &Screen, row: usize) {
        let Layout { together, list_len, .. } = self.layout;
        let Workspace { plan: Plan { kernels, .. }, hidden, quantized, .. } = &mut *self.work;
        let states = &self.states[row * self.width..];
        let states = &states[..states.len().min(together * self.width)];
        let (estimates, rest) =
            hidden[4 * list_len..].split_at_mut(together * screen.preview.output_len());
        let projected = kernels.linear(&screen.projection, states, rest, Finish::Store, quantized);
        kernels.linear(&screen.preview, projected, estimates, Finish::Store, quantized);
    }
}

/// `ln(eᵃ + eᵇ)`
fn log_add_exp(a: f32, b: f32) -> f32 {
    a.max(b) + libm::log1pf(libm::expf(-libm::fabsf(a - b)))
}
