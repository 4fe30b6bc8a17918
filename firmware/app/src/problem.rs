//! Everything that the board may have to say instead of an answer.

use core::fmt;

use pocketmt::{Error, ModelError};

use crate::protocol::MAX_LINE_BYTES;

#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Problem {
    #[error("the line is longer than {MAX_LINE_BYTES} bytes; send it in parts")]
    LongLine,
    #[error("the line is not UTF-8 text; set the terminal to UTF-8")]
    Encoding,
    #[error("some bytes were lost; check the baud rate, and wait for each answer")]
    LostBytes,
    #[error("no such command; /help lists them")]
    UnknownCommand,
    #[error("write {0}")]
    Usage(&'static str),
    #[error("there is no model on this board; put one there with `pocketmt flash`")]
    NoModel,
    #[error("{0}")]
    Model(ModelError),
    #[error(
        "the model needs {needed} bytes of RAM and this board has {found}; \
         use a smaller beam, or convert it with a smaller --max-tokens"
    )]
    Ram { needed: usize, found: usize },
    #[error("{0}; see /info, and pick with /languages")]
    Languages(Error),
    #[error("{0}")]
    Translator(Error),
}

impl From<ModelError> for Problem {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Empty | ModelError::Foreign => Self::NoModel,
            error => Self::Model(error),
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::ShortBuffer { needed, found } => Self::Ram { needed, found },
            Error::UnknownLanguage | Error::AmbiguousLanguage => Self::Languages(error),
            error => Self::Translator(error),
        }
    }
}

impl From<fmt::Error> for Problem {
    fn from(error: fmt::Error) -> Self {
        Self::Translator(error.into())
    }
}
