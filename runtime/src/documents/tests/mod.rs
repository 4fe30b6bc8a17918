//! Documents with a mock translator, whose right answers can be worked out by hand.

mod markup;
mod properties;
mod subtitles;

use std::string::String;
use std::vec::Vec;

use super::{Document, Format};
use crate::{Alignment, Segment, Translation};

/// Translates each line as one segment. `words` gives, for a line's space-separated words, the new
/// ones and which of the old each comes from.
fn translation(text: &str, mut words: impl FnMut(&[&str]) -> Vec<(String, usize)>) -> Translation {
    let mut out = Translation::default();
    let bytes = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        start..start + part.len()
    };
    for line in text.lines() {
        let (old, start) = (line.split(' ').collect::<Vec<_>>(), out.text.len());
        for (word, from) in words(&old) {
            out.text.extend((out.text.len() > start).then_some(' '));
            let target = out.text.len()..out.text.len() + word.len();
            out.alignments.push(Alignment { source: bytes(old[from]), target });
            out.text.push_str(&word);
        }
        let target = start..out.text.len();
        out.segments.push(Segment { source: bytes(line), target, ..Segment::default() });
        out.text.push('\n');
    }
    out
}

fn translate(
    source: &str,
    format: Format,
    words: impl FnMut(&[&str]) -> Vec<(String, usize)>,
) -> String {
    let document = Document::parse(source, format).unwrap();
    document.render(&translation(document.text(), words)).unwrap()
}

fn shouted(words: &[&str]) -> Vec<(String, usize)> {
    words.iter().map(|word| word.to_uppercase()).zip(0..).collect()
}

/// Into a language with the opposite word order.
fn reversed(words: &[&str]) -> Vec<(String, usize)> {
    shouted(words).into_iter().rev().collect()
}

/// Whatever the source, the model says `reply`, whose words follow the source's.
fn saying(reply: &str) -> impl FnMut(&[&str]) -> Vec<(String, usize)> {
    |old| reply.split(' ').zip(0..).map(|(word, at)| (word.into(), at.min(old.len() - 1))).collect()
}

fn text(source: &str, format: Format) -> String {
    Document::parse(source, format).unwrap().text().into()
}
