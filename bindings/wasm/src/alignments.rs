//! A translation's spans, in the UTF-16 units that JavaScript's strings count.

use std::ops::Range;

use pocketmt::Translation;
use serde_json::{Value, json};

pub fn describe(source: &str, translation: Translation) -> Value {
    let translation = translation.recounted(source, char::len_utf16);
    let span = |range: &Range<usize>| [range.start, range.end];
    let spans = |source, target| json!({ "source": span(source), "target": span(target) });
    let segments = translation.segments.iter().map(|segment| {
        let mut object = spans(&segment.source, &segment.target);
        object["confidence"] = segment.confidence.into();
        object["complete"] = segment.complete.into();
        object
    });
    let words = translation.alignments.iter().map(|word| spans(&word.source, &word.target));
    json!({
        "source": source,
        "target": translation.text,
        "segments": segments.collect::<Value>(),
        "alignments": words.collect::<Value>(),
    })
}
