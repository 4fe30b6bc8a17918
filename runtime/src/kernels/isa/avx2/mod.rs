//! AVX2, with or without AVX-VNNI: two registers make one vector.
//!
//! Without VNNI an exact dot product takes four instructions. [`grouped`], [`sparse`] and
//! [`winograd`] each do one kind of product with fewer or cheaper ones.

use core::arch::x86_64::*;

use bytemuck::cast;
use half::f16;

use super::nibbles::NibbleDot;
use super::{BroadcastDot, Floats, IntegerGroup, Isa, Panels, Product, Tile, arithmetic};
use crate::format::{BLOCK_LEVELS, GROUP, Int4Group, Int8Run, LANES, Quad, Vector};
use crate::kernels::ops::{Output, Quantized};
use crate::model::parts::{Groups, Linear};

cpufeatures::new!(plain_chip, "avx2", "f16c", "popcnt");
cpufeatures::new!(vnni_chip, "avx2", "f16c", "popcnt", "avxvnni");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx2<const VNNI: bool>(());

impl<const VNNI: bool> Avx2<VNNI> {
    pub fn detect() -> Option<Self> {
        (if VNNI { vnni_chip::get() } else { plain_chip::get() }).then_some(Self(()))
    }
}

type Plain = Avx2<false>;
type Sums = [__m256i; 2];

#[derive(Clone, Copy)]
pub struct Ymm([__m256; 2]);

/// Calls intrinsics that touch no memory.
macro_rules! avx2 {
    ($($code:tt)*) => {
        // SAFETY: this stands only where an `Avx2` or a `Ymm` is at hand, and each of those stems
        // from `detect`. So the chip has AVX2 and F16C, and AVX-VNNI under `VNNI`.
        unsafe { $($code)* }
    };
}

/// Evaluates `$code` for each of the two registers.
macro_rules! both {
    (|$i:ident| $code:expr) => {
        avx2!([
            {
                let $i = 0;
                $code
            },
            {
                let $i = 1;
                $code
            }
        ])
    };
}

// After the macros, which they use.
mod grouped;
mod sparse;
mod winograd;

macro_rules! lanewise {
    ($operation:expr, $a:expr, $b:expr) => {
        Ymm(both!(|i| $operation($a.0[i], $b.0[i])))
    };
}

/// Joins the halves of eight floats until one is left.
macro_rules! fold_eight {
    ($join:ident, $eight:expr) => {{
        let [low, high]: [__m128; 2] = cast($eight);
        let four = $join(low, high);
        let two = $join(four, _mm_movehl_ps(four, four));
        _mm_cvtss_f32($join(two, _mm_movehdup_ps(two)))
    }};
}
pub(super) use fold_eight;

/// A `pshufb` pattern that fills each row's four bytes from that row's byte, or with zero (0x80).
const fn spread(zeroed: [u8; 4]) -> [[u8; 4]; LANES] {
    let mut pattern = [zeroed; LANES];
    let mut byte = 0;
    while byte < 4 * LANES {
        pattern[byte / 4][byte % 4] |= (byte / 4) as u8;
        byte += 1;
    }
    pattern
}

pub(super) const STEP_TO_EACH_WORD: [[u8; 4]; LANES] = spread([0, 0x80, 0, 0x80]);
pub(super) const BASE_TO_EACH_BYTE: [[u8; 4]; LANES] = spread([0; 4]);

#[inline(always)]
fn registers(bytes: impl bytemuck::NoUninit) -> [__m256i; 2] {
    cast(bytes)
}

arithmetic!(Ymm, lanewise, _mm256_add_ps, _mm256_sub_ps, _mm256_mul_ps, _mm256_div_ps);

impl Floats for Ymm {
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        lanewise!(_mm256_min_ps, self, other)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        lanewise!(_mm256_max_ps, self, other)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        avx2!(fold_eight!(_mm_add_ps, _mm256_add_ps(self.0[0], self.0[1])))
    }

    #[inline(always)]
    fn greatest(self) -> f32 {
        avx2!(fold_eight!(_mm_max_ps, _mm256_max_ps(self.0[0], self.0[1])))
    }

    #[inline(always)]
    fn above(self, other: Self) -> u16 {
        let [low, high] =
            both!(|i| _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GT_OQ>(self.0[i], other.0[i])));
        (low | high << 8) as u16
    }

    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        Self(both!(|i| cast(_mm256_slli_epi32::<23>(cast(self.0[i])))))
    }

    #[inline(always)]
    fn low_bytes(self) -> [i8; LANES] {
        let [low, high] = both!(|i| _mm256_and_si256(cast(self.0[i]), _mm256_set1_epi32(255)));
        avx2! {
            // Packing works within 128-bit halves, which leaves the quarters in the order 0 2 1 3.
            let [even, odd]: [__m128i; 2] = cast(_mm256_packus_epi32(low, high));
            cast(_mm_shuffle_epi32::<0b11_01_10_00>(_mm_packus_epi16(even, odd)))
        }
    }

    #[inline(always)]
    fn to_f16(self) -> [f16; LANES] {
        cast(both!(|i| _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(self.0[i])))
    }

    #[inline(always)]
    fn to_array(self) -> Vector {
        cast(self.0)
    }
}

