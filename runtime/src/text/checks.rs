//! Finds what a translation has lost, repeated or left out.

use core::ops::Range;

use super::atoms::{Atom, Kind, first_char, last_char};
use super::draft::{Attempt, Draft};
use super::lexicon::Lexicon;
use super::numbers;
use crate::format::WordList;

/// What a translation does not have exactly as often as its source.
pub(super) struct Loss {
    /// The first such span of the segment.
    pub first: Range<usize>,
    /// The [bits](Atom::bit) of those that the model saw.
    pub shown: u32,
    /// Whether any was a stand-in.
    pub hidden: bool,
}

pub(super) fn loss(
    lexicon: &Lexicon,
    segment: &str,
    attempt: &Attempt,
    draft: &Draft,
    reply: &str,
) -> Option<Loss> {
    let mut loss = Loss { first: 0..0, shown: 0, hidden: false };
    let mut note = |range: Range<usize>, bit| {
        if loss.first.is_empty() || range.start < loss.first.start {
            loss.first = range;
        }
        loss.shown |= bit;
        loss.hidden |= bit == 0;
    };
    let (mut seen, mut last_ornament) = (0u32, 0);
    let stand_ins = draft.stand_ins();
    for (at, _) in reply.char_indices() {
        let Some(index) = name_at(attempt, reply, at) else { continue };
        let is_ornament =
            stand_ins.get(index).is_some_and(|stand_in| stand_in.kind == Kind::Ornament);
        let is_amiss = index >= stand_ins.len()
            || seen >> index & 1 == 1
            || is_ornament && index < last_ornament;
        if let Some(culprit) = stand_ins.get(index).or(stand_ins.first()).filter(|_| is_amiss) {
            note(culprit.range.clone(), 0);
        }
        seen |= 1 << index;
        last_ornament = if is_ornament { index } else { last_ornament };
    }
    // A name that the model has bent, or run into a word, is as bad as one that it has lost.
    let stem = &attempt.names()[0][..2];
    let is_bent = occurrences(reply, stem).count() > occurrences(draft.text(), stem).count();
    for (index, stand_in) in stand_ins.iter().enumerate() {
        if seen >> index & 1 == 0 || is_bent {
            note(stand_in.range.clone(), 0);
        }
    }
    for atom in attempt.atoms(lexicon, segment) {
        if atom.kind.is_checked()
            && !attempt.hides(&atom)
            && !survives(lexicon, &atom, draft.text(), reply)
        {
            note(atom.start..atom.end(), atom.bit);
        }
    }
    (!loss.first.is_empty()).then_some(loss)
}

/// The number of the stand-in whose name is the word at byte `at`.
pub(super) fn name_at(attempt: &Attempt, reply: &str, at: usize) -> Option<usize> {
    let (before, rest) = reply.split_at(at);
    let len = attempt.names()[0].len();
    let word = rest.get(..len)?;
    let index = attempt.names().iter().position(|name| name.eq_ignore_ascii_case(word))?;
    let is_glued = last_char(before).is_ascii_alphanumeric()
        || first_char(&rest[len..]).is_ascii_alphanumeric();
    (!is_glued).then_some(index)
}

/// Where `part` starts in `text`. Both are short, and the library's search is large.
fn occurrences(text: &str, part: &str) -> impl Iterator<Item = usize> {
    (0..text.len()).filter(move |&at| text.as_bytes()[at..].starts_with(part.as_bytes()))
}

fn survives(lexicon: &Lexicon, atom: &Atom, draft: &str, reply: &str) -> bool {
    let agree = |count: fn(&str, &str) -> usize, part: &str| {
        part.is_empty() || count(reply, part) == count(draft, part).max(1)
    };
    if atom.kind != Kind::Number {
        return agree(count_whole, atom.text);
    }
    let [currency, figure, unit] = numbers::parts(atom.text);
    let is_ending = unit == "s" || lexicon.lists(WordList::Ordinals, unit);
    agree(numbers::count, figure)
        && agree(count_whole, currency)
        && (is_ending || agree(count_whole, unit))
}

/// How often `text` has `part`, other than inside a longer word or number.
fn count_whole(text: &str, part: &str) -> usize {
    let merge = |a: char, b: char| {
        a.is_ascii_alphabetic() && b.is_ascii_alphabetic()
            || a.is_ascii_digit() && b.is_ascii_digit()
    };
    let is_whole = |&at: &usize| {
        !merge(last_char(&text[..at]), first_char(part))
            && !merge(last_char(part), first_char(&text[at + part.len()..]))
    };
    occurrences(text, part).filter(is_whole).count()
}

/// What a translation's tokens are judged against.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Expectation {
    tokens: usize,
    repeated: usize,
}

impl Expectation {
    pub fn new(source: &[u32]) -> Self {
        Self { tokens: source.len(), repeated: repetition(source).len() }
    }

    /// How many of a translation's tokens come before it starts to loop or to ramble, if it does.
    pub fn overrun(self, tokens: &[u32]) -> Option<usize> {
        let (repeated, most) = (repetition(tokens), 5 * self.tokens / 2 + 8);
        if repeated.len() > 2 * self.repeated + 2 {
            return Some(repeated.start.min(most));
        }
        (tokens.len() > most).then_some(most)
    }

    /// Whether a translation is too short to have it all. Short sources vary too much to tell.
    pub fn is_short(self, tokens: &[u32]) -> bool {
        self.tokens >= 10 && 100 * tokens.len() < 62 * self.tokens
    }
}

/// The longest stretch that only repeats what is just before it: a phrase once, or a word twice.
fn repetition(tokens: &[u32]) -> Range<usize> {
    const PHRASE: usize = 5;
    let mut longest = 0..0;
    for period in 1..=(tokens.len() / 2).min(24) {
        let mut start = period;
        for at in period..tokens.len() {
            if tokens[at] != tokens[at - period] {
                start = at + 1;
            }
            let len = at + 1 - start;
            if len > longest.len() && len >= if period < PHRASE { 2 * period } else { period } {
                longest = start..at + 1;
            }
        }
    }
    longest
}
