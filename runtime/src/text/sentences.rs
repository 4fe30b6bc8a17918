//! Where a sentence ends. Models learn from single sentences, and drop text when given several.

use core::ops::Range;

use super::atoms::{Atom, Kind};
use super::lexicon::Lexicon;
use super::scan::{
    Scan, is_alphabetic, is_alphanumeric, is_cased, is_lowercase, is_uppercase, is_whitespace,
};
use crate::format::WordList;

pub(super) fn is_terminator(c: char) -> bool {
    matches!(c, '.' | '!' | '?' | '…' | '؟' | '۔' | '।' | '։' | '።') || is_full_width_terminator(c)
}

/// These need no space after them.
fn is_full_width_terminator(c: char) -> bool {
    matches!(c, '。' | '！' | '？' | '｡')
}

fn is_quote(c: char) -> bool {
    matches!(c, '"' | '\'' | '‘'..='‟' | '«' | '»' | '‹' | '›')
}

pub(super) fn is_opener(c: char) -> bool {
    is_quote(c) || matches!(c, '(' | '¿' | '¡' | '（' | '「' | '『' | '《' | '【')
}

pub(super) fn is_closer(c: char) -> bool {
    is_quote(c) || matches!(c, ')' | ']' | '）' | '」' | '』' | '》' | '】')
}

/// What may turn out to be the end of a sentence, once the next word is seen.
#[derive(Clone, Copy)]
struct Ending {
    /// The first mark, or a space after an emoji.
    mark: char,
    start: usize,
    end: usize,
    periods: usize,
    is_quoted: bool,
    has_gap: bool,
}

/// The length of the first cell of `line`, or with `split` of its first sentence.
pub(super) fn first_len(lexicon: &Lexicon, line: &str, split: bool) -> usize {
    let (mut ending, mut is_blank): (Option<Ending>, _) = (None, true);
    let (mut marker, mut first_word, mut aside_end) = (None, None, 0);
    for atom in lexicon.atoms(line) {
        let (c, rest) = (atom.first(), line.after(atom.start));
        match atom.kind {
            Kind::Break | Kind::Space if is_blank => continue,
            Kind::Break => return atom.start,
            _ => is_blank = false,
        }
        if first_word.is_none() && marker.is_none() {
            marker = Marker::at(line, atom.start);
            aside_end = marker.map_or(aside_end, |marker| atom.start + marker.len);
        }
        if !split || atom.start < aside_end || atom.kind == Kind::Invisible {
            continue;
        }
        if first_word.is_some()
            && let Some(start) = marker.and_then(|marker| marker.next_item(line, atom.start))
        {
            return start;
        }
        let fresh = Ending {
            mark: c,
            start: atom.start,
            end: 0,
            periods: 0,
            is_quoted: false,
            has_gap: false,
        };
        let is_label = c == ':' && is_shouted_label(line.until(atom.start), rest);
        match &mut ending {
            _ if is_label => return atom.end(),
            ending if is_terminator(c) && atom.text.len() == c.len_utf8() => {
                let so_far = ending.filter(|ending| ending.mark != ' ').unwrap_or(fresh);
                let periods = so_far.periods + usize::from(c == '.') + 3 * usize::from(c == '…');
                *ending = Some(Ending { end: atom.end(), periods, has_gap: false, ..so_far });
            }
            Some(ending) if rest.starts_with("</") && ending.end == atom.start => {
                ending.end = atom.end()
            }
            Some(ending) if matches!(atom.kind, Kind::Space | Kind::Ornament) && !is_closer(c) => {
                ending.has_gap = true
            }
            Some(ending) if is_closer(c) && closes(ending, &atom, rest) => {
                *ending = Ending { end: atom.end(), is_quoted: true, has_gap: false, ..*ending };
            }
            Some(_)
                if is_opener(c) || matches!(c, '-' | '–' | '—' | '[') && atom.text.len() <= 3 =>
                {}
            Some(so_far) if so_far.holds(lexicon, line, first_word, &atom) => return so_far.end,
            _ if atom.kind == Kind::Ornament
                && first_word.is_some()
                && (c == ':' || !c.is_ascii()) =>
            {
                ending = Some(Ending { mark: ' ', end: atom.end(), ..fresh });
            }
            ending => {
                *ending = None;
                first_word = first_word.or(is_alphabetic(c).then_some(atom));
                aside_end = atom.start + aside_len(rest);
            }
        }
    }
    line.len()
}

