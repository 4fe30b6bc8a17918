//! Finds the places of a passage's marks among the words of its translation.
//!
//! Every mark gets one place, within the span that held it. A *gap* is a place between
//! words: gap `n` comes before word `n`. Each search stays within the segments that a mark touches,
//! so time is linear in the length of the passage.

use core::cmp::Reverse;
use core::ops::Range;
use std::collections::HashSet;
use std::vec;
use std::vec::Vec;

use super::passage::{Mark, Role, is_written_without_spaces};
use super::words::Word;

/// The words of a translation, and the texts that they point into.
pub struct Layout<'p> {
    source: &'p str,
    pub target: &'p str,
    pub words: &'p [Word<'p>],
    /// Where the objects that are among the words start in the source.
    kept_objects: HashSet<usize>,
}

/// A mark and its words. One that has none is at the gap where they would start.
type Placed<'p> = (&'p Mark, Range<usize>);

impl<'p> Layout<'p> {
    pub fn new(source: &'p str, target: &'p str, words: &'p [Word<'p>]) -> Self {
        let objects = words.iter().filter(|word| word.object.is_some());
        Self {
            source,
            target,
            words,
            kept_objects: objects.map(|word| word.source.start).collect(),
        }
    }

    /// Places the `marks` of the source text from `start` among the words `within`, and returns them
    /// in their new order.
    pub fn place(&self, marks: &'p [Mark], start: usize, within: Range<usize>) -> Vec<Placed<'p>> {
        let (spans, others): (Vec<_>, Vec<_>) =
            marks.iter().partition(|mark| matches!(mark.role, Role::Span { .. }));
        let mut placed = self.place_spans(&spans, &within);
        // The other marks were outside these spans, so they may not go between a span's words.
        let mut is_open = vec![true; within.len() + 1];
        for gap in placed.iter().flat_map(|(_, words)| words.clone().skip(1)) {
            is_open[gap - within.start] = false;
        }
        let gaps: Vec<_> =
            (within.start..=within.end).filter(|g| is_open[g - within.start]).collect();
        self.place_at_gaps(&others, start, &gaps, &mut placed);
        placed.sort_by_key(|(mark, words)| (words.start, words.end, mark.text.start));
        placed
    }

    /// Gives each of the `spans` a run of words that no other has.
    fn place_spans(&self, spans: &[&'p Mark], within: &Range<usize>) -> Vec<Placed<'p>> {
        let mut taken = vec![false; within.len()];
        let mut found = vec![None; spans.len()];
        // A span whose words are lost takes the nearest that is left, so that a link stays usable.
        for is_last_resort in [false, true] {
            for (span, found) in spans.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
                let near = self.near(&span.text);
                let near = near.start.max(within.start)..near.end.min(within.end);
                let free = near.filter(|word| !taken[word - within.start]);
                *found = match is_last_resort {
                    false => self.best_run(span, spans, free),
                    true => self.nearest_word(span, free),
                };
                found.clone().into_iter().flatten().for_each(|w| taken[w - within.start] = true);
            }
        }
        let found = found.into_iter().map(|words| words.unwrap_or(within.end..within.end));
        spans.iter().copied().zip(found).collect()
    }

    /// The words of the segments that `source` reaches into.
    fn near(&self, source: &Range<usize>) -> Range<usize> {
        let start = self.words.partition_point(|word| word.home.end <= source.start);
        start..self.words.partition_point(|word| word.home.start < source.end).max(start)
    }

    /// The run of `free` words that has the most of the span's own words and the fewest others.
    fn best_run(
        &self,
        span: &Mark,
        siblings: &[&Mark],
        free: impl Iterator<Item = usize>,
    ) -> Option<Range<usize>> {
        let (mut run, mut sum) = (0..0, 0);
        let (mut best, mut best_sum) = (None, 0);
        for word in free {
            if sum <= 0 || run.end != word {
                (run.start, sum) = (word, 0);
            }
            run.end = word + 1;
            sum += self.affinity(word, span, siblings);
            if sum > best_sum {
                (best, best_sum) = (Some(run.clone()), sum);
            }
        }
        best.map(|run| self.without_stray_punctuation(run, span))
    }

    /// What the word `at` adds to a run for `span`. It gains if its source was in the span, loses
    /// if it was not, and loses most if it was in one of the `siblings`.
    fn affinity(&self, at: usize, span: &Mark, siblings: &[&Mark]) -> i64 {
        let Word { source, object, .. } = &self.words[at];
        let holds = |span: &Mark| span.text.start < source.end && source.start < span.text.end;
        let sibling = siblings.get(siblings.partition_point(|span| span.text.end <= source.start));
        // An object's source is known for certain, and that of punctuation hardly at all.
        let weight = if object.is_some() { 100 } else { 1 + 3 * i64::from(self.is_word(at)) };
        match holds(span) {
            true => 3 * weight,
            false if sibling.is_some_and(|sibling| holds(sibling)) => -8 * weight,
            false => -2 * weight,
        }
    }

    /// Part of a sentence that had no punctuation at either end gets none.
    fn without_stray_punctuation(&self, run: Range<usize>, span: &Mark) -> Range<usize> {
        let text = self.source[span.text.clone()].trim();
        let is_wordy = |c: char| c.is_alphanumeric() || c == '{' || c == '}';
        let mut words = run.clone().filter(|&word| self.is_word(word));
        match words.next() {
            Some(first) if text.starts_with(is_wordy) && text.ends_with(is_wordy) => {
                first..words.next_back().unwrap_or(first) + 1
            }
            _ => run,
        }
    }

    fn nearest_word(&self, span: &Mark, free: impl Iterator<Item = usize>) -> Option<Range<usize>> {
        let distance = |&word: &usize| {
            let source = &self.words[word].source;
            source.start.saturating_sub(span.text.end) + span.text.start.saturating_sub(source.end)
        };
        let words = free.filter(|&word| self.is_word(word) && self.words[word].object.is_none());
        words.min_by_key(distance).map(|word| word..word + 1)
    }

    /// Places marks that hold no words at some of `gaps`, in the order that they had. The text
    /// that holds them begins at `start` in the source.
    fn place_at_gaps(
        &self,
        marks: &[&'p Mark],
        start: usize,
        gaps: &[usize],
        placed: &mut Vec<Placed<'p>>,
    ) {
        let (first, last) = (gaps[0], gaps[gaps.len() - 1]);
        let is_break = |&gap: &usize| first < gap && gap < last && self.may_break(gap);
        let breaks: Vec<usize> = gaps.iter().copied().filter(is_break).collect();
        let is_cut = |mark: &&Mark| matches!(mark.role, Role::Cut);
        let mut cuts_left = marks.iter().copied().filter(is_cut).count();
        let (mut floor, mut last_break, mut line_start) = (first, first, start);
        // A cut must stay, so it is placed first, and the marks before it go from `floor` up to it.
        for group in marks.split_inclusive(is_cut) {
            let cut = group.last().copied().filter(is_cut);
            let ceiling = cut.map_or(last, |cut| {
                // Each later cut needs a break of its own.
                cuts_left -= 1;
                let ahead = between(&breaks, floor + 1, last);
                let spare = ahead.len().saturating_sub(cuts_left).max(1).min(ahead.len());
                self.best_gap(cut, &ahead[..spare]).unwrap_or(last)
            });
            for &mark in group {
                let gap = match mark.role {
                    Role::Cut => Some(ceiling),
                    Role::Wrap => {
                        let ahead = floor.max(last_break + 1);
                        self.best_gap(mark, between(&breaks, ahead, ceiling.saturating_sub(1)))
                    }
                    Role::Object if self.kept_objects.contains(&mark.text.start) => None,
                    _ => {
                        // What had a word before it on its line still has.
                        let follows_word = mark.text.start > line_start;
                        let earliest = floor.max(last_break + usize::from(follows_word));
                        self.best_gap(mark, between(gaps, earliest, ceiling)).or(Some(floor))
                    }
                };
                let Some(gap) = gap else { continue };
                placed.push((mark, gap..gap));
                floor = gap;
                if matches!(mark.role, Role::Cut | Role::Wrap) {
                    (last_break, line_start) = (gap, mark.text.start);
                }
            }
        }
    }

    /// The one of `gaps` that leaves the most words on the side of `mark` that they came from.
    fn best_gap(&self, mark: &Mark, gaps: &[usize]) -> Option<usize> {
        let at = mark.text.start;
        let near = self.near(&(at..at));
        let candidates = between(gaps, near.start, near.end);
        if candidates.is_empty() {
            let next = gaps.partition_point(|&gap| gap < near.start);
            let neighbours = gaps[next.saturating_sub(1)..].iter().copied().take(2);
            return neighbours.min_by_key(|gap| gap.abs_diff(near.start.midpoint(near.end)));
        }
        // `earlier[n]` of the first `n` near words come from before the mark. A gap after those `n`
        // suits them, and also the later words that come from after the mark.
        let mut earlier = vec![0];
        for word in &self.words[near.clone()] {
            earlier.push(earlier[earlier.len() - 1] + usize::from(word.source.start < at));
        }
        // Among equals, the gap that keeps the number of words on each side.
        let even = earlier[near.len()];
        candidates.iter().copied().min_by_key(|gap| {
            let words = gap - near.start;
            let later = (near.len() - words) - (even - earlier[words]);
            (Reverse(earlier[words] + later), words.abs_diff(even))
        })
    }

    /// Whether a line may end at `gap`.
    fn may_break(&self, gap: usize) -> bool {
        let next = &self.target[self.words[gap].target.clone()];
        let starts_word = next.starts_with(|c| is_written_without_spaces(c) && c.is_alphanumeric());
        // French sets a space before some marks, which must still not start a line.
        starts_word || !self.space(gap).is_empty() && !next.starts_with(['?', '!', ':', ';', '»'])
    }

    fn is_word(&self, at: usize) -> bool {
        self.target[self.words[at].target.clone()].contains(char::is_alphanumeric)
    }

    /// What the translation has between the words at `gap`.
    pub fn space(&self, gap: usize) -> &'p str {
        match (gap.checked_sub(1), self.words.get(gap)) {
            (Some(last), Some(next)) => {
                &self.target[self.words[last].target.end..next.target.start]
            }
            _ => "",
        }
    }
}

/// Those of the sorted `gaps` that are at least `first` and at most `last`.
fn between(gaps: &[usize], first: usize, last: usize) -> &[usize] {
    let gaps = &gaps[gaps.partition_point(|&gap| gap < first)..];
    &gaps[..gaps.partition_point(|&gap| gap <= last)]
}
