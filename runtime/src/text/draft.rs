//! What the model is given to read: clean text in ordinary case, with stand-ins for what it must
//! not touch.

use core::fmt::{self, Write};
use core::ops::Range;

use super::atoms::{Atom, Atoms, Kind};
use super::buffer::Buffer;
use super::capitals::{self, Case, is_all_capitals};
use super::framing::Framing;
use super::lexicon::Lexicon;
use super::scan::{Scan, is_alphabetic, is_alphanumeric, is_lowercase};
use super::spelling::Speller;
use super::{numbers, shorthand};
use crate::arena::Arena;
use crate::format::{Role, WordList};
use crate::tokenizer::Tokenizer;

const MAX_STAND_INS: usize = 9;
/// Two sets of names that models copy well. The second is tried when they lose one of the first.
const NAMES: [[&str; MAX_STAND_INS]; 2] = [
    ["XQZ", "XQA", "XQB", "XQC", "XQD", "XQE", "XQF", "XQG", "XQH"],
    ["PH_1", "PH_2", "PH_3", "PH_4", "PH_5", "PH_6", "PH_7", "PH_8", "PH_9"],
];
/// Names for what counts the noun after it. Models place a number better than a name.
const COUNTS: [&str; MAX_STAND_INS] = ["47", "58", "63", "74", "86", "93", "39", "67", "82"];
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
    pub framing: Framing,
}

impl Attempt {
    pub fn atoms<'t>(&self, lexicon: &'t Lexicon, segment: &'t str) -> Atoms<'t> {
        lexicon.atoms_in(segment, self.range.clone())
    }

    pub fn hides(&self, atom: &Atom) -> bool {
        // Shouting the translation must not turn "mW" into "MW".
        let is_fragile = || self.shouted && atom.text.has(is_lowercase);
        atom.kind.is_hidden()
            || atom.kind.is_checked() && (self.hidden & atom.bit != 0 || is_fragile())
    }

    /// What the names of stand-ins start with.
    pub fn stem(&self) -> &'static str {
        &NAMES[usize::from(self.renamed)][0][..2]
    }
}

/// Hidden atoms with nothing but space between them, which share one name.
#[derive(Clone, Debug, Default)]
pub(super) struct StandIn {
    pub range: Range<usize>,
    pub kind: Kind,
    pub name: &'static str,
    /// Whether the draft has a space that the segment lacks before it, and after it.
    pub padded: [bool; 2],
}

pub(super) struct Draft<'a> {
    pub speller: Speller<'a>,
    pub text: Buffer<'a>,
    stand_ins: [StandIn; MAX_STAND_INS],
    stand_in_count: usize,
    /// Whether a word in capitals was written without them.
    pub recased: bool,
    /// Whether a space was put between a word and a bracket or slash.
    pub loosened: bool,
    /// Whether it shows anything that the model must keep.
    pub has_checked: bool,
}

impl<'a> Draft<'a> {
    pub fn new(arena: &mut Arena<'a>, tokenizer: Tokenizer<'a>, max_tokens: usize) -> Self {
        Self {
            speller: Speller::new(arena, tokenizer),
            text: Buffer::new(arena.take(max_tokens, BYTES_PER_TOKEN)),
            stand_ins: Default::default(),
            stand_in_count: 0,
            recased: false,
            loosened: false,
            has_checked: false,
        }
    }

    pub fn text(&self) -> &str {
        self.text.as_str()
    }

    pub fn stand_ins(&self) -> &[StandIn] {
        &self.stand_ins[..self.stand_in_count]
    }

