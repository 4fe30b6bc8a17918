//! A translation as dicts, like those of `pocketmt translate --json`, but counted in characters.

use std::ops::Range;

use pocketmt::Translation;
use pyo3::IntoPyObject;

type Span = (usize, usize);

#[derive(IntoPyObject)]
pub struct Details {
    source: String,
    target: String,
    segments: Vec<Segment>,
    alignments: Vec<Alignment>,
}

#[derive(IntoPyObject)]
struct Segment {
    source: Span,
    target: Span,
    confidence: f32,
    complete: bool,
}

#[derive(IntoPyObject)]
struct Alignment {
    source: Span,
    target: Span,
}

impl Details {
    pub fn of(source: &str, translation: Translation) -> Self {
        let translation = translation.recounted(source, |_| 1);
        let span = |range: &Range<usize>| (range.start, range.end);
        let segments = translation.segments.iter().map(|segment| Segment {
            source: span(&segment.source),
            target: span(&segment.target),
            confidence: segment.confidence,
            complete: segment.complete,
        });
        let alignments = translation
            .alignments
            .iter()
            .map(|word| Alignment { source: span(&word.source), target: span(&word.target) });
        let (segments, alignments) = (segments.collect(), alignments.collect());
        Self { source: source.into(), target: translation.text, segments, alignments }
    }
}
