//! Subtitles, HTML and Markdown, with the `documents` feature.
//!
//! ```
//! use pocketmt::documents::{Document, Format};
//!
//! # let engine = pocketmt::Engine::open("../cli/assets/en-de.int8.pmt")?;
//! let engine = engine.with(|options| options.alignments = true)?;
//! let document = Document::parse("<p>The <b>red</b> car is mine.</p>", Format::Html)?;
//! assert_eq!(document.text(), "The red car is mine.\n");
//! let page = document.render(&engine.translate(document.text())?)?;
//! assert!(page.contains("<b>rote</b>"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Markup follows its words if the engine has [`alignments`](crate::EngineOptions::alignments)
//! set. Otherwise it keeps its proportional place in the sentence.
//!
//! | Module | Job |
//! |---|---|
//! | `engine` | parses, translates and renders in one call |
//! | `subtitles`, `html`, `markdown` | cut a file into pieces; escape text for it |
//! | `pieces` | gathers the pieces that belong together |
//! | `passage` | takes those apart into a line of plain text and its marks |
//! | `words` | traces each word of a translation to its source |
//! | `place`, `weave` | put the marks among those words |

mod engine;
mod html;
mod markdown;
mod passage;
mod pieces;
mod place;
mod subtitles;
#[cfg(test)]
mod tests;
mod weave;
mod words;

use std::path::Path;
use std::string::String;
use std::vec::Vec;

use passage::Passage;
use pieces::Reader;
use place::Layout;
use weave::Item;

use crate::Translation;
use crate::host::{line_count, with_unix_line_ends};

/// The deepest nesting of inline markup. Blocks may nest to any depth.
pub const MAX_DEPTH: usize = 100;

/// A kind of document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// SubRip subtitles.
    Srt,
    /// WebVTT subtitles.
    Vtt,
    /// A page or a fragment of HTML.
    Html,
    /// CommonMark, with GitHub's extensions.
    Markdown,
}

impl Format {
    /// The format that a file's extension stands for.
    pub fn of(path: &Path) -> Option<Self> {
        Self::named(path.extension()?.to_str()?)
    }

    /// The format with this name or extension, such as `markdown` or `md`.
    pub fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "srt" => Some(Self::Srt),
            "vtt" | "webvtt" => Some(Self::Vtt),
            "html" | "htm" | "xhtml" => Some(Self::Html),
            "md" | "markdown" => Some(Self::Markdown),
            _ => None,
        }
    }
}

/// Why a document cannot be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DocumentError {
    /// At the numbered line, inline markup is nested deeper than [`MAX_DEPTH`].
    #[error("line {0} nests inline markup more than {MAX_DEPTH} deep; close the open tags")]
    TooDeep(usize),
    /// The numbered line of a subtitle file belongs to no cue.
    #[error("line {0} is in no cue; each needs a timing such as 00:00:01,000 --> 00:00:02,500")]
    NoCue(usize),
    /// The translation is not one of [`Document::text`].
    #[error("the translation does not match the document; translate the document's own text")]
    Mismatch,
}

/// A document, taken apart into the text to translate and all that stays.
#[derive(Debug)]
pub struct Document {
    source: String,
    text: String,
    passages: Vec<Passage>,
    /// It declares an encoding other than UTF-8, with which only ASCII agrees.
    ascii_only: bool,
}

impl Document {
    /// Reads `source`. A byte order mark and the kind of line end make no difference.
    pub fn parse(source: &str, format: Format) -> Result<Self, DocumentError> {
        let source = with_unix_line_ends(source.trim_start_matches('\u{feff}'));
        let mut reader = Reader::new(&source, format);
        let mut page = html::Page::default();
        match format {
            Format::Srt | Format::Vtt => subtitles::read(&mut reader)?,
            Format::Html => page.read(&mut reader, 0..source.len())?,
            Format::Markdown => markdown::read(&mut reader, &mut page)?,
        }
        let (text, passages) = reader.finish()?;
        Ok(Self { source, text, passages, ascii_only: page.has_legacy_charset })
    }

    /// What to translate: a line for each paragraph, heading, cell or run of cues, free of markup.
    /// Placeholders such as `{0}` stand for code and images.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// For each line of [`text`](Self::text), the line of the document where it starts, from 1.
    pub fn lines(&self) -> impl Iterator<Item = usize> {
        self.passages.iter().scan((0, 1), |(counted, line), passage| {
            *line += line_count(&self.source.as_bytes()[*counted..passage.bytes.start]);
            *counted = passage.bytes.start;
            Some(*line)
        })
    }

    /// The document with the `translation` of its [`text`](Self::text). Every line ends with `\n`.
    pub fn render(&self, translation: &Translation) -> Result<String, DocumentError> {
        if translation.text.split_terminator('\n').count() != self.passages.len() {
            return Err(DocumentError::Mismatch);
        }
        let (mut out, mut copied) = (String::new(), 0);
        for (passage, (source, line)) in self.passages.iter().zip(translation.lines(&self.text)) {
            if line.text == source || line.text.trim().is_empty() {
                continue;
            }
            out.push_str(&self.source[copied..passage.bytes.start]);
            copied = passage.bytes.end;
            let words = words::trace(passage, source, &line);
            let items = weave::items(&passage.marks, &Layout::new(source, &line.text, &words));
            match passage.format {
                Format::Srt => write(&items, &mut out, subtitles::escape_srt),
                Format::Vtt => write(&items, &mut out, |text, out| html::escape(text, false, out)),
                Format::Html => {
                    write(&items, &mut out, |text, out| html::escape(text, self.ascii_only, out));
                }
                Format::Markdown => markdown::write(&items, &mut out),
            }
        }
        out.push_str(&self.source[copied..]);
        Ok(out)
    }
}

fn write(items: &[Item], out: &mut String, escape: impl Fn(&str, &mut String)) {
    for item in items {
        match item {
            Item::Text(text) => escape(text, out),
            markup => out.push_str(markup.as_str()),
        }
    }
}

/// The number of the line that holds byte `at`.
fn line_at(source: &str, at: usize) -> usize {
    1 + line_count(&source.as_bytes()[..at])
}
