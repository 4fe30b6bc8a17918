//! What the model is given to read: clean text in ordinary case, with stand-ins for what it must
//! not touch.

use core::fmt::{self, Write};
use core::ops::Range;

use super::atoms::{Atom, Atoms, Kind, first_char, last_char};
use super::buffer::Buffer;
use super::capitals::{self, Case, is_all_capitals};
use super::lexicon::Lexicon;
use super::sentences::is_terminator;
use crate::arena::Arena;
use crate::format::WordList;
use crate::tokenizer::{Encoded, Tokenizer};

const MAX_STAND_INS: usize = 9;
/// Two sets of names that models copy well. The second is tried when they lose one of the first.
const NAMES: [[&str; MAX_STAND_INS]; 2] = [
    ["XQZ", "XQA", "XQB", "XQC", "XQD", "XQE", "XQF", "XQG", "XQH"],
    ["PH_1", "PH_2", "PH_3", "PH_4", "PH_5", "PH_6", "PH_7", "PH_8", "PH_9"],
];
/// Few tokens are this long. Where many are, segments are cut sooner.
const BYTES_PER_TOKEN: usize = 12;

/// A part of a segment, and the way to show it to the model.
#[derive(Clone, Debug, Default)]
pub(super) struct Attempt {
    pub range: Range<usize>,
    /// Whether the segment is in capitals.
    pub shouted: bool,
    /// The [bits](Atom::bit) of the checked atoms that get stand-ins too.
    pub hidden: u32,
    /// Whether stand-ins have the second set of names.
    pub renamed: bool,
    /// Whether it is dressed as a sentence, with a capital and a period.
    pub dressed: bool,
}

impl Attempt {
    pub fn atoms<'t>(&self, lexicon: &'t Lexicon, segment: &'t str) -> Atoms<'t> {
        lexicon.atoms_in(segment, self.range.clone())
    }

    pub fn hides(&self, atom: &Atom) -> bool {
        // Shouting the translation must not turn "mW" into "MW".
        let is_fragile = || self.shouted && atom.text.contains(char::is_lowercase);
        atom.kind.is_hidden()
            || atom.kind.is_checked() && (self.hidden & atom.bit != 0 || is_fragile())
    }

    pub fn names(&self) -> &'static [&'static str] {
        &NAMES[usize::from(self.renamed)]
    }
}

/// Hidden atoms with nothing but space between them, which share one name.
#[derive(Clone, Debug, Default)]
pub(super) struct StandIn {
    pub range: Range<usize>,
    pub kind: Kind,
    /// Whether the draft has a space that the segment lacks before it, and after it.
    pub padded: [bool; 2],
}

pub(super) struct Draft<'a> {
    tokenizer: Tokenizer<'a>,
    scratch: &'a mut [u32],
    text: Buffer<'a>,
    stand_ins: [StandIn; MAX_STAND_INS],
    stand_in_count: usize,
    /// Whether a word in capitals was written without them.
    pub recased: bool,
}

impl<'a> Draft<'a> {
    pub fn new(arena: &mut Arena<'a>, tokenizer: Tokenizer<'a>, max_tokens: usize) -> Self {
        Self {
            tokenizer,
            scratch: arena.take(tokenizer.scratch_len(), 1),
            text: Buffer::new(arena.take(max_tokens, BYTES_PER_TOKEN)),
            stand_ins: Default::default(),
            stand_in_count: 0,
            recased: false,
        }
    }

    pub fn text(&self) -> &str {
        self.text.as_str()
    }

    pub fn stand_ins(&self) -> &[StandIn] {
        &self.stand_ins[..self.stand_in_count]
    }

    /// Encodes `text` with no draft between.
    pub fn encode_raw(&mut self, text: &str, tokens: &mut [u32]) -> Encoded {
        self.tokenizer.encode(text, tokens, self.scratch)
    }

    /// Drafts and encodes. Gives the number of tokens, or else up to where in `segment` they fit.
    pub fn encode(
        &mut self,
        lexicon: &Lexicon,
        segment: &str,
        attempt: &Attempt,
        tokens: &mut [u32],
    ) -> Result<usize, usize> {
        let mut reached = self.write(lexicon, segment, attempt, &mut |_, _| ());
        let encoded = self.tokenizer.encode(self.text.as_str(), tokens, self.scratch);
        if encoded.bytes < self.text.len() {
            self.write(lexicon, segment, attempt, &mut |drafted, origin| {
                if drafted <= encoded.bytes {
                    reached = origin;
                }
            });
        }
        if reached < attempt.range.end { Err(reached) } else { Ok(encoded.tokens) }
    }

    /// Drafts as many atoms as there is room for, and returns where in `segment` it stopped.
    /// `trace` is told where each atom starts, in the draft and in `segment`.
    pub fn write(
        &mut self,
        lexicon: &Lexicon,
        segment: &str,
        attempt: &Attempt,
        trace: &mut dyn FnMut(usize, usize),
    ) -> usize {
        self.text.truncate(0);
        (self.stand_in_count, self.recased) = (0, false);
        // Where the latest stand-in's name ends, while only space has followed it.
        let mut open = None;
        let mut is_first = true;
        for atom in attempt.atoms(lexicon, segment) {
            let len = self.text.len();
            trace(len, atom.start);
            let written = if attempt.hides(&atom) {
                self.hide(&atom, attempt, open).map(|()| open = Some(self.text.len()))
            } else {
                let is_blank = matches!(atom.kind, Kind::Space | Kind::Invisible);
                let touches = !is_blank && open.take() == Some(len) && atom.kind != Kind::Mark;
                let padded = if touches { self.pad(1) } else { Ok(()) };
                padded.and_then(|()| self.show(lexicon, segment, &atom, attempt, is_first))
            };
            if written.is_err() {
                self.text.truncate(len);
                return atom.start;
            }
            is_first &= matches!(atom.kind, Kind::Mark | Kind::Space | Kind::Invisible);
        }
        if attempt.dressed
            && !is_terminator(last_char(self.text()))
            && last_char(self.text()).is_alphanumeric()
        {
            // Without room for it, the sentence does without.
            self.text.write_char('.').ok();
        }
        attempt.range.end
    }

