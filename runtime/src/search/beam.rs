//! The search for one segment's translation. Greedy search is a beam of one.

use bytemuck::{Pod, Zeroable};

use crate::arena::Arena;
use crate::format::{BeamStop, Generation};
use crate::kernels::ops::Scored;
use crate::options::Plan;
use crate::{Model, set_bits};

/// The progress of the segment in one slot of the batch.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Slot {
    /// A bit for each of the slot's lanes that holds a live hypothesis. None: the slot is free.
    pub live: u64,
    /// Where a sampler's chances come from.
    pub stream: u64,
    pub id: usize,
    pub source_len: usize,
    /// Tokens that every live hypothesis has.
    pub len: u32,
    /// How many of the first tokens the caller chose.
    pub forced: u32,
    pub limit: u32,
    /// Tokens that the listener has been given.
    pub streamed: u32,
    /// Hypotheses that have finished, kept or not.
    pub finishes: u32,
    /// The best of those, which are kept.
    pub kept: u32,
}

/// A finished hypothesis.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Finished {
    score: f32,
    log_probability: f32,
    len: u32,
    /// 1 if it chose the end token.
    complete: u32,
    /// Which of the slot's finished lanes holds its tokens.
    lane: u32,
}

/// One translation of a segment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hypothesis<'a> {
    /// Its tokens, without the end token.
    pub tokens: &'a [u32],
    /// For each of those, the position in the request's source of the token that it translates.
    /// Empty unless [`Options::alignments`](crate::Options::alignments) is set.
    pub alignment: &'a [u32],
    /// The summed log-probability of its tokens, the end token included. Greedy search of raw
    /// text leaves it at 0 unless [`Options::scores`](crate::Options::scores) is set.
    pub log_probability: f32,
    /// What it is ranked by: the log-probability under the model's length penalty.
    pub score: f32,
    /// False if the length limit cut it short.
    pub complete: bool,
}

impl Hypothesis<'_> {
    /// How many tokens it took, the end token included.
    pub(crate) fn steps(&self) -> usize {
        self.tokens.len() + usize::from(self.complete)
    }
}

/// The geometric mean of the probabilities of so many `tokens`.
pub(crate) fn confidence(log_probability: f32, tokens: usize) -> f32 {
    libm::expf(log_probability / tokens.max(1) as f32)
}

/// The hypotheses of every slot.
pub(super) struct Beams<'a> {
    pub slots: &'a mut [Slot],
    log_probabilities: &'a mut [f32],
    tokens: &'a mut [u32],
    finished: &'a mut [Finished],
    finished_tokens: &'a mut [u32],
    rules: Rules,
}

#[derive(Clone, Copy)]
struct Rules {
    width: usize,
    max_tokens: usize,
    /// A lane holds its tokens and then, if it is longer than `max_tokens`, their alignment.
    lane_len: usize,
    end_token: u32,
    stop: BeamStop,
    length_penalty: f32,
}

impl Rules {
    fn new(generation: &Generation, max_tokens: usize, lane_len: usize) -> Self {
        let Generation { beam, end_token, beam_stop: stop, length_penalty, .. } = *generation;
        Self { width: beam as usize, max_tokens, lane_len, end_token, stop, length_penalty }
    }

    /// Where a lane's tokens start, and its alignment if it has one.
    fn parts(self) -> impl Iterator<Item = usize> {
        [0, self.max_tokens].into_iter().filter(move |&start| start < self.lane_len)
    }
}

impl<'a> Beams<'a> {
    pub fn new(arena: &mut Arena<'a>, model: &Model, plan: &Plan) -> Self {
        let (lanes, max_tokens) = (plan.batch * plan.beam, model.decoder.max_tokens);
        let lane_len = if plan.alignments.is_some() { 2 * max_tokens } else { max_tokens };
        Self {
            slots: arena.take(plan.batch, 1),
            log_probabilities: arena.take(lanes, 1),
            tokens: arena.take(lanes, lane_len),
            finished: arena.take(lanes, 1),
            finished_tokens: arena.take(lanes, lane_len),
            rules: Rules::new(&model.header().generation, max_tokens, lane_len),
        }
    }

