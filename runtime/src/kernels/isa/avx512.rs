//! AVX-512 with VNNI: one register is one vector, and `vpdpbusd` multiplies a whole quad.

use core::arch::x86_64::*;

use bytemuck::cast;
use half::f16;

use super::avx2::{BASE_TO_EACH_BYTE, STEP_TO_EACH_WORD, fold_eight, keep_loads_back};
use super::nibbles::NibbleDot;
use super::{BroadcastDot, Floats, IntegerGroup, Isa, Panels, Product, Tile, arithmetic};
use crate::format::{BLOCK_LEVELS, Int4Group, LANES, Quad, Vector, WeightKind};

cpufeatures::new!(chip, "avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512vnni", "popcnt");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        chip::get().then_some(Self(()))
    }
}

#[derive(Clone, Copy)]
pub struct Zmm(__m512);

/// Calls intrinsics that touch no memory.
macro_rules! avx512 {
    ($($code:tt)*) => {
        // SAFETY: this stands only in methods of `Avx512`, which `detect` alone makes, and of
        // `Zmm`, which only those methods make. So the chip has the instructions.
        unsafe { $($code)* }
    };
}

macro_rules! lanewise {
    ($operation:expr, $a:expr, $b:expr) => {
        Zmm(avx512!($operation($a.0, $b.0)))
    };
}

arithmetic!(Zmm, lanewise, _mm512_add_ps, _mm512_sub_ps, _mm512_mul_ps, _mm512_div_ps);

impl Floats for Zmm {
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        lanewise!(_mm512_min_ps, self, other)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        lanewise!(_mm512_max_ps, self, other)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        let [low, high]: [__m256; 2] = cast(self.0);
        avx512!(fold_eight!(_mm_add_ps, _mm256_add_ps(low, high)))
    }

    #[inline(always)]
    fn greatest(self) -> f32 {
        let [low, high]: [__m256; 2] = cast(self.0);
        avx512!(fold_eight!(_mm_max_ps, _mm256_max_ps(low, high)))
    }

    #[inline(always)]
    fn above(self, other: Self) -> u16 {
        avx512!(_mm512_cmp_ps_mask::<_CMP_GT_OQ>(self.0, other.0))
    }

    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        Self(cast(avx512!(_mm512_slli_epi32::<23>(cast(self.0)))))
    }

    #[inline(always)]
    fn low_bytes(self) -> [i8; LANES] {
        cast(avx512!(_mm512_cvtepi32_epi8(cast(self.0))))
    }

    #[inline(always)]
    fn to_f16(self) -> [f16; LANES] {
        cast(avx512!(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(self.0)))
    }

    #[inline(always)]
    fn to_array(self) -> Vector {
        cast(self.0)
    }
}

impl Isa for Avx512 {
    type Floats = Zmm;
    type Weights = __m512i;
    type Sums = __m512i;

