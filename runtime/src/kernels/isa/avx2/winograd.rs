//! Int8 products of many rows without VNNI, by Winograd's inner product of 1968:
//!
//! `w₀·x₀ + w₁·x₁ = (w₀ + x₁)·(w₁ + x₀) − w₀·w₁ − x₀·x₁`
//!
//! The last two terms, the *excess*, depend on one side alone and are summed once. So half of the
//! multiplications become additions, for which the chip has more units, and the sums stay exact.

use core::arch::x86_64::*;

use bytemuck::{Pod, Zeroable, cast, cast_slice_mut};

use super::{Plain, Sums, pinned};
use crate::format::{GROUP, Int8Group};
use crate::kernels::isa::{InputGroup, Isa, array_of};
use crate::kernels::ops::{Output, Quantized};

/// With fewer rows, widening the weights costs more than it spares.
pub const LEAST_ROWS: usize = 16;
/// Rows that share one widening of the weights.
const ROWS: usize = 96;
/// Groups of weights that are widened at once, and stay in the first-level cache.
const STAGE: usize = 8;

/// Eight words of four bytes, widened: each word's even bytes, and its odd ones.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Wide {
    even: [[i16; 2]; 8],
    odd: [[i16; 2]; 8],
}

/// A widened [`InputGroup`].
type WideInputs = [Wide; 2];
/// A widened [`Int8Group`].
type WideWeights = [[Wide; 2]; GROUP / 4];

#[derive(Clone, Copy, Zeroable)]
#[repr(align(64))]
struct Stage([WideWeights; STAGE]);

/// The whole product. It overwrites `x` with its widened inputs.
#[inline(always)]
pub fn multiply(isa: Plain, weights: &[Int8Group], x: &mut Quantized, mut output: Output) {
    let groups = weights.len() / output.factors.len();
    let inputs = widen_in_place(isa, x.groups, output.rows.div_ceil(2) * groups);
    let Stage(stage) = &mut Stage::zeroed();
    let (mut excesses, mut sums) = ([[0; 2]; ROWS / 2], [[Sums::zeroed(); 2]; ROWS / 2]);

    for (first, inputs) in (0..).step_by(ROWS).zip(inputs.chunks(ROWS / 2 * groups)) {
        for (excess, pair) in excesses.iter_mut().zip(inputs.chunks(groups)) {
            *excess = excess_of_rows(isa, pair);
        }
        let sums = &mut sums[..inputs.len() / groups];
        for (panel, weights) in weights.chunks(groups).enumerate() {
            for (sum, excess) in sums.as_flattened_mut().iter_mut().zip(excesses.as_flattened()) {
                *sum = [avx2!(_mm256_set1_epi32(excess.wrapping_neg())); 2];
            }
            let mut excess = Sums::zeroed();
            for (start, weights) in (0..).step_by(STAGE).zip(weights.chunks(STAGE)) {
                let stage = &mut stage[..weights.len()];
                widen_weights(isa, weights, stage, &mut excess);
                let upcoming = weights.as_ptr_range().end.cast();
                add_stage(isa, stage, (&inputs[start..], groups), sums, upcoming);
            }
            for (row, sum) in (first..output.rows).zip(sums.as_flattened()) {
                let sum = both!(|i| _mm256_sub_epi32(sum[i], excess[i]));
                output.finish_integers(isa, row, panel, [[sum]], x.scales);
            }
        }
    }
}

#[inline(always)]
fn widen(_: Plain, bytes: __m256i) -> Wide {
    avx2!(Wide {
        even: cast(_mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(bytes))),
        odd: cast(_mm256_srai_epi16::<8>(bytes)),
    })
}

#[inline(always)]
fn add_excess(_: Plain, sum: __m256i, Wide { even, odd }: Wide) -> __m256i {
    avx2!(_mm256_add_epi32(sum, _mm256_madd_epi16(cast(even), cast(odd))))
}

/// Widens the first `len` groups, from the last one back, so that none is overwritten unread.
#[inline(always)]
fn widen_in_place(isa: Plain, room: &mut [InputGroup], len: usize) -> &[WideInputs] {
    for at in (0..len).rev() {
        let [first, second] = cast(room[at]);
        [room[2 * at], room[2 * at + 1]] = cast([widen(isa, first), widen(isa, second)]);
    }
    cast_slice_mut(&mut room[..2 * len])
}

