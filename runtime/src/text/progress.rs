//! The way through one segment: ask the model, check its reply, and if need be ask another way.
//!
//! | The reply | Next |
//! |---|---|
//! | is unsure, or untranslated | frame the text in other ways, and take the best; then cut it at a clause |
//! | loses a number, a name or a sign | hide that behind a stand-in |
//! | loses a stand-in | give the stand-ins other names |
//! | still loses something | translate the text on either side, and copy the span between |
//! | loops, or is too short | dress the text as a sentence, then cut it at a clause |
//!
//! The way down ends at text with nothing in it to lose, so spans survive whatever the model does.
//! All of its state is a [`Progress`], so a board can finish one segment before the next while a
//! host keeps thousands under way.

use core::fmt::{self, Write};
use core::ops::Range;

use super::atoms::Kind;
use super::checks;
use super::doubt::{self, Doubt};
use super::draft::Attempt;
use super::expectation::Expectation;
use super::framing::Framing;
use super::scan::{Scan, is_alphabetic, is_alphanumeric, is_lowercase};
use super::sentences::{is_opener, trim};
use super::{Desk, Segment, TextHandling, capitals, clauses, restore, spelling, write_tokens};
use crate::Hypothesis;
use crate::search::confidence;

/// How often a segment is cut for loops and omissions, and how often for losses. It bounds the
/// work that a model can cause by failing at everything.
const MAX_CUTS: u8 = 3;
/// Attempts at the same text, after the first.
const MAX_RETRIES: u8 = 2;

/// How far the translation of a segment has come.
#[derive(Clone, Debug)]
pub(crate) struct Progress {
    /// The segment's bytes in the whole text.
    pub source: Range<usize>,
    /// All before its range is written. If the range is empty, the next is yet to be chosen.
    pub(super) attempt: Attempt,
    expectation: Expectation,
    doubt: Doubt,
    retries: u8,
    loop_cuts: u8,
    loss_cuts: u8,
    /// A span that the model cannot carry, and that is copied when its turn comes.
    detour: Range<usize>,
    log_probability: f32,
    complete: bool,
    /// The tokens of the replies that were kept, end tokens included.
    pub tokens: usize,
}

impl Progress {
    pub(super) fn new(source: Range<usize>) -> Self {
        Self {
            source,
            attempt: Attempt::default(),
            expectation: Expectation::default(),
            doubt: Doubt::default(),
            retries: 0,
            loop_cuts: 0,
            loss_cuts: 0,
            detour: 0..0,
            log_probability: 0.0,
            complete: true,
            tokens: 0,
        }
    }

    /// The outcome, given where the translation was written.
    pub fn segment(&self, target: Range<usize>) -> Segment {
        let confidence = confidence(self.log_probability, self.tokens);
        let Self { tokens, complete, .. } = *self;
        Segment { source: self.source.clone(), target, tokens, confidence, complete }
    }

    fn move_to(&mut self, at: usize) {
        self.set_range(at..at);
    }

    fn set_range(&mut self, range: Range<usize>) {
        let Attempt { shouted, hidden, .. } = self.attempt;
        self.attempt = Attempt { range, shouted, hidden, ..Attempt::default() };
        (self.retries, self.doubt.is_settled) = (0, false);
    }

    fn keep(&mut self, reply: &Hypothesis, complete: bool) {
        self.log_probability += reply.log_probability;
        self.tokens += reply.steps();
        self.complete &= complete;
        self.move_to(self.attempt.range.end);
    }
}

