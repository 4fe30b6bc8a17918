//! Terms with a fixed translation.

use core::fmt::Debug;

use super::lexicon::Lexicon;
use super::scan::{is_cased, is_whitespace};

/// Terms and their fixed translations. An empty translation leaves its term as it is.
///
/// A term matches whole words, and the longest match wins. Its small letters match capitals too,
/// but its capitals match only capitals, so `Apple` leaves apples alone.
///
/// An array of pairs is a glossary. With the `std` feature, `Terms` is one that reads files and
/// stays fast however long it is.
///
/// ```
/// let terms = [("invoice", "Rechnung"), ("Green Garden", "")];
/// let options = pocketmt::Options { glossary: Some(&terms), ..Default::default() };
/// ```
pub trait Glossary: Debug + Sync {
    /// Shows `each` at least those terms, with their translations, that start with the two
    /// characters of `start` in any case, or are only the first of them.
    fn candidates<'g>(&'g self, start: [char; 2], each: &mut dyn FnMut(&'g str, &'g str));
}

impl<const N: usize> Glossary for [(&str, &str); N] {
    fn candidates<'g>(&'g self, _: [char; 2], each: &mut dyn FnMut(&'g str, &'g str)) {
        self.iter().for_each(|(term, translation)| each(term, translation));
    }
}

/// A term at the start of some text.
#[derive(Clone, Copy)]
pub(super) struct Match<'g> {
    pub len: usize,
    pub term: &'g str,
    pub translation: &'g str,
}

/// The longest term that `text` starts with. Of equals, the one in the same case, or the first.
pub(super) fn longest<'g>(lexicon: &Lexicon<'g>, text: &str) -> Option<Match<'g>> {
    let glossary = lexicon.glossary?;
    let mut start = lexicon.visible(text);
    let mut best: Option<Match> = None;
    glossary.candidates([start.next()?, start.next().unwrap_or(' ')], &mut |term, translation| {
        let Some(len) = match_len(lexicon, term, text) else { return };
        let rank = |len, term| (len, text.starts_with(term));
        if best.is_none_or(|best| rank(len, term) > rank(best.len, best.term)) {
            best = Some(Match { len, term, translation });
        }
    });
    best
}

fn match_len(lexicon: &Lexicon, term: &str, text: &str) -> Option<usize> {
    let plain = |c: char| match c {
        '’' => '\'',
        c if is_whitespace(c) && c != '\t' => ' ',
        c => c,
    };
    let (mut text_chars, mut last) = (lexicon.visible(text), None);
    for wanted in lexicon.visible(term).map(plain) {
        last = text_chars.next().map(plain);
        last.filter(|&found| found == wanted || lexicon.lower(found) == wanted)?;
    }
    let in_word = |c: char| is_cased(c) || c.is_ascii_digit();
    let len = text.len() - text_chars.rest.len();
    (!(in_word(last?) && text_chars.next().is_some_and(in_word))).then_some(len)
}
