//! From text to the model's segments, and from its tokens back to text.

mod sentences;

use core::fmt::{self, Write};
use core::ops::Range;

use crate::tokenizer::Tokenizer;
use crate::{Direction, Model, TextHandling};

/// A stretch of the input that was translated as one, usually a sentence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Segment {
    /// Its bytes in the input.
    pub source: Range<usize>,
    /// The bytes of its translation in the output.
    pub target: Range<usize>,
    /// From 0 to 1: the geometric mean of the probabilities of the translation's tokens.
    pub confidence: f32,
    /// False if the translation was cut short.
    pub complete: bool,
}

/// A stretch of the input. In order, the stretches make up the whole text.
pub(crate) enum Part<'t, 's> {
    /// Text that goes to the output as it is.
    Verbatim(&'t str),
    /// Text, and its tokens for the encoder.
    Segment(&'t str, &'s [u32]),
}

/// Cuts text into segments that fit a model.
pub(crate) struct Segmenter<'a> {
    pub tokenizer: Tokenizer<'a>,
    pub direction: Direction<'a>,
    pub handling: TextHandling,
    /// As long as the model's longest source.
    pub tokens: &'a mut [u32],
    pub scratch: &'a mut [u32],
}

impl Segmenter<'_> {
    /// Calls `each` with the parts of `text`, in order.
    pub fn split<'t, E>(
        &mut self,
        text: &'t str,
        each: &mut dyn FnMut(Part<'t, '_>) -> Result<(), E>,
    ) -> Result<(), E> {
        for line in text.split_inclusive('\n') {
            let mut rest = line.trim_end_matches(['\r', '\n']);
            let ending = &line[rest.len()..];
            while !rest.is_empty() {
                let (space, unit) = self.next_unit(rest);
                each(Part::Verbatim(space))?;
                self.split_unit(unit, each)?;
                rest = &rest[space.len() + unit.len()..];
            }
            each(Part::Verbatim(ending))?;
        }
        Ok(())
    }

    /// The space that `text` starts with, and the sentence or line after it.
    fn next_unit<'t>(&self, text: &'t str) -> (&'t str, &'t str) {
        let (space, words) = leading_space(text);
        match self.handling {
            TextHandling::Raw => ("", text),
            TextHandling::Lines => (space, words.trim_end()),
            TextHandling::Sentences => (space, sentences::first(words).trim_end()),
        }
    }

    /// One segment if `unit` fits the model, and otherwise several, cut between words.
    fn split_unit<'t, E>(
        &mut self,
        mut unit: &'t str,
        each: &mut dyn FnMut(Part<'t, '_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let Direction { source_prefix: prefix, source_suffix: suffix, .. } = self.direction;
        let room = prefix.len()..self.tokens.len() - suffix.len();
        self.tokens[..prefix.len()].copy_from_slice(prefix);
        while !unit.is_empty() {
            let encoded = self.tokenizer.encode(unit, &mut self.tokens[room.clone()], self.scratch);
            let (taken, end) = (&unit[..encoded.bytes], prefix.len() + encoded.tokens);
            self.tokens[end..][..suffix.len()].copy_from_slice(suffix);
            each(match encoded.tokens {
                0 => Part::Verbatim(taken.trim_end()),
                _ => Part::Segment(taken.trim_end(), &self.tokens[..end + suffix.len()]),
            })?;
            let (space, rest) = leading_space(&unit[taken.trim_end().len()..]);
            if !rest.is_empty() {
                each(Part::Verbatim(space))?;
            }
            unit = rest;
        }
        Ok(())
    }
}

fn leading_space(text: &str) -> (&str, &str) {
    text.split_at(text.len() - text.trim_start().len())
}

/// Writes the text of a translation's `tokens`.
pub(crate) fn write_tokens(model: &Model, tokens: &[u32], out: &mut dyn Write) -> fmt::Result {
    let (mut decoder, mut out) = (model.target_tokenizer().decoder(), OneLine(out));
    tokens.iter().try_for_each(|&token| decoder.push(token, &mut out))?;
    decoder.finish(&mut out)
}

/// Turns a model's line breaks into spaces, so that output lines always match input lines.
struct OneLine<'w>(&'w mut dyn Write);

impl Write for OneLine<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let mut pieces = text.split(['\r', '\n']);
        self.0.write_str(pieces.next().unwrap_or_default())?;
        pieces.try_for_each(|piece| self.0.write_char(' ').and_then(|()| self.0.write_str(piece)))
    }
}
