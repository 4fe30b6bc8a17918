//! Which words of a translation come from which words of its source.

use core::iter;
use core::ops::Range;
use std::vec::Vec;

use unicode_segmentation::UnicodeSegmentation;

use super::Translation;
use crate::Segment;

/// A word or punctuation mark of a translation, and what it translates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Alignment {
    /// Bytes of the input.
    pub source: Range<usize>,
    /// Bytes of the output.
    pub target: Range<usize>,
}

/// The words and punctuation marks of `text`, by Unicode's rules.
pub(crate) fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.split_word_bound_indices().filter_map(|(at, word)| {
        // An accent on a space makes one unit with it.
        let start = at + word.len() - word.trim_start_matches(' ').len();
        Some(start..at + word.len()).filter(|word| !word.is_empty())
    })
}

impl Translation {
    /// The source of the first aligned word in `target`.
    pub fn source_of(&self, target: &Range<usize>) -> Option<Range<usize>> {
        let first = self.alignments.partition_point(|word| word.target.end <= target.start);
        let word = self.alignments.get(first).filter(|word| word.target.start < target.end)?;
        Some(word.source.clone())
    }

    /// The same, with ranges that count the units of another language's strings instead of bytes.
    /// `units` says how many a character takes: 1 in Python, and [`char::len_utf16`] in JavaScript.
    pub fn recounted(mut self, source: &str, units: fn(char) -> usize) -> Self {
        // For each unit of a text, the byte at which its character starts.
        let [sources, targets] = [source, &self.text].map(|text| {
            Vec::from_iter(text.char_indices().flat_map(|(at, c)| iter::repeat_n(at, units(c))))
        });
        let recount = |starts: &[usize], range: &mut Range<usize>| {
            let unit = |byte| starts.partition_point(|&start| start < byte);
            *range = unit(range.start)..unit(range.end);
        };
        let segments = self.segments.iter_mut().map(|it| (&mut it.source, &mut it.target));
        let words = self.alignments.iter_mut().map(|it| (&mut it.source, &mut it.target));
        for (source, target) in segments.chain(words) {
            recount(&sources, source);
            recount(&targets, target);
        }
        self
    }

    /// Each line of the `source` that this translates, with a translation that has that line's
    /// text, segments and alignments. Their ranges count from the start of the line.
    pub fn lines<'t>(&'t self, source: &'t str) -> impl Iterator<Item = (&'t str, Self)> {
        let (mut segments, mut alignments) = (&self.segments[..], &self.alignments[..]);
        let (mut from, mut to) = (0, 0);
        let pairs = source.split_terminator('\n').zip(self.text.split_terminator('\n'));
        pairs.map(move |(source, text)| {
            let end = from + source.len();
            let back = |range: &Range<usize>, by| {
                range.start.saturating_sub(by)..range.end.saturating_sub(by)
            };
            let segments = take_while(&mut segments, |segment| segment.source.start <= end);
            let segments = segments.iter().map(|segment| Segment {
                source: back(&segment.source, from),
                target: back(&segment.target, to),
                ..segment.clone()
            });
            let alignments = take_while(&mut alignments, |word| word.source.start <= end);
            let alignments = alignments.iter().map(|Alignment { source, target }| Alignment {
                source: back(source, from),
                target: back(target, to),
            });
            let (segments, alignments): (Vec<_>, Vec<_>) =
                (segments.collect(), alignments.collect());
            (from, to) = (end + 1, to + text.len() + 1);
            (source, Self { text: text.into(), segments, alignments, ..Self::default() })
        })
    }
}

fn take_while<'i, T>(items: &mut &'i [T], test: impl Fn(&T) -> bool) -> &'i [T] {
    let count = items.iter().take_while(|item| test(item)).count();
    items.split_off(..count).unwrap_or_default()
}

/// The alignments of one segment, which may be translated a part at a time.
#[derive(Default)]
pub(super) struct Aligned {
    pub words: Vec<Alignment>,
    /// How much of the segment and of its translation they cover.
    covered: (usize, usize),
}

impl Aligned {
    /// Adds the `words` of the part at `target` in the `translation`, whose targets count from
    /// there. What lies before it was copied from the `segment`.
    pub fn add(
        &mut self,
        segment: &str,
        translation: &str,
        part: Alignment,
        words: Vec<Alignment>,
    ) {
        let source = trim(segment, self.covered.0..part.source.start);
        let copy = trim(translation, self.covered.1..part.target.start);
        let copies = self::words(&translation[copy.clone()]).filter(|_| !source.is_empty());
        let copies = copies.map(|word| Alignment {
            // A copy of another length is a glossary's translation, and comes from the whole term.
            source: if source.len() == copy.len() {
                shift(&word, source.start)
            } else {
                source.clone()
            },
            target: shift(&word, copy.start),
        });
        self.words.extend(copies);
        let start = part.target.start;
        self.words.extend(words.into_iter().map(|word| word.shifted(0, start)));
        self.covered = (part.source.end, part.target.end);
    }
}

impl Alignment {
    pub(super) fn shifted(&self, source: usize, target: usize) -> Self {
        Self { source: shift(&self.source, source), target: shift(&self.target, target) }
    }
}

fn shift(range: &Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}

fn trim(text: &str, range: Range<usize>) -> Range<usize> {
    let rest = text[range.clone()].trim_start();
    let start = range.end - rest.len();
    start..start + rest.trim_end().len()
}

#[test]
fn ranges_are_recounted_in_characters_or_in_utf_16() {
    let alignments = [Alignment { source: 5..9, target: 3..7 }].into();
    let translation = Translation { text: "é 🙂".into(), alignments, ..Translation::default() };
    let recounted = |units| translation.clone().recounted("🍏 Zoë", units).alignments;
    assert_eq!(recounted(|_| 1), [Alignment { source: 2..5, target: 2..3 }]);
    assert_eq!(recounted(char::len_utf16), [Alignment { source: 3..6, target: 2..4 }]);
}
