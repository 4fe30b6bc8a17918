//! Asks the vocabulary how words are written. A model knows best the spelling with the fewest
//! tokens, which tells "KITCHEN" from "LONDON" and from "NATO" with no dictionary.

use super::buffer::Buffer;
use super::capitals::{self, Case, is_all_capitals};
use super::lexicon::Lexicon;
use super::scan::{Scan, is_alphabetic, is_lowercase, is_uppercase};
use crate::arena::Arena;
use crate::format::{Role, WordList};
use crate::tokenizer::{Encoded, Tokenizer};

/// The cost of what the vocabulary cannot spell.
const UNSPELLED: usize = usize::MAX;

pub(super) struct Speller<'a> {
    tokenizer: Tokenizer<'a>,
    scratch: &'a mut [u32],
}

impl<'a> Speller<'a> {
    pub fn new(arena: &mut Arena<'a>, tokenizer: Tokenizer<'a>) -> Self {
        Self { tokenizer, scratch: arena.take(tokenizer.scratch_len(), 1) }
    }

    pub fn encode(&mut self, text: &str, tokens: &mut [u32]) -> Encoded {
        self.tokenizer.encode(text, tokens, self.scratch)
    }

    /// The case in which to show a word that has only capitals. `rest` follows it.
    pub fn ordinary_case(
        &mut self,
        lexicon: &Lexicon,
        word: &str,
        rest: &str,
        shouted: bool,
    ) -> Case {
        if word == "I" || word.starts_with("I'") || word.starts_with("I’") {
            return Case::Title;
        }
        let lower = self.cost(lexicon, word, Case::Lower);
        let title = self.cost(lexicon, word, Case::Title);
        let same = self.cost(lexicon, word, Case::Same);
        let (case, cost) = if title < lower { (Case::Title, title) } else { (Case::Lower, lower) };
        let letters = lexicon.visible(word).count();
        let is_word = if shouted {
            cost <= same || letters > 4
        } else if letters < 2 || lexicon.lists(WordList::Acronyms, word) {
            false
        } else if letters == 2 {
            // As in "DO NOT".
            let next = rest.strip_prefix(' ').unwrap_or_default();
            let next = next.run(is_alphabetic);
            cost == 1 && is_all_capitals(next)
        } else {
            cost < same && (3 * cost <= letters || letters > 6) || lower == 1
        };
        if is_word || same == UNSPELLED { case } else { Case::Same }
    }

    /// Whether a capitalised `word` is better known in small letters, as names are not.
    pub fn is_common(&mut self, lexicon: &Lexicon, word: &str) -> bool {
        !is_all_capitals(word)
            && self.cost(lexicon, word, Case::Continued) < self.cost(lexicon, word, Case::Same)
    }

    /// Whether the vocabulary has `word` in `case`. One of subwords has all that its letters make.
    pub fn knows(&mut self, lexicon: &Lexicon, word: &str, case: Case) -> bool {
        !self.tokenizer.has_whole_words() || self.cost(lexicon, word, case) != UNSPELLED
    }

    /// The tokens of `word` in `case`, or of its start if it is long.
    fn cost(&mut self, lexicon: &Lexicon, word: &str, case: Case) -> usize {
        let (mut bytes, mut tokens) = ([0; 48], [0; 16]);
        let mut written = Buffer::new(&mut bytes);
        capitals::write_plain(lexicon, word, case, &mut written).ok();
        let count = self.encode(written.as_str(), &mut tokens).tokens;
        if tokens[..count].contains(&self.tokenizer.unknown()) { UNSPELLED } else { count }
    }
}

/// Puts back the letters for which `reply` has SentencePiece's mark of an unknown token: T5 writes
/// "Öl" as that and "l". False if a mark is left.
pub(super) fn mend(lexicon: &Lexicon, language: &str, reply: &mut Buffer) -> bool {
    const MARK: &str = "⁇";
    while let Some(at) = reply.as_str().seek(MARK, 0) {
        // The mark brings a space on either side.
        let (before, rest) = reply.as_str().cut(at);
        let (before, rest) = (before.strip_suffix(' ').unwrap_or(before), rest.after(MARK.len()));
        let rest = rest.strip_prefix(' ').unwrap_or(rest);
        let Some(letter) = lost_letter(lexicon, language, before, rest) else { return false };
        reply.replace(before.len()..reply.len() - rest.len(), letter);
    }
    true
}

/// The letter of the longest of the [`WordList::Unspelled`] that fits between `before` and `rest`.
fn lost_letter(lexicon: &Lexicon, language: &str, before: &str, rest: &str) -> Option<char> {
    let (mut best, mut longest) = (None, 0);
    for entry in lexicon.list(WordList::Unspelled).split(' ') {
        let Some(part) = entry.strip_prefix(language).and_then(|it| it.strip_prefix(':')) else {
            continue;
        };
        let (start, end) = part.cut(part.run_with(&|c| lexicon.role(c) != Role::Unknown).len());
        let letter = end.first();
        // Capitals start words, and small letters go on with them.
        let fits = match is_uppercase(letter) {
            true => !is_alphabetic(before.last()) && is_lowercase(rest.first()),
            false => {
                is_lowercase(letter) && is_alphabetic(before.last()) && before.ends_with(start)
            }
        };
        let goes_on = end.strip_prefix(letter).is_some_and(|end| rest.starts_with(end));
        if fits && goes_on && part.len() > longest && letter.len_utf8() < 4 {
            (best, longest) = (Some(letter), part.len());
        }
    }
    best
}
