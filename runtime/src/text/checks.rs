//! Finds the spans that a translation has lost or repeated.

use core::iter::successors;
use core::ops::Range;

use super::atoms::{Atom, Kind};
use super::draft::{Attempt, Draft, StandIn};
use super::lexicon::Lexicon;
use super::numbers;
use super::scan::{Scan, is_alphabetic};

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
    let (mut seen, mut last_ornament) = (0u32, None);
    let stand_ins = draft.stand_ins();
    for (at, _) in reply.char_indices().take_while(|_| !stand_ins.is_empty()) {
        let Some(index) = draft.stand_in_at(reply, at) else { continue };
        let StandIn { range, kind, name, .. } = &stand_ins[index];
        // Tags keep their order, and a pair of them keeps words between.
        let is_misplaced = *kind == Kind::Ornament
            && last_ornament.is_some_and(|(last_index, last_end): (usize, usize)| {
                let has_letters =
                    |text: Option<&str>| text.is_some_and(|text| text.has(is_alphabetic));
                index < last_index
                    || has_letters(segment.get(stand_ins[last_index].range.end..range.start))
                        && !has_letters(reply.get(last_end..at))
            });
        if seen >> index & 1 == 1 || is_misplaced {
            note(range.clone(), 0);
        }

        seen |= 1 << index;
        if *kind == Kind::Ornament {
            last_ornament = Some((index, at + name.len()));
        }
    }
    // A name that the model has bent or made up is as bad as one that it has lost.
    let names = |text: &str| text.count(attempt.stem());
    let is_bent = !stand_ins.is_empty() && names(reply) > names(draft.text());
    for (index, stand_in) in stand_ins.iter().enumerate() {
        if seen >> index & 1 == 0 || is_bent {
            note(stand_in.range.clone(), 0);
        }
    }
    for atom in attempt.atoms(lexicon, segment).take_while(|_| draft.has_checked) {
        if atom.kind.is_checked()
            && !attempt.hides(&atom)
            && !survives(lexicon, &atom, draft.text(), reply)
        {
            note(atom.start..atom.end(), atom.bit);
        }
    }
    (!loss.first.is_empty()).then_some(loss)
}

fn survives(lexicon: &Lexicon, atom: &Atom, draft: &str, reply: &str) -> bool {
    let agree = |count: fn(&str, &str) -> usize, part: &str| {
        part.is_empty() || count(reply, part) == count(draft, part).max(1)
    };
    if atom.kind != Kind::Number {
        return agree(count_whole, atom.text);
    }
    if let Some([figure, _]) = numbers::ordinal(lexicon, atom.text) {
        return agree(numbers::count, figure) || numbers::has_roman(reply, figure);
    }
    let [currency, figure, unit] = numbers::parts(atom.text);
    let is_word = matches!(unit, "s" | "h") || numbers::is_half_day(unit);
    agree(numbers::count, figure)
        && agree(count_whole, currency)
        && (is_word || agree(count_whole, unit))
}

/// How often `text` has `part`, other than inside a longer word or number.
pub(super) fn count_whole(text: &str, part: &str) -> usize {
    let merge = |a: char, b: char| {
        a.is_ascii_alphabetic() && b.is_ascii_alphabetic()
            || a.is_ascii_digit() && b.is_ascii_digit()
    };
    let is_whole = |&at: &usize| {
        // "R$" is another currency.
        let is_other = part == "$"
            && text.until(at).last().is_ascii_uppercase()
            && !text.until(at).ends_with("US");
        !is_other
            && !merge(text.until(at).last(), part.first())
            && !merge(part.last(), text.after(at + part.len()).first())
    };
    successors(text.seek(part, 0), |at| text.seek(part, at + 1)).filter(is_whole).count()
}