impl Desk<'_> {
    /// What the model must translate next, or `None` if the segment is done. Text that needs no
    /// model is written on the way.
    pub fn request(
        &mut self,
        text: &str,
        progress: &mut Progress,
        out: &mut dyn Write,
    ) -> Result<Option<&[u32]>, fmt::Error> {
        let segment = &text[progress.source.clone()];
        if self.handling == TextHandling::Raw {
            if progress.attempt.range.start == segment.len() {
                return Ok(None);
            }
            progress.attempt.range.end = segment.len();
            let count = self.draft.speller.encode(segment, self.source.room()).tokens;
            return Ok(Some(self.source.around(count)));
        }
        if progress.attempt.range.end == 0 {
            progress.attempt.shouted = capitals::is_shouted(&self.lexicon, segment);
        }
        while progress.attempt.range.start < segment.len() {
            let Range { start, end } = progress.attempt.range;
            let plain_end = if start == end {
                self.choose(segment, progress)
            } else {
                match self.draft.encode(
                    &self.lexicon,
                    segment,
                    &progress.attempt,
                    self.source.room(),
                ) {
                    Ok(count @ 1..) => {
                        progress.expectation = Expectation::new(&self.source.room()[..count]);
                        return Ok(Some(self.source.around(count)));
                    }
                    Ok(_) => {
                        progress.move_to(end);
                        end
                    }
                    Err(fits) => self.shorten(segment, progress, fits),
                }
            };
            restore::copy(&self.lexicon, segment, start..plain_end, false, out)?;
        }
        Ok(None)
    }

    /// Picks the next range for the model, and returns where the text to copy before it ends.
    fn choose(&self, segment: &str, progress: &mut Progress) -> usize {
        let (start, detour) = (progress.attempt.range.start, progress.detour.clone());
        if detour.contains(&start) {
            progress.move_to(detour.end);
            return detour.end;
        }
        let mut end = if start < detour.start { detour.start } else { segment.len() };
        if progress.loss_cuts >= MAX_CUTS {
            let mut atoms = self.lexicon.atoms_in(segment, start..end);
            if let Some(span) = atoms.find(|atom| atom.kind.is_hidden() || atom.kind.is_checked()) {
                (progress.detour, end) = (span.start..span.end(), span.start);
            }
        }
        self.narrow(segment, progress, start..end)
    }

    /// Makes the words of `range` the next for the model, and returns where they start.
    fn narrow(&self, segment: &str, progress: &mut Progress, range: Range<usize>) -> usize {
        let has_words = |range: &Range<usize>| {
            self.lexicon.atoms_in(segment, range.clone()).any(|atom| atom.is_wordy())
        };
        let mut words = trim(&self.lexicon, segment, range.clone())
            .filter(has_words)
            .unwrap_or(range.end..range.end);
        let stutter = (progress.loop_cuts > 0)
            .then(|| clauses::stutter(&self.lexicon, segment, words.clone()))
            .flatten();
        words.end = stutter.unwrap_or(words.end);
        progress.set_range(words.clone());
        progress.attempt.dressed = stutter.is_some();
        words.start
    }

    /// Cuts a range that is too long. A first word that is too long alone is copied.
    fn shorten(&self, segment: &str, progress: &mut Progress, fits: usize) -> usize {
        let Range { start, end } = progress.attempt.range;
        if let Some(cut) =
            clauses::cut(&self.lexicon, segment, start..fits, fits.min(start.midpoint(end)))
        {
            return self.narrow(segment, progress, start..cut);
        }
        let first = progress.attempt.atoms(&self.lexicon, segment).next();
        let end = first.map_or(end, |atom| atom.end());
        progress.complete &= !first.is_some_and(|atom| atom.kind == Kind::Word);
        progress.move_to(end);
        end
    }

    /// Takes the model's `reply` to the last request: writes it, or plans another attempt.
    pub fn review(
        &mut self,
        text: &str,
        progress: &mut Progress,
        reply: &Hypothesis,
        out: &mut dyn Write,
    ) -> fmt::Result {
        if self.handling == TextHandling::Raw {
            progress.keep(reply, reply.complete);
            return write_tokens(self.model, reply.tokens, out);
        }
        let (segment, attempt) = (&text[progress.source.clone()], progress.attempt.clone());
        // Other segments may have been drafted since.
        self.draft.write(&self.lexicon, segment, &attempt, &mut |_, _| ());

        let overrun = progress.expectation.overrun(reply.tokens);
        self.reply.truncate(0);
        let sound = &reply.tokens[..overrun.unwrap_or(reply.tokens.len())];
        let fits = write_tokens(self.model, sound, &mut self.reply).is_ok();
        let is_spelled = spelling::mend(&self.lexicon, self.source.direction.to, &mut self.reply);
        let is_unframed = attempt.framing.remove(&segment[attempt.range.clone()], &mut self.reply);
        let has_words = self.reply.as_str().has(is_alphabetic);
        let complete = reply.complete && overrun.is_none() && fits && has_words;
        let is_whole = complete && !progress.expectation.is_short(sound);
        // A reply that keeps its framing never wins, and one that is cut or misspelled counts half.
        let soundness = match () {
            _ if !is_unframed => 0.0,
            _ if is_whole && is_spelled => 1.0,
            _ => 0.5,
        };
        if self.try_framing(progress, reply, soundness, is_spelled) {
            return Ok(());
        }
        if !is_unframed {
            progress.attempt.framing = Framing::Plain;
            return Ok(());
        }
        let is_invented = progress.doubt.remains() && progress.loop_cuts < MAX_CUTS - 1;
        if (!is_whole || is_invented) && self.try_shorter(segment, progress, complete) {
            return Ok(());
        }
        if !has_words {
            progress.keep(reply, false);
            return restore::copy(&self.lexicon, segment, attempt.range, false, out);
        }

        let reply_text = self.reply.as_str();
        if let Some(loss) = checks::loss(&self.lexicon, segment, &attempt, &self.draft, reply_text)
        {
            if progress.retries < MAX_RETRIES && (loss.shown != 0 || !attempt.renamed) {
                progress.retries += 1;
                progress.attempt.hidden |= loss.shown;
                progress.attempt.renamed |= loss.hidden;
            } else {
                (progress.detour, progress.loss_cuts) =
                    (loss.first, progress.loss_cuts.saturating_add(1));
                progress.move_to(attempt.range.start);
            }
            return Ok(());
        }
        restore::write(
            &self.lexicon,
            segment,
            &attempt,
            &self.draft,
            reply_text,
            out,
            &mut |_| (),
        )?;
        progress.keep(reply, complete && is_spelled);

        // Chinese has no space between its sentences, but their translations need one.
        let (before, after) = text.cut(progress.source.start + attempt.range.end);
        let touches = is_alphanumeric(after.first()) || is_opener(after.first());
        if touches && before.last() >= '⺀' && reply_text.last() < '⺀' {
            out.write_char(' ')?;
        }
        Ok(())
    }

    /// Plans another framing, if `reply` is in doubt and there may be a better one.
    fn try_framing(
        &mut self,
        progress: &mut Progress,
        reply: &Hypothesis,
        soundness: f32,
        is_spelled: bool,
    ) -> bool {
        let Progress { doubt, attempt, expectation, .. } = progress;
        if doubt.is_settled || self.model.target_tokenizer().id_count() < doubt::LEAST_VOCABULARY {
            return false;
        }
        let (draft, said) = (self.draft.text.as_str(), self.reply.as_str());
        let mut merit = confidence(reply.log_probability, reply.steps());
        if self.source.direction.from != self.source.direction.to {
            merit *= doubt::translatedness(draft, said, |word| {
                self.draft.speller.is_common(&self.lexicon, word)
            });
        }
        let is_open = attempt.framing != Framing::Plain
            || doubt.arises(if is_spelled { merit } else { 0.0 }, expectation.tokens)
                && expectation.tokens + Framing::TOKENS <= self.source.room().len();
        if !is_open {
            return false;
        }
        merit *= soundness * doubt::proportion(draft, said);
        let next = doubt.weigh(attempt.framing, merit);
        next != core::mem::replace(&mut attempt.framing, next)
    }

    /// Plans a way round a loop or an omission, if there is one left.
    fn try_shorter(&self, segment: &str, progress: &mut Progress, complete: bool) -> bool {
        let Range { start, end } = progress.attempt.range;
        let draft = self.draft.text();
        let is_bare = is_lowercase(draft.first()) || is_alphanumeric(draft.last());
        let stutters =
            clauses::stutter(&self.lexicon, segment, start..end).is_some_and(|first| first < end);
        if !complete && is_bare && !progress.attempt.dressed && !stutters {
            progress.attempt.dressed = true;
            return true;
        }
        let cut = clauses::cut(&self.lexicon, segment, start..end - 1, start.midpoint(end));
        let Some(cut) = cut.filter(|_| progress.loop_cuts < MAX_CUTS) else { return false };
        progress.loop_cuts += 1;
        // It starts where the longer range did, unless it has no words.
        if self.narrow(segment, progress, start..cut) != start {
            progress.set_range(start..end);
            return false;
        }
        true
    }
}
