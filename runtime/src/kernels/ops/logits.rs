//! Passes over a whole vocabulary's logits.

use bytemuck::{Pod, Zeroable};

use super::math::{exp, greatest};
use crate::format::{LANES, Vector};
use crate::kernels::isa::{Floats, Isa};
use crate::kernels::{Kernels, dispatch};

/// A token and how good it is.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Scored {
    pub score: f32,
    pub token: u32,
    /// The hypothesis that it would extend.
    pub parent: u32,
}

/// The best few of what it is offered, best first. Among equals the earlier offer wins.
pub struct Ranking<'a> {
    places: &'a mut [Scored],
    len: usize,
}

impl<'a> Ranking<'a> {
    pub fn new(places: &'a mut [Scored]) -> Self {
        Self { places, len: 0 }
    }

    /// The score that an offer must beat.
    #[inline]
    pub fn bar(&self) -> f32 {
        match self.places.last() {
            Some(last) if self.len == self.places.len() => last.score,
            _ => f32::MIN,
        }
    }

    #[inline]
    pub fn offer(&mut self, offer: Scored) {
        if offer.score > self.bar() {
            let place = self.ranked().partition_point(|held| held.score >= offer.score);
            self.len = self.places.len().min(self.len + 1);
            self.places.copy_within(place..self.len - 1, place + 1);
            self.places[place] = offer;
        }
    }

    pub fn ranked(&self) -> &[Scored] {
        &self.places[..self.len]
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }
}

impl Kernels {
    /// Offers every token to `ranking`.
    pub(crate) fn rank(self, logits: &[Vector], ranking: &mut Ranking) {
        dispatch!(self, |isa| {
            let mut next = 0;
            while let Some((index, lanes)) = next_above(isa, logits, next, ranking.bar()) {
                for lane in lanes {
                    let token = (index * LANES + lane) as u32;
                    ranking.offer(Scored { score: logits[index][lane], token, parent: 0 });
                }
                next = index + 1;
            }
        });
    }

    /// Lists tokens whose logits beat `bar`, from vector `*next` on, while `tokens` has room.
    /// Returns their count.
    pub(crate) fn list_above(
        self,
        logits: &[Vector],
        next: &mut usize,
        bar: f32,
        tokens: &mut [u32],
    ) -> usize {
        let mut len = 0;
        dispatch!(self, |isa| {
            while len + LANES <= tokens.len() {
                let Some((index, lanes)) = next_above(isa, logits, *next, bar) else {
                    *next = logits.len();
                    break;
                };
                for lane in lanes {
                    tokens[len] = (index * LANES + lane) as u32;
                    len += 1;
                }
                *next = index + 1;
            }
        });
        len
    }

    /// `ln Σ eˡᵒᵍⁱᵗ`, which turns logits into log-probabilities.
    pub(crate) fn log_sum_exp(self, logits: &[Vector]) -> f32 {
        /// Whole vectors further below the best than this are left out: they add under 10⁻⁵ each.
        const NEGLIGIBLE: f32 = 15.0;
        dispatch!(self, |isa| {
            let top = greatest(isa, logits);
            let (mut sum, mut next) = (isa.splat(0.0), 0);
            while let Some((index, _)) = next_above(isa, logits, next, top - NEGLIGIBLE) {
                sum = sum + exp(isa, isa.load(&logits[index]) - isa.splat(top));
                next = index + 1;
            }
            top + libm::logf(sum.sum())
        })
    }
}

/// The first vector from `start` on with lanes above `bar`, and those lanes.
#[inline(always)]
fn next_above<I: Isa>(
    isa: I,
    logits: &[Vector],
    start: usize,
    bar: f32,
) -> Option<(usize, impl Iterator<Item = usize> + use<I>)> {
    for (index, vector) in logits.iter().enumerate().skip(start) {
        let mask = isa.load(vector).above(isa.splat(bar));
        if mask != 0 {
            return Some((index, crate::set_bits(mask.into())));
        }
    }
    None
}
