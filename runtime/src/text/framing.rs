//! Other ways to show the model the same text.
//!
//! A model that has learnt from badly paired text answers some plain sentences with stock ones.
//! Shown as speech, the same sentence reminds it of better data.

use super::buffer::Buffer;
use super::lexicon::Lexicon;
use super::scan::{Scan, is_whitespace};
use super::sentences::is_terminator;

/// What is put around a draft, in the order that they are tried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Framing {
    #[default]
    Plain,
    /// After a dash, as a line of dialogue.
    Dash,
    Quotes,
    /// After a dash and with a small first letter, so that the word is not taken for a name. It is
    /// the last resort, as it can turn a command into a fragment.
    Small,
}

impl Framing {
    /// The most tokens that a framing adds.
    pub const TOKENS: usize = 4;

    pub fn next(self) -> Option<Self> {
        match self {
            Self::Plain => Some(Self::Dash),
            Self::Dash => Some(Self::Quotes),
            Self::Quotes => Some(Self::Small),
            Self::Small => None,
        }
    }

    /// What goes before the text.
    pub fn opening(self, lexicon: &Lexicon) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Dash | Self::Small if lexicon.partner('–') == '–' => "– ",
            Self::Dash | Self::Small => "- ",
            Self::Quotes => "\"",
        }
    }

    /// Takes the framing off the `reply` to `source`, and moves none of its words. False if quotes
    /// are left, or cannot be told from the source's.
    pub fn remove(self, source: &str, reply: &mut Buffer) -> bool {
        let is_mark = match self {
            Self::Plain => return true,
            Self::Dash | Self::Small => |c| matches!(c, ' ' | '-' | '‐'..='―'),
            Self::Quotes => |c| c == ' ' || is_double_quote(c),
        };
        reply.blank(reply.as_str().run(is_mark).len());
        if self != Self::Quotes {
            return true;
        }
        let text = reply.as_str().without_end(is_whitespace);
        let closed = text.without_end(is_terminator);
        if is_double_quote(closed.last()) {
            reply.truncate(closed.without_end(is_mark).len());
        }
        !reply.as_str().has(is_double_quote) && !source.has(is_double_quote)
    }
}

fn is_double_quote(c: char) -> bool {
    matches!(c, '"' | '“'..='‟' | '«' | '»' | '「'..='』')
}