    const INPUT_OFFSET: i32 = 127;
    const STORE_QUAD: Option<fn(__m512i) -> Quad> = Some(cast);

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,popcnt")]
        #[inline(never)]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        avx512!(enabled(work))
    }

    /// 24 sums, 4 quads and an input take 29 of the 32 registers. Unpacking needs more.
    #[inline(always)]
    fn tile<T: Product>(self, product: T) {
        if product.rows() == 1 {
            product.compute::<Self, 1, 4>(self);
        } else if const { matches!(T::WEIGHTS, WeightKind::Int4) } {
            product.compute::<Self, 8, 2>(self);
        } else {
            product.compute::<Self, 6, 4>(self);
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        avx512!(_mm_prefetch::<_MM_HINT_T0>(address.cast()));
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Zmm {
        Zmm(avx512!(_mm512_set1_ps(value)))
    }

    #[inline(always)]
    fn load(self, values: &Vector) -> Zmm {
        Zmm(cast(*values))
    }

    #[inline(always)]
    fn load_f16(self, values: &[f16; LANES]) -> Zmm {
        Zmm(avx512!(_mm512_cvtph_ps(cast(*values))))
    }

    #[inline(always)]
    fn load_i8(self, values: &[i8; LANES]) -> Zmm {
        Zmm(avx512!(_mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(cast(*values)))))
    }

    /// `vpermps` heeds only the low four bits of each index.
    #[inline(always)]
    fn load_levels(self, pairs: &[u8; LANES], step: Zmm) -> [Zmm; 2] {
        let Zmm(levels) = self.load_i8(&BLOCK_LEVELS) * step;
        avx512! {
            let pairs = _mm512_cvtepu8_epi32(cast(*pairs));
            let high = _mm512_permutexvar_ps(_mm512_srli_epi32::<4>(pairs), levels);
            [Zmm(_mm512_permutexvar_ps(pairs, levels)), Zmm(high)]
        }
    }

    #[inline(always)]
    fn load_quad(self, quad: &Quad) -> __m512i {
        cast(*quad)
    }

    /// There is no byte multiply, but a nibble times a step never carries into the next byte.
    #[inline(always)]
    fn unpack_quad(self, group: &Int4Group, index: usize) -> __m512i {
        avx512! {
            let steps = _mm512_broadcast_i32x4(cast(group.steps));
            let steps = _mm512_shuffle_epi8(steps, cast(STEP_TO_EACH_WORD));
            let bases = _mm512_broadcast_i32x4(cast(group.bases));
            let bases = _mm512_shuffle_epi8(bases, cast(BASE_TO_EACH_BYTE));
            _mm512_add_epi8(_mm512_mullo_epi16(self.nibbles(group, index), steps), bases)
        }
    }

    #[inline(always)]
    fn dot<G: IntegerGroup, const M: usize, const P: usize>(
        self,
        tile: Tile<G, M, P>,
    ) -> [[__m512i; P]; M] {
        match G::panels(tile.panels) {
            Panels::Int4(panels) if M <= 2 => self.nibble_dot(&tile, panels),
            _ => self.broadcast_dot(tile),
        }
    }

    #[inline(always)]
    fn recentre(self, sums: __m512i, zero: i32, totals: &[i32; LANES]) -> Zmm {
        avx512! {
            let offsets = _mm512_mullo_epi32(_mm512_set1_epi32(zero), cast(*totals));
            Zmm(_mm512_cvtepi32_ps(_mm512_sub_epi32(sums, offsets)))
        }
    }
}

impl BroadcastDot for Avx512 {
    #[inline(always)]
    fn zero(self) -> __m512i {
        avx512!(_mm512_setzero_si512())
    }

    #[inline(always)]
    fn accumulate(self, sums: __m512i, weights: __m512i, inputs: [i8; 4]) -> __m512i {
        avx512!(_mm512_dpbusd_epi32(sums, _mm512_set1_epi32(cast(inputs)), weights))
    }

    #[inline(always)]
    fn nonzero(self, words: [u32; LANES]) -> u16 {
        avx512!(_mm512_test_epi32_mask(cast(words), cast(words)))
    }

    #[inline(always)]
    fn end_of_quad(self) {
        keep_loads_back();
    }
}

impl NibbleDot for Avx512 {
    #[inline(always)]
    fn nibbles(self, group: &Int4Group, index: usize) -> __m512i {
        let pairs = cast(group.nibbles[index / 2]);
        avx512! {
            let shifted = if index.is_multiple_of(2) { pairs } else { _mm512_srli_epi16::<4>(pairs) };
            _mm512_and_si512(shifted, _mm512_set1_epi8(15))
        }
    }

    #[inline(always)]
    fn add_group(
        self,
        sums: __m512i,
        group: &Int4Group,
        products: __m512i,
        inputs: i16,
    ) -> __m512i {
        avx512! {
            let stepped = _mm512_mullo_epi32(_mm512_cvtepu8_epi32(cast(group.steps)), products);
            let bases = _mm512_cvtepi8_epi32(cast(group.bases));
            let inputs = _mm512_set1_epi32(cast([inputs, 0]));
            _mm512_add_epi32(sums, _mm512_dpwssd_epi32(stepped, bases, inputs))
        }
    }
}
