//! From source tokens to target tokens, for many segments at once.
//!
//! Every segment in flight has a slot. Each step decodes one token for all their hypotheses, and
//! slots that come free are given to waiting segments, so the batch stays full.

mod beam;
mod rules;
mod sampling;
mod spelled;

use core::ops::ControlFlow;

pub use beam::Hypothesis;
pub(crate) use beam::confidence;
use beam::{Beam, Beams, Slot};
use sampling::Sampler;
pub use sampling::Sampling;
pub(crate) use spelled::Spelled;

use crate::arena::Arena;
use crate::format::{BANNED, BeamStop, Generation};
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
    /// Tokens that the translation must begin with. They take the place of a forced first token.
    pub prefix: &'r [u32],
}

/// Follows a search. Requests finish in any order; each call names the request's `id`.
pub trait Listener {
    /// The next token of the best translation, as soon as it is certain.
    fn token(&mut self, _id: usize, _token: u32) {}

    /// The text of those tokens, in whole characters, from `translate_with` and `generate`. It is
    /// the model's own: unchecked, and with stand-ins for what text handling hides. If more comes
    /// with the same `id` after [`finished`](Self::finished), it is another attempt or another part.
    fn text(&mut self, _id: usize, _piece: &str) {}

    /// The translations, best first: at most as many as the beam is wide.
    fn finished(&mut self, _id: usize, _hypotheses: &mut dyn Iterator<Item = Hypothesis<'_>>) {}

    /// The `logits` of some `tokens` that might follow `past`. Over one or more calls, a step
    /// shows every token that passed the screen.
    fn logits(&mut self, _id: usize, _past: &[u32], _tokens: &[u32], _logits: &[f32]) {}

    /// A segment of text is written. Only `translate_with` and `generate` call this.
    fn segment(&mut self, _segment: &Segment) {}

    /// A request that the results so far have led to. It joins the running batch, ahead of those
    /// that wait. Only [`Translator::search`](crate::Translator::search) calls this.
    fn follow_up(&mut self) -> Option<Request<'_>> {
        None
    }

    /// Asked before each step. `Break` ends the search with [`Error::Cancelled`].
    fn poll(&mut self) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// Listens to nothing.
impl Listener for () {}

/// How one run decodes.
struct Method<'m> {
    rules: Generation,
    sampler: Option<&'m Sampler>,
    /// Whether a reply that is much longer than its source must be a loop.
    translates: bool,
}

impl Method<'_> {
    fn usual_limit(&self, Request { source, prefix, .. }: &Request) -> usize {
        let Generation { min_tokens, max_tokens, .. } = self.rules;
        let authors = if max_tokens == 0 { usize::MAX } else { max_tokens as usize };
        let sane = (3 * source.len()).max(min_tokens as usize).saturating_add(prefix.len() + 16);
        if self.translates { sane.min(authors.max(prefix.len())) } else { authors }
    }

    /// Continuations that a step considers for each segment. Twice the beam are enough to fill it
    /// even if every hypothesis ends.
    fn candidates(&self) -> usize {
        self.rules.beam as usize * if self.rules.beam_stop == BeamStop::Shrunk { 1 } else { 2 }
    }
}

pub(crate) struct Search<'a> {
    pub model: &'a Model<'a>,
    plan: Plan,
    network: Network<'a>,
    beams: Beams<'a>,
    /// The best tokens for one hypothesis.
    continuations: &'a mut [Scored],
    /// The best of those over a whole beam.
    candidates: &'a mut [Scored],
    /// How many tokens each row of a step must not say, if the model bans repeats.
    bans: &'a mut [u32],
    /// Room for a whole vocabulary's, if any run samples.
    logits: &'a mut [f32],
}

impl<'a> Search<'a> {
    pub fn new(arena: &mut Arena<'a>, model: &'a Model<'a>, plan: Plan) -> Self {
        let header = model.header();
        let bans_repeats = header.generation.no_repeat | header.prompting.generation.no_repeat != 0;
        let samples = plan.choices.prompt_sampling(model).is_some();
        Self {
            model,
            plan,
            network: Network::new(arena, model, &plan),
            beams: Beams::new(arena, model, &plan),
            continuations: arena.take(plan.beam, 2),
            candidates: arena.take(plan.beam, 2),
            bans: arena.take(bans_repeats.into(), plan.batch * plan.beam),
            logits: arena.take(samples.into(), model.output.rows),
        }
    }

    /// Searches for the best translations.
    pub fn run(
        &mut self,
        requests: &mut dyn Iterator<Item = Request<'_>>,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        self.decode(&self.method(true, None), requests, listener)
    }

    /// As [`run`](Self::run), unless the caller chose sampling.
    pub fn run_or_sample(
        &mut self,
        requests: &mut dyn Iterator<Item = Request<'_>>,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        let sampler = self.plan.choices.sampling.map(Sampler::new);
        self.decode(&self.method(true, sampler.as_ref()), requests, listener)
    }

    /// Answers the prompt whose tokens are `source`.
    pub fn answer(&mut self, source: &[u32], listener: &mut dyn Listener) -> Result<(), Error> {
        let sampler = self.plan.choices.prompt_sampling(self.model).map(Sampler::new);
        let method = self.method(false, sampler.as_ref());
        self.decode(&method, &mut [Request { source, ..Request::default() }].into_iter(), listener)
    }

