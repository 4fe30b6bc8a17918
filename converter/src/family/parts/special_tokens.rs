//! The start, end, unknown and padding tokens of a vocabulary that has no configuration.

use anyhow::{Context, Result};

use crate::flag_error::flag_error;
use crate::vocabulary::Vocabulary;

/// A kind of special token, and how to find it.
pub struct Special {
    role: &'static str,
    flag: &'static str,
    /// In order of preference. Those without brackets come last, since they can be words too.
    spellings: &'static [&'static str],
}

pub const START: Special = Special {
    role: "start",
    flag: "--bos",
    spellings: &[
        "<s>", "<bos>", "<sos>", "<BOS>", "<SOS>", "[BOS]", "[SOS]", "<start>", "BOS", "SOS",
    ],
};
pub const END: Special = Special {
    role: "end",
    flag: "--eos",
    spellings: &["</s>", "<eos>", "<EOS>", "[EOS]", "<end>", "EOS"],
};
pub const UNKNOWN: Special =
    Special { role: "unknown", flag: "--unk", spellings: &["<unk>", "<UNK>", "[UNK]", "UNK"] };
const PADDING: [&str; 5] = ["<pad>", "<blank>", "<PAD>", "[PAD]", "PAD"];

impl Special {
    /// The token that `hint` spells or numbers; without one, the first well-known spelling.
    pub fn find(&self, hint: Option<&str>, id_of: impl Fn(&str) -> Option<u32>) -> Result<u32> {
        let Self { role, flag, spellings } = self;
        match hint {
            Some(hint) => hint.parse().ok().or_else(|| id_of(hint)).with_context(|| {
                flag_error!("the {role} token `{hint}` is not in the vocabulary; check {flag}")
            }),
            None => spellings.iter().find_map(|spelling| id_of(spelling)).with_context(|| {
                flag_error!("the vocabulary has no well-known {role} token; give it with {flag}")
            }),
        }
    }

    pub fn find_in(&self, hint: Option<&str>, vocabulary: &Vocabulary) -> Result<u32> {
        self.find(hint, |spelling| vocabulary.id(spelling))
    }
}

pub fn is_well_known(word: &str) -> bool {
    [START.spellings, END.spellings, UNKNOWN.spellings, &PADDING]
        .iter()
        .any(|all| all.contains(&word))
}

/// The tokens that stand for no text, whether or not the model is known to use them.
pub fn silent(vocabulary: &Vocabulary) -> Vec<u32> {
    let spellings = PADDING.iter().chain(START.spellings);
    let bracketed = spellings.filter(|spelling| spelling.starts_with(['<', '[']));
    // A bare `PAD` is padding only among the first entries, where special tokens go.
    let bare = vocabulary.id("PAD").filter(|&id| id < 4);
    bracketed.filter_map(|spelling| vocabulary.id(spelling)).chain(bare).collect()
}
