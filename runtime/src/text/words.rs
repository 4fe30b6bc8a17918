//! Runs of letters: words to translate, and names and noises to keep.

use super::atoms::{Found, Kind};
use super::lexicon::Lexicon;
use super::scan::{Scan, is_alphabetic, is_cased, is_lowercase, is_numeric, is_uppercase};
use crate::format::Role;

/// No language has longer words.
const LONGEST_WORD: usize = 80;
/// Scripts without case may lack spaces too, so they are read a few letters at a time.
const UNCASED_LETTERS: usize = 8;

/// What a capital would mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// Nothing: the text starts here.
    Start,
    /// A person's name, as after a title.
    Name,
    Other,
}

fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36F}')
}

/// The short way for most atoms: a word of ASCII letters that no pattern can start with.
pub(super) fn plain(lexicon: &Lexicon, text: &str) -> Option<Found> {
    let bytes = text.as_bytes();
    let len = 1 + bytes
        .iter()
        .skip(1)
        .take(LONGEST_WORD - 1)
        .take_while(|byte| byte.is_ascii_lowercase())
        .count();
    let is_known = |&byte: &u8| lexicon.role(byte.into()) == Role::Letter;
    let is_plain = matches!(bytes[len..], [] | [b' ' | b',', ..] | [b'.'] | [b'.', b' ', ..])
        && bytes[0].is_ascii_alphabetic()
        && bytes[..len].iter().all(is_known);
    (is_plain && !is_noise(&bytes[..len])).then_some((Kind::Word, len))
}

pub(super) fn find(lexicon: &Lexicon, text: &str, place: Place) -> Option<Found> {
    match text.first() {
        first if is_cased(first) => Some(cased(lexicon, text, place)),
        first if lexicon.is_letter(first) => Some(uncased(lexicon, text)),
        _ => None,
    }
}

fn uncased(lexicon: &Lexicon, text: &str) -> Found {
    let is_known = |c| lexicon.role(c) != Role::Unknown;
    let mut letters = lexicon.visible(text);
    let known = letters.next().is_some_and(is_known);
    let mut rest = letters.rest;
    for c in 1.. {
        let fits = |c| lexicon.is_letter(c) && !is_cased(c) && is_known(c) == known;
        if known && c == UNCASED_LETTERS || !letters.next().is_some_and(fits) {
            break;
        }
        rest = letters.rest;
    }
    (if known { Kind::Word } else { Kind::Opaque }, text.len() - rest.len())
}

fn cased(lexicon: &Lexicon, text: &str, place: Place) -> Found {
    let expects_name = place == Place::Name;
    let is_capitalised = is_uppercase(text.first());
    let (mut letters, mut len) = (lexicon.visible(text), 0);
    let (mut has_small, mut has_hump, mut has_loan) = (false, false, false);
    let (mut unknown, mut unknown_in_small) = (false, false);
    while let Some(c) = letters.next() {
        if is_cased(c) || is_accent(c) {
            has_hump |= has_small && is_uppercase(c);
            has_small |= is_lowercase(c);
            has_loan |= lexicon.role(c) == Role::Loan;
            let is_own_in_small = lexicon.role(lexicon.lower(c)) == Role::Letter;
            let can_be_small = is_own_in_small && len == 0 && place == Place::Start;
            unknown |= lexicon.role(c) == Role::Unknown && !can_be_small;
            unknown_in_small |= !is_own_in_small;
            len = text.len() - letters.rest.len();
        } else {
            // A name ends before its "'s".
            let is_name = unknown || has_hump || is_capitalised && (has_loan || expects_name);
            let next = letters.rest.first();
            let goes_on =
                is_cased(next) && is_lowercase(next) == has_small || len == 1 && is_cased(next);
            if !matches!(c, '\'' | '’') || !goes_on || is_name && len > 1 {
                break;
            }
        }
    }
    let (word, power) = (
        text.until(len),
        text.after(len).run(|c| !c.is_ascii() && is_numeric(c) && !is_alphabetic(c)).len(),
    );
    // A shouted word reaches the model in small letters.
    let unspelled = unknown && (has_small || unknown_in_small);
    let kind = if unspelled || power > 0 || len > LONGEST_WORD || is_noise(word.as_bytes()) {
        Kind::Opaque
    } else if has_hump || is_capitalised && has_small && (has_loan || expects_name) {
        Kind::Literal
    } else {
        Kind::Word
    };
    (kind, len + power)
}

/// Whether `word` is like "hahahaha", on which models loop, or would pass for a stand-in.
fn is_noise(word: &[u8]) -> bool {
    let repeats = |period: usize| {
        word.len() >= 4 * period
            && word[period..].eq_ignore_ascii_case(&word[..word.len() - period])
    };
    (1..=3).any(repeats) || word.len() == 3 && word[..2].eq_ignore_ascii_case(b"XQ")
}