    fn method<'m>(&self, translates: bool, sampler: Option<&'m Sampler>) -> Method<'m> {
        let header = self.model.header();
        let authors = if translates { &header.generation } else { &header.prompting.generation };
        Method { rules: self.plan.choices.over(authors, sampler.is_some()), sampler, translates }
    }

    fn decode(
        &mut self,
        method: &Method,
        requests: &mut dyn Iterator<Item = Request<'_>>,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        self.beams.reset(&method.rules);
        let mut requests = requests.fuse();
        loop {
            // Waiting for a few free slots lets the encoder take several segments in one pass.
            if self.free_slots() >= self.plan.batch.div_ceil(8) {
                let admitted = self.refill(method, &mut requests, listener);
                self.network.encode();
                admitted?;
            }
            if self.free_slots() == self.plan.batch {
                return Ok(());
            }
            if listener.poll().is_break() {
                return Err(Error::Cancelled);
            }
            self.step(method, listener);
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
        method: &Method,
        requests: &mut impl Iterator<Item = Request<'r>>,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        for slot in 0..self.plan.batch {
            if self.beams.slots[slot].live == 0
                && let Some(request) = listener.follow_up().or_else(|| requests.next())
            {
                self.admit(method, slot, request)?;
            }
        }
        Ok(())
    }

    fn admit(&mut self, method: &Method, slot: usize, request: Request) -> Result<(), Error> {
        let Request { id, source, prefix } = request;
        let Model { encoder, decoder, .. } = self.model;
        let limit = self.plan.choices.limit(method.usual_limit(&request)).min(decoder.max_tokens);
        check("source", source, 1, encoder.max_tokens, encoder.embeddings.rows)?;
        check("prefix", prefix, 0, limit, decoder.embeddings.rows)?;

        if self.network.room() < source.len() {
            self.network.encode();
        }
        let memory = self.network.memory().source(slot, source.len());
        for (&token, position) in source.iter().zip(0..) {
            self.network.push(Row { token, position, own: memory, source: memory });
        }
        let mut beam = self.beams.get(slot);
        beam.start(id, source.len(), prefix, limit);
        beam.slot.stream = method.sampler.map_or(0, |sampler| sampler.stream(source));
        Ok(())
    }

    /// Gives the decoder the newest token of every hypothesis.
    fn feed(&mut self, rules: &Generation) {
        let mut bans = self.bans.iter_mut();
        for slot in 0..self.plan.batch {
            let beam = self.beams.get(slot);
            for lane in set_bits(beam.slot.live) {
                let (tokens, memory) = (beam.tokens(lane), self.network.memory());
                let row = Row {
                    token: tokens.last().copied().unwrap_or(rules.start_token),
                    position: beam.slot.len,
                    own: memory.own(slot * self.plan.beam + lane, tokens.len() + 1),
                    source: memory.source(slot, beam.slot.source_len),
                };
                self.network.push(row);
                if let Some(count) = bans.next() {
                    *count = rules.bans(tokens).count() as u32;
                }
            }
        }
    }

    /// One more token for every hypothesis.
    fn step(&mut self, method: &Method, listener: &mut dyn Listener) {
        let Method { rules, sampler, .. } = method;
        self.feed(rules);
        let mut output = self.network.decode(sampler.is_none().then_some(self.bans));
        for slot in 0..self.plan.batch {
            let mut beam = self.beams.get(slot);
            let Slot { live, id, len, limit, stream, source_len, .. } = *beam.slot;
            if live == 0 {
                continue;
            }
            let chosen = beam.prefix_token();
            let imposed = rules.forced_token(len, limit).filter(|_| chosen.is_none());
            let mut candidates = Ranking::new(&mut self.candidates[..method.candidates()]);
            for lane in set_bits(live) {
                if let Some(position) = output.focus(source_len) {
                    beam.align(lane, position);
                }
                let past = beam.tokens(lane);
                let is_banned = |token| rules.bans(past).any(|banned| banned == token);
                let allowed = chosen.or(imposed).map_or(Allowed::Unless(&is_banned), Allowed::Only);
                let mut best = Ranking::new(&mut self.continuations[..method.candidates()]);
                let total = output.next(allowed, &mut best, &mut |tokens, logits| {
                    listener.logits(id, past, tokens, logits);
                    if sampler.is_some() {
                        self.logits[tokens[0] as usize..][..logits.len()].copy_from_slice(logits);
                    }
                });
                if let (Some(sampler), Allowed::Unless(_)) = (sampler, allowed) {
                    for token in rules.bans(past) {
                        self.logits.get_mut(token as usize).into_iter().for_each(|it| *it = BANNED);
                    }
                    best.clear();
                    if let Some(token) = sampler.draw(stream, len, self.logits) {
                        best.offer(output.score(token));
                    }
                }
                // A token that the rules impose costs nothing.
                let total = total.filter(|_| imposed.is_none());
                for &Scored { score, token, .. } in best.ranked() {
                    let score =
                        beam.log_probabilities[lane] + total.map_or(0.0, |total| score - total);
                    candidates.offer(Scored { score, token, parent: lane as u32 });
                }
            }
            let first = slot * self.plan.beam;
            beam.advance(candidates.ranked(), imposed.is_some(), |from, to, shared| {
                output.memory().fork(first + from, first + to, shared..len as usize + 1);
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
