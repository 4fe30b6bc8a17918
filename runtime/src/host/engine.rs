//! Translates whole texts: segments sorted by length, in batches, on threads.

use core::cmp::Reverse;
use core::num::NonZero;
use core::sync::atomic::{AtomicUsize, Ordering};
use core::{iter, mem};
use std::string::{String, ToString};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::vec::Vec;

use memmap2::MmapMut;

use super::alignment::Aligned;
use super::{Alignment, HostError};
use crate::text::{Cursor, Desk, Progress};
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
    /// With [`Options::alignments`], the source of each word of the segments, in the text's order.
    pub alignments: Vec<Alignment>,
    /// Whitespace-separated words of the source.
    pub source_words: usize,
    /// Tokens of the translation, end tokens included.
    pub output_tokens: usize,
    /// Lines, counted from 1, with a segment that is not complete.
    pub cut_lines: Vec<usize>,
}

/// A segment under way.
struct Task {
    progress: Progress,
    /// Its translation so far.
    text: String,
    aligned: Option<Aligned>,
}

/// Tokens for the model, and the number of the task that waits for their translation.
type Question = (usize, Vec<u32>);

impl<'a> Engine<'a> {
    /// The batch that is fastest in bulk: big enough to spread the cost of reading the decoder's
    /// weights, small enough for its memories to stay in the processor's cache.
    pub fn best_batch(model: &Model, options: &Options) -> usize {
        const HYPOTHESES: usize = 60;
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
        self.translate_with(text, &|_| {})
    }

    /// As [`translate`](Self::translate). `report` hears, from any thread, what share is done.
    pub fn translate_with(
        &self,
        text: &str,
        report: &(dyn Fn(f32) + Sync),
    ) -> Result<Translation, HostError> {
        let (mut tasks, mut questions) = (Vec::new(), Vec::new());
        self.with_translator(|Translator { desk, .. }| {
            let mut cursor = Cursor::default();
            while let Some(progress) = desk.next_segment(text, &mut cursor) {
                let aligned = self.options.alignments.then(Aligned::default);
                let mut task = Task { progress, text: String::new(), aligned };
                questions.extend(task.ask(desk, text).map(|tokens| (tasks.len(), tokens)));
                tasks.push(Mutex::new(task));
            }
            Ok(())
        })?;
        // Longest first: a batch's segments then end together, and so do the threads.
        questions.sort_by_key(|(_, tokens)| Reverse(tokens.len()));
        let (taken, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let finish = &|bytes| {
            report((bytes + done.fetch_add(bytes, Ordering::Relaxed)) as f32 / text.len() as f32)
        };
        let work = || {
            self.with_translator(|Translator { desk, search }| {
                let mut reviewer =
                    Reviewer { desk, text, tasks: &tasks, further: Vec::new(), finish };
                let share = iter::from_fn(|| questions.get(taken.fetch_add(1, Ordering::Relaxed)));
                search.run(&mut share.map(request), &mut reviewer)?;
                while !reviewer.further.is_empty() {
                    let round = mem::take(&mut reviewer.further);
                    search.run(&mut round.iter().map(request), &mut reviewer)?;
                }
                Ok(())
            })
        };
        thread::scope(|scope| {
            let threads = self.threads.min(questions.len().div_ceil(self.options.batch));
            let others: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            work()?;
            others.into_iter().try_for_each(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })?;
        Ok(assemble(text, &tasks))
    }

    fn with_translator<T>(
        &self,
        work: impl FnOnce(&mut Translator) -> Result<T, HostError>,
    ) -> Result<T, HostError> {
        let size = self.model.buffer_size(&self.options)?;
        let spare = lock(&self.buffers).pop();
        let buffer = spare.map_or_else(|| MmapMut::map_anon(size), Ok);
        let mut buffer = buffer.map_err(|_| HostError::OutOfMemory(size))?;
        let result = work(&mut Translator::new(&self.model, &mut buffer, self.options)?);
        lock(&self.buffers).push(buffer);
        result
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn request((id, tokens): &Question) -> Request<'_> {
    Request { id: *id, source: tokens, prefix: &[] }
}

impl Task {
    /// What the model must translate next, unless the segment is done.
    fn ask(&mut self, desk: &mut Desk, text: &str) -> Option<Vec<u32>> {
        desk.request(text, &mut self.progress, &mut self.text).expect(TAKES_ALL).map(Vec::from)
    }

    fn review(&mut self, desk: &mut Desk, text: &str, reply: &Hypothesis) {
        let (asked, start) = (self.progress.clone(), self.text.len());
        desk.review(text, &mut self.progress, reply, &mut self.text).expect(TAKES_ALL);
        if let Some(aligned) = self.aligned.as_mut().filter(|_| self.text.len() > start) {
            let (source, words) = desk.align(text, &asked, reply, &self.text[start..]);
            let part = Alignment { source, target: start..self.text.len() };
            aligned.add(&text[asked.source], &self.text, part, words);
        }
    }
}

const TAKES_ALL: &str = "a `String` takes any text";

/// Checks each reply, and gathers what must be asked in a further round.
struct Reviewer<'r, 'a> {
    desk: &'r mut Desk<'a>,
    text: &'r str,
    tasks: &'r [Mutex<Task>],
    further: Vec<Question>,
    /// Takes the length of each segment that is done.
    finish: &'r dyn Fn(usize),
}

impl Listener for Reviewer<'_, '_> {
    fn finished(&mut self, id: usize, hypotheses: &mut dyn Iterator<Item = Hypothesis<'_>>) {
        let (task, reply) = (&mut *lock(&self.tasks[id]), hypotheses.next().unwrap_or_default());
        task.review(self.desk, self.text, &reply);
        match task.ask(self.desk, self.text) {
            Some(tokens) => self.further.push((id, tokens)),
            None => (self.finish)(task.progress.source.len()),
        }
    }
}

fn assemble(source: &str, tasks: &[Mutex<Task>]) -> Translation {
    let source_words = source.split_whitespace().count();
    let mut translation = Translation { source_words, ..Translation::default() };
    let (mut copied, mut line) = (0, 1);
    for task in tasks {
        let Task { progress, text, aligned } = &mut *lock(task);
        let before = &source[copied..progress.source.start];
        (copied, line) = (progress.source.end, line + before.matches('\n').count());
        let start = translation.text.len() + before.len();
        translation.text.extend([before, text.as_str()]);
        let segment = progress.segment(start..translation.text.len());
        translation.cut_lines.extend((!segment.complete).then_some(line));
        if let Some(aligned) = aligned {
            let [from, to] = [segment.source.len(), text.len()].map(|end| end..end);
            let end = Alignment { source: from, target: to };
            aligned.add(&source[segment.source.clone()], text, end, Vec::new());
            let words = aligned.words.iter().map(|word| word.shifted(segment.source.start, start));
            translation.alignments.extend(words);
        }
        translation.segments.push(segment);
        translation.output_tokens += progress.tokens;
    }
    translation.text.push_str(&source[copied..]);
    translation.cut_lines.dedup();
    translation
}
