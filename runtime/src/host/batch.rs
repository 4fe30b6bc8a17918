//! Takes segments through the model: sorted by length, in batches, on threads, or else in order.

use core::cmp::Reverse;
use core::ops::ControlFlow::{self, Break, Continue};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};
use core::time::Duration;
use core::{iter, mem};
use std::string::String;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::vec::Vec;

use super::alignment::Aligned;
use super::leg::{Leg, lock};
use super::{Alignment, HostError};
use crate::text::{Cursor, Desk, Progress};
use crate::{Error, Hypothesis, Listener, Request, Segment, Translator};

/// A translated text.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Translation {
    /// It has the source's line breaks.
    pub text: String,
    /// What was translated, in order. The text between segments is the source's, unchanged.
    pub segments: Vec<Segment>,
    /// With [`alignments`](super::EngineOptions::alignments) set, the source of each word of the
    /// segments, in the text's order.
    pub alignments: Vec<Alignment>,
    /// Whitespace-separated words of the source.
    pub source_words: usize,
    /// Tokens of the translation, end tokens included.
    pub output_tokens: usize,
    /// Lines, counted from 1, with a segment that is not complete.
    pub cut_lines: Vec<usize>,
}

/// A segment under way.
struct Task<'t> {
    /// The whole text that it is part of.
    source: &'t str,
    progress: Progress,
    /// Its translation so far.
    text: String,
    aligned: Option<Aligned>,
}

/// Tokens for the model, and the number of the task that waits for their translation.
type Question = (usize, Vec<u32>);

/// Asked before each step whether to go on.
type Poll<'p> = &'p mut dyn FnMut() -> ControlFlow<()>;

impl Leg {
    pub fn translate(
        &self,
        texts: &[&str],
        progress: &mut dyn FnMut(f32) -> ControlFlow<()>,
    ) -> Result<Vec<Translation>, HostError> {
        self.check_languages()?;
        let (mut tasks, mut ends, mut questions) = (Vec::new(), Vec::new(), Vec::new());
        self.with_translator(1, |Translator { desk, .. }| {
            for &source in texts {
                let mut cursor = Cursor::default();
                while let Some(segment) = desk.next_segment(source, &mut cursor) {
                    progress(0.0).continue_value().ok_or(Error::Cancelled)?;
                    let mut task = self.task(source, segment);
                    questions.extend(task.ask(desk).map(|tokens| (tasks.len(), tokens)));
                    tasks.push(Mutex::new(task));
                }
                ends.push(tasks.len());
            }
            Ok(())
        })?;
        // Longest first: a batch's segments then end together, and so do the threads.
        questions.sort_by_key(|(_, tokens)| Reverse(tokens.len()));

        let (taken, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let work = |poll: Poll| {
            self.with_translator(questions.len(), |Translator { desk, search, .. }| {
                let (further, asked) = Default::default();
                let mut reviewer =
                    Reviewer { desk, tasks: &tasks, further, asked, done: &done, poll };
                let share = iter::from_fn(|| questions.get(taken.fetch_add(1, Relaxed)));
                search.run(&mut share.map(request), &mut reviewer)
            })
        };
        let bytes = texts.iter().map(|text| text.len()).sum::<usize>() as f32;
        let threads = self.threads.get().min(questions.len().div_ceil(self.batch));
        on_threads(threads, &work, &mut || progress(done.load(Relaxed) as f32 / bytes))?;

        let mut start = 0;
        let own_tasks = ends.into_iter().map(|end| &tasks[mem::replace(&mut start, end)..end]);
        Ok(iter::zip(texts, own_tasks).map(|(text, tasks)| assemble(text, tasks)).collect())
    }

    pub fn stream(
        &self,
        source: &str,
        each: &mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Translation, HostError> {
        self.check_languages()?;
        let mut deliver = |piece: &str| match piece.is_empty() || each(piece).is_continue() {
            true => Ok(()),
            false => Err(Error::Cancelled),
        };
        let mut tasks = Vec::new();
        self.with_translator(1, |Translator { desk, search, .. }| {
            let (mut cursor, mut copied) = (Cursor::default(), 0);
            while let Some(segment) = desk.next_segment(source, &mut cursor) {
                let before = &source[copied..segment.source.start];
                copied = segment.source.end;
                let mut task = self.task(source, segment);
                while let Some(tokens) = task.ask(desk) {
                    search.run(&mut iter::once(request(&(0, tokens))), &mut ())?;
                    search.with_best(|reply| task.review(desk, reply));
                }
                deliver(&[before, &task.text].concat())?;
                tasks.push(Mutex::new(task));
            }
            deliver(&source[copied..])
        })?;
        Ok(assemble(source, &tasks))
    }

    fn task<'t>(&self, source: &'t str, progress: Progress) -> Task<'t> {
        let aligned = self.options.alignments.then(Aligned::default);
        Task { source, progress, text: String::new(), aligned }
    }
}

