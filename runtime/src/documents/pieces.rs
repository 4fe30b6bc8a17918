//! What every format is cut into, and which pieces are translated together.

use core::mem::take;
use core::ops::Range;
use std::string::String;
use std::vec::Vec;

use super::passage::Passage;
use super::{DocumentError, Format, MAX_DEPTH, line_at};

/// A stretch of the document.
#[derive(Clone, Debug)]
pub struct Piece {
    pub kind: Kind,
    pub bytes: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// A word or part of one, as a reader sees it.
    Text(String),
    Space,
    /// A line break that only lays the text out, and may be left out.
    Wrap,
    /// A break within a sentence that must stay, such as the one between two cues.
    Cut,
    /// A line break that the reader sees. It ends the passage unless the sentence plainly goes on.
    Line,
    /// Markup of this name starts.
    Open(String),
    /// It ends. If the translation needs other bytes here, they are `rewritten`.
    Close {
        name: String,
        rewritten: Option<String>,
    },
    /// What acts as a word but is not translated: code, an image.
    Object,
    /// Markup that has a place but no words: a comment, a footnote's number.
    Point,
}

impl Kind {
    pub fn close(name: impl Into<String>) -> Self {
        Self::Close { name: name.into(), rewritten: None }
    }

    pub fn is_gap(&self) -> bool {
        matches!(self, Self::Space | Self::Wrap | Self::Cut | Self::Line)
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

/// Collects pieces, and makes passages of them.
pub struct Reader<'s> {
    pub source: &'s str,
    /// The syntax of the pieces. It differs from the document's for HTML within Markdown.
    pub format: Format,
    pub pieces: Vec<Piece>,
    text: String,
    passages: Vec<Passage>,
}

impl<'s> Reader<'s> {
    pub fn new(source: &'s str, format: Format) -> Self {
        Self { source, format, pieces: Vec::new(), text: String::new(), passages: Vec::new() }
    }

    /// Adds a piece. A space or a wrap merges with any gap before it.
    pub fn push(&mut self, kind: Kind, bytes: Range<usize>) {
        match self.pieces.last_mut() {
            Some(last) if last.kind.is_gap() && matches!(kind, Kind::Space | Kind::Wrap) => {
                last.bytes.end = bytes.end;
                if last.kind == Kind::Space {
                    last.kind = kind;
                }
            }
            _ => self.pieces.push(Piece { kind, bytes }),
        }
    }

    /// Pushes the words and spaces of running text. `decode` undoes a word's escapes.
    pub fn push_text(&mut self, bytes: Range<usize>, decode: fn(&str) -> String) {
        let mut start = bytes.start;
        let alike = |a: &u8, b: &u8| a.is_ascii_whitespace() == b.is_ascii_whitespace();
        for run in self.source.as_bytes()[bytes].chunk_by(alike) {
            let bytes = start..start + run.len();
            start = bytes.end;
            let kind = match run[0].is_ascii_whitespace() {
                true if run.contains(&b'\n') => Kind::Wrap,
                true => Kind::Space,
                false => Kind::Text(decode(&self.source[bytes.clone()])),
            };
            self.push(kind, bytes);
        }
    }

    /// Makes passages of the pieces so far, since no sentence goes on past this place.
    pub fn end_block(&mut self) -> Result<(), DocumentError> {
        let mut pieces = take(&mut self.pieces);
        for at in 0..pieces.len() {
            if pieces[at].kind == Kind::Line && sentence_crosses(&pieces, at) {
                pieces[at].kind = Kind::Cut;
            }
        }
        for line in pieces.split_mut(|piece| piece.kind == Kind::Line) {
            let line = self.trim(line)?;
            let (partners, mut start) = (self.pair(line)?, 0);
            for end in menu_entry_ends(line, &partners) {
                self.add_passage(&mut line[start..end])?;
                start = end;
            }
        }
        Ok(())
    }

    fn add_passage(&mut self, pieces: &mut [Piece]) -> Result<(), DocumentError> {
        let pieces = self.trim(pieces)?;
        if pieces.iter().any(has_letters) {
            let (passage, text) = Passage::new(self.source, self.format, pieces);
            self.text.extend([&text, "\n"]);
            self.passages.push(passage);
        }
        Ok(())
    }

