//! Finds loops and omissions, from the tokens of a source and of its translation.

use core::ops::Range;

/// What a translation's tokens are judged against.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Expectation {
    pub tokens: usize,
    repeated: usize,
}

impl Expectation {
    pub fn new(source: &[u32]) -> Self {
        Self { tokens: source.len(), repeated: repetition(source).len() }
    }

    /// How many of a translation's tokens come before it starts to loop or to ramble, if it does.
    pub fn overrun(self, tokens: &[u32]) -> Option<usize> {
        let (repeated, most) = (repetition(tokens), 5 * self.tokens / 2 + 8);
        if repeated.len() > 2 * self.repeated + 2 {
            return Some(repeated.start.min(most));
        }
        (tokens.len() > most).then_some(most)
    }

    /// Whether a translation is too short to have it all. Short sources vary too much to tell.
    pub fn is_short(self, tokens: &[u32]) -> bool {
        100 * (tokens.len() + 2) < 60 * self.tokens && self.tokens >= 10
    }
}

/// The longest stretch that only repeats what is just before it: a phrase once, or a word twice.
fn repetition(tokens: &[u32]) -> Range<usize> {
    const PHRASE: usize = 8;
    let mut longest = 0..0;
    for period in 1..=(tokens.len() / 2).min(24) {
        let mut start = period;
        for at in period..tokens.len() {
            if tokens[at] != tokens[at - period] {
                start = at + 1;
            }
            let len = at + 1 - start;
            if len > longest.len() && len >= if period < PHRASE { 2 * period } else { period } {
                longest = start..at + 1;
            }
        }
    }
    longest
}