/// Runs `work` on this thread and `threads - 1` others. Only this one calls `watch`, whose `Break`
/// stops them all.
fn on_threads(
    threads: usize,
    work: &(dyn Fn(Poll) -> Result<(), HostError> + Sync),
    watch: Poll,
) -> Result<(), HostError> {
    const BETWEEN_WATCHES: Duration = Duration::from_millis(10);
    if threads <= 1 {
        return work(watch);
    }
    let stopped = &AtomicBool::new(false);
    let obey = move || if stopped.load(Relaxed) { Break(()) } else { Continue(()) };
    let mut lead = || {
        obey()?;
        watch().map_break(|()| stopped.store(true, Relaxed))
    };
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for sender in iter::repeat_n(sender, threads - 1) {
            // If the system has no thread to spare, the others do its share.
            let help = move || sender.send(work(&mut { obey }));
            _ = thread::Builder::new().spawn_scoped(scope, help);
        }
        let mut result = work(&mut lead);
        loop {
            match results.recv_timeout(BETWEEN_WATCHES) {
                Ok(theirs) => result = result.and(theirs),
                Err(RecvTimeoutError::Timeout) => _ = lead(),
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        obey().continue_value().ok_or(Error::Cancelled)?;
        result
    })
}

fn request((id, tokens): &Question) -> Request<'_> {
    Request { id: *id, source: tokens, prefix: &[] }
}

impl Task<'_> {
    /// What the model must translate next, unless the segment is done.
    fn ask(&mut self, desk: &mut Desk) -> Option<Vec<u32>> {
        let tokens = desk.request(self.source, &mut self.progress, &mut self.text);
        tokens.expect(TAKES_ALL).map(Vec::from)
    }

    fn review(&mut self, desk: &mut Desk, reply: &Hypothesis) {
        let (text, asked, start) = (self.source, self.progress.clone(), self.text.len());
        desk.review(text, &mut self.progress, reply, &mut self.text).expect(TAKES_ALL);
        if let Some(aligned) = self.aligned.as_mut().filter(|_| self.text.len() > start) {
            let (source, words) = desk.align(text, &asked, reply, &self.text[start..]);
            let part = Alignment { source, target: start..self.text.len() };
            aligned.add(&text[asked.source], &self.text, part, words);
        }
    }
}

const TAKES_ALL: &str = "a `String` takes any text";

/// Checks each reply, and asks again where that is needed.
struct Reviewer<'r, 'a, 't> {
    desk: &'r mut Desk<'a>,
    tasks: &'r [Mutex<Task<'t>>],
    further: Vec<Question>,
    /// The latest of those, while the search reads it.
    asked: Option<Question>,
    /// Bytes of the segments that any thread has finished.
    done: &'r AtomicUsize,
    poll: Poll<'r>,
}

impl Listener for Reviewer<'_, '_, '_> {
    fn finished(&mut self, id: usize, hypotheses: &mut dyn Iterator<Item = Hypothesis<'_>>) {
        let (task, reply) = (&mut *lock(&self.tasks[id]), hypotheses.next().unwrap_or_default());
        task.review(self.desk, &reply);
        match task.ask(self.desk) {
            Some(tokens) => self.further.push((id, tokens)),
            None => _ = self.done.fetch_add(task.progress.source.len(), Relaxed),
        }
    }

    fn follow_up(&mut self) -> Option<Request<'_>> {
        self.asked = self.further.pop();
        self.asked.as_ref().map(request)
    }

    fn poll(&mut self) -> ControlFlow<()> {
        (self.poll)()
    }
}

fn assemble(source: &str, tasks: &[Mutex<Task>]) -> Translation {
    let source_words = source.split_whitespace().count();
    let mut translation = Translation { source_words, ..Translation::default() };
    let (mut copied, mut line) = (0, 1);
    for task in tasks {
        let Task { progress, text, aligned, .. } = &mut *lock(task);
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
