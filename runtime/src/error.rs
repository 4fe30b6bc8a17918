//! What can go wrong, with what was needed and what was found.

/// Why some bytes cannot be used as a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The named part contradicts the rest of the file.
    #[error("the model's {0} is malformed; convert the model again")]
    Malformed(&'static str),
}
