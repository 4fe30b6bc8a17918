//! Cortex-M, in assembly: the DSP extension and the FPU, or Helium.
//!
//! Stable Rust has no intrinsics for either. So a vector stays in memory and each operation on it
//! is a call, which also keeps a firmware small, and the loops that take the time are written out
//! whole. None of this depends on the level of optimisation or on `target-cpu`.
//!
//! A function here is safe if its references and slices bound all that it reads and writes.

/// The body of a function in assembly, which follows the C calling convention.
macro_rules! assembly {
    ($($code:tt)*) => {
        cfg_select! {
            feature = "helium" => core::arch::naked_asm!(".cpu cortex-m55", $($code)*),
            _ => core::arch::naked_asm!(".cpu cortex-m4", $($code)*),
        }
    };
}

#[cfg(not(feature = "helium"))]
mod dsp;
mod floats;
#[cfg(feature = "helium")]
mod helium;
mod products;

use half::f16;

#[cfg(not(feature = "helium"))]
use self::dsp as chip;
use self::floats::Lanes;
#[cfg(feature = "helium")]
use self::helium as chip;
use super::portable::Portable;
use super::{IntegerGroup, Isa, Product, Tile};
use crate::format::{Int4Group, LANES, Quad, Vector};
use crate::kernels::loops::Loops;

/// The Cargo feature promises that the chip has the instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CortexM;

impl CortexM {
    pub const NAME: &str = chip::NAME;
}

impl Isa for CortexM {
    type Floats = Lanes;
    type Weights = Quad;
    type Sums = [i32; LANES];

    const LOOPS: Option<Loops> = Some(Loops {
        // SAFETY: the length is that of the row.
        range: |row| unsafe { chip::floats::range(row.as_ptr(), row.len()) }.into(),
        round: |row, [factor, shift], pair, half| {
            let into = pair[..row.len() / 2].as_mut_ptr().cast::<[i8; 8]>().wrapping_add(half % 2);
            // SAFETY: the pair has room for as many groups as the row has.
            unsafe { chip::floats::round(row.as_ptr(), row.len() / 2, into, factor, shift) }
        },
        multiply: products::multiply,
        halves: |columns, x| {
            let len = columns.len().min(x.len());
            // SAFETY: both have so many columns.
            unsafe { chip::floats::halves(columns.as_ptr(), x.as_ptr(), len).0 }
        },
        mix: |sums, weights, square| chip::floats::mix(sums, weights, square).0,
        int8_product: chip::floats::int8_product,
        int4_product: chip::floats::int4_product,
    });

    #[inline(never)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(never)]
    fn shared<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// Only f16 weights come here, a row at a time.
    #[inline(always)]
    fn tile<T: Product>(self, product: T) {
        product.compute::<Self, 1, 1>(self);
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Lanes {
        floats::splat(value.to_bits())
    }

    #[inline(always)]
    fn load(self, values: &Vector) -> Lanes {
        floats::load(values)
    }

    #[inline(always)]
    fn load_f16(self, values: &[f16; LANES]) -> Lanes {
        floats::widen_halves(values)
    }

    #[inline(never)]
    fn load_i8(self, values: &[i8; LANES]) -> Lanes {
        Portable.load_i8(values).into()
    }

    fn load_quad(self, quad: &Quad) -> Quad {
        Portable.load_quad(quad)
    }

    fn unpack_quad(self, group: &Int4Group, index: usize) -> Quad {
        Portable.unpack_quad(group, index)
    }

    fn dot<G: IntegerGroup, const M: usize, const P: usize>(
        self,
        tile: Tile<G, M, P>,
    ) -> [[Self::Sums; P]; M] {
        Portable.dot(tile)
    }

    fn recentre(self, sums: Self::Sums, zero: i32, totals: &[i32; LANES]) -> Lanes {
        Portable.recentre(sums, zero, totals).into()
    }
}
