//! Failures that the user mends with a flag.

/// A failure that an option, such as one of the [`Hints`](crate::family::Hints) or
/// [`Settings`](crate::Settings), can mend. The message names it as the command's flag.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct FlagError(pub String);

/// As `format!`, for a [`FlagError`].
macro_rules! flag_error {
    ($($message:tt)*) => { $crate::FlagError(format!($($message)*)) };
}
pub(crate) use flag_error;

impl FlagError {
    /// The message, with each flag rewritten by `spell`, which is given a name such as `max-tokens`.
    pub fn spelled(&self, spell: impl Fn(&str) -> String) -> String {
        let words = self.0.split(' ').map(|word| match word.strip_prefix("--") {
            Some(rest) => {
                let name = rest.trim_end_matches([',', ';', ')']);
                spell(name) + &rest[name.len()..]
            }
            None => word.to_owned(),
        });
        words.collect::<Vec<_>>().join(" ")
    }
}