    /// Frees every slot for a new search, whose beam is no wider than the plan's.
    pub fn reset(&mut self, generation: &Generation) {
        self.slots.fill(Slot::zeroed());
        self.rules = Rules::new(generation, self.rules.max_tokens, self.rules.lane_len);
    }

    pub fn get(&mut self, slot: usize) -> Beam<'_> {
        let Rules { width, lane_len, .. } = self.rules;
        let lanes = slot * width..(slot + 1) * width;
        let tokens = lanes.start * lane_len..lanes.end * lane_len;
        Beam {
            slot: &mut self.slots[slot],
            log_probabilities: &mut self.log_probabilities[lanes.clone()],
            tokens: &mut self.tokens[tokens.clone()],
            finished: &mut self.finished[lanes],
            finished_tokens: &mut self.finished_tokens[tokens],
            rules: self.rules,
        }
    }
}

/// The hypotheses of one slot. Each live one stays in its *lane*, so that its memory moves only
/// when it forks.
pub(super) struct Beam<'b> {
    pub slot: &'b mut Slot,
    pub log_probabilities: &'b mut [f32],
    tokens: &'b mut [u32],
    /// Best first.
    finished: &'b mut [Finished],
    finished_tokens: &'b mut [u32],
    rules: Rules,
}

impl Beam<'_> {
    /// Starts with one empty hypothesis, which will have to begin with `prefix`.
    pub fn start(&mut self, id: usize, source_len: usize, prefix: &[u32], limit: usize) {
        let (forced, limit) = (prefix.len() as u32, limit as u32);
        *self.slot = Slot { live: 1, id, source_len, forced, limit, ..Slot::zeroed() };
        self.log_probabilities[0] = 0.0;
        self.tokens[..prefix.len()].copy_from_slice(prefix);
    }

    pub fn tokens(&self, lane: usize) -> &[u32] {
        &self.tokens[lane * self.rules.lane_len..][..self.slot.len as usize]
    }

    /// Whichever token comes next in `lane` translates the source's token at `position`.
    pub fn align(&mut self, lane: usize, position: u32) {
        let Rules { lane_len, max_tokens, .. } = self.rules;
        self.tokens[lane * lane_len + max_tokens + self.slot.len as usize] = position;
    }

    /// The token that the caller chose for this step.
    pub fn prefix_token(&self) -> Option<u32> {
        (self.slot.len < self.slot.forced).then(|| self.tokens[self.slot.len as usize])
    }

    /// Extends or finishes hypotheses with the best `candidates`, which come best first.
    /// They may be `imposed` by the rules. Calls `fork(from, to, shared)` when a lane must take on
    /// another's past, of which it has the first `shared` tokens already.
    pub fn advance(
        &mut self,
        candidates: &[Scored],
        imposed: bool,
        mut fork: impl FnMut(usize, usize, usize),
    ) {
        let Rules { width, lane_len, end_token, stop, .. } = self.rules;
        let len = self.slot.len as usize;
        let places = width - if stop == BeamStop::Shrunk { self.slot.finishes as usize } else { 0 };
        let last_step = len + 1 == self.slot.limit as usize;

        for candidate in candidates.iter().take(places) {
            if candidate.token == end_token || last_step {
                self.finish(candidate, candidate.token == end_token && !imposed);
            }
        }
        let considered = if stop == BeamStop::Shrunk { places } else { candidates.len() };
        let survivors = candidates.iter().take(considered);
        let survivors = survivors.filter(|candidate| candidate.token != end_token).take(width);
        let parents = survivors.clone().fold(0, |lanes, survivor| lanes | 1 << survivor.parent);
        let mut spare_lanes = set_bits(!parents);

        let were_live = core::mem::take(&mut self.slot.live);
        for &Scored { score, token, parent } in survivors.clone() {
            let (parent, mut lane) = (parent as usize, parent as usize);
            if self.slot.live & 1 << parent != 0 {
                lane = spare_lanes.next().expect("a beam has no more survivors than lanes");
                let pairs = self.tokens(parent).iter().zip(self.tokens(lane));
                let shared =
                    pairs.take_while(|(a, b)| were_live & 1 << lane != 0 && a == b).count();
                for part in self.rules.parts() {
                    let past = parent * lane_len + part;
                    self.tokens.copy_within(past..=past + len, lane * lane_len + part);
                }
                fork(parent, lane, shared);
            }
            self.tokens[lane * lane_len + len] = token;
            self.log_probabilities[lane] = score;
            self.slot.live |= 1 << lane;
        }
        self.slot.len += 1;
        if last_step || survivors.clone().next().is_none_or(|best| self.is_settled(best.score)) {
            self.slot.live = 0;
        }
    }

    fn is_settled(&self, best_live: f32) -> bool {
        let Some(worst) = self.finished[..self.slot.kept as usize].get(self.rules.width - 1) else {
            return false;
        };
        let tokens = match self.rules.stop {
            BeamStop::Filled | BeamStop::Shrunk => return true,
            BeamStop::Unbeatable if self.rules.length_penalty > 0.0 => self.slot.limit,
            BeamStop::Unbeatable | BeamStop::Unbeaten => self.slot.len,
        };
        self.score(best_live, tokens) <= worst.score
    }

    fn score(&self, log_probability: f32, tokens: u32) -> f32 {
        // `powf` would add 1.4 KB to firmware.
        log_probability / libm::expf(self.rules.length_penalty * libm::logf(tokens as f32))
    }

    fn finish(&mut self, candidate: &Scored, complete: bool) {
        let Rules { width, lane_len, end_token, .. } = self.rules;
        let (len, kept) = (self.slot.len as usize, self.slot.kept as usize);
        let score = self.score(candidate.score, self.slot.len + 1);
        self.slot.finishes += 1;
        let place = self.finished[..kept].iter().take_while(|held| held.score >= score).count();
        if place == width {
            return;
        }
        let lane = if kept < width { kept } else { self.finished[width - 1].lane as usize };
        let tokens = &mut self.finished_tokens[lane * lane_len..];
        let past = &self.tokens[candidate.parent as usize * lane_len..];
        for part in self.rules.parts() {
            tokens[part..=part + len].copy_from_slice(&past[part..=part + len]);
        }
        tokens[len] = candidate.token;

        self.slot.kept = width.min(kept + 1) as u32;
        self.finished.copy_within(place..self.slot.kept as usize - 1, place + 1);
        self.finished[place] = Finished {
            score,
            log_probability: candidate.score,
            len: self.slot.len + u32::from(candidate.token != end_token),
            complete: complete.into(),
            lane: lane as u32,
        };
    }

    /// The finished hypotheses, best first.
    pub fn hypotheses(&self) -> impl Iterator<Item = Hypothesis<'_>> {
        self.finished[..self.slot.kept as usize].iter().map(|finished| {
            let Rules { lane_len, max_tokens, .. } = self.rules;
            let lane = &self.finished_tokens[finished.lane as usize * lane_len..][..lane_len];
            Hypothesis {
                tokens: &lane[..finished.len as usize],
                alignment: lane[max_tokens..].get(..finished.len as usize).unwrap_or_default(),
                log_probability: finished.log_probability,
                score: finished.score,
                complete: finished.complete == 1,
            }
        })
    }

    /// The next token of the translation, once all hypotheses that could still win agree on it.
    pub fn next_certain_token(&mut self) -> Option<u32> {
        let at = self.slot.streamed as usize;
        let token = {
            let best_finished = self.hypotheses().next().map(|hypothesis| hypothesis.tokens);
            let live = set_bits(self.slot.live).map(|lane| self.tokens(lane));
            let mut votes = live.chain(best_finished).map(|tokens| tokens.get(at));
            let first = votes.next()??;
            votes.all(|vote| vote == Some(first)).then_some(*first)?
        };
        self.slot.streamed += 1;
        Some(token)
    }
}
