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

    /// A language that either side leaves open matches any, and `de` matches `de-AT`.
    pub(super) fn matches(&self, from: Option<&str>, to: Option<&str>) -> bool {
        let same = |own: &str, asked: Option<&str>| {
            let spellings = asked.map(|asked| [asked, without_region(asked)]);
            own.is_empty()
                || spellings.is_none_or(|all| all.iter().any(|code| code.eq_ignore_ascii_case(own)))
        };
        same(self.from, from) && same(self.to, to)
    }
}

/// A script, as in `zh-Hant`, changes the text too much to be dropped like a region.
fn without_region(code: &str) -> &str {
    code.split_once(['-', '_'])
        .filter(|(_, rest)| rest.len() == 2)
        .map_or(code, |(language, _)| language)
}

impl fmt::Display for Direction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] = [self.from, self.to].map(|code| if code.is_empty() { "?" } else { code });
        write!(f, "{from} to {to}")
    }
}
