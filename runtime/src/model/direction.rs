//! The language pairs that a model translates.

use core::fmt;

use super::parts::File;
use crate::format::DirectionRecord;

/// A language pair, and the tokens that ask the model for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Direction<'m> {
    /// The source language's code; empty if the checkpoint did not say.
    pub from: &'m str,
    /// The target language's code; empty if the checkpoint did not say.
    pub to: &'m str,
    /// Tokens that go before the source text.
    pub source_prefix: &'m [u32],
    /// Tokens that go after it.
    pub source_suffix: &'m [u32],
}

impl<'m> Direction<'m> {
    pub(super) fn new(file: File<'m>, record: &DirectionRecord) -> Option<Self> {
        Some(Self {
            from: file.text(record.from)?,
            to: file.text(record.to)?,
            source_prefix: file.slice(record.source_prefix)?,
            source_suffix: file.slice(record.source_suffix)?,
        })
    }

    /// A language that either side leaves open matches any.
    pub(super) fn matches(&self, from: Option<&str>, to: Option<&str>) -> bool {
        let same = |own: &str, asked: Option<&str>| {
            own.is_empty() || asked.is_none_or(|asked| asked.eq_ignore_ascii_case(own))
        };
        same(self.from, from) && same(self.to, to)
    }
}

impl fmt::Display for Direction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] = [self.from, self.to].map(|code| if code.is_empty() { "?" } else { code });
        write!(f, "{from} to {to}")
    }
}
