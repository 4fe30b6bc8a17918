//! Errors, as `PocketmtError` has them.

use pocketmt::{Error, HostError};

pub struct Failure {
    pub code: &'static str,
    pub message: String,
}

impl Failure {
    pub fn new(code: &'static str, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn option(message: impl ToString) -> Self {
        Self::new("option", message)
    }
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        match error {
            HostError::Model(_) => Self::new("model", error),
            HostError::Languages { .. } => {
                Self::new("language", format!("{error}; choose with the options from and to"))
            }
            HostError::Pivot(_) => Self::new("language", error),
            HostError::OutOfMemory(_) => Self::new("memory", error),
            HostError::Translator(Error::Option { .. } | Error::Sampling(_)) => Self::option(error),
            _ => Self::new("input", error),
        }
    }
}
