//! Sixteen floats in four registers.

use core::arch::aarch64::*;

use bytemuck::cast;
use half::f16;

use crate::format::{LANES, Vector};
use crate::kernels::isa::{Floats, arithmetic};

#[derive(Clone, Copy)]
pub struct Registers(pub(super) [float32x4_t; 4]);

macro_rules! lanewise {
    ($operation:expr, $a:expr, $b:expr) => {
        Registers(quarters!(|i| $operation($a.0[i], $b.0[i])))
    };
}

/// Joins the halves of sixteen floats until one is left.
macro_rules! fold_halves {
    ($join:ident, $floats:expr) => {{
        let [a, b, c, d] = $floats.0;
        neon! {
            let four = $join($join(a, c), $join(b, d));
            let two = $join(four, vextq_f32::<2>(four, four));
            vgetq_lane_f32::<0>($join(two, vrev64q_f32(two)))
        }
    }};
}

/// Not `fmax`, which differs from the portable kernel on zeros of unlike sign and on NaN.
#[inline(always)]
fn greater(a: float32x4_t, b: float32x4_t) -> float32x4_t {
    neon!(vbslq_f32(vcgtq_f32(a, b), a, b))
}

#[inline(always)]
fn lesser(a: float32x4_t, b: float32x4_t) -> float32x4_t {
    neon!(vbslq_f32(vcltq_f32(a, b), a, b))
}

arithmetic!(Registers, lanewise, vaddq_f32, vsubq_f32, vmulq_f32, vdivq_f32);

impl Floats for Registers {
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(unrolled!(i in [0, 1, 2, 3] => lesser(self.0[i], other.0[i])))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(unrolled!(i in [0, 1, 2, 3] => greater(self.0[i], other.0[i])))
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        fold_halves!(vaddq_f32, self)
    }

    #[inline(always)]
    fn greatest(self) -> f32 {
        fold_halves!(greater, self)
    }

    /// NEON cannot gather lanes into bits, so each lane keeps its own bit and all are added up.
    #[inline(always)]
    fn above(self, other: Self) -> u16 {
        const BITS: [u16; 8] = [0x101, 0x202, 0x404, 0x808, 0x1010, 0x2020, 0x4040, 0x8080];
        let [a, b, c, d]: [uint16x8_t; 4] = cast(quarters!(|i| vcgtq_f32(self.0[i], other.0[i])));
        neon! {
            // Word `n` holds lane `n` in its low byte, and lane `n + 8` in its high one.
            let words = vtrn1q_u8(cast(vuzp1q_u16(a, b)), cast(vuzp1q_u16(c, d)));
            vaddvq_u16(vandq_u16(cast(words), cast(BITS)))
        }
    }

    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        Self(quarters!(|i| cast(vshlq_n_u32::<23>(cast(self.0[i])))))
    }

    #[inline(always)]
    fn low_bytes(self) -> [i8; LANES] {
        let [a, b, c, d]: [uint16x8_t; 4] = cast(self.0);
        cast(neon!(vuzp1q_u8(cast(vuzp1q_u16(a, b)), cast(vuzp1q_u16(c, d)))))
    }

    #[inline(always)]
    fn to_f16(self) -> [f16; LANES] {
        cast(quarters!(|i| vreinterpret_u16_f16(vcvt_f16_f32(self.0[i]))))
    }

    #[inline(always)]
    fn to_array(self) -> Vector {
        cast(self.0)
    }
}