    /// Leaves out what need not move: the spaces and markup around all of the text.
    pub fn trim<'p>(&self, pieces: &'p mut [Piece]) -> Result<&'p mut [Piece], DocumentError> {
        let partners = self.pair(pieces)?;
        let is_still = |at: usize| pieces[at].kind.is_gap() || pieces[at].kind == Kind::Point;
        let Range { mut start, mut end } = 0..pieces.len();
        while start < end {
            let is_plain_end = matches!(pieces[end - 1].kind, Kind::Close { rewritten: None, .. });
            if is_still(start) {
                start += 1;
            } else if is_still(end - 1) {
                end -= 1;
            } else if partners[start] == end - 1 && is_plain_end {
                (start, end) = (start + 1, end - 1);
            } else {
                break;
            }
        }
        Ok(&mut pieces[start..end])
    }

    /// For each piece, the one that closes it, or else itself. Markup that has no partner, or no
    /// words, turns into points, so the rest is well nested.
    fn pair(&self, pieces: &mut [Piece]) -> Result<Vec<usize>, DocumentError> {
        let mut partners: Vec<usize> = (0..pieces.len()).collect();
        let (mut open, mut last_word) = (Vec::<usize>::new(), 0);
        for at in 0..pieces.len() {
            match &pieces[at].kind {
                Kind::Text(_) | Kind::Object => last_word = at,
                Kind::Open(_) if open.len() == MAX_DEPTH => {
                    return Err(DocumentError::TooDeep(line_at(
                        self.source,
                        pieces[at].bytes.start,
                    )));
                }
                Kind::Open(_) => open.push(at),
                Kind::Close { name, .. } => {
                    let opens =
                        |&at: &usize| matches!(&pieces[at].kind, Kind::Open(n) if n == name);
                    let depth = open.iter().rposition(opens);
                    match depth.and_then(|depth| open.drain(depth..).next()) {
                        Some(start) if start < last_word => partners[start] = at,
                        _ => pieces[at].kind = Kind::Point,
                    }
                }
                _ => {}
            }
        }
        for (at, piece) in pieces.iter_mut().enumerate() {
            if matches!(piece.kind, Kind::Open(_)) && partners[at] == at {
                piece.kind = Kind::Point;
            }
        }
        Ok(partners)
    }

    /// The text of all passages, a line each, and the passages.
    pub fn finish(mut self) -> Result<(String, Vec<Passage>), DocumentError> {
        self.end_block()?;
        Ok((self.text, self.passages))
    }
}

fn has_letters(piece: &Piece) -> bool {
    piece.kind.text().is_some_and(|text| text.contains(char::is_alphabetic))
}

/// Whether `text` ends with the mark that ends a sentence, perhaps within quotes or brackets.
pub fn ends_sentence(text: &str) -> bool {
    let text = text.trim_end_matches(['"', '\'', '”', '’', '“', '»', '«', ')', '」', '』', '）']);
    text.ends_with(['.', '!', '?', '…', '。', '！', '？', '؟', '।'])
}

/// Whether the line break `at` has the middle of a sentence on both sides.
fn sentence_crosses(pieces: &[Piece], at: usize) -> bool {
    let before = pieces[..at].iter().rfind(|piece| piece.kind != Kind::Space);
    let [before, after] = [before, pieces.get(at + 1)].map(|piece| piece?.kind.text());
    before.is_some_and(|word| !ends_sentence(word))
        && after.is_some_and(|word| word.starts_with(char::is_lowercase))
}

/// Links in a row, with no words between them, are a menu and not a sentence. So are elements that
/// touch where a capital starts the next. Returns where each entry ends.
fn menu_entry_ends(pieces: &[Piece], partners: &[usize]) -> Vec<usize> {
    let is_capitalised = |pieces: &[Piece]| {
        let first_word = pieces.iter().find_map(|piece| piece.kind.text());
        first_word.is_some_and(|word| word.starts_with(char::is_uppercase))
    };
    let (mut ends, mut at) = (Vec::new(), 0);
    while let Some(piece) = pieces.get(at) {
        if has_letters(piece) {
            return [pieces.len()].into();
        }
        if let Kind::Open(name) = &piece.kind {
            let touches = at > 0 && matches!(pieces[at - 1].kind, Kind::Close { .. });
            let is_link_or_widget = name == "a" || name.contains('-');
            if is_link_or_widget || touches && is_capitalised(&pieces[at..partners[at]]) {
                ends.push(at);
            }
        }
        at = partners[at] + 1;
    }
    // One link beside other markup, as in "**See** [this]", is a sentence after all.
    let is_spaced = |&at: &usize| at > 0 && pieces[at - 1].kind.is_gap();
    if matches!(&ends[..], [only] if is_spaced(only)) {
        ends.clear();
    }
    ends.push(pieces.len());
    ends
}
