//! A call's options, which are the command's flags in camel case.

use pocketmt::documents::Format;
use pocketmt::{EngineOptions, HostError, Kernels, Model, Sampling, Terms, TextHandling};
use serde_json::{Map, Value};

use crate::failure::Failure;

/// The options that have not been read yet.
pub struct Options(pub Map<String, Value>);

impl Options {
    /// What every job takes.
    fn engine(&mut self) -> Result<EngineOptions, Failure> {
        let kernels = |value: &Value| Kernels::named(value.as_str()?);
        Ok(EngineOptions {
            from: self.text("from")?,
            to: self.text("to")?,
            beam: self.count("beam")?,
            full_vocabulary: self.flag("fullVocab")?,
            kernels: self.take("kernels", "simd128 or portable", kernels)?.unwrap_or_default(),
            ..EngineOptions::default()
        })
    }

    pub fn for_texts(&mut self) -> Result<EngineOptions, Failure> {
        let glossary =
            self.take("glossary", "pairs of strings, or a sheet's text", terms)?.transpose()?;
        let text = TextHandling::chosen(self.flag("raw")?, self.flag("noSplit")?);
        if text == TextHandling::Raw && glossary.is_some() {
            return Err(Failure::option("raw takes no glossary"));
        }
        Ok(EngineOptions { text, glossary, batch: self.count("batch")?, ..self.engine()? })
    }

    pub fn for_prompts(&mut self, model: &Model) -> Result<EngineOptions, Failure> {
        let (temperature, top_p) = (self.number("temperature")?, self.number("topP")?);
        // A bigint comes as a string.
        let seed = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
        let seed = self.take("seed", "a whole number below 2⁶⁴", seed)?;
        Ok(EngineOptions {
            sampling: Sampling::chosen(model, temperature, self.count("topK")?, top_p, seed),
            min_output_tokens: self.count("minOutputTokens")?,
            max_output_tokens: self.count("maxOutputTokens")?,
            batch: Some(1),
            ..self.engine()?
        })
    }

    /// None for plain text.
    pub fn format(&mut self) -> Result<Option<Format>, Failure> {
        let format = |value: &Value| match value.as_str()? {
            "text" => Some(None),
            name => Format::named(name).map(Some),
        };
        Ok(self.take("format", "text, html, markdown, srt or vtt", format)?.flatten())
    }

    pub fn flag(&mut self, name: &str) -> Result<bool, Failure> {
        Ok(self.take(name, "true or false", Value::as_bool)?.unwrap_or(false))
    }

    /// Refuses whatever `job` has left unread.
    pub fn finish(self, job: &str) -> Result<(), Failure> {
        let unknown = |name| Failure::option(format!("{job} has no option {name}"));
        self.0.keys().next().map(unknown).map_or(Ok(()), Err)
    }

    fn text(&mut self, name: &str) -> Result<Option<String>, Failure> {
        self.take(name, "a string", |value| value.as_str().map(String::from))
    }

    fn count(&mut self, name: &str) -> Result<Option<usize>, Failure> {
        self.take(name, "a whole number below 2³²", |value| value.as_u64()?.try_into().ok())
    }

    fn number(&mut self, name: &str) -> Result<Option<f32>, Failure> {
        self.take(name, "a number", |value| Some(value.as_f64()? as f32))
    }

    fn take<T>(
        &mut self,
        name: &str,
        expected: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, Failure> {
        let wrong = || Failure::option(format!("{name} must be {expected}"));
        self.0.remove(name).map(|value| read(&value).ok_or_else(wrong)).transpose()
    }
}

fn terms(glossary: &Value) -> Option<Result<Terms, HostError>> {
    if let Value::String(sheet) = glossary {
        return Some(Terms::read(sheet.as_bytes(), Terms::SEPARATORS));
    }
    let pairs = glossary.as_array()?.iter().map(|pair| pair[0].as_str().zip(pair[1].as_str()));
    pairs.collect::<Option<_>>().map(Ok)
}
