//! What can go wrong where there is an operating system.

use std::io;
use std::string::{String, ToString};

use super::stream::MAX_LINE_BYTES;
use crate::{Error, Model, ModelError};

/// Why a file cannot be opened or a text cannot be translated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HostError {
    /// The operating system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is no usable model.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The translator refused.
    #[error(transparent)]
    Translator(#[from] Error),
    /// A document cannot be read or written.
    #[cfg(feature = "documents")]
    #[error(transparent)]
    Document(#[from] crate::documents::DocumentError),
    /// The languages asked for do not pick one of the model's directions.
    #[error("{problem} (it has {directions})")]
    Languages {
        /// Whether they pick none or several.
        problem: Error,
        /// A list of the model's directions.
        directions: String,
    },
    /// A glossary has headings for more than two languages.
    #[error("it has more than two languages; keep only the source's column and then the target's")]
    GlossaryColumns,
    /// The first model of a pivot writes this language, and the second does not read it.
    #[error("the first model writes {0}, which the second does not read; check their order")]
    Pivot(String),
    /// A prompt was given to a pivot.
    #[error("one model answers a prompt, and this engine has several; name only one")]
    PivotPrompt,
    /// The buffer cannot be had.
    #[error("these options need {0} bytes of memory for each thread; use a smaller batch or beam")]
    OutOfMemory(usize),
    /// The numbered line is not valid text.
    #[error("line {0} is not valid text; save it as UTF-8")]
    Encoding(usize),
    /// The numbered line is too long to hold.
    #[error("line {0} is longer than {limit} MiB; add line breaks", limit = MAX_LINE_BYTES >> 20)]
    LongLine(usize),
}

impl HostError {
    /// A `problem` of [`Model::direction`], with the directions that `model` does have.
    pub fn languages(problem: Error, model: &Model) -> Self {
        Self::Languages { problem, directions: model.languages().to_string() }
    }

    /// Whether the caller's own callback stopped the work.
    pub fn is_cancelled(&self) -> bool {
        matches!(self, Self::Translator(Error::Cancelled))
    }
}
