//! From a reply's alignment of tokens to one of words, back through all that text handling did.
//!
//! ```text
//! word of the translation -> reply -> token -> source token -> draft -> word of the segment
//! ```

use core::cell::Cell;
use core::fmt::{self, Write};
use core::ops::Range;
use std::string::String;
use std::vec::Vec;

use super::draft::Attempt;
use super::scan::{Scan, is_whitespace};
use super::{Desk, Progress, restore};
use crate::host::{Alignment, words};
use crate::{Hypothesis, TextHandling};

/// Places in one text, in order, each with its place in a text much like it.
struct Landmarks(Vec<(usize, usize)>);

impl Landmarks {
    /// Exactly, if the stretch between landmarks kept its length, and otherwise as all of that.
    fn across(&self, range: Range<usize>) -> Range<usize> {
        let (from, to) = (self.0.partition_point(|mark| mark.0 <= range.start), self.0.len() - 1);
        let first = self.0[from.saturating_sub(1)];
        let last = self.0[self.0.partition_point(|mark| mark.0 < range.end).min(to)];
        match last.0 - first.0 == last.1 - first.1 {
            true => first.1 + range.start - first.0..first.1 + range.end - first.0,
            false => first.1..last.1,
        }
    }
}

struct Counter<'c>(&'c Cell<usize>);

impl Write for Counter<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.update(|bytes| bytes + text.len());
        Ok(())
    }
}

impl Desk<'_> {
    /// To be called when [`review`](Self::review) has kept a `reply` to what was `asked`, and has
    /// `written` it. Gives the bytes of the segment that it translates, and the words of `written`
    /// with their sources in the segment.
    pub fn align(
        &mut self,
        text: &str,
        asked: &Progress,
        reply: &Hypothesis,
        written: &str,
    ) -> (Range<usize>, Vec<Alignment>) {
        let (segment, attempt) = (&text[asked.source.clone()], &asked.attempt);
        let sources = self.source_words(segment, attempt);
        let (mut said, mut decoder) = (String::new(), self.model.target_tokenizer().decoder());
        let ends =
            reply.tokens.iter().map(|&token| decoder.push(token, &mut said).map(|()| said.len()));
        let token_ends: Vec<usize> = ends.flatten().collect();

        let is_raw = self.handling == TextHandling::Raw;
        let restored = (!is_raw).then(|| self.restored(segment, attempt, written.len()));
        let indent = if is_raw { 0 } else { self.reply.as_str().run(is_whitespace).len() };
        let source_of = |target: Range<usize>| {
            let at = restored.as_ref().map_or(target.start, |marks| marks.across(target).start);
            if !is_raw
                && let Some(reply) = self.reply.as_str().get(indent..)
                && let Some(name) =
                    reply.is_char_boundary(at).then(|| self.draft.stand_in_at(reply, at))?
                && let Some(stand_in) = self.draft.stand_ins().get(name)
            {
                return Some(stand_in.range.clone());
            }
            let token = token_ends.partition_point(|&end| end <= indent + at);
            let position = *reply.alignment.get(token).or(reply.alignment.last())? as usize;
            let position = position.saturating_sub(self.source.direction.source_prefix.len());
            let word = sources.iter().find(|(tokens, _)| position < *tokens).or(sources.last())?;
            Some(word.1.clone())
        };
        let aligned = words(written)
            .filter_map(|target| Some(Alignment { source: source_of(target.clone())?, target }));
        (attempt.range.clone(), aligned.collect())
    }

    /// For each word that the model read: the tokens up to its end, and its bytes in the segment.
    fn source_words(&mut self, segment: &str, attempt: &Attempt) -> Vec<(usize, Range<usize>)> {
        let mut marks = Vec::new();
        let draft = if self.handling == TextHandling::Raw {
            marks.push((0, 0));
            String::from(segment)
        } else {
            self.draft.write(&self.lexicon, segment, attempt, &mut |drafted, origin| {
                // A stand-in takes back the space after it as it grows.
                marks.truncate(marks.partition_point(|mark: &(usize, usize)| mark.0 <= drafted));
                marks.push((drafted, origin));
            });
            String::from(self.draft.text())
        };
        marks.retain(|mark| mark.0 <= draft.len());
        marks.push((draft.len(), attempt.range.end));
        let marks = Landmarks(marks);

        // Tokens do not cross spaces, so only the text since the last space is encoded again.
        let (mut chunk_start, mut before, mut tokens) = (0, 0, 0);
        let words = words(&draft).map(|word| {
            if draft[..word.start].ends_with(' ') {
                (chunk_start, before) = (word.start, tokens);
            }
            let chunk = &draft[chunk_start..word.end];
            tokens =
                tokens.max(before + self.draft.speller.encode(chunk, self.source.room()).tokens);
            let Range { start, end } = marks.across(word);
            (tokens, segment.floor_char_boundary(start)..segment.ceil_char_boundary(end))
        });
        // A framing has no source.
        words.filter(|(_, source)| !source.is_empty()).collect()
    }

    /// From the translation, of `len` bytes, back to the reply.
    fn restored(&self, segment: &str, attempt: &Attempt, len: usize) -> Landmarks {
        let (reply, written, mut marks) = (self.reply.as_str(), Cell::new(0), [(0, 0)].to_vec());
        let trace = &mut |at| marks.push((written.get(), at));
        let out = &mut Counter(&written);
        restore::write(&self.lexicon, segment, attempt, &self.draft, reply, out, trace).ok();
        marks.retain(|mark| mark.0 < len);
        marks.push((len, reply.trim().len()));
        Landmarks(marks)
    }
}
