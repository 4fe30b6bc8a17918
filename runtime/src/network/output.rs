//! The output layer: from the decoder's states to the best next tokens.
//!
//! Scoring a whole vocabulary would cost more than the rest of the decoder. So the screen first
//! estimates every logit cheaply, and only tokens whose estimates come near the best precise
//! score are scored precisely.

use super::sublayers::Workspace;
use crate::format::{BANNED, LANES, MAX_BEAM, Vector};
use crate::kernels::ops::{Finish, Ranking, Rescoring, Scored};
use crate::model::parts::Screen;
use crate::options::Plan;
use crate::{Kernels, Model};

/// States that share one pass over the screen: a full tile, whose logits still fit the cache.
const TOGETHER: usize = 6;
/// Tokens that are listed, and then rescored, at a time.
const LISTED: usize = 2 * MAX_BEAM;
/// A beam has little use for tokens this much less likely than the best, in nats.
const BEAM_WINDOW: f32 = 4.0;

fn together(plan: &Plan) -> usize {
    TOGETHER.min(plan.rows).min(plan.batch * plan.beam)
}

/// Vectors of the hidden buffer that the output layer needs.
pub(super) fn scratch_len(model: &Model, plan: &Plan) -> usize {
    let rank = model.screen.map_or(0, |screen| screen.preview.input_len());
    together(plan) * (model.output.tokens().div_ceil(LANES) + rank)
}

/// The logits of one decoder pass, computed as they are asked for.
pub(crate) struct OutputLayer<'p, 'a> {
    model: &'a Model<'a>,
    screen: Option<&'a Screen<'a>>,
    work: &'p mut Workspace<'a>,
    states: &'p [Vector],
    width: usize,
    next_row: usize,
}

/// What a hypothesis may say next.
#[derive(Clone, Copy)]
pub(crate) enum Allowed {
    Any,
    AllBut(u32),
    Only(u32),
}

impl<'p, 'a> OutputLayer<'p, 'a> {
    pub(super) fn new(
        model: &'a Model<'a>,
        work: &'p mut Workspace<'a>,
        stream: &'p [Vector],
        rows: usize,
    ) -> Self {
        let width = model.header().architecture.padded_width() / LANES;
        let screen = model.screen.as_ref().filter(|_| work.plan.screened);
        Self { model, screen, work, states: &stream[..rows * width], width, next_row: 0 }
    }

    pub fn memory(&mut self) -> &mut super::Memory<'a> {
        &mut self.work.memory
    }

    /// Ranks the next row's best tokens in `best`, and returns all its logits. Those that the
    /// screen turned away are estimates.
    pub fn next(&mut self, allowed: Allowed, best: &mut Ranking) -> &[Vector] {
        let Plan { kernels, .. } = self.work.plan;
        let (row, turn) = (self.next_row, self.next_row % together(&self.work.plan));
        self.next_row += 1;
        if let (Some(screen), 0) = (self.screen, turn) {
            self.estimate(screen, row);
        }
        let Model { output: table, output_bias: biases, .. } = self.model;
        let len = table.tokens().div_ceil(LANES);
        let logits = &mut self.work.hidden[turn * len..][..len];
        let with =
            Rescoring { table, biases, state: &self.states[row * self.width..][..self.width] };
        let mut scorer = Scorer { kernels, with, logits, listed: [0; LISTED] };

        if self.screen.is_none() {
            scorer.rescore_all();
        }
        let flat = scorer.logits.as_flattened_mut();
        flat[table.tokens()..].fill(f32::NEG_INFINITY);
        if let Allowed::AllBut(token) = allowed {
            flat[token as usize] = f32::NEG_INFINITY;
        }
        best.clear();
        kernels.rank(scorer.logits, best);
        if let Some(screen) = self.screen {
            scorer.refine(screen.margin, best);
        }
        if let Allowed::Only(token) = allowed {
            best.clear();
            scorer.listed[0] = token;
            scorer.offer_listed(1, best);
        }
        scorer.logits
    }

    /// Fills the hidden buffer with estimated logits for the next few rows from `row`.
    fn estimate(&mut self, screen: &Screen, row: usize) {
        let Workspace { plan, hidden, quantized, .. } = &mut *self.work;
        let states = &self.states[row * self.width..];
        let states = &states[..states.len().min(together(plan) * self.width)];
        let (logits, rest) = hidden.split_at_mut(together(plan) * screen.preview.output_len());
        let projected =
            plan.kernels.linear(&screen.projection, states, rest, Finish::Store, quantized);
        plan.kernels.linear(&screen.preview, projected, logits, Finish::Store, quantized);
    }
}

/// Makes one row's logits precise, a list of tokens at a time.
struct Scorer<'m, 'l> {
    kernels: Kernels,
    with: Rescoring<'m>,
    logits: &'l mut [Vector],
    listed: [u32; LISTED],
}

impl Scorer<'_, '_> {
    fn rescore_listed(&mut self, count: usize) {
        self.kernels.rescore(self.with, &self.listed[..count], self.logits.as_flattened_mut());
    }

    fn rescore_all(&mut self) {
        let tokens = self.with.table.tokens();
        for first in (0..tokens).step_by(LISTED) {
            self.listed.iter_mut().zip(first as u32..).for_each(|(place, token)| *place = token);
            self.rescore_listed(LISTED.min(tokens - first));
        }
    }

    fn offer_listed(&mut self, count: usize, best: &mut Ranking) {
        self.rescore_listed(count);
        for &token in &self.listed[..count] {
            let score = self.logits.as_flattened()[token as usize];
            if score > best.bar() && best.ranked().iter().all(|held| held.token != token) {
                best.offer(Scored { score, token, parent: 0 });
            }
        }
    }

    /// Turns a ranking of estimates into one of precise scores. Its tokens set the bar, and every
    /// other token is rescored if its estimate comes within `margin` of that.
    fn refine(&mut self, margin: f32, best: &mut Ranking) {
        let count = best.ranked().len();
        self.listed.iter_mut().zip(best.ranked()).for_each(|(place, held)| *place = held.token);
        best.clear();
        self.offer_listed(count, best);
        let mut next = 0;
        while next < self.logits.len() {
            let top = best.ranked().first().map_or(BANNED, |top| top.score);
            let bar = best.bar().max(top - BEAM_WINDOW) - margin;
            let count = self.kernels.list_above(self.logits, &mut next, bar, &mut self.listed);
            self.offer_listed(count, best);
        }
    }
}
