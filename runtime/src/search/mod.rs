//! From source tokens to target tokens, for many segments at once.
//!
//! Every segment in flight has a slot. Each step decodes one token for all their hypotheses, and
//! slots that come free are given to waiting segments, so the batch stays full.

mod beam;

use core::ops::ControlFlow;

pub use beam::Hypothesis;
use beam::{Beam, Beams};

use crate::arena::Arena;
use crate::kernels::ops::{Ranking, Scored};
use crate::network::{Allowed, Network, Row};
use crate::options::Plan;
use crate::{Error, Model, Segment, set_bits};

/// One segment to translate, as tokens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'r> {
    /// Any number, which the listener is given back.
    pub id: usize,
    /// All that the encoder reads, the direction's prefix and suffix included.
    pub source: &'r [u32],
    /// Tokens that the translation must begin with.
    pub prefix: &'r [u32],
}

/// Follows a search. Requests finish in any order; each call names the request's `id`.
pub trait Listener {
    /// The next token of the best translation, as soon as it is certain.
    fn token(&mut self, _id: usize, _token: u32) {}

    /// The translations, best first: at most as many as the beam is wide.
    fn finished(&mut self, _id: usize, _hypotheses: &mut dyn Iterator<Item = Hypothesis<'_>>) {}

    /// The `logits` of some `tokens` that might follow `past`. Over one or more calls, a step
    /// shows every token that passed the screen.
    fn logits(&mut self, _id: usize, _past: &[u32], _tokens: &[u32], _logits: &[f32]) {}

    /// A segment of text is written. Only [`Translator::translate_with`](crate::Translator) calls this.
    fn segment(&mut self, _segment: &Segment) {}

    /// Asked before each step. `Break` ends the search with [`Error::Cancelled`].
    fn poll(&mut self) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// Listens to nothing.
impl Listener for () {}

pub(crate) struct Search<'a> {
    model: &'a Model<'a>,
    plan: Plan,
    network: Network<'a>,
    beams: Beams<'a>,
    /// The best tokens for one hypothesis.
    continuations: &'a mut [Scored],
    /// The best of those over a whole beam.
    candidates: &'a mut [Scored],
}

impl<'a> Search<'a> {
    pub fn new(arena: &mut Arena<'a>, model: &'a Model<'a>, plan: Plan) -> Self {
        Self {
            model,
            plan,
            network: Network::new(arena, model, &plan),
            beams: Beams::new(arena, model, &plan),
            continuations: arena.take(plan.candidates(), 1),
            candidates: arena.take(plan.candidates(), 1),
        }
    }

    pub fn run(
        &mut self,
        requests: &mut dyn Iterator<Item = Request<'_>>,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        self.beams.slots.iter_mut().for_each(|slot| slot.live = 0);
        let mut requests = requests.fuse();
        loop {
            // Waiting for a few free slots lets the encoder take several segments in one pass.
            if self.free_slots() >= self.plan.batch.div_ceil(8) {
                let admitted = self.refill(&mut requests);
                self.network.encode();
                admitted?;
            }
            if self.free_slots() == self.plan.batch {
                return Ok(());
            }
            if listener.poll().is_break() {
                return Err(Error::Cancelled);
            }
            self.step(listener);
        }
    }

    /// Shows the best translation of a run that had one request.
    pub fn with_best<T>(&mut self, show: impl FnOnce(&Hypothesis) -> T) -> T {
        show(&self.beams.get(0).hypotheses().next().unwrap_or_default())
    }

    fn free_slots(&self) -> usize {
        self.beams.slots.iter().filter(|slot| slot.live == 0).count()
    }

    fn refill<'r>(
        &mut self,
        requests: &mut impl Iterator<Item = Request<'r>>,
    ) -> Result<(), Error> {
        for slot in 0..self.plan.batch {
            if self.beams.slots[slot].live == 0
                && let Some(request) = requests.next()
            {
                self.admit(slot, request)?;
            }
        }
        Ok(())
    }

    fn admit(&mut self, slot: usize, Request { id, source, prefix }: Request) -> Result<(), Error> {
        let Model { encoder, decoder, .. } = self.model;
        let limit = self.plan.max_output_tokens.unwrap_or(prefix.len() + 3 * source.len() + 16);
        let limit = limit.min(decoder.max_tokens);
        check("source", source, 1, encoder.max_tokens, encoder.embeddings.tokens())?;
        check("prefix", prefix, 0, limit, decoder.embeddings.tokens())?;

        if self.network.room() < source.len() {
            self.network.encode();
        }
        let memory = self.network.memory().source(slot, source.len());
        for (&token, position) in source.iter().zip(0..) {
            self.network.push(Row { token, position, own: memory, source: memory });
        }
        self.beams.get(slot).start(id, source.len(), prefix, limit);
        Ok(())
    }

    /// One more token for every hypothesis.
    fn step(&mut self, listener: &mut dyn Listener) {
        let (plan, generation) = (&self.plan, &self.model.header().generation);
        for slot in 0..plan.batch {
            let beam = self.beams.get(slot);
            for lane in set_bits(beam.slot.live) {
                let (tokens, memory) = (beam.tokens(lane), self.network.memory());
                let row = Row {
                    token: tokens.last().copied().unwrap_or(generation.start_token),
                    position: beam.slot.len,
                    own: memory.own(slot * plan.beam + lane, tokens.len() + 1),
                    source: memory.source(slot, beam.slot.source_len),
                };
                self.network.push(row);
            }
        }

        let mut output = self.network.decode();
        for slot in 0..plan.batch {
            let mut beam = self.beams.get(slot);
            if beam.slot.live == 0 {
                continue;
            }
            let allowed = match beam.forced_token() {
                Some(token) => Allowed::Only(token),
                None if beam.slot.len < generation.min_tokens => {
                    Allowed::AllBut(generation.end_token)
                }
                None => Allowed::Any,
            };
            let mut candidates = Ranking::new(self.candidates);
            for lane in set_bits(beam.slot.live) {
                if let Some(position) = output.focus(beam.slot.source_len) {
                    beam.align(lane, position);
                }
                let mut continuations = Ranking::new(self.continuations);
                let total = output.next(allowed, &mut continuations, &mut |tokens, logits| {
                    listener.logits(beam.slot.id, beam.tokens(lane), tokens, logits);
                });
                for &Scored { score, token, .. } in continuations.ranked() {
                    let score =
                        beam.log_probabilities[lane] + total.map_or(0.0, |total| score - total);
                    candidates.offer(Scored { score, token, parent: lane as u32 });
                }
            }
            let (first, seen) = (slot * plan.beam, beam.slot.len as usize + 1);
            beam.advance(candidates.ranked(), |from, to| {
                output.memory().fork(first + from, first + to, seen);
            });
            report(&mut beam, listener);
        }
    }
}

fn report(beam: &mut Beam, listener: &mut dyn Listener) {
    while let Some(token) = beam.next_certain_token() {
        listener.token(beam.slot.id, token);
    }
    if beam.slot.live == 0 {
        listener.finished(beam.slot.id, &mut beam.hypotheses());
    }
}

fn check(
    name: &'static str,
    tokens: &[u32],
    least: usize,
    most: usize,
    vocabulary: usize,
) -> Result<(), Error> {
    if !(least..=most).contains(&tokens.len()) {
        return Err(Error::Length { name, most, found: tokens.len() });
    }
    match tokens.iter().find(|&&token| token as usize >= vocabulary) {
        Some(&token) => Err(Error::UnknownToken(token)),
        None => Ok(()),
    }
}
