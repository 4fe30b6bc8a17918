//! Where to cut a sentence that is too much for the model.

use core::ops::Range;

use super::atoms::{Atom, Kind};
use super::lexicon::Lexicon;
use super::scan::{Scan, is_alphabetic, is_uppercase};
use super::sentences::{is_closer, is_terminator};
use crate::format::WordList;

/// The best place to cut `text`: after `range.start`, at most at `range.end`, and near `aim`.
pub(super) fn cut(lexicon: &Lexicon, text: &str, range: Range<usize>, aim: usize) -> Option<usize> {
    let reach = (aim - range.start).max(1);
    let (mut best, mut best_score) = (None, isize::MIN);
    let (mut previous, mut has_gap): (Option<Atom>, _) = (None, false);
    for atom in lexicon.atoms_in(text, range.start..text.len().min(range.end + 1)) {
        if matches!(atom.kind, Kind::Space | Kind::Invisible) {
            has_gap |= atom.kind == Kind::Space;
            continue;
        }
        if let Some(previous) = previous {
            let merit = merit(lexicon, &previous, has_gap, &atom, text.after(atom.end()));
            // A better kind of boundary is worth a walk, but not to the very edge.
            let distance = 10 * atom.start.abs_diff(aim) / reach;
            let score = 16 * merit - (distance * distance) as isize;
            if score > best_score || score == best_score && atom.start <= aim {
                (best, best_score) = (Some(atom.start), score);
            }
        }
        (previous, has_gap) = (Some(atom), false);
    }
    best
}

/// How good a boundary lies between two atoms. `rest` follows the second.
fn merit(lexicon: &Lexicon, previous: &Atom, has_gap: bool, next: &Atom, rest: &str) -> isize {
    let mark = if previous.kind == Kind::Mark { previous.first() } else { ' ' };
    let is_joined = !has_gap && mark.is_ascii();
    if is_joined
        || next.kind == Kind::Mark
            && (!has_gap && is_closer(next.first()) || is_terminator(next.first()))
    {
        return -8;
    }
    let rest = rest.strip_prefix(' ').unwrap_or(rest).near();
    let word_after = rest.run(is_alphabetic);
    let is_subject = |word: &str| lexicon.lists(WordList::Subjects, word);
    let is_conjunction = |word| lexicon.lists(WordList::Conjunctions, word);
    let by_words = match () {
        _ if is_conjunction(previous.text) => -1,
        _ if is_conjunction(next.text) => {
            3 + isize::from(is_subject(word_after) || is_conjunction(word_after))
        }
        _ => 2 * isize::from(is_subject(next.text.run(is_alphabetic))),
    };
    let by_mark = match mark {
        ';' | ':' | '；' | '：' | '–' | '—' => 7,
        ',' | '，' | '،' | '、' => 4,
        '.' if previous.start > 0 && is_uppercase(next.text.first()) && by_words <= 0 => 2,
        _ if is_terminator(mark) => 6,
        _ => 0,
    };
    by_mark + by_words
}

/// The end of the first word of `range`, if the same word comes just before or after it.
pub(super) fn stutter(lexicon: &Lexicon, text: &str, range: Range<usize>) -> Option<usize> {
    let mut words = lexicon.atoms_in(text, 0..range.end).filter(|atom| atom.kind == Kind::Word);
    let mut previous = "";
    let first = words.find(|word| {
        word.start >= range.start || {
            previous = word.text;
            false
        }
    })?;
    let same = |other: &str| other.is_like(first.text);
    (same(previous) || words.next().is_some_and(|next| same(next.text))).then_some(first.end())
}