impl<const VNNI: bool> Isa for Avx2<VNNI> {
    type Floats = Ymm;
    type Weights = [__m256i; 2];
    type Sums = [__m256i; 2];

    const INPUT_OFFSET: i32 = if VNNI { 127 } else { 0 };
    const STORE_QUAD: Option<fn(Self::Weights) -> Quad> = if VNNI { Some(cast) } else { None };

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,f16c,popcnt")]
        #[inline(never)]
        fn plain<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[target_feature(enable = "avx2,f16c,popcnt,avxvnni")]
        #[inline(never)]
        fn with_vnni<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        avx2!(if const { VNNI } { with_vnni(work) } else { plain(work) })
    }

    /// Of 16 registers, sums can take 12 beside `vpdpbusd` and 8 beside its four-step stand-in.
    /// Few rows take more panels, so that enough sums are in flight to hide the latency.
    #[inline(always)]
    fn tile<T: Product>(self, product: T) {
        if product.rows() <= 2 {
            product.compute::<Self, 2, 2>(self);
        } else if const { VNNI } {
            product.compute::<Self, 6, 1>(self);
        } else {
            product.compute::<Self, 4, 1>(self);
        }
    }

    #[inline(always)]
    fn multiply_whole<'o>(
        self,
        layer: &Linear,
        x: &mut Quantized,
        y: Output<'o>,
    ) -> Option<Output<'o>> {
        let plain: Plain = Avx2(());
        match layer.groups {
            _ if VNNI => return Some(y),
            Groups::Int4(weights) => grouped::multiply(plain, weights, x, y),
            Groups::Int8(weights) if sparse::suits(&x.scales[..y.rows], layer.inputs / GROUP) => {
                sparse::multiply(plain, weights, x, y);
            }
            Groups::Int8(weights) if y.rows >= winograd::LEAST_ROWS => {
                winograd::multiply(plain, weights, x, y);
            }
            _ => return Some(y),
        }
        None
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        avx2!(_mm_prefetch::<_MM_HINT_T0>(address.cast()));
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Ymm {
        Ymm([avx2!(_mm256_set1_ps(value)); 2])
    }

    #[inline(always)]
    fn load(self, values: &Vector) -> Ymm {
        Ymm(cast(*values))
    }

    #[inline(always)]
    fn load_f16(self, values: &[f16; LANES]) -> Ymm {
        let halves: [__m128i; 2] = cast(*values);
        Ymm(both!(|i| _mm256_cvtph_ps(halves[i])))
    }

    #[inline(always)]
    fn load_i8(self, values: &[i8; LANES]) -> Ymm {
        let halves: [i64; 2] = cast(*values);
        Ymm(both!(|i| _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(halves[i])))))
    }

    #[inline(always)]
    fn look_up(self, pairs: &[u8; LANES]) -> Int8Run {
        avx2! {
            let shifted = _mm256_set_m128i(_mm_srli_epi16::<4>(cast(*pairs)), cast(*pairs));
            let nibbles = _mm256_and_si256(shifted, _mm256_set1_epi8(15));
            cast(_mm256_shuffle_epi8(cast([BLOCK_LEVELS; 2]), nibbles))
        }
    }

    #[inline(always)]
    fn load_quad(self, quad: &Quad) -> Self::Weights {
        cast(*quad)
    }

    /// There is no byte multiply, but a nibble times a step never carries into the next byte.
    #[inline(always)]
    fn unpack_quad(self, group: &Int4Group, index: usize) -> Self::Weights {
        let nibbles = self.nibbles(group, index);
        both!(|i| {
            let steps = _mm256_broadcastsi128_si256(cast(group.steps));
            let steps = _mm256_shuffle_epi8(steps, registers(STEP_TO_EACH_WORD)[i]);
            let bases = _mm256_broadcastsi128_si256(cast(group.bases));
            let bases = _mm256_shuffle_epi8(bases, registers(BASE_TO_EACH_BYTE)[i]);
            _mm256_add_epi8(_mm256_mullo_epi16(nibbles[i], steps), bases)
        })
    }

    #[inline(always)]
    fn dot<G: IntegerGroup, const M: usize, const P: usize>(
        self,
        tile: Tile<G, M, P>,
    ) -> [[Self::Sums; P]; M] {
        match G::panels(tile.panels) {
            Panels::Int4(panels) if M <= 2 => self.nibble_dot(&tile, panels),
            _ => self.broadcast_dot(tile),
        }
    }

    #[inline(always)]
    fn recentre(self, sums: Self::Sums, zero: i32, totals: &[i32; LANES]) -> Ymm {
        Ymm(both!(|i| {
            let offsets = _mm256_mullo_epi32(_mm256_set1_epi32(zero), registers(*totals)[i]);
            _mm256_cvtepi32_ps(_mm256_sub_epi32(sums[i], offsets))
        }))
    }
}

