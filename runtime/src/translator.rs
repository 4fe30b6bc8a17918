//! Text in, text out, in the caller's buffer.

use core::fmt::{self, Write};
use core::ops::ControlFlow;

use crate::arena::Arena;
use crate::options::Plan;
use crate::search::Search;
use crate::text::{Part, Segmenter, write_tokens};
use crate::{Error, Hypothesis, Listener, Model, Options, Request};

/// Translates with one model and one set of options. It allocates nothing.
pub struct Translator<'a> {
    model: &'a Model<'a>,
    pub(crate) segmenter: Segmenter<'a>,
    search: Search<'a>,
}

impl<'a> Translator<'a> {
    /// Lays out `buffer`, which must hold at least [`Model::buffer_size`] bytes. It may be at any
    /// address and hold anything.
    pub fn new(
        model: &'a Model<'a>,
        buffer: &'a mut [u8],
        options: Options,
    ) -> Result<Self, Error> {
        let (needed, found) = (model.buffer_size(&options)?, buffer.len());
        if found < needed {
            return Err(Error::ShortBuffer { needed, found });
        }
        let direction = model.direction(options.from, options.to)?;
        Self::lay_out(&mut Arena::new(buffer), model, direction, &options)
    }

    pub(crate) fn buffer_size(model: &Model, options: &Options) -> Result<usize, Error> {
        let mut arena = Arena::new(&mut []);
        Translator::lay_out(&mut arena, model, Default::default(), options)?;
        Ok(arena.needed())
    }

    fn lay_out(
        arena: &mut Arena<'a>,
        model: &'a Model<'a>,
        direction: crate::Direction<'a>,
        options: &Options,
    ) -> Result<Self, Error> {
        let tokenizer = model.source_tokenizer();
        let segmenter = Segmenter {
            tokenizer,
            direction,
            handling: options.text,
            tokens: arena.take(model.encoder.max_tokens, 1),
            scratch: arena.take(tokenizer.scratch_len(), 1),
        };
        Ok(Self { model, segmenter, search: Search::new(arena, model, Plan::new(model, options)?) })
    }

    /// Translates `text`, of any length, and writes each segment to `out` as it is finished.
    pub fn translate(&mut self, text: &str, out: &mut impl Write) -> Result<(), Error> {
        self.translate_with(text, out, &mut ())
    }

    /// As [`translate`](Self::translate), with a `listener` that gets tokens as they come, sees
    /// the other hypotheses and may cancel. Its ids count the segments from 0.
    pub fn translate_with(
        &mut self,
        text: &str,
        out: &mut dyn Write,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        let mut writer = Writer { model: self.model, out, written: Ok(()), listener };
        let mut id = 0;
        self.segmenter.split(text, &mut |part| match part {
            Part::Verbatim(text) => Ok(writer.out.write_str(text)?),
            Part::Segment(_, source) => {
                let request = Request { id, source, prefix: &[] };
                id += 1;
                self.search.run(&mut [request].into_iter(), &mut writer)?;
                Ok(writer.written?)
            }
        })
    }

    /// Translates tokens, as many requests at a time as the batch holds.
    pub fn search<'r>(
        &mut self,
        requests: impl IntoIterator<Item = Request<'r>>,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        self.search.run(&mut requests.into_iter(), listener)
    }
}

/// Writes the best hypothesis as text, and passes everything on.
struct Writer<'w> {
    model: &'w Model<'w>,
    out: &'w mut dyn Write,
    written: fmt::Result,
    listener: &'w mut dyn Listener,
}

impl Listener for Writer<'_> {
    fn token(&mut self, id: usize, token: u32) {
        self.listener.token(id, token);
    }

    fn finished(&mut self, id: usize, hypotheses: &mut dyn Iterator<Item = Hypothesis<'_>>) {
        let mut hypotheses = hypotheses.peekable();
        if let Some(best) = hypotheses.peek() {
            self.written = write_tokens(self.model, best.tokens, self.out);
        }
        self.listener.finished(id, &mut hypotheses);
    }

    fn logits(&mut self, id: usize, past: &[u32], tokens: &[u32], logits: &[f32]) {
        self.listener.logits(id, past, tokens, logits);
    }

    fn poll(&mut self) -> ControlFlow<()> {
        self.listener.poll()
    }
}
