//! Translates whole texts: segments sorted by length, in batches, on threads.

use core::cmp::Reverse;
use core::convert::Infallible;
use core::num::NonZero;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering};
use std::string::{String, ToString};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::vec::Vec;

use memmap2::MmapMut;

use super::HostError;
use crate::text::{Part, write_tokens};
use crate::{Hypothesis, Listener, Model, Options, Request, Segment, Translator};

/// A translator for many segments and many threads. It may be shared between threads itself.
#[derive(Debug)]
pub struct Engine<'a> {
    model: Model<'a>,
    options: Options<'a>,
    threads: usize,
    /// Buffers that no thread is using. Their pages become real only as they are touched.
    buffers: Mutex<Vec<MmapMut>>,
}

/// A translated text.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Translation {
    /// It has the source's line breaks.
    pub text: String,
    /// What was translated, in order. The text between segments is the source's, unchanged.
    pub segments: Vec<Segment>,
    /// Whitespace-separated words of the source.
    pub source_words: usize,
    /// Tokens that the model generated, end tokens included.
    pub output_tokens: usize,
    /// Lines, counted from 1, where the model had not finished at its length limit.
    pub cut_lines: Vec<usize>,
}

/// A text's segments as tokens, and the text around them.
#[derive(Default)]
struct Job {
    tokens: Vec<u32>,
    segments: Vec<Task>,
    verbatim: String,
}

struct Task {
    source: Range<usize>,
    tokens: Range<usize>,
    /// Where in the verbatim text its translation goes.
    place: usize,
    result: OnceLock<Finished>,
}

struct Finished {
    text: String,
    tokens: usize,
    confidence: f32,
    complete: bool,
}

impl<'a> Engine<'a> {
    /// The batch that is fastest in bulk: big enough to spread the cost of reading the decoder's
    /// weights, small enough for its memories to stay in the processor's cache.
    pub fn best_batch(model: &Model, options: &Options) -> usize {
        const HYPOTHESES: usize = 48;
        let beam = options.beam.unwrap_or(model.header().generation.beam as usize);
        HYPOTHESES.div_ceil(beam.max(1))
    }

    /// Checks the options against the model. Each of the `threads` has a batch of its own.
    pub fn new(
        model: Model<'a>,
        options: Options<'a>,
        threads: NonZero<usize>,
    ) -> Result<Self, HostError> {
        model.buffer_size(&options)?;
        model.direction(options.from, options.to).map_err(|problem| {
            let directions: Vec<_> = model.directions().map(|pair| pair.to_string()).collect();
            HostError::Languages { problem, directions: directions.join(", ") }
        })?;
        Ok(Self { model, options, threads: threads.get(), buffers: Mutex::default() })
    }

    /// Translates `text`, which may have many lines.
    pub fn translate(&self, text: &str) -> Result<Translation, HostError> {
        let job = self.with_translator(|translator| Ok(Job::new(translator, text)))?;
        // Longest first: a batch's segments then end together, and so do the threads.
        let mut order: Vec<usize> = (0..job.segments.len()).collect();
        order.sort_by_key(|&id| Reverse(job.segments[id].tokens.len()));
        let taken = AtomicUsize::new(0);
        let work = || {
            let ids = core::iter::from_fn(|| order.get(taken.fetch_add(1, Ordering::Relaxed)));
            let mut collector = Collector { model: &self.model, job: &job };
            self.with_translator(|translator| {
                Ok(translator.search(ids.map(|&id| job.request(id)), &mut collector)?)
            })
        };
        thread::scope(|scope| {
            let threads = self.threads.min(order.len().div_ceil(self.options.batch));
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            work()?;
            others.into_iter().try_for_each(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })?;
        Ok(job.assemble(text))
    }

    fn with_translator<T>(
        &self,
        work: impl FnOnce(&mut Translator) -> Result<T, HostError>,
    ) -> Result<T, HostError> {
        let size = self.model.buffer_size(&self.options)?;
        let spare = self.buffers().pop();
        let buffer = spare.map_or_else(|| MmapMut::map_anon(size), Ok);
        let mut buffer = buffer.map_err(|_| HostError::OutOfMemory(size))?;
        let result = work(&mut Translator::new(&self.model, &mut buffer, self.options)?);
        self.buffers().push(buffer);
        result
    }

    fn buffers(&self) -> MutexGuard<'_, Vec<MmapMut>> {
        self.buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Job {
    fn new(translator: &mut Translator, text: &str) -> Self {
        let mut job = Self::default();
        let Ok(()) = translator.segmenter.split(text, &mut |part| {
            match part {
                Part::Verbatim(text) => job.verbatim.push_str(text),
                Part::Segment(source, tokens) => {
                    let start = source.as_ptr().addr() - text.as_ptr().addr();
                    job.segments.push(Task {
                        source: start..start + source.len(),
                        tokens: job.tokens.len()..job.tokens.len() + tokens.len(),
                        place: job.verbatim.len(),
                        result: OnceLock::new(),
                    });
                    job.tokens.extend_from_slice(tokens);
                }
            }
            Ok::<_, Infallible>(())
        });
        job
    }

    fn request(&self, id: usize) -> Request<'_> {
        Request { id, source: &self.tokens[self.segments[id].tokens.clone()], prefix: &[] }
    }

    fn assemble(self, source: &str) -> Translation {
        let source_words = source.split_whitespace().count();
        let mut translation = Translation { source_words, ..Translation::default() };
        let (mut copied, mut line) = (0, 1);
        for Task { source, place, result, .. } in self.segments {
            let before = &self.verbatim[copied..place];
            translation.text.push_str(before);
            (copied, line) = (place, line + before.matches('\n').count());
            let finished = result.into_inner();
            if let Some(&Finished { ref text, tokens, confidence, complete }) = finished.as_ref() {
                let target = translation.text.len()..translation.text.len() + text.len();
                translation.segments.push(Segment { source, target, confidence, complete });
                translation.text.push_str(text);
                translation.output_tokens += tokens;
            }
            if !finished.is_some_and(|finished| finished.complete) {
                translation.cut_lines.push(line);
            }
        }
        translation.text.push_str(&self.verbatim[copied..]);
        translation.cut_lines.dedup();
        translation
    }
}

struct Collector<'j> {
    model: &'j Model<'j>,
    job: &'j Job,
}

impl Listener for Collector<'_> {
    fn finished(&mut self, id: usize, hypotheses: &mut dyn Iterator<Item = Hypothesis<'_>>) {
        let Some(Hypothesis { tokens, complete, log_probability, .. }) = hypotheses.next() else {
            return;
        };
        self.job.segments[id].result.get_or_init(|| {
            let mut text = String::new();
            write_tokens(self.model, tokens, &mut text).expect("a `String` takes any text");
            let tokens = tokens.len() + usize::from(complete);
            Finished {
                text,
                tokens,
                confidence: libm::expf(log_probability / tokens as f32),
                complete,
            }
        });
    }
}