/// Whether a quote or bracket belongs to the sentence before it. French puts a space between.
fn closes(ending: &Ending, atom: &Atom, rest: &str) -> bool {
    let opens = matches!(atom.first(), '“' | '‘') && is_full_width_terminator(ending.mark);
    !opens && (!ending.has_gap || rest.after(atom.text.len()).first() == ' ' && atom.first() == '»')
}

/// The length of the short bracketed aside or title that `text` starts with, or 0.
fn aside_len(text: &str) -> usize {
    let closer = match text.first() {
        '(' => ")",
        '（' => "）",
        '《' => "》",
        _ => return 0,
    };
    text.near().seek(closer, 0).unwrap_or(0)
}

/// "WARNING:" before ordinary text is a segment of its own, and so gets its capitals back.
fn is_shouted_label(label: &str, rest: &str) -> bool {
    (4..40).contains(&label.len())
        && !label.has(|c| !is_uppercase(c) && c != ' ')
        && rest.starts_with(": ")
        && rest.near().has(is_lowercase)
}

impl Ending {
    /// Whether a new sentence starts with `next`. In doubt the old one goes on: a wrong cut does
    /// more harm than a missed one.
    fn holds(&self, lexicon: &Lexicon, line: &str, first_word: Option<Atom>, next: &Atom) -> bool {
        let start = next.first();
        if next.kind == Kind::Mark || is_full_width_terminator(self.mark) {
            return next.kind != Kind::Mark;
        }
        let before = line.until(self.start);
        let word = last_word(before);
        let is_initial = next.text.len() == 1 && line.after(next.end()).starts_with('.');
        let next_word = next.text.run(is_alphabetic);
        let is_starter =
            is_uppercase(start) && !is_initial && lexicon.lists(WordList::Starters, next_word);
        let is_small = is_lowercase(start) && next.kind == Kind::Word;
        let is_casual = first_word.is_some_and(|word| is_lowercase(word.first()));
        let is_first = first_word.is_some_and(|word| word.end() == self.start);
        match self.mark {
            _ if !self.has_gap && self.mark != ' ' => {
                is_starter
                    && next.text.len() > 1
                    && word.len() > 3
                    && self.periods <= 1
                    && !word.holds('.')
            }
            _ if is_small && self.is_quoted => false,
            ' ' => is_starter,
            _ if self.periods == 3 => is_starter && next.text != "I",
            _ if self.periods > 1 => is_uppercase(start),
            '.' if self.is_quoted => true,
            '.' if word.is_empty() => !is_small && !start.is_ascii_digit(),
            '.' if is_leader(lexicon, word) => false,
            '.' if is_abbreviation(lexicon, word) => is_starter,
            '.' if start.is_ascii_digit() => word.len() > 3,
            '.' => !is_small || is_casual || word.len() > 5,
            // As in "Yahoo! is".
            _ => !is_small || is_first || !is_uppercase(word.first()),
        }
    }
}

/// The letters, digits and periods that `text` ends with, if they are few.
fn last_word(text: &str) -> &str {
    let tail = text.after(text.ceil_char_boundary(text.len().saturating_sub(24)));
    let is_part = |c: char| {
        is_alphanumeric(c)
            || matches!(c, '.' | '\'' | '’' | '\u{AD}' | '\u{200B}' | '\u{300}'..='\u{36F}')
    };
    tail.after(tail.without_end(is_part).len()).without_start(is_quote)
}

fn is_leader(lexicon: &Lexicon, word: &str) -> bool {
    is_uppercase(word.first()) && lexicon.lists(WordList::Titles, word) && word != "MS"
        || lexicon.lists(WordList::Leaders, word)
}

