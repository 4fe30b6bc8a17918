//! What several commands tell their user: tables of figures, `--stats` and warnings.

use std::io::{self, Write};
use std::time::Instant;

use anyhow::Result;
use pocketmt::Translation;
use serde_json::{Value, json};

/// Prints an object as JSON, or as a line for each of its fields.
pub fn print(report: &Value, as_json: bool) -> Result<()> {
    let mut out = io::stdout();
    if as_json {
        return Ok(writeln!(out, "{report}")?);
    }
    for (name, value) in report.as_object().into_iter().flatten() {
        writeln!(out, "{:<18}{}", name.replace('_', " "), plain(value))?;
    }
    Ok(())
}

fn plain(value: &Value) -> String {
    let field =
        |(name, value): (&String, _)| format!("{} {}", name.replace('_', " "), plain(value));
    match value {
        Value::Null => "none".into(),
        Value::String(text) if text.is_empty() => "not stated".into(),
        // A model file is a stranger's, and must not send commands to the terminal.
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => fields.iter().map(field).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// The figures of `--stats`.
pub struct Stats {
    started: Instant,
    source_words: usize,
    output_tokens: usize,
}

impl Stats {
    pub fn start() -> Self {
        Self { started: Instant::now(), source_words: 0, output_tokens: 0 }
    }

    pub fn add(&mut self, translation: &Translation) {
        self.source_words += translation.source_words;
        self.output_tokens += translation.output_tokens;
    }

    pub fn tell(&self) {
        let figures = json!({
            "source_words": self.source_words,
            "output_tokens": self.output_tokens,
            "seconds": self.started.elapsed().as_secs_f64(),
        });
        tell!("{figures}");
    }
}

pub fn warn_of_cut(line: usize) {
    tell!("warning: line {line}: the model did not finish, so its output was cut short");
}
