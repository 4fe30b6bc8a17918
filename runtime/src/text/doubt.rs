//! Finds replies that are invented or untranslated, and picks a better way to ask.
//!
//! A model is unsure as it invents, so its confidence is the main sign.

use super::checks::count_whole;
use super::framing::Framing;
use super::scan::{Scan, is_alphabetic, is_cased, is_lowercase};

/// A reply with less merit than this is as likely invented as not. Merit is confidence, lessened
/// for each sign of a fault.
const INVENTED: f32 = 0.45;
/// With less than this however it is framed, text is better translated in parts.
const HOPELESS: f32 = 0.4;
/// Short text is cheap to ask for again, so less doubt will do.
const DOUBTFUL: f32 = 0.55;
const SHORT_TOKENS: usize = 20;
/// How many framings a segment may try, over all of its parts.
const MAX_FRAMINGS: u8 = 12;
/// A model with fewer tokens is unsure of every rare word, and no surer if it is asked again.
pub(super) const LEAST_VOCABULARY: usize = 10_000;

/// The framings that have been tried on one stretch of text.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Doubt {
    best: Framing,
    /// The merit of the best.
    merit: f32,
    /// Whether the best has been chosen for good.
    pub is_settled: bool,
    tried: u8,
}

impl Doubt {
    /// Whether a first reply to so many `tokens` is worth a second opinion.
    pub fn arises(&self, merit: f32, tokens: usize) -> bool {
        let bar = if tokens <= SHORT_TOKENS { DOUBTFUL } else { INVENTED };
        merit < bar && self.tried < MAX_FRAMINGS
    }

    /// Whether no framing has helped.
    pub fn remains(&self) -> bool {
        self.is_settled && self.merit < HOPELESS
    }

    /// Notes how `framing` did. Gives the next to try, or else the best.
    pub fn weigh(&mut self, framing: Framing, merit: f32) -> Framing {
        if framing == Framing::Plain || merit > self.merit {
            (self.best, self.merit) = (framing, merit);
        }
        let goes_on =
            (framing == Framing::Plain || self.merit < INVENTED) && self.tried < MAX_FRAMINGS;
        let next = framing.next().filter(|_| goes_on);
        self.tried += u8::from(next.is_some());
        self.is_settled = next.is_none();
        next.unwrap_or(self.best)
    }
}

/// From 1 down to 0, as more of the words of `draft` are only copied. A capitalised word may be a
/// name, so it counts only if it is first and `is_common`. The share is squared, since a few words
/// are the same in both languages.
pub(super) fn translatedness(
    draft: &str,
    reply: &str,
    mut is_common: impl FnMut(&str) -> bool,
) -> f32 {
    let (mut all, mut copied) = (1u16, 0);
    let opening = words(reply).next().unwrap_or_default();
    for (index, word) in words(draft).enumerate() {
        let is_small = is_lowercase(word.first());
        if word.len() < 2 || !is_small && (index > 0 || !is_common(word)) {
            continue;
        }
        all += 1;
        copied += u16::from(count_whole(reply, word) > 0 || index == 0 && opening.is_like(word));
    }
    let share = f32::from(copied) / f32::from(all);
    1.0 - share * share
}

/// From 1 down to 0, as `reply` has fewer or more words than `draft`. Leaving out the hard ones
/// would otherwise pay.
pub(super) fn proportion(draft: &str, reply: &str) -> f32 {
    const SLACK: usize = 3;
    // Many scripts with no capitals put no spaces between words either.
    if [draft, reply].iter().any(|text| text.has(|c| is_alphabetic(c) && !is_cased(c))) {
        return 1.0;
    }
    let [wanted, found] = [draft, reply].map(|text| words(text).count() + SLACK);
    wanted.min(found) as f32 / wanted.max(found) as f32
}

/// The runs of letters near the start of `text`.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text.near();
    core::iter::from_fn(move || {
        rest = rest.without_start(|c| !is_alphabetic(c));
        let word;
        (word, rest) = rest.cut(rest.run(is_alphabetic).len());
        (!word.is_empty()).then_some(word)
    })
}
