//! Drawing a token by chance, alike on every chip.
//!
//! Probabilities become whole numbers, so that no sum depends on its order. The chance is a hash
//! of the seed, the source and the position, so that it does not depend on the batch.

use bytemuck::{cast_slice, cast_slice_mut};
use xxhash_rust::xxh64::xxh64;

use crate::Error;

/// Draws each token by its probability instead of searching for the best. The three settings
/// apply in this order, as in `transformers`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// Divides the logits: lower is tamer, and 0 always takes the best token.
    pub temperature: f32,
    /// Keeps only so many of the best tokens; 0 keeps all.
    pub top_k: usize,
    /// Keeps only the fewest best tokens that have this share of the probability; 1 keeps all.
    pub top_p: f32,
    /// The same seed, prompt and settings give the same text on every chip.
    pub seed: u64,
}

/// As `transformers` has them.
impl Default for Sampling {
    fn default() -> Self {
        Self { temperature: 1.0, top_k: 50, top_p: 1.0, seed: 0 }
    }
}

/// A search draws only through this pointer, so firmware that makes no `Sampler` links no sampling.
/// A trait object would not do: the optimiser fills in the table of an absent one.
pub(super) struct Sampler {
    sampling: Sampling,
    draw: fn(&Sampling, u64, u32, &mut [f32]) -> Option<u32>,
}

impl Sampler {
    pub fn new(sampling: Sampling) -> Self {
        Self { sampling, draw: Sampling::draw }
    }

    /// Where the chances for the reply to `source` come from.
    pub fn stream(&self, source: &[u32]) -> u64 {
        xxh64(cast_slice(source), self.sampling.seed)
    }

    /// The token at `position` of a `stream`, unless the `logits` are not numbers. It overwrites them.
    pub fn draw(&self, stream: u64, position: u32, logits: &mut [f32]) -> Option<u32> {
        (self.draw)(&self.sampling, stream, position, logits)
    }
}

impl Sampling {
    fn draw(&self, stream: u64, position: u32, logits: &mut [f32]) -> Option<u32> {
        let weights = self.weigh(logits);
        let chance = xxh64(&position.to_le_bytes(), stream);
        let mut left = ((u128::from(chance) * u128::from(mass(weights, 0))) >> 64) as u64;
        let reaches =
            |&weight: &u32| left.checked_sub(weight.into()).map(|rest| left = rest).is_none();
        weights.iter().position(reaches).map(|token| token as u32)
    }

    pub(crate) fn check(self) -> Result<Self, Error> {
        if !(0.0..=f32::MAX).contains(&self.temperature) {
            return Err(Error::Sampling("temperature must be a number from 0 up"));
        }
        if !(0.0..=1.0).contains(&self.top_p) {
            return Err(Error::Sampling("top_p must be from 0 to 1"));
        }
        Ok(self)
    }

    /// Turns `logits` into numbers that are in proportion to the tokens' probabilities.
    fn weigh<'l>(&self, logits: &'l mut [f32]) -> &'l [u32] {
        const BEST_WEIGHT: f32 = (1u32 << 31) as f32;
        let best = logits.iter().copied().fold(f32::MIN, f32::max);
        // The bits of positive floats are in the order of their values.
        logits.iter_mut().for_each(|logit| *logit = libm::fabsf(best - *logit));
        let cells: &mut [u32] = cast_slice_mut(logits);
        let widest_gap = match self.top_k {
            0 => u32::MAX,
            top_k => greatest(|bar| cells.iter().filter(|&&gap| gap < bar).count() < top_k),
        };
        let temperature = self.temperature.clamp(1e-20, 1e20);
        for cell in &mut *cells {
            let weight = || libm::expf(-f32::from_bits(*cell) / temperature) * BEST_WEIGHT;
            *cell = if *cell <= widest_gap { weight() as u32 } else { 0 };
        }
        if self.top_p < 1.0 {
            let needed = ((mass(cells, 0) as f64 * f64::from(self.top_p)) as u64).max(1);
            let least = greatest(|bar| mass(cells, bar) >= needed);
            cells.iter_mut().filter(|weight| **weight < least).for_each(|weight| *weight = 0);
        }
        cells
    }
}

/// The sum of the `weights` that are at least `bar`.
fn mass(weights: &[u32], bar: u32) -> u64 {
    weights.iter().map(|&weight| u64::from(if weight >= bar { weight } else { 0 })).sum()
}

/// The greatest number that `holds`, given that all below it do. This spares sorting a vocabulary.
fn greatest(holds: impl Fn(u32) -> bool) -> u32 {
    let bits = (0..u32::BITS).rev().map(|place| 1 << place);
    bits.fold(0, |found, bit| if holds(found | bit) { found | bit } else { found })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// This also runs on the emulated chips. The tokens are from NumPy's doubles and the `xxhash`
    /// package.
    #[test]
    fn every_chip_draws_the_same_tokens() {
        let plain = Sampling { top_k: 0, ..Sampling::default() };
        let narrow = Sampling { temperature: 2.5, top_k: 20, top_p: 0.8, seed: u64::MAX };
        for (sampling, tokens) in [
            (plain, [16, 79, 60, 65, 57, 8, 68, 30, 54, 60]),
            (narrow, [19, 19, 46, 90, 60, 46, 38, 60, 90, 16]),
        ] {
            let sampler = Sampler::new(sampling);
            for (position, token) in (0..).zip(tokens) {
                let mut logits: [f32; 101] =
                    core::array::from_fn(|at| (37 * at % 101) as f32 / 8.0);
                assert_eq!(
                    sampler.draw(sampler.stream(&[5, 6, 7]), position, &mut logits),
                    Some(token)
                );
            }
        }
    }
}