    fn hide(&mut self, atom: &Atom, attempt: &Attempt, open: Option<usize>) -> fmt::Result {
        if let (Some(name_end), Some(last)) =
            (open, self.stand_ins[..self.stand_in_count].last_mut())
            && last.kind != Kind::Term
            && atom.kind != Kind::Term
        {
            last.range.end = atom.end();
            last.kind = if atom.kind == Kind::Ornament { atom.kind } else { last.kind };
            self.text.truncate(name_end);
            return Ok(());
        }
        let name = attempt.names().get(self.stand_in_count).ok_or(fmt::Error)?;
        let before = last_char(self.text());
        let touches = before.is_alphanumeric() || atom.kind == Kind::Ornament && before != ' ';
        self.stand_ins[self.stand_in_count] =
            StandIn { range: atom.start..atom.end(), kind: atom.kind, padded: [false; 2] };
        self.stand_in_count += 1;
        if touches {
            self.pad(0)?;
        }
        self.text.write_str(name)
    }

    fn pad(&mut self, side: usize) -> fmt::Result {
        self.stand_ins[self.stand_in_count - 1].padded[side] = true;
        self.text.write_char(' ')
    }

    fn show(
        &mut self,
        lexicon: &Lexicon,
        segment: &str,
        atom: &Atom,
        attempt: &Attempt,
        is_first: bool,
    ) -> fmt::Result {
        match atom.kind {
            Kind::Invisible => Ok(()),
            Kind::Space | Kind::Break if last_char(self.text()) == ' ' => Ok(()),
            Kind::Space | Kind::Break => self.text.write_char(' '),
            Kind::Mark => match (atom.first(), lexicon.partner(atom.first())) {
                ('…', '.') => self.text.write_str("..."),
                (_, known) => self.text.write_char(known),
            },
            Kind::Word => {
                let case = match is_all_capitals(atom.text) {
                    true => self.ordinary_case(
                        lexicon,
                        atom.text,
                        &segment[atom.end()..],
                        attempt.shouted,
                    ),
                    false => Case::Same,
                };
                self.recased |= case != Case::Same;
                let case = match case {
                    Case::Lower if is_first => Case::Title,
                    Case::Same if is_first && attempt.dressed => Case::Sentence,
                    case => case,
                };
                self.write_word(lexicon, atom.text, case)
            }
            _ => capitals::write(lexicon, atom.text, Case::Same, &mut self.text),
        }
    }

    fn write_word(&mut self, lexicon: &Lexicon, word: &str, case: Case) -> fmt::Result {
        let mut parts = word.split('’');
        capitals::write(lexicon, parts.next().unwrap_or_default(), case, &mut self.text)?;
        parts.try_for_each(|part| {
            self.text.write_char(lexicon.partner('’'))?;
            let case =
                if matches!(case, Case::Lower | Case::Title) { Case::Lower } else { Case::Same };
            capitals::write(lexicon, part, case, &mut self.text)
        })
    }

    /// The case in which the model knows a word in capitals best: the one with the fewest tokens.
    /// That tells "KITCHEN" from "LONDON" and from "NATO" with no dictionary.
    fn ordinary_case(&mut self, lexicon: &Lexicon, word: &str, rest: &str, shouted: bool) -> Case {
        let letters = lexicon.visible(word).count();
        if word == "I" || word.starts_with("I'") || word.starts_with("I’") {
            return Case::Title;
        }
        let [lower, title, same] =
            [Case::Lower, Case::Title, Case::Same].map(|case| self.cost(lexicon, word, case));
        let (case, cost) = if title < lower { (Case::Title, title) } else { (Case::Lower, lower) };
        let next = rest.strip_prefix(' ').unwrap_or_default().split(' ').next().unwrap_or_default();
        let is_word = match () {
            _ if shouted => cost <= same || letters > 4,
            _ if lexicon.lists(WordList::Acronyms, word) || letters < 2 => false,
            // As in "DO NOT".
            _ if letters == 2 => {
                cost == 1 && is_all_capitals(next) && first_char(next).is_alphabetic()
            }
            _ => {
                cost < same && (3 * cost <= letters || letters > 6)
                    || cost == 1 && case == Case::Lower
            }
        };
        if is_word || same == usize::MAX { case } else { Case::Same }
    }

    /// The tokens of `word` in `case`; `usize::MAX` if the vocabulary cannot spell it so.
    fn cost(&mut self, lexicon: &Lexicon, word: &str, case: Case) -> usize {
        let (len, mut tokens) = (self.text.len(), [0; 16]);
        // A word with no room here has none afterwards either.
        self.write_word(lexicon, word, case).ok();
        let count =
            self.tokenizer.encode(&self.text.as_str()[len..], &mut tokens, self.scratch).tokens;
        self.text.truncate(len);
        if tokens[..count].contains(&self.tokenizer.unknown()) { usize::MAX } else { count }
    }
}
