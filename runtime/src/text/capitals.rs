//! Models have seen little shouting, so they are given ordinary case.

use core::fmt::{self, Write};

use super::atoms::Kind;
use super::lexicon::Lexicon;
use super::scan::{Scan, is_alphabetic, is_lowercase, is_uppercase};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Case {
    Same,
    /// With a capital first, and the rest as it is.
    Sentence,
    /// With a small letter first, and the rest as it is.
    Continued,
    Lower,
    Title,
    Upper,
}

/// Writes the [visible](Lexicon::visible) characters of `text`.
pub(super) fn write(lexicon: &Lexicon, text: &str, case: Case, out: &mut dyn Write) -> fmt::Result {
    lexicon.visible(text).enumerate().try_for_each(|(index, c)| put(lexicon, c, index, case, out))
}

/// As [`write`], for the model: with the apostrophe that it knows, and "sooooo" as "soo".
pub(super) fn write_plain(
    lexicon: &Lexicon,
    word: &str,
    case: Case,
    out: &mut dyn Write,
) -> fmt::Result {
    let is_stretched = word.as_bytes().windows(4).any(|four| four == [four[0]; 4]);
    let mut last_two = [' '; 2];
    for (index, c) in lexicon.visible(word).enumerate() {
        if !is_stretched || last_two != [c; 2] {
            put(lexicon, if c == '’' { lexicon.partner(c) } else { c }, index, case, out)?;
        }
        last_two = [last_two[1], c];
    }
    Ok(())
}

fn put(lexicon: &Lexicon, c: char, index: usize, case: Case, out: &mut dyn Write) -> fmt::Result {
    out.write_char(match (case, index) {
        (Case::Upper, _) if c == 'ß' => return out.write_str("SS"),
        (Case::Upper, _) | (Case::Sentence | Case::Title, 0) => lexicon.upper(c),
        (Case::Lower | Case::Title, _) | (Case::Continued, 0) => lexicon.lower(c),
        _ => c,
    })
}

pub(super) fn is_all_capitals(word: &str) -> bool {
    word.has(is_uppercase) && !word.has(is_lowercase)
}

/// Whether nearly all the letters of the words that `text` starts with are capitals.
pub(super) fn is_shouted(lexicon: &Lexicon, text: &str) -> bool {
    const SAMPLE: usize = 400;
    let (mut capitals, mut others) = (0, 0);
    for atom in lexicon.atoms_in(text, 0..text.len().min(SAMPLE)) {
        if matches!(atom.kind, Kind::Word | Kind::Term) {
            for letter in lexicon.visible(atom.text).filter(|&c| is_alphabetic(c)) {
                *(if is_uppercase(letter) { &mut capitals } else { &mut others }) += 1;
            }
        }
        if others > SAMPLE / 16 {
            return false;
        }
    }
    capitals >= 2 && 8 * others <= capitals
}
