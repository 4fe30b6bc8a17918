//! Answers a prompt, and hands on the text as it comes.

use core::ops::ControlFlow::{self, Continue};

use super::leg::Leg;
use super::{HostError, Translation};
use crate::{Error, Listener};

type Each<'e> = &'e mut dyn FnMut(&str) -> ControlFlow<()>;

impl Leg {
    pub fn answer(&self, prompt: &str, each: Each) -> Result<Translation, HostError> {
        let source_words = prompt.split_whitespace().count();
        let mut answer = Translation { source_words, ..Translation::default() };
        let mut pieces = Pieces { each, flow: Continue(()) };
        self.with_translator(1, |translator| {
            let segment = translator.generate(prompt, &mut answer.text, &mut pieces)?;
            answer.output_tokens = segment.tokens;
            answer.cut_lines.extend((!segment.complete).then_some(1));
            answer.segments.push(segment);
            // No step follows the last piece, so the search may not have seen its `Break`.
            pieces.flow.continue_value().ok_or(Error::Cancelled)
        })?;
        Ok(answer)
    }
}

/// Calls `each` until it breaks, and never after that.
struct Pieces<'e> {
    each: Each<'e>,
    flow: ControlFlow<()>,
}

impl Listener for Pieces<'_> {
    fn text(&mut self, _: usize, piece: &str) {
        if self.flow.is_continue() {
            self.flow = (self.each)(piece);
        }
    }

    fn poll(&mut self) -> ControlFlow<()> {
        self.text(0, "");
        self.flow
    }
}