#[inline(always)]
fn excess_of_rows(isa: Plain, pair: &[WideInputs]) -> [i32; 2] {
    let mut sum = __m256i::zeroed();
    for &wide in pair.as_flattened() {
        sum = add_excess(isa, sum, wide);
    }
    let [first, second]: [[[i32; 2]; 2]; 2] = cast(sum);
    array_of(|row| first[row].into_iter().chain(second[row]).fold(0, i32::wrapping_add))
}

#[inline(always)]
fn widen_weights(isa: Plain, weights: &[Int8Group], stage: &mut [WideWeights], excess: &mut Sums) {
    for (Int8Group(quads), wide) in weights.iter().zip(stage) {
        for (quad, wide) in quads.iter().zip(wide) {
            for (half, bytes) in isa.load_quad(quad).into_iter().enumerate() {
                wide[half] = widen(isa, bytes);
                excess[half] = add_excess(isa, excess[half], wide[half]);
            }
        }
    }
}

/// Adds to the `sums` of each pair of rows, whose `inputs` are `stride` apart.
#[inline(always)]
fn add_stage(
    isa: Plain,
    stage: &[WideWeights],
    (inputs, stride): (&[WideInputs], usize),
    sums: &mut [[Sums; 2]],
    mut upcoming: *const u8,
) {
    let pair = |nth: usize| &inputs[nth * stride..][..stage.len()];
    let (tiles, last) = sums.as_chunks_mut::<2>();
    isa.run(
        #[inline(always)]
        || {
            for (nth, sums) in tiles.iter_mut().enumerate() {
                add_tile(isa, stage, [pair(2 * nth), pair(2 * nth + 1)], sums, &mut upcoming);
            }
        },
    );
    if let Some(sums) = last.first_chunk_mut() {
        add_tile(isa, stage, [pair(2 * tiles.len())], sums, &mut upcoming);
    }
}

#[inline(always)]
fn add_tile<const PAIRS: usize>(
    isa: Plain,
    stage: &[WideWeights],
    inputs: [&[WideInputs]; PAIRS],
    stored: &mut [[Sums; 2]; PAIRS],
    upcoming: &mut *const u8,
) {
    let mut sums = *stored;
    for (group, quads) in stage.iter().enumerate() {
        for _ in 0..2 {
            isa.prefetch(*upcoming);
            *upcoming = upcoming.wrapping_add(64);
        }
        for (half, quads) in quads.as_chunks().0.iter().enumerate() {
            let [first, second, third, fourth] = quads;
            let inputs = array_of(|pair| &inputs[pair][group][half]);
            add_quad(isa, &mut sums, first, inputs, 0);
            add_quad(isa, &mut sums, second, inputs, 1);
            add_quad(isa, &mut sums, third, inputs, 4);
            add_quad(isa, &mut sums, fourth, inputs, 5);
        }
    }
    *stored = sums;
}

/// The first row of each pair has this quad's inputs at `word`, and the second two words on.
#[inline(always)]
fn add_quad<const PAIRS: usize>(
    _: Plain,
    sums: &mut [[Sums; 2]; PAIRS],
    &weights: &[Wide; 2],
    inputs: [&Wide; PAIRS],
    word: usize,
) {
    for (sums, inputs) in sums.iter_mut().zip(inputs) {
        for (row, sum) in sums.iter_mut().enumerate() {
            let even = avx2!(_mm256_set1_epi32(cast(inputs.even[word + 2 * row])));
            let odd = avx2!(_mm256_set1_epi32(cast(inputs.odd[word + 2 * row])));
            let first = both!(|i| _mm256_add_epi16(cast(weights[i].even), odd));
            let second = both!(|i| _mm256_add_epi16(cast(weights[i].odd), even));
            let products = both!(|i| _mm256_madd_epi16(first[i], second[i]));
            *sum = both!(|i| pinned(_mm256_add_epi32(sum[i], products[i])));
        }
    }
}
