//! Reads a line as atoms: words, spaces, punctuation and the spans that must not change.
//!
//! Nothing is ever cut inside an atom, and everything else in `text` works on atoms.

use core::ops::Range;

use super::lexicon::Lexicon;
use super::scan::{Scan, is_alphanumeric, is_numeric, is_uppercase, is_whitespace};
use super::words::Place;
use super::{glossary, numbers, patterns, shorthand, words};
use crate::format::{Role, WordList};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// Letters to translate.
    #[default]
    Word,
    Space,
    Invisible,
    /// One punctuation mark.
    Mark,
    /// A tab, a bar or the like, which no segment crosses.
    Break,
    /// A number with its currency or unit. The model sees it, and must keep all but separators.
    Number,
    /// A name or a code. The model sees it, and must keep it.
    Literal,
    /// A symbol that the model sees and must keep. At the edge of a segment it is left out.
    Sign,
    /// What the model sees only as a stand-in, which acts as a noun: a URL, a placeholder.
    Opaque,
    /// An emoji or a tag: a stand-in that keeps its order. At the edge of a segment it is left out.
    Ornament,
    /// A term of the glossary, which the model sees as a stand-in.
    Term,
}

impl Kind {
    /// Whether the model sees it unless it has lost it before.
    pub fn is_checked(self) -> bool {
        matches!(self, Self::Number | Self::Literal | Self::Sign)
    }

    pub fn is_hidden(self) -> bool {
        matches!(self, Self::Opaque | Self::Ornament | Self::Term)
    }
}

/// The kind and length of the atom that some text starts with.
pub(super) type Found = (Kind, usize);

#[derive(Clone, Copy, Debug)]
pub(super) struct Atom<'t> {
    pub kind: Kind,
    pub start: usize,
    pub text: &'t str,
    /// One bit, by which a set of a segment's checked atoms names this one.
    pub bit: u32,
}

impl Atom<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn first(&self) -> char {
        self.text.first()
    }

    /// Whether there is anything to translate. A lone letter is a label or a variable.
    pub fn is_wordy(&self) -> bool {
        self.kind == Kind::Word && self.text.len() > 1
    }
}

#[derive(Clone)]
pub(super) struct Atoms<'t> {
    lexicon: &'t Lexicon<'t>,
    text: &'t str,
    /// Atoms that start outside this are read, for their context, but not given.
    wanted: Range<usize>,
    at: usize,
    bit: u32,
    /// Whether a capitalised word here would be a person's name.
    expects_name: bool,
}

impl<'t> Lexicon<'t> {
    pub(super) fn atoms(&'t self, text: &'t str) -> Atoms<'t> {
        self.atoms_in(text, 0..text.len())
    }

    pub(super) fn atoms_in(&'t self, text: &'t str, wanted: Range<usize>) -> Atoms<'t> {
        Atoms { lexicon: self, text, wanted, at: 0, bit: 1, expects_name: false }
    }
}

impl<'t> Iterator for Atoms<'t> {
    type Item = Atom<'t>;

    #[inline(never)]
    fn next(&mut self) -> Option<Atom<'t>> {
        while self.at < self.wanted.end {
            let (before, rest) = self.text.cut(self.at);
            let (kind, len) = self.read(before.last(), rest);
            let len = rest.ceil_char_boundary(len.max(1));
            let atom = Atom { kind, start: self.at, text: rest.until(len), bit: self.bit };
            self.at += len;
            self.bit = self.bit.rotate_left(kind.is_checked().into());
            self.expects_name = match kind {
                Kind::Word => {
                    is_uppercase(atom.first()) && self.is_title(atom.text, rest.after(len))
                }
                Kind::Literal | Kind::Opaque => is_uppercase(atom.first()) && !atom.text.is_ascii(),
                Kind::Mark => {
                    self.expects_name && atom.text == "." && before.last().is_ascii_alphabetic()
                }
                _ => self.expects_name && matches!(kind, Kind::Space | Kind::Invisible),
            };
            if atom.start >= self.wanted.start {
                return Some(atom);
            }
        }
        None
    }
}

impl Atoms<'_> {
    /// Without its period, a title is short: "Mr", but not "Gen".
    fn is_title(&self, word: &str, rest: &str) -> bool {
        (word.len() == 2 || word == "Mrs" || rest.starts_with('.'))
            && self.lexicon.lists(WordList::Titles, word)
    }

    /// Whether the guillemet here is the one of "Home » Shop", which closes no quotation.
    fn is_arrow(&self) -> bool {
        let (before, rest) = self.text.cut(self.at);
        before.ends_with(' ')
            && rest.without_start(|c| c == '»' || c == '›').starts_with(' ')
            && before.near().len() == self.at
            && !before.has(|c| c == '«' || c == '‹')
    }

    fn read(&self, before: char, text: &str) -> Found {
        let (lexicon, first) = (self.lexicon, text.first());
        if first == ' ' && text.after(1).first().is_ascii_graphic() {
            return (Kind::Space, 1);
        }
        if is_whitespace(first) {
            let space = text.run(is_whitespace);
            let breaks = |c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
            let is_break = space.chars().nth(2).is_some() || space.has(breaks);
            return (if is_break { Kind::Break } else { Kind::Space }, space.len());
        }
        if lexicon.is_invisible(first) {
            return (Kind::Invisible, text.run_with(&|c| lexicon.is_invisible(c)).len());
        }
        if matches!(first, '»' | '›') && self.is_arrow() {
            let is_known = lexicon.role(first) != Role::Unknown && lexicon.partner(first) == first;
            return (if is_known { Kind::Sign } else { Kind::Ornament }, first.len_utf8());
        }
        let place = match self.at {
            0 | 1 => Place::Start,
            _ if self.expects_name => Place::Name,
            _ => Place::Other,
        };
        let found = words::plain(lexicon, text)
            .filter(|_| !self.expects_name)
            .or_else(|| shorthand::find(before, text))
            .or_else(|| patterns::find(before, text))
            .or_else(|| numbers::find(lexicon, before, text))
            .or_else(|| words::find(lexicon, text, place))
            .unwrap_or_else(|| symbol(lexicon, before, text));
        // A term may be the "John" of "John's", but not the start of an address.
        let is_term = |len| len >= found.1 || found.0 == Kind::Word;
        match glossary::longest(lexicon, text) {
            Some(term) if is_term(term.len) => (Kind::Term, term.len),
            _ => found,
        }
    }
}

fn symbol(lexicon: &Lexicon, before: char, text: &str) -> Found {
    let first = text.first();
    let is_pictorial = |c: char| {
        let is_text =
            is_whitespace(c) || is_alphanumeric(c) || lexicon.role(c) == Role::Punctuation;
        !c.is_ascii() && !is_text
    };
    let len = match first {
        '*' | '_' | '~' | '`' | '=' | '#' | '<' | '>' | '+' => text.run_with(&|c| c == first).len(),
        _ => text.run_with(&is_pictorial).len().max(first.len_utf8()),
    };
    let is_bullet = matches!(first, '•' | '·' | '▪' | '‣' | '◦' | '●' | '│') && before == ' ';
    match lexicon.role(first) {
        _ if first == '|' || first.is_control() || is_bullet => (Kind::Break, len),
        _ if is_numeric(first) => (Kind::Opaque, text.run(is_numeric).len()),
        Role::Punctuation => (Kind::Mark, first.len_utf8()),
        Role::Sign if len == first.len_utf8() && !matches!(first, '*' | '_') => (Kind::Sign, len),
        _ => (Kind::Ornament, len),
    }
}
