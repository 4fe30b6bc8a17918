//! Asks the vocabulary how words are written. A model knows best the spelling with the fewest
//! tokens, which tells "KITCHEN" from "LONDON" and from "NATO" with no dictionary.

use core::fmt::{self, Write};

use super::buffer::Buffer;
use super::capitals::{self, Case, is_all_capitals};
use super::lexicon::Lexicon;
use super::scan::{Scan, is_alphabetic};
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

    /// Whether the vocabulary has `word` in `case`. One of subwords has all that its letters make.
    pub fn knows(&mut self, lexicon: &Lexicon, word: &str, case: Case) -> bool {
        !self.tokenizer.has_whole_words() || self.cost(lexicon, word, case) != UNSPELLED
    }

    /// The capital that a word lacks if a model had no token for it: T5 writes "Öl" as an unknown
    /// token and "l". It is the one whose small letter makes the best word.
    pub fn lost_capital(&mut self, lexicon: &Lexicon, rest_of_word: &str) -> Option<char> {
        let (mut best, mut least) = (None, UNSPELLED);
        for capital in lexicon.characters.iter().filter_map(|listed| char::from_u32(listed.code)) {
            let small = lexicon.lower(capital);
            if lexicon.role(capital) == Role::Unknown && lexicon.role(small) != Role::Unknown {
                let cost =
                    self.tokens(&|out| out.write_char(small).and(out.write_str(rest_of_word)));
                // A tie is no evidence.
                best = if cost < least { Some(capital) } else { best.filter(|_| cost > least) };
                least = least.min(cost);
            }
        }
        best
    }

    fn cost(&mut self, lexicon: &Lexicon, word: &str, case: Case) -> usize {
        self.tokens(&|out| capitals::write_plain(lexicon, word, case, out))
    }

    /// The tokens of the word that `write` writes, or of its start if it is long.
    fn tokens(&mut self, write: &dyn Fn(&mut dyn Write) -> fmt::Result) -> usize {
        let (mut bytes, mut tokens) = ([0; 48], [0; 16]);
        let mut word = Buffer::new(&mut bytes);
        write(&mut word).ok();
        let count = self.encode(word.as_str(), &mut tokens).tokens;
        if tokens[..count].contains(&self.tokenizer.unknown()) { UNSPELLED } else { count }
    }
}
