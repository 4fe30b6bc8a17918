//! Lists a model's languages.

use std::vec;
use std::vec::Vec;

use crate::Model;

impl<'m> Model<'m> {
    /// Groups of source and target languages, in which any source goes with any target. Most
    /// models have a group for each pair. NLLB's 40,000 pairs are one group.
    pub fn language_groups(&self) -> Vec<(Vec<&'m str>, Vec<&'m str>)> {
        match self.languages().independent() {
            Some([from, to]) => vec![(from.collect(), to.collect())],
            None => self.directions().map(|pair| (vec![pair.from], vec![pair.to])).collect(),
        }
    }
}
