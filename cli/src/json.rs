//! What `pocketmt translate --json` writes.

use std::ops::Range;

use pocketmt::Translation;
use serde_json::{Value, json};

/// A line of JSON for each line of `source`, whose place in the input `line_number` tells.
pub fn lines(source: &str, all: &Translation, line_number: impl Fn(usize) -> usize) -> String {
    let lines = all.lines(source).enumerate().map(|(index, (source, line))| {
        let pair = |from: &Range<usize>, to: &Range<usize>| {
            json!({ "source": [from.start, from.end], "target": [to.start, to.end] })
        };
        let segments = line.segments.iter().map(|segment| {
            let mut object = pair(&segment.source, &segment.target);
            object["confidence"] = json!((f64::from(segment.confidence) * 1e4).round() / 1e4);
            object["complete"] = json!(segment.complete);
            object
        });
        let alignments = line.alignments.iter().map(|word| pair(&word.source, &word.target));
        let object = json!({
            "line": line_number(index),
            "source": source,
            "target": line.text,
            "segments": segments.collect::<Value>(),
            "alignments": alignments.collect::<Value>(),
        });
        object.to_string() + "\n"
    });
    lines.collect()
}