fn is_abbreviation(lexicon: &Lexicon, word: &str) -> bool {
    if word.bytes().all(|byte| byte.is_ascii_digit()) {
        return word.len() <= 3 && lexicon.lists(WordList::Abbreviations, "0");
    }
    let last_part = word.len() - word.without_end(|c| c != '.').len();
    let is_letter = last_part == word.last().len_utf8() && is_cased(word.last());
    is_letter || lexicon.lists(WordList::Abbreviations, word)
}

/// What numbers an item of a list: `1.`, `2)`, `(c)`.
#[derive(Clone, Copy)]
struct Marker<'t> {
    /// The number, or the code of the letter.
    value: u32,
    closer: &'t str,
    len: usize,
}

impl<'t> Marker<'t> {
    fn at(line: &'t str, at: usize) -> Option<Self> {
        let (before, text) = line.cut(at);
        let open = usize::from(text.starts_with('('));
        let label = text.after(open).near().run(|c| c.is_ascii_alphanumeric());
        let rest = text.after(open + label.len());
        let closer = [".)", ".", ")"].into_iter().find(|closer| rest.starts_with(closer))?;
        let value = match label.as_bytes() {
            // "J. Smith" is no item, and nor is "z. B.".
            &[letter @ b'a'..=b'h'] if rest.as_bytes().get(closer.len() + 2) != Some(&b'.') => {
                letter.into()
            }
            &[letter] if letter.is_ascii_alphabetic() && closer == ")" => letter.into(),
            b"ii" | b"iii" | b"iv" => 0,
            _ => label.parse().ok().filter(|&value| value < 1000)?,
        };
        let stands_free = !is_alphanumeric(before.last())
            && !rest.after(closer.len()).run(is_whitespace).is_empty();
        stands_free.then_some(Self { value, closer, len: open + label.len() + closer.len() })
    }

    /// Where the next item starts, if its marker is at `at`.
    fn next_item(self, line: &str, at: usize) -> Option<usize> {
        let before = line.until(at);
        let before = before.strip_suffix('⁃').unwrap_or(before);
        let next = Marker::at(line, at).filter(|_| before.ends_with(' '))?;
        let has_text = line.after(at + next.len).has(|c| !is_whitespace(c));
        (has_text && next.value == self.value + 1 && next.closer == self.closer)
            .then_some(before.len())
    }
}

/// `range` of `text` without the space, bullets and ornaments around it; `None` if it has no words.
pub(super) fn trim(lexicon: &Lexicon, text: &str, range: Range<usize>) -> Option<Range<usize>> {
    let (mut start, mut end, mut has_words) = (None, 0, false);
    let (mut marker_end, mut invisible) = (0, 0..0);
    let is_closed = range.end == text.len() && text.last() == '.';
    for atom in lexicon.atoms_in(text, range.clone()) {
        // A final period always belongs, so only the start had to be found.
        if has_words && is_closed {
            return Some(start?..range.end);
        }
        if start.is_none()
            && range.start == 0
            && let Some(marker) = Marker::at(text, atom.start)
        {
            marker_end = atom.start + marker.len;
        }
        let belongs = match atom.kind {
            _ if atom.start < marker_end => false,
            Kind::Invisible if start.is_none() => {
                invisible = atom.start..atom.end();
                false
            }
            Kind::Invisible => end == atom.start,
            Kind::Space | Kind::Break | Kind::Sign | Kind::Ornament => false,
            Kind::Mark if start.is_none() => is_opener(atom.first()),
            // A rule of dashes or the end of a comment is no punctuation, and an open bracket belongs to what follows.
            Kind::Mark => !matches!(atom.text, "-" | "(" | "/"),
            _ => true,
        };
        if belongs {
            start = start.or(Some(if invisible.end == atom.start {
                invisible.start
            } else {
                atom.start
            }));
            end = atom.end();
            has_words |= atom.is_wordy() || atom.kind == Kind::Term;
        }
    }
    start.filter(|_| has_words).map(|start| start..end)
}