    /// The number of the stand-in whose name is the word at byte `at` of `reply`.
    pub fn stand_in_at(&self, reply: &str, at: usize) -> Option<usize> {
        let (before, rest) = reply.cut(at);
        self.stand_ins().iter().position(|StandIn { name, .. }| {
            let is_count = name.first().is_ascii_digit();
            let merges = |c: char| c.is_ascii_digit() || c.is_ascii_alphabetic() && !is_count;
            let is_glued = || {
                merges(before.last())
                    || merges(rest.after(name.len()).first())
                    || numbers::figure(rest) > name.len()
            };
            rest.get(..name.len()).is_some_and(|word| word.is_like(name)) && !is_glued()
        })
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
        let encoded = self.speller.encode(self.text.as_str(), tokens);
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
        self.stand_in_count = 0;
        (self.recased, self.loosened, self.has_checked) = (false, false, false);
        // Where the latest stand-in's name ends, while only space has followed it.
        let mut open = None;
        let mut is_first = true;
        let shorthands = lexicon.list(WordList::Shorthand);
        trace(0, attempt.range.start);
        self.text.write_str(attempt.framing.opening(lexicon)).ok();
        for (index, atom) in attempt.atoms(lexicon, segment).enumerate() {
            let len = self.text.len();
            trace(len, atom.start);
            let is_unknown = atom.kind == Kind::Word
                && !self.speller.knows(lexicon, atom.text, Case::Same)
                && !self.speller.knows(lexicon, atom.text, Case::Lower);
            let written = if attempt.hides(&atom) || is_unknown {
                self.hide(lexicon, segment, &atom, attempt, open)
                    .map(|()| open = Some(self.text.len()))
            } else {
                self.has_checked |= atom.kind.is_checked();
                let is_blank = matches!(atom.kind, Kind::Space | Kind::Invisible);
                let touches = !is_blank && open.take() == Some(len) && atom.kind != Kind::Mark;
                let padded = if touches { self.pad(1) } else { Ok(()) };
                padded.and_then(|()| match in_full(shorthands, segment, &atom, attempt) {
                    Some(words) => self.spell_out(lexicon, words, is_first),
                    None => self.show(lexicon, segment, &atom, attempt, is_first),
                })
            };
            // One stand-in could take in any number of atoms, but a segment is read many times.
            if written.is_err() || index > self.text.capacity() {
                self.text.truncate(len);
                return atom.start;
            }
            is_first &= matches!(atom.kind, Kind::Mark | Kind::Space | Kind::Invisible);
        }
        // Without room for its last marks, the sentence does without.
        self.write_ending(attempt).ok();
        attempt.range.end
    }

    fn write_ending(&mut self, attempt: &Attempt) -> fmt::Result {
        if attempt.dressed && is_alphanumeric(self.text().last()) {
            self.text.write_char('.')?;
        }
        self.text.write_str(if attempt.framing == Framing::Quotes { "\"" } else { "" })
    }

    fn hide(
        &mut self,
        lexicon: &Lexicon,
        segment: &str,
        atom: &Atom,
        attempt: &Attempt,
        open: Option<usize>,
    ) -> fmt::Result {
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
        let count = *COUNTS.get(self.stand_in_count).ok_or(fmt::Error)?;
        let ending = numbers::ordinal(lexicon, atom.text).map(|[_, ending]| ending);
        let counts = ending.is_some() || numbers::is_count(atom.text, segment.after(atom.end()));
        let (name, ending) = match counts && !attempt.renamed && segment.seek(count, 0).is_none() {
            true => (count, ending.unwrap_or_default()),
            false => (NAMES[usize::from(attempt.renamed)][self.stand_in_count], ""),
        };
        let before = self.text().last();
        let touches = is_alphanumeric(before) || atom.kind == Kind::Ornament && before != ' ';
        self.stand_ins[self.stand_in_count] =
            StandIn { range: atom.start..atom.end(), kind: atom.kind, name, padded: [false; 2] };
        self.stand_in_count += 1;
        if touches {
            self.pad(0)?;
        }
        self.text.write_str(name)?;
        self.text.write_str(ending)
    }

    fn pad(&mut self, side: usize) -> fmt::Result {
        self.stand_ins[self.stand_in_count - 1].padded[side] = true;
        self.text.write_char(' ')
    }

