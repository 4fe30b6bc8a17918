//! Passes over a whole vocabulary's logits.

use bytemuck::{Pod, Zeroable};

use super::math::{exp, greatest};
use crate::format::Vector;
use crate::kernels::isa::Floats;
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
    /// A value that at least `count` of `estimates` beat, and not many more. It overwrites them.
    pub(crate) fn bar(self, estimates: &mut [Vector], count: usize) -> f32 {
        /// No token this far below the best estimate has a chance.
        const RANGE: f32 = 64.0;
        // The best few rarely share a lane, so it is enough to bisect among the lanes' peaks.
        let (peaks, rest) = estimates.split_at_mut(count.div_ceil(2).min(estimates.len()));
        dispatch!(self, |isa| {
            for fold in rest.chunks(peaks.len()) {
                for (peak, vector) in peaks.iter_mut().zip(fold) {
                    *peak = isa.load(peak).max(isa.load(vector)).to_array();
                }
            }
            let (mut bar, mut step) = (greatest(isa, peaks) - RANGE, RANGE);
            for _ in 0..10 {
                step /= 2.0;
                let mut above = 0;
                for peak in &*peaks {
                    above += isa.load(peak).above(isa.splat(bar + step)).count_ones() as usize;
                }
                bar += if above >= count { step } else { 0.0 };
            }
            bar
        })
    }

    /// `ln Σ eˡᵒᵍⁱᵗ`, which turns logits into log-probabilities.
    pub(crate) fn log_sum_exp(self, logits: &[Vector]) -> f32 {
        dispatch!(self, |isa| {
            let top = greatest(isa, logits);
            let mut sum = isa.splat(0.0);
            for vector in logits {
                sum = sum + exp(isa, isa.load(vector) - isa.splat(top));
            }
            top + libm::logf(sum.sum())
        })
    }
}
