//! From text as people write it to what a model can translate, and back, with nothing lost.
//!
//! ```text
//! text -> segments -> draft -> tokens -> (model) -> reply -> checks -> restore -> text
//!                       ^------------- progress: another way --'
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | `progress` | the attempts at one segment |
//! | `segments`, `sentences`, `clauses` | where to cut |
//! | `draft`, `checks`, `expectation`, `restore` | one attempt: before and after the model |
//! | `doubt`, `framing` | other ways to ask, for a reply that seems invented |
//! | `capitals`, `spelling`, `shorthand` | the form in which the model knows a word |
//! | `atoms`, `patterns`, `numbers`, `words`, `glossary` | what each stretch of text is |
//! | `align` | with `std`: which words of a segment each word of its translation comes from |
//! | `lexicon` | the tables in the model file |

#[cfg(feature = "std")]
mod align;
mod atoms;
mod buffer;
mod capitals;
mod checks;
mod clauses;
mod doubt;
mod draft;
mod expectation;
mod framing;
mod glossary;
mod lexicon;
mod numbers;
mod patterns;
mod progress;
mod prompt;
mod restore;
mod scan;
mod segments;
mod sentences;
mod shorthand;
mod spelling;
#[cfg(test)]
mod tests;
mod words;

use core::fmt::{self, Write};
use core::ops::Range;

use buffer::Buffer;
use draft::Draft;
pub use glossary::Glossary;
pub(crate) use lexicon::Lexicon;
pub(crate) use progress::Progress;
pub(crate) use segments::Cursor;

use crate::arena::Arena;
use crate::{Direction, Model, Options, TextHandling};

/// Room for a reply. One that needs more counts as cut short.
const REPLY_BYTES_PER_TOKEN: usize = 12;

/// A stretch of the input that was translated as one, usually a sentence.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Segment {
    /// Its bytes in the input.
    pub source: Range<usize>,
    /// The bytes of its translation in the output.
    pub target: Range<usize>,
    /// The tokens of its translation, end tokens included and discarded attempts not.
    pub tokens: usize,
    /// From 0 to 1: the geometric mean of the probabilities of the translation's tokens. It is 1
    /// for raw text in greedy search, unless [`Options::scores`] is set.
    pub confidence: f32,
    /// False if the model looped or did not finish, however it was asked, and was cut short.
    pub complete: bool,
}

/// Where text is worked on. It keeps nothing from one call to the next.
pub(crate) struct Desk<'a> {
    model: &'a Model<'a>,
    lexicon: Lexicon<'a>,
    handling: TextHandling,
    source: Source<'a>,
    draft: Draft<'a>,
    reply: Buffer<'a>,
}

impl<'a> Desk<'a> {
    pub fn new(
        arena: &mut Arena<'a>,
        model: &'a Model<'a>,
        direction: Direction<'a>,
        options: &Options<'a>,
    ) -> Self {
        let [source, target] = [&model.encoder, &model.decoder].map(|stack| stack.max_tokens);
        let handled = usize::from(options.text != TextHandling::Raw);
        Self {
            model,
            lexicon: Lexicon {
                words: direction.words,
                glossary: options.glossary,
                ..model.lexicon
            },
            handling: options.text,
            source: Source { direction, tokens: arena.take(source, 1) },
            draft: Draft::new(arena, model.source_tokenizer(), handled * source),
            reply: Buffer::new(arena.take(handled * target, REPLY_BYTES_PER_TOKEN)),
        }
    }
}

impl Model<'_> {
    /// The sentences of `text`, without the space between, as translation in `direction` cuts them.
    pub fn sentences<'t>(
        &'t self,
        direction: Direction<'t>,
        text: &'t str,
    ) -> impl Iterator<Item = &'t str> {
        let lexicon = Lexicon { words: direction.words, ..self.lexicon };
        let sentences = text.lines().flat_map(move |mut line| {
            core::iter::from_fn(move || {
                let sentence;
                (sentence, line) = line.split_at(sentences::first_len(&lexicon, line, true));
                (!sentence.is_empty()).then_some(sentence.trim())
            })
        });
        sentences.filter(|sentence| !sentence.is_empty())
    }
}

/// A source's tokens, between those that ask the model for a direction.
struct Source<'a> {
    direction: Direction<'a>,
    tokens: &'a mut [u32],
}

impl Source<'_> {
    fn room(&mut self) -> &mut [u32] {
        let end = self.tokens.len() - self.direction.source_suffix.len();
        &mut self.tokens[self.direction.source_prefix.len()..end]
    }

    /// The whole source, once `count` tokens are in the room.
    fn around(&mut self, count: usize) -> &[u32] {
        let Direction { source_prefix: prefix, source_suffix: suffix, .. } = self.direction;
        let end = prefix.len() + count;
        self.tokens[..prefix.len()].copy_from_slice(prefix);
        self.tokens[end..][..suffix.len()].copy_from_slice(suffix);
        &self.tokens[..end + suffix.len()]
    }
}

/// Writes the text of a translation's `tokens`.
fn write_tokens(model: &Model, tokens: &[u32], out: &mut dyn Write) -> fmt::Result {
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
