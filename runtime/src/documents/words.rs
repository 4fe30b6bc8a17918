//! Traces each word of a passage's translation back to the source.

use core::ops::Range;
use std::vec;
use std::vec::Vec;

use super::passage::{Mark, Passage, Role, placeholders};
use crate::host::words;
use crate::{Segment, Translation};

/// A word or punctuation mark of a translation.
#[derive(Clone, Debug)]
pub struct Word<'p> {
    pub target: Range<usize>,
    /// What it translates.
    pub source: Range<usize>,
    /// The source of its segment. Unlike `source`, this never goes back from word to word.
    pub home: Range<usize>,
    /// If it is an object's placeholder, the markup to write in its place.
    pub object: Option<&'p str>,
}

/// The words of `line`, which translates the `source` of `passage`.
pub fn trace<'p>(passage: &'p Passage, source: &str, line: &Translation) -> Vec<Word<'p>> {
    let (text, mut edges) = (&line.text, Vec::new());
    collect_edges(&passage.marks, &mut edges);
    let mut traced = Vec::new();
    let add_words = |stretch: Range<usize>, traced: &mut Vec<_>| {
        for word in words(&text[stretch.clone()]) {
            let word = locate(stretch.start + word.start..stretch.start + word.end, source, line);
            match source.get(word.source.clone()) == Some(&text[word.target.clone()]) {
                true => traced.extend(split(word, &edges)),
                false => traced.push(word),
            }
        }
    };
    let (mut done, mut seen) = (0, vec![false; passage.objects.len()]);
    for (target, number) in placeholders(text) {
        let Some(index) = number.checked_sub(passage.first_object) else { continue };
        let Some((place, markup)) = passage.objects.get(index as usize) else { continue };
        add_words(done..target.start, &mut traced);
        done = target.end;
        // If the model repeats a placeholder, its object is still written only once.
        let markup = if core::mem::replace(&mut seen[index as usize], true) { "" } else { markup };
        let word = locate(target, source, line);
        traced.push(Word { source: place.clone(), object: Some(markup), ..word });
    }
    add_words(done..text.len(), &mut traced);
    traced
}

/// Where marks start and end in the text, in order.
fn collect_edges(marks: &[Mark], edges: &mut Vec<usize>) {
    for mark in marks {
        edges.push(mark.text.start);
        if let Role::Span { inner, .. } = &mark.role {
            collect_edges(inner, edges);
        }
        edges.push(mark.text.end);
    }
}

/// The word at `target` in the translated `line`, with the best guess at its source.
fn locate<'p>(target: Range<usize>, source: &str, line: &Translation) -> Word<'p> {
    let (earlier, later) = line
        .segments
        .split_at(line.segments.partition_point(|segment| segment.target.end <= target.start));
    let Some(segment) = later.first().filter(|segment| segment.target.start <= target.start) else {
        // What lies between segments is copied from the source.
        let (from, to) = earlier.last().map_or((0, 0), |last| (last.source.end, last.target.end));
        let limit = later.first().map_or(source.len(), |next| next.source.start);
        let [start, end] = [target.start, target.end].map(|at| limit.min(from + at - to));
        return Word { target, source: start..end, home: start..end, object: None };
    };
    let aligned = line.source_of(&target);
    let source = aligned.unwrap_or_else(|| in_proportion(&target, segment));
    Word { target, source, home: segment.source.clone(), object: None }
}

/// The byte of the segment's source that is as far in as the middle of `target`.
fn in_proportion(target: &Range<usize>, segment: &Segment) -> Range<usize> {
    let middle = target.start.midpoint(target.end).min(segment.target.end - 1);
    let share = (middle - segment.target.start) as f64 / segment.target.len() as f64;
    let at = segment.source.start + (share * segment.source.len() as f64) as usize;
    at..at + 1
}

/// Cuts a word that came through unchanged where markup cut it, as in `H<sub>2</sub>O`.
fn split<'p>(word: Word<'p>, edges: &[usize]) -> impl Iterator<Item = Word<'p>> {
    let Range { start: first, end: last } = word.source;
    let inner = edges[edges.partition_point(|&edge| edge <= first)..].iter().copied();
    let ends = inner.take_while(move |&edge| edge < last).chain([last]);
    let parts = ends.scan(first, |start, end| Some(core::mem::replace(start, end)..end));
    parts.filter(|part| !part.is_empty()).map(move |source| {
        let [start, end] = [source.start, source.end].map(|at| word.target.start + at - first);
        Word { target: start..end, source, ..word.clone() }
    })
}
