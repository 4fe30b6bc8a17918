//! What is known of characters and words: the model's tables and the user's glossary.

use super::Glossary;
use super::scan::{Scan, is_alphabetic, is_lowercase, is_uppercase};
use crate::format::{Character, Composition, LexiconRecord, Role, WordList};
use crate::model::parts::File;

#[derive(Clone, Copy, Default)]
pub(crate) struct Lexicon<'a> {
    pub characters: &'a [Character],
    pub compositions: &'a [Composition],
    pub words: &'a str,
    pub glossary: Option<&'a dyn Glossary>,
}

impl<'a> Lexicon<'a> {
    /// With no words, which come with a direction.
    pub fn new(file: File<'a>, record: &LexiconRecord) -> Option<Self> {
        Some(Self {
            characters: file.slice(record.characters)?,
            compositions: file.slice(record.compositions)?,
            ..Self::default()
        })
    }

    fn character(&self, c: char) -> Option<Character> {
        let index = match c.is_ascii() {
            true => c as usize,
            false => self.characters.binary_search_by_key(&c.into(), |listed| listed.code).ok()?,
        };
        self.characters.get(index).copied()
    }

    pub fn role(&self, c: char) -> Role {
        match self.character(c) {
            Some(character) => character.role(),
            None if !self.characters.is_empty() => Role::Unknown,
            None if is_alphabetic(c) => Role::Letter,
            None if ".,;:!?'\"()-/&‘’“”–—".holds(c) => Role::Punctuation,
            None => Role::Sign,
        }
    }

    pub fn is_letter(&self, c: char) -> bool {
        is_alphabetic(c) || !c.is_ascii() && self.role(c) == Role::Letter
    }

    /// A letter's other case, or the form of a punctuation mark that the model knows.
    pub fn partner(&self, c: char) -> char {
        self.character(c).and_then(Character::partner).unwrap_or(c)
    }

    pub fn lower(&self, c: char) -> char {
        if is_uppercase(c) { self.partner(c).to_ascii_lowercase() } else { c }
    }

    pub fn upper(&self, c: char) -> char {
        if is_lowercase(c) { self.partner(c).to_ascii_uppercase() } else { c }
    }

    /// The characters of `text` as they look: with accents composed, and without invisible ones.
    pub fn visible<'t>(&'t self, text: &'t str) -> Visible<'t> {
        Visible { lexicon: self, rest: text }
    }

    /// Whether `c` only hints at layout. Joiners are letters in the scripts that need them.
    pub fn is_invisible(&self, c: char) -> bool {
        matches!(c, '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}'
            | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}' | '\u{FEFF}')
            && self.role(c) != Role::Letter
    }

    fn compose(&self, letter: char, accent: char) -> Option<char> {
        let pair = [letter.into(), accent.into()];
        let found = self.compositions.binary_search_by_key(&pair, |&[a, b, _]| [a, b]).ok()?;
        char::from_u32(self.compositions[found][2])
    }

    /// Whether `word` is in `list`, in any case unless it is a unit.
    pub fn lists(&self, list: WordList, word: &str) -> bool {
        let same = |listed: &str| listed == word || list != WordList::Units && listed.is_like(word);
        !word.is_empty() && self.list(list).find_word(&same).is_some()
    }

    /// The words of `list`, with spaces between.
    pub fn list(&self, list: WordList) -> &'a str {
        self.words.split('\n').nth(list as usize).unwrap_or_default()
    }
}

/// See [`Lexicon::visible`].
#[derive(Clone)]
pub(crate) struct Visible<'t> {
    lexicon: &'t Lexicon<'t>,
    /// What has not been read yet.
    pub rest: &'t str,
}

impl Iterator for Visible<'_> {
    type Item = char;

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let mut c = chars.find(|&c| !self.lexicon.is_invisible(c))?;
        loop {
            self.rest = chars.as_str();
            let accent = chars.next().filter(|next| !next.is_ascii());
            match accent.and_then(|accent| self.lexicon.compose(c, accent)) {
                Some(composed) => c = composed,
                None => return Some(c),
            }
        }
    }
}
