//! The two sides of a translation, each with a vocabulary and embeddings of its own.

use std::fmt;
use std::path::PathBuf;

use crate::family::Hints;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Source,
    Target,
}

impl Side {
    /// The side that a file's or tensor's name speaks of, if just one.
    pub fn named_by(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let mentions = |starts: &[&str]| {
            let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
            words.any(|word| starts.iter().any(|start| word.starts_with(start)))
        };
        let source = mentions(&["src", "source", "enc", "input"]);
        let target = mentions(&["tgt", "trg", "target", "dec", "output"]);
        (source != target).then_some(if source { Self::Source } else { Self::Target })
    }

    /// Whether something of this name could be this side's.
    pub fn may_own(self, name: &str) -> bool {
        Self::named_by(name).is_none_or(|named| named == self)
    }

    pub fn pick<T>(self, source: T, target: T) -> T {
        if self == Self::Source { source } else { target }
    }

    /// The vocabulary file that the user gave for this side.
    pub fn given_file(self, hints: &Hints) -> Option<&PathBuf> {
        self.pick(&hints.source_vocab, &hints.target_vocab).as_ref().or(hints.vocab.as_ref())
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.pick("source", "target"))
    }
}
