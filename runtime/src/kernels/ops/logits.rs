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
    /// Lists in `tokens`, in order, about `count` tokens with the best `estimates`. Returns how
    /// many there are. `peaks` and `hits` are scratch, the latter as long as `tokens`.
    pub(crate) fn shortlist(
        self,
        estimates: &[Vector],
        count: usize,
        peaks: &mut [Vector],
        hits: &mut [u32],
        tokens: &mut [u32],
    ) -> usize {
        dispatch!(self, |isa| {
            let bar = isa.splat(bar_for(isa, estimates, count, peaks));
            // Hits are rare and fall at random, so a branch on each would be mispredicted.
            let mut found = 0;
            for (index, vector) in estimates.iter().enumerate() {
                let Some(hit) = hits.get_mut(found) else { break };
                let lanes = isa.load(vector).above(bar);
                *hit = (index as u32) << LANES | u32::from(lanes);
                found += usize::from(lanes != 0);
            }
            let mut len = 0;
            for &hit in &hits[..found] {
                for lane in crate::set_bits(u64::from(hit as u16)) {
                    let Some(token) = tokens.get_mut(len) else { break };
                    *token = (hit >> LANES) * LANES as u32 + lane as u32;
                    len += 1;
                }
            }
            len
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

/// A value that at least `count` estimates beat, and not many more. It is found by bisection
/// among `peaks`, which each keep the greatest of a few estimates.
#[inline(always)]
fn bar_for<I: Isa>(isa: I, estimates: &[Vector], count: usize, peaks: &mut [Vector]) -> f32 {
    /// No token this far below the best estimate has a chance.
    const RANGE: f32 = 64.0;
    peaks.fill([f32::MIN; LANES]);
    for fold in estimates.chunks(peaks.len()) {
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
}
