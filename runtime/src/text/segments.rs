//! Cuts a text into segments that fit the model. What lies between them is copied.

use core::ops::Range;

use super::atoms::Kind;
use super::draft::Attempt;
use super::scan::{Scan, is_whitespace};
use super::sentences::{self, is_closer, is_terminator, trim};
use super::{Desk, Progress, TextHandling, capitals, clauses};

/// Models start to drop clauses from sentences with more tokens than this.
const LONGEST_SENTENCE: usize = 96;
/// And much sooner from text with no final mark, which is often several sentences.
const LONGEST_UNPUNCTUATED: usize = 40;
/// The tokens of each part of a run-on.
const LONGEST_CLAUSE: usize = 32;

/// The most bytes before a segment's first word.
const LONGEST_WORDLESS: usize = 400;

/// How far a text has been cut.
#[derive(Default)]
pub(crate) struct Cursor {
    /// What is left of the line, after the sentence.
    line: Range<usize>,
    /// What is left of the sentence.
    sentence: Range<usize>,
    next_line: usize,
    /// The most tokens of the sentence's next segment.
    limit: usize,
}

impl Desk<'_> {
    /// The next segment of `text`, not yet begun.
    pub fn next_segment(&mut self, text: &str, cursor: &mut Cursor) -> Option<Progress> {
        loop {
            if !cursor.sentence.is_empty() {
                let (start, sentence) = (cursor.sentence.start, &text[cursor.sentence.clone()]);
                let (len, words) = match self.handling {
                    TextHandling::Raw => self.raw_part(sentence),
                    _ => self.part(sentence, &mut cursor.limit),
                };
                cursor.sentence.start += len;
                if let Some(words) = words {
                    return Some(Progress::new(start + words.start..start + words.end));
                }
            } else if !cursor.line.is_empty() {
                self.next_sentence(text, cursor);
            } else {
                let line = text.after(cursor.next_line).split_inclusive('\n').next()?;
                cursor.line = cursor.next_line
                    ..cursor.next_line + line.without_end(|c| c == '\r' || c == '\n').len();
                cursor.next_line += line.len();
            }
        }
    }

    fn next_sentence(&self, text: &str, cursor: &mut Cursor) {
        let (start, line) = (cursor.line.start, &text[cursor.line.clone()]);
        if self.handling == TextHandling::Raw {
            cursor.sentence = core::mem::take(&mut cursor.line);
            return;
        }
        let splits = self.handling == TextHandling::Sentences;
        let sentence = line.until(sentences::first_len(&self.lexicon, line, splits));
        cursor.line.start += sentence.len();
        let words = trim(&self.lexicon, sentence, 0..sentence.len()).unwrap_or_default();
        let last = sentence.until(words.end).last();
        cursor.sentence = start + words.start..start + words.end;
        cursor.limit = match () {
            _ if !splits => usize::MAX,
            _ if is_terminator(last) || is_closer(last) => LONGEST_SENTENCE,
            _ => LONGEST_UNPUNCTUATED,
        };
    }

    /// The length of the first part of `sentence` that fits, and where its words are.
    fn part(&mut self, sentence: &str, limit: &mut usize) -> (usize, Option<Range<usize>>) {
        let (lexicon, room) = (&self.lexicon, self.source.room());
        // Few tokens are a single byte, so this all but surely fits. If not, it is cut later.
        if sentence.len() <= 2 * room.len().min(*limit) {
            return (sentence.len(), trim(lexicon, sentence, 0..sentence.len()));
        }
        // What is this far from any word is no context for it.
        let first_word =
            lexicon.atoms(sentence).find(|atom| atom.is_wordy() || atom.kind == Kind::Term);
        let wordless = first_word.map_or(sentence.len(), |word| word.start);
        if wordless > LONGEST_WORDLESS {
            return (wordless, None);
        }
        let shouted = capitals::is_shouted(lexicon, sentence);
        let attempt = Attempt { range: 0..sentence.len(), shouted, ..Attempt::default() };
        let len = loop {
            let tokens = (*limit).min(room.len());
            match self.draft.encode(lexicon, sentence, &attempt, &mut room[..tokens]) {
                Ok(_) => break sentence.len(),
                Err(_) if *limit == LONGEST_SENTENCE || *limit == LONGEST_UNPUNCTUATED => {
                    *limit = LONGEST_CLAUSE
                }
                Err(fits) => {
                    let aim = (fits - fits / 4).min(sentence.len() / 2);
                    let first_atom =
                        || lexicon.atoms(sentence).next().map_or(sentence.len(), |atom| atom.end());
                    break clauses::cut(lexicon, sentence, 0..fits, aim).unwrap_or_else(first_atom);
                }
            }
        };
        (len, trim(lexicon, sentence, 0..len))
    }

    /// As [`part`](Self::part), but cut wherever the tokens run out.
    fn raw_part(&mut self, line: &str) -> (usize, Option<Range<usize>>) {
        let encoded = self.draft.speller.encode(line, self.source.room());
        let taken = line.until(encoded.bytes);
        let len = if taken.len() < line.len() {
            taken.without_end(is_whitespace).len()
        } else {
            taken.len()
        };
        (taken.len(), (encoded.tokens > 0 && len > 0).then_some(0..len))
    }
}
