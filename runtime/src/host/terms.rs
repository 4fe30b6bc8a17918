//! A glossary of any size, which owns its terms.

use std::collections::HashMap;
use std::string::String;
use std::vec::Vec;

use crate::Glossary;

/// A [`Glossary`] that owns its terms. Collect it from pairs, or [`read`](Self::read) it.
#[derive(Clone, Debug, Default)]
pub struct Terms(pub(super) HashMap<[char; 2], Vec<(String, String)>>);

impl Terms {
    /// The glossary for the second model of a pivot: the translations of these terms, each to be
    /// left as it is.
    pub fn settled(&self) -> Self {
        let pairs = self.0.values().flatten();
        pairs.map(|(term, new)| (if new.is_empty() { term } else { new }.as_str(), "")).collect()
    }
}

/// Terms are filed under their first two characters, with no regard to case, and with all that is
/// no letter or digit taken for a space.
fn key(start: [char; 2]) -> [char; 2] {
    start.map(|c| if c.is_alphanumeric() { c.to_lowercase().next().unwrap_or(c) } else { ' ' })
}

/// Space is tidied, line breaks included, and pairs with no term are dropped.
impl<S: AsRef<str>> FromIterator<(S, S)> for Terms {
    fn from_iter<I: IntoIterator<Item = (S, S)>>(pairs: I) -> Self {
        let tidy = |cell: S| cell.as_ref().split_whitespace().collect::<Vec<_>>().join(" ");
        let mut terms = Self::default();
        for (term, translation) in pairs {
            let (term, translation) = (tidy(term), tidy(translation));
            let mut chars = term.chars();
            if let Some(first) = chars.next() {
                let key = key([first, chars.next().unwrap_or(' ')]);
                terms.0.entry(key).or_default().push((term, translation));
            }
        }
        terms
    }
}

impl Glossary for Terms {
    fn candidates<'g>(&'g self, start: [char; 2], each: &mut dyn FnMut(&'g str, &'g str)) {
        // A term of one character is filed as if a space followed it.
        let lists = [start, [start[0], ' ']].map(|start| self.0.get(&key(start)));
        lists
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|(term, translation)| each(term, translation));
    }
}
