//! Translates through a third language.

use std::string::String;
use std::vec::Vec;

use super::{Alignment, EngineOptions, HostError, Translation};
use crate::{Error, Model, Segment};

/// The language that `first` hands to `second`: whichever either can name, or else English.
pub(super) fn middle_language(
    first: &Model,
    second: &Model,
    options: &EngineOptions,
) -> Result<String, HostError> {
    let written = first.direction(options.from.as_deref(), None).map(|pair| pair.to);
    let read = second.direction(None, options.to.as_deref()).map(|pair| pair.from);
    let middle = [written, read].into_iter().flatten().find(|code| !code.is_empty());
    let middle = middle.unwrap_or("en");
    match second.direction(Some(middle), None) {
        Err(Error::UnknownLanguage) => Err(HostError::Pivot(middle.into())),
        _ => Ok(middle.into()),
    }
}

/// One translation from two, of which `second` translates the text of `first`.
pub(super) fn compose((first, mut second): (&Translation, Translation)) -> Translation {
    second.segments = compose_segments(&first.segments, &second.segments);
    let alignments = second.alignments.into_iter().filter_map(|Alignment { source, target }| {
        Some(Alignment { source: first.source_of(&source)?, target })
    });
    second.alignments = alignments.collect();
    second.source_words = first.source_words;
    second.output_tokens += first.output_tokens;
    second.cut_lines.extend(&first.cut_lines);
    second.cut_lines.sort_unstable();
    second.cut_lines.dedup();
    second
}

/// The two steps may cut the middle text differently. Segments that overlap there become one, which
/// is as sure and as complete as the worst of them.
fn compose_segments(first: &[Segment], second: &[Segment]) -> Vec<Segment> {
    let (mut first, mut second) = (first.iter().peekable(), second.iter().peekable());
    // Where each step's latest segment ends: `back` in the middle text and the source, `forth` in
    // the middle text and the target. Text between segments is copied, so `across` can carry a
    // later place of the middle text over to the other one.
    let (mut back, mut forth) = ((0, 0), (0, 0));
    let across = |(middle, other): (usize, usize), at: usize| other + at - middle;
    let mut composed = Vec::new();
    loop {
        let starts = [first.peek().map(|s| s.target.start), second.peek().map(|s| s.source.start)];
        let Some(start) = starts.into_iter().flatten().min() else { return composed };
        let (source, target) = (across(back, start), across(forth, start));
        let (mut end, mut tokens, mut confidence, mut complete) = (start, 0, 1.0f32, true);
        loop {
            let overlaps = |at| at == start || at < end;
            let (part, middle_end) = if let Some(part) = first.next_if(|s| overlaps(s.target.start))
            {
                back = (part.target.end, part.source.end);
                (part, back.0)
            } else if let Some(part) = second.next_if(|s| overlaps(s.source.start)) {
                forth = (part.source.end, part.target.end);
                tokens += part.tokens;
                (part, forth.0)
            } else {
                break;
            };
            end = end.max(middle_end);
            (confidence, complete) = (confidence.min(part.confidence), complete && part.complete);
        }
        let (source, target) = (source..across(back, end), target..across(forth, end));
        composed.push(Segment { source, target, tokens, confidence, complete });
    }
}

#[cfg(test)]
mod tests {
    use core::ops::Range;

    use super::*;

    fn segment(source: Range<usize>, target: Range<usize>, confidence: f32) -> Segment {
        Segment { source, target, tokens: 0, confidence, complete: confidence > 0.2 }
    }

    #[test]
    fn segments_and_words_lead_from_the_source_to_the_last_language() {
        let word = |source, target| Alignment { source, target };
        // "  Olá. Vem cá." becomes "  Hi. Come. Here.", and then "  Salut. Viens. Ici."
        let first = Translation {
            segments: [segment(2..7, 2..5, 0.9), segment(8..16, 6..17, 0.7)].into(),
            alignments: [word(2..6, 2..4), word(8..11, 6..10), word(12..15, 12..16)].into(),
            cut_lines: [3].into(),
            ..Translation::default()
        };
        let second = Translation {
            segments: [
                segment(2..5, 2..8, 0.8),
                segment(6..11, 9..15, 0.9),
                segment(12..17, 16..20, 0.1),
            ]
            .into(),
            alignments: [word(2..4, 2..7), word(6..10, 9..14), word(12..16, 16..19)].into(),
            cut_lines: [1, 3].into(),
            ..Translation::default()
        };
        let both = compose((&first, second));
        assert_eq!(both.segments, [segment(2..7, 2..8, 0.8), segment(8..16, 9..20, 0.1)]);
        assert_eq!(both.alignments, [word(2..6, 2..7), word(8..11, 9..14), word(12..15, 16..19)]);
        assert_eq!(both.cut_lines, [1, 3]);
    }

    #[test]
    fn a_segment_that_only_one_step_translates_is_kept() {
        let (first, second) = ([segment(0..4, 0..2, 0.5)], [segment(3..6, 3..9, 0.6)]);
        assert_eq!(
            compose_segments(&first, &second),
            [segment(0..4, 0..2, 0.5), segment(5..8, 3..9, 0.6)]
        );
    }
}
