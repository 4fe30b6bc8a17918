//! A stretch of a document as one line of plain text, and the marks that go with it.

use core::mem::{replace, take};
use core::ops::Range;
use std::format;
use std::string::String;
use std::vec::Vec;

use super::Format;
use super::pieces::{Kind, Piece};

#[derive(Debug)]
pub struct Passage {
    /// What its translation replaces in the document.
    pub bytes: Range<usize>,
    pub format: Format,
    pub marks: Vec<Mark>,
    /// The number in the first object's placeholder. The others count on from it.
    pub first_object: u64,
    /// Each object's placeholder in the text, and its markup.
    pub objects: Vec<(Range<usize>, String)>,
}

#[derive(Debug)]
pub struct Mark {
    /// Its bytes in the passage's text. Only spans and objects have any.
    pub text: Range<usize>,
    /// What is written for it; of a span, the start.
    pub markup: String,
    pub role: Role,
}

/// See [`Kind`].
#[derive(Debug)]
pub enum Role {
    Span { close: String, inner: Vec<Mark> },
    Object,
    Point { space_before: bool, space_after: bool },
    Wrap,
    Cut,
}

impl Passage {
    /// The passage of some well-nested `pieces`, and its text.
    pub fn new(source: &str, format: Format, pieces: &[Piece]) -> (Self, String) {
        let words: String = pieces.iter().map(|piece| piece.kind.text().unwrap_or(" ")).collect();
        // Our placeholders must differ from any `{0}` that the text has of its own.
        let first_object = placeholders(&words).map(|(_, number)| number + 1).max().unwrap_or(0);
        let (mut text, mut space_is_due) = (String::new(), false);
        // `marks` are those of the innermost open span. Each span around it waits in `outer`.
        let (mut marks, mut outer, mut objects) = (Vec::new(), Vec::new(), Vec::new());
        for (at, piece) in pieces.iter().enumerate() {
            let (markup, here) = (&source[piece.bytes.clone()], text.len()..text.len());
            let mark = |text, role| Mark { text, markup: markup.into(), role };
            match &piece.kind {
                Kind::Text(word) => {
                    append(&mut text, word, take(&mut space_is_due));
                }
                Kind::Object => {
                    let placeholder = format!("{{{}}}", first_object + objects.len() as u64);
                    let place = append(&mut text, &placeholder, take(&mut space_is_due));
                    objects.push((place.clone(), markup.into()));
                    marks.push(mark(place, Role::Object));
                }
                Kind::Open(_) => outer.push((here.start, markup, take(&mut marks))),
                Kind::Close { rewritten, .. } => {
                    let (start, open, siblings) = outer.pop().expect("the pieces are paired");
                    let close = rewritten.as_deref().unwrap_or(markup).into();
                    let role = Role::Span { close, inner: replace(&mut marks, siblings) };
                    marks.push(Mark { text: start..here.end, markup: open.into(), role });
                }
                Kind::Point => match marks.last_mut() {
                    // Markup that touches stays together.
                    Some(Mark { markup: run, role: Role::Point { space_after, .. }, .. })
                        if pieces[at - 1].kind == Kind::Point =>
                    {
                        run.push_str(markup);
                        *space_after = is_gap(pieces.get(at + 1));
                    }
                    _ => {
                        let (space_before, space_after) =
                            (space_is_due, is_gap(pieces.get(at + 1)));
                        marks.push(mark(here, Role::Point { space_before, space_after }));
                    }
                },
                Kind::Wrap => marks.push(mark(here, Role::Wrap)),
                Kind::Cut | Kind::Line => marks.push(mark(here, Role::Cut)),
                Kind::Space => {}
            }
            // Between two Chinese characters, say, a line break stands for no space.
            let word_at = |at: usize| pieces.get(at).and_then(|piece| piece.kind.text());
            let only_wraps = piece.kind != Kind::Space
                && text.ends_with(is_written_without_spaces)
                && word_at(at + 1).is_some_and(|word| word.starts_with(is_written_without_spaces));
            space_is_due |= piece.kind.is_gap() && !only_wraps;
        }
        let bytes = pieces[0].bytes.start..pieces[pieces.len() - 1].bytes.end;
        (Self { bytes, format, marks, first_object, objects }, text)
    }
}

fn is_gap(piece: Option<&Piece>) -> bool {
    piece.is_some_and(|piece| piece.kind.is_gap())
}

/// Returns where the word went.
fn append(text: &mut String, word: &str, after_space: bool) -> Range<usize> {
    text.extend(after_space.then_some(' '));
    let start = text.len();
    // An escape may stand for a line break, and the text must stay one line.
    text.extend(word.chars().map(|c| if c.is_ascii_whitespace() { ' ' } else { c }));
    start..text.len()
}

/// Each `{number}` in `text`.
pub fn placeholders(text: &str) -> impl Iterator<Item = (Range<usize>, u64)> {
    text.match_indices('{').filter_map(|(start, _)| {
        let rest = &text[start + 1..];
        let (digits, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let number: u32 = digits.parse().ok().filter(|_| rest.starts_with('}'))?;
        Some((start..start + digits.len() + 2, number.into()))
    })
}

/// Thai, Lao, Burmese, Khmer, Chinese and Japanese.
pub fn is_written_without_spaces(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{3000}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff00}'..='\u{ff9f}')
}
