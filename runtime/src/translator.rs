//! Text in, text out, in the caller's buffer.

use core::fmt::{self, Write};

use crate::arena::Arena;
use crate::options::Plan;
use crate::search::{Search, Spelled, confidence};
use crate::text::{Cursor, Desk};
use crate::{Error, Listener, Model, Options, Request, Segment};

/// Translates and generates with one model and one set of options. It allocates nothing.
pub struct Translator<'a> {
    pub(crate) desk: Desk<'a>,
    pub(crate) search: Search<'a>,
    /// Why it can only answer prompts, if so.
    cannot_translate: Option<Error>,
}

impl<'a> Translator<'a> {
    /// Lays out `buffer`, which must hold at least [`Model::buffer_size`] bytes. It may be at any
    /// address and hold anything. If [prompts need no languages](Model::prompts_name_tasks), it is
    /// `translate` that complains of their absence.
    pub fn new(
        model: &'a Model<'a>,
        buffer: &'a mut [u8],
        options: Options<'a>,
    ) -> Result<Self, Error> {
        let (needed, found) = (model.buffer_size(&options)?, buffer.len());
        if found < needed {
            return Err(Error::ShortBuffer { needed, found });
        }
        let (direction, cannot_translate) = match model.direction(options.from, options.to) {
            Err(error @ Error::AmbiguousLanguage) if model.prompts_name_tasks() => {
                (model.directions().next().unwrap_or_default(), Some(error))
            }
            direction => (direction?, None),
        };
        let translator = Self::lay_out(&mut Arena::new(buffer), model, direction, &options)?;
        Ok(Self { cannot_translate, ..translator })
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
        options: &Options<'a>,
    ) -> Result<Self, Error> {
        let desk = Desk::new(arena, model, direction, options);
        let search = Search::new(arena, model, Plan::new(model, options)?);
        Ok(Self { desk, search, cannot_translate: None })
    }

    /// Translates `text`, of any length, and writes each segment to `out` as it is finished.
    pub fn translate(&mut self, text: &str, out: &mut impl Write) -> Result<(), Error> {
        self.translate_with(text, out, &mut ())
    }

    /// As [`translate`](Self::translate), with a `listener` that gets tokens and their text as they
    /// come, sees the other hypotheses and may cancel. Its ids count the segments from 0. Tokens
    /// are unchecked, and a segment that is tried again gives them again.
    pub fn translate_with(
        &mut self,
        text: &str,
        out: &mut dyn Write,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        self.cannot_translate.map_or(Ok(()), Err)?;
        let (mut cursor, mut copied) = (Cursor::default(), 0);
        let mut out = Counted { out, bytes: 0 };
        for id in 0.. {
            let Some(mut progress) = self.desk.next_segment(text, &mut cursor) else { break };
            out.write_str(&text[copied..progress.source.start])?;
            copied = progress.source.end;
            let start = out.bytes;
            while let Some(source) = self.desk.request(text, &mut progress, &mut out)? {
                let spelled = &mut Spelled::new(self.search.model, id, listener, None);
                self.search.run(&mut [Request { id, source, prefix: &[] }].into_iter(), spelled)?;
                self.search
                    .with_best(|reply| self.desk.review(text, &mut progress, reply, &mut out))?;
            }
            listener.segment(&progress.segment(start..out.bytes));
        }
        Ok(out.write_str(&text[copied..])?)
    }

    /// Answers `prompt`, which the model gets whole and as it is, with no task prefix. The text
    /// goes to `out` and to the `listener` piece by piece, as soon as it is certain. The listener's
    /// id is 0, and the whole answer is one segment. That to a blank prompt is empty.
    pub fn generate(
        &mut self,
        prompt: &str,
        out: &mut dyn Write,
        listener: &mut dyn Listener,
    ) -> Result<Segment, Error> {
        if prompt.trim().is_empty() {
            let (source, target) = (0..prompt.len(), 0..0);
            return Ok(Segment { source, target, tokens: 0, confidence: 1.0, complete: true });
        }
        let source = self.desk.prompt(prompt)?;
        let mut out = Counted { out, bytes: 0 };
        let mut spelled = Spelled::new(self.search.model, 0, listener, Some(&mut out));
        let searched = self.search.answer(source, &mut spelled);
        spelled.written?;
        searched?;
        let segment = self.search.with_best(|reply| {
            let (tokens, complete) = (reply.steps(), reply.complete);
            let confidence = confidence(reply.log_probability, tokens);
            Segment { source: 0..prompt.len(), target: 0..out.bytes, tokens, confidence, complete }
        });
        listener.segment(&segment);
        Ok(segment)
    }

    /// Translates tokens, as many requests at a time as the batch holds.
    pub fn search<'r>(
        &mut self,
        requests: impl IntoIterator<Item = Request<'r>>,
        listener: &mut dyn Listener,
    ) -> Result<(), Error> {
        self.search.run_or_sample(&mut requests.into_iter(), listener)
    }
}

/// Counts the bytes that pass.
struct Counted<'w> {
    out: &'w mut dyn Write,
    bytes: usize,
}

impl Write for Counted<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.bytes = self.bytes.wrapping_add(text.len());
        self.out.write_str(text)
    }
}