impl<const VNNI: bool> BroadcastDot for Avx2<VNNI> {
    #[inline(always)]
    fn zero(self) -> Self::Sums {
        [avx2!(_mm256_setzero_si256()); 2]
    }

    #[inline(always)]
    fn accumulate(self, sums: Self::Sums, weights: Self::Weights, inputs: [i8; 4]) -> Self::Sums {
        let inputs = avx2!(_mm256_set1_epi32(cast(inputs)));
        if const { VNNI } {
            return both!(|i| _mm256_dpbusd_avx_epi32(sums[i], inputs, weights[i]));
        }
        // `pmaddubsw` wants one side unsigned, so the weight's sign moves to the input. Two
        // products within ±127² then never reach the 16-bit limit at which it saturates.
        both!(|i| {
            let signed = _mm256_sign_epi8(inputs, weights[i]);
            let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(weights[i]), signed);
            _mm256_add_epi32(sums[i], _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
        })
    }

    #[inline(always)]
    fn nonzero(self, words: [u32; LANES]) -> u16 {
        let zeros = both!(|i| _mm256_cmpeq_epi32(registers(words)[i], _mm256_setzero_si256()));
        let [low, high] = both!(|i| _mm256_movemask_ps(cast(zeros[i])));
        !(low | high << 8) as u16
    }

    #[inline(always)]
    fn end_of_quad(self) {
        keep_loads_back();
    }
}

impl<const VNNI: bool> NibbleDot for Avx2<VNNI> {
    #[inline(always)]
    fn nibbles(self, group: &Int4Group, index: usize) -> Self::Weights {
        both!(|i| {
            let pairs = registers(group.nibbles[index / 2])[i];
            let low = index.is_multiple_of(2);
            let shifted = if low { pairs } else { _mm256_srli_epi16::<4>(pairs) };
            _mm256_and_si256(shifted, _mm256_set1_epi8(15))
        })
    }

    #[inline(always)]
    fn add_group(
        self,
        sums: Self::Sums,
        group: &Int4Group,
        products: Self::Sums,
        inputs: i16,
    ) -> Self::Sums {
        let [steps, bases]: [[i64; 2]; 2] = [cast(group.steps), cast(group.bases)];
        both!(|i| {
            let steps = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(steps[i]));
            let stepped = _mm256_mullo_epi32(steps, products[i]);
            let bases = _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(bases[i]));
            let based = _mm256_madd_epi16(bases, _mm256_set1_epi32(cast([inputs, 0])));
            _mm256_add_epi32(sums[i], _mm256_add_epi32(stepped, based))
        })
    }
}

/// Without this the compiler loads a whole group's weights early, and spills the sums for them.
#[inline(always)]
pub(super) fn keep_loads_back() {
    // SAFETY: there is no instruction in it.
    unsafe { core::arch::asm!("", options(nomem, nostack, preserves_flags)) }
}

/// Keeps a running sum in its register. The compiler would regroup its additions, and spill.
#[target_feature(enable = "avx")]
#[inline]
fn pinned(mut sum: __m256i) -> __m256i {
    // SAFETY: there is no instruction in it.
    unsafe {
        core::arch::asm!("/* {} */", inout(ymm_reg) sum, options(nomem, nostack, preserves_flags))
    }
    sum
}