    fn spell_out(&mut self, lexicon: &Lexicon, words: &str, is_first: bool) -> fmt::Result {
        words.chars().enumerate().try_for_each(|(index, c)| {
            self.text.write_char(match c {
                '_' => ' ',
                _ if is_first && index == 0 => lexicon.upper(c),
                _ => c,
            })
        })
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
            Kind::Space | Kind::Break if self.text.ends_with_space() => Ok(()),
            Kind::Space | Kind::Break => self.text.write_char(' '),
            Kind::Mark if let Some(spaced) = spaced_out(segment, atom) => {
                self.loosened = true;
                self.text.write_str(spaced)
            }
            Kind::Mark => match (atom.first(), lexicon.partner(atom.first())) {
                ('…', '.') => self.text.write_str("..."),
                (_, known) => self.text.write_char(known),
            },
            Kind::Word => {
                let case = self.case(lexicon, segment, atom, attempt, is_first);
                capitals::write_plain(lexicon, atom.text, case, &mut self.text)
            }
            _ => capitals::write(lexicon, atom.text, Case::Same, &mut self.text),
        }
    }

    /// The case that `word` would have in careful writing.
    fn case(
        &mut self,
        lexicon: &Lexicon,
        segment: &str,
        word: &Atom,
        attempt: &Attempt,
        is_first: bool,
    ) -> Case {
        let starts_small = attempt.framing == Framing::Small && word.start == attempt.range.start;
        if is_all_capitals(word.text) {
            let case = self.speller.ordinary_case(
                lexicon,
                word.text,
                segment.after(word.end()),
                attempt.shouted,
            );
            self.recased |= case != Case::Same && word.text.len() > 1;
            return if is_first && !starts_small && case == Case::Lower {
                Case::Title
            } else {
                case
            };
        }
        let mut is_no_name = || {
            lexicon.lists(WordList::Starters, word.text) && word.text != "I"
                || self.speller.is_common(lexicon, word.text)
        };
        if lexicon.role(word.first()) == Role::Unknown || starts_small && is_no_name() {
            return Case::Continued;
        }
        // One or two words are as likely a label as a sentence.
        let opens_sentence = || attempt.range.start == 0 && segment.near().count(" ") > 1;
        let wants_capital = is_first && (attempt.dressed || opens_sentence())
            || word.text == "i" && lexicon.lists(WordList::Subjects, "I");
        if wants_capital && self.speller.knows(lexicon, word.text, Case::Sentence) {
            Case::Sentence
        } else {
            Case::Same
        }
    }
}

/// The words that `atom` is shorthand for. With capitals it may be a name, and a lone letter is
/// more often a variable, except among other shorthand.
fn in_full<'l>(list: &'l str, segment: &str, atom: &Atom, attempt: &Attempt) -> Option<&'l str> {
    let is_meant = match atom.text.len() {
        _ if atom.kind != Kind::Word => false,
        1 => {
            let is_chat = |word: &str| word.len() > 1 && shorthand::meaning(list, word).is_some();
            let is_listed =
                is_lowercase(atom.first()) && shorthand::meaning(list, atom.text).is_some();
            is_listed && segment.near().find_word(&is_chat).is_some()
        }
        _ if is_lowercase(atom.first()) || attempt.shouted => true,
        _ => atom.start == 0 && !is_all_capitals(atom.text),
    };
    let words = shorthand::meaning(if is_meant { list } else { "" }, atom.text)?;
    let (before, after) = (segment.until(atom.start).last(), segment.after(atom.end()).first());
    (matches!(before, ' ' | '(' | '"' | '“') && " \n,.!?)\"”".holds(after)).then_some(words)
}

/// `mark` with the spaces that let a vocabulary see the words beside it. It has "error" only after
/// a space, and so reads "(error" as "er" and "ror".
fn spaced_out(segment: &str, mark: &Atom) -> Option<&'static str> {
    let (before, after) = (segment.until(mark.start), segment.after(mark.end()));
    let word = || Some(after.near().run(is_alphabetic)).filter(|word| word.len() > 2);
    match mark.text {
        "(" if before.last() == ' ' && is_lowercase(word()?.first()) => Some("( "),
        "/" if is_lowercase(before.last()) && is_lowercase(word()?.last()) => Some(" / "),
        _ => None,
    }
}
