//! Int8 products after a ReLU, without VNNI. Counted from their zero such inputs are unsigned, as
//! `pmaddubsw` wants them, and each row skips the quads in which it has only zeros.

use core::arch::x86_64::*;

use arrayvec::ArrayVec;
use bytemuck::{Zeroable, cast, cast_slice};

use super::{Plain, Sums};
use crate::format::{GROUP, Int8Group, Quad};
use crate::kernels::isa::{InputGroup, Isa, row_of};
use crate::kernels::ops::{InputScale, Output, Quantized};
use crate::set_bits;

/// How a ReLU's zeros are stored.
const ZERO: i8 = -127;
/// The most that two inputs may add up to, if their products are not to saturate 16 bits.
const PAIR_LIMIT: i16 = 256;
/// Groups whose quads have a bit each in a `u64`.
const STRETCH: usize = 8;
/// The most terms that a group of one row can take: two for each quad.
const TERMS_A_GROUP: usize = GROUP / 2;
/// The most terms, and rows, that share one pass over the weights.
const TERMS: usize = 4096;
const ROWS: usize = 96;

/// Four unsigned inputs, and which quad of a panel they multiply.
struct Term {
    quad: u32,
    inputs: u32,
}

/// Whether rows with these `scales`, of so many `groups`, can go this way.
pub fn suits(scales: &[InputScale], groups: usize) -> bool {
    groups * TERMS_A_GROUP <= TERMS && scales.iter().all(|scale| scale.zero == ZERO.into())
}

/// The whole product. It moves the zero points of `x`.
#[inline(always)]
pub fn multiply(isa: Plain, weights: &[Int8Group], x: &mut Quantized, mut output: Output) {
    let groups = weights.len() / output.factors.len();
    x.scales[..output.rows].iter_mut().for_each(|scale| scale.zero = 0);
    let mut first = 0;
    while first < output.rows {
        let (mut terms, mut ends) = (ArrayVec::new(), ArrayVec::<_, ROWS>::new());
        for row in (first..output.rows).take(ROWS) {
            if terms.remaining_capacity() < groups * TERMS_A_GROUP {
                break;
            }
            list(isa, &x.groups[row / 2 * groups..][..groups], row % 2, &mut terms);
            ends.push(terms.len());
        }
        for (panel, weights) in weights.chunks_exact(groups).enumerate() {
            let quads: &[Quad] = cast_slice(weights);
            // Each row prefetches its share of the next panel. A few rows would not read most of it.
            let share = if ends.len() > 4 { quads.len().div_ceil(ends.len()) } else { 0 };
            let mut start = 0;
            for (nth, &end) in ends.iter().enumerate() {
                for quad in nth * share..(nth + 1) * share {
                    isa.prefetch(quads.as_ptr_range().end.wrapping_add(quad).cast());
                }
                let sums = product(isa, quads, &terms[start..end]);
                output.finish_integers(isa, first + nth, panel, [[sums]], x.scales);
                start = end;
            }
        }
        first += ends.len();
    }
}

/// Appends the terms of one row of a `pair`.
#[inline(always)]
fn list(isa: Plain, pair: &[InputGroup], half: usize, terms: &mut ArrayVec<Term, TERMS>) {
    for (first, stretch) in (0..).step_by(u64::BITS as usize).zip(pair.chunks(STRETCH)) {
        let (mut quads, mut nonzero, mut large) = ([[0; GROUP / 4]; STRETCH], 0, 0);
        for (nth, group) in stretch.iter().enumerate() {
            let unsigned =
                avx2!(_mm256_sub_epi8(cast(row_of(group, half)), _mm256_set1_epi8(ZERO)));
            nonzero |= quads_above(isa, unsigned, 0) << (8 * nth);
            large |= quads_above(isa, unsigned, PAIR_LIMIT) << (8 * nth);
            quads[nth] = cast::<_, [u32; GROUP / 4]>(unsigned);
        }
        // A quad with a large pair takes two terms, each with one input of every pair.
        for (bits, kept) in [(nonzero & !large, !0), (large, 0x00ff_00ff), (large, 0xff00_ff00)] {
            for quad in set_bits(bits) {
                let inputs = quads.as_flattened()[quad] & kept;
                terms.push(Term { quad: first + quad as u32, inputs });
            }
        }
    }
}

/// A bit for each quad in which either pair adds up to more than `limit`.
#[inline(always)]
fn quads_above(_: Plain, unsigned: __m256i, limit: i16) -> u64 {
    avx2! {
        let pairs = _mm256_maddubs_epi16(unsigned, _mm256_set1_epi8(1));
        let above = _mm256_cmpgt_epi16(pairs, _mm256_set1_epi16(limit));
        _mm256_movemask_ps(cast(_mm256_or_si256(above, _mm256_slli_epi32::<16>(above)))) as u64
    }
}

#[inline(always)]
fn product(isa: Plain, panel: &[Quad], terms: &[Term]) -> Sums {
    let mut sums = Sums::zeroed();
    for &Term { quad, inputs } in terms {
        let weights = isa.load_quad(&panel[quad as usize]);
        sums = both!(|i| {
            let pairs = _mm256_maddubs_epi16(_mm256_set1_epi32(cast(inputs)), weights[i]);
            _mm256_add_epi32(sums[i], _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
        });
    }
    sums
}
