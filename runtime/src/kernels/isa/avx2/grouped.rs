//! Int4 products without VNNI. As in [`nibbles`](crate::kernels::isa::nibbles) the weights are
//! never unpacked, and here that pays for any number of rows: a nibble is so small that a whole
//! group's products add up in 16 bits.

use core::arch::x86_64::*;

use bytemuck::{Zeroable, cast, cast_slice_mut};

use super::{Plain, STEP_TO_EACH_WORD, Sums, pinned, registers};
use crate::format::{GROUP, Int4Group};
use crate::kernels::isa::nibbles::NibbleDot;
use crate::kernels::isa::{InputGroup, Isa, array_of, row_of};
use crate::kernels::ops::{InputScale, Output, Quantized};

/// How many bytes ahead of their turn weights are fetched.
const AHEAD: usize = 2048;

/// The sum of each row of an [`InputGroup`], in the low half of a word.
type Totals = [[i16; 2]; 2];

/// The whole product. It keeps totals in the spare room of `x`.
#[inline(always)]
pub fn multiply(isa: Plain, weights: &[Int4Group], x: &mut Quantized, mut output: Output) {
    let (rows, groups) = (output.rows, weights.len() / output.factors.len());
    let (inputs, spare) = x.groups.split_at_mut(rows.div_ceil(2) * groups);
    let totals: &mut [Totals] = cast_slice_mut(spare);
    for (totals, pair) in totals.iter_mut().zip(&*inputs) {
        *totals = array_of(|row| [row_of(pair, row).into_iter().map(i16::from).sum(), 0]);
    }
    let inputs = Inputs { isa, groups: inputs, totals, scales: x.scales };
    for (panel, weights) in weights.chunks_exact(groups).enumerate() {
        let upcoming = weights.as_ptr().cast::<u8>().wrapping_add(AHEAD);
        for line in 0..size_of_val(weights).div_ceil(64) {
            isa.prefetch(upcoming.wrapping_add(64 * line));
        }
        let row = inputs.tiles::<4>(0, weights, panel, &mut output);
        let row = inputs.tiles::<2>(row, weights, panel, &mut output);
        inputs.tiles::<1>(row, weights, panel, &mut output);
    }
}

struct Inputs<'a> {
    isa: Plain,
    groups: &'a [InputGroup],
    totals: &'a [Totals],
    scales: &'a [InputScale],
}

impl Inputs<'_> {
    /// As many tiles of `M` rows as fit. Returns the first row left over.
    #[inline(always)]
    fn tiles<const M: usize>(
        &self,
        mut row: usize,
        weights: &[Int4Group],
        panel: usize,
        output: &mut Output,
    ) -> usize {
        while row + M <= output.rows {
            let mut sums = [[Sums::zeroed()]; M];
            let pair = |m: usize| (row / 2 + m / 2) * weights.len();
            let inputs: [_; M] = array_of(|m| &self.groups[pair(m)..][..weights.len()]);
            let totals: [_; M] = array_of(|m| &self.totals[pair(m)..][..weights.len()]);
            for (at, group) in weights.iter().enumerate() {
                let products = self.products::<M>(group, array_of(|m| &inputs[m][at]));
                add_group(self.isa, &mut sums, group, products, array_of(|m| totals[m][at][m % 2]));
            }
            output.finish_integers(self.isa, row, panel, sums, self.scales);
            row += M;
        }
        row
    }

    /// `Σ nibble · x`, in two 16-bit halves for each output.
    #[inline(always)]
    fn products<const M: usize>(&self, group: &Int4Group, inputs: [&InputGroup; M]) -> [Sums; M] {
        let mut products = [Sums::zeroed(); M];
        #[expect(clippy::needless_range_loop, reason = "it indexes each row")]
        for octet in 0..GROUP / 8 {
            for half in 0..2 {
                let nibbles = self.isa.nibbles(group, 2 * octet + half);
                for (m, products) in products.iter_mut().enumerate() {
                    let x: i32 = cast(inputs[m][octet][m % 2].as_chunks::<4>().0[half]);
                    *products = both!(|i| {
                        let pairs = _mm256_maddubs_epi16(nibbles[i], _mm256_set1_epi32(x));
                        pinned(_mm256_add_epi16(products[i], pairs))
                    });
                }
            }
        }
        products
    }
}

/// `sums + steps · products + bases · totals`
#[inline(always)]
fn add_group<const M: usize>(
    _: Plain,
    sums: &mut [[Sums; 1]; M],
    group: &Int4Group,
    products: [Sums; M],
    totals: [[i16; 2]; M],
) {
    let bases: [i64; 2] = cast(group.bases);
    let bases = both!(|i| _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bases[i])));
    let steps = avx2!(_mm256_broadcastsi128_si256(cast(group.steps)));
    let steps = both!(|i| _mm256_shuffle_epi8(steps, registers(STEP_TO_EACH_WORD)[i]));
    for (m, [sums]) in sums.iter_mut().enumerate() {
        *sums = both!(|i| {
            let stepped = _mm256_madd_epi16(steps[i], products[m][i]);
            let based = _mm256_madd_epi16(bases[i], _mm256_set1_epi32(cast(totals[m])));
            _mm256_add_epi32(sums[i], _mm256_add_epi32(stepped, based))
        });
    }
}
