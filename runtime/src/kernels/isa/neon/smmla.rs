//! `smmla`: thirty-two products an instruction, from Cortex-A510 and A710 on.
//!
//! It takes eight columns of two rows on each side. Inputs are stored so, but weights must be
//! zipped from two quads, and a zip takes the place of an `smmla`. So tiles are as tall as can be.

use core::arch::aarch64::*;

use bytemuck::{Zeroable, cast};

use super::passes::{Accumulator, Octet, Passes};
use super::{Multiplier, Neon, Sdot, TileSums};
use crate::kernels::isa::{IntegerGroup, Panels, Product, Tile};

cpufeatures::new!(chip, "i8mm");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Smmla(Sdot);

impl Multiplier for Smmla {
    fn detect() -> Option<Self> {
        Sdot::detect().filter(|_| chip::get()).map(Self)
    }

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "dotprod,i8mm")]
        #[inline(never)]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: only `detect` makes an `Smmla`.
        unsafe { enabled(work) }
    }

    /// With sixteen rows, one instruction in nine is a zip. With two, `sdot` is as fast.
    #[inline(always)]
    fn tile<T: Product>(self, product: T) {
        if product.rows() < 8 {
            product.compute::<_, 6, 1>(Neon(self));
        } else {
            product.compute::<_, 16, 1>(Neon(self));
        }
    }

    #[inline(always)]
    fn dot<G: IntegerGroup, const M: usize>(self, tile: Tile<G, M, 1>) -> TileSums<M> {
        if const { M <= 2 } {
            return self.0.dot(tile);
        }
        let zero = Square { sums: Zeroable::zeroed(), first: Zeroable::zeroed() };
        // Steps and bases need registers too.
        let most_rows_in_halves = match G::panels(tile.panels) {
            Panels::Int8(_) => 8,
            Panels::Int4(_) => 6,
        };
        let mut passes = Passes::new(tile);
        if M <= most_rows_in_halves {
            passes.bytes(zero, [0, 1]);
            passes.bytes(zero, [2, 3]);
        } else {
            passes.bytes(zero, [0]);
            passes.bytes(zero, [1]);
            passes.bytes(zero, [2]);
            passes.bytes(zero, [3]);
        }
        passes.sums
    }
}

/// The sums of two rows of input with two rows of weights. The first row of a pair keeps those of
/// the quarter's first two rows, and its partner those of the last two.
#[derive(Clone, Copy)]
struct Square {
    sums: int32x4_t,
    /// The first quad of an octet, which waits for the second.
    first: int32x4_t,
}

impl Accumulator for Square {
    type Inputs = int8x16_t;

    #[inline(always)]
    fn load(octet: &Octet) -> int8x16_t {
        cast(*octet)
    }

    #[inline(always)]
    fn add(&mut self, index: usize, weights: int8x16_t, inputs: int8x16_t, half: usize) {
        if index.is_multiple_of(2) {
            self.first = cast(weights);
            return;
        }
        let (first, second) = (self.first, cast(weights));
        let rows =
            neon!(if half == 0 { vzip1q_s32(first, second) } else { vzip2q_s32(first, second) });
        // SAFETY: only an `Smmla` makes a `Square`.
        self.sums = unsafe { smmla(self.sums, inputs, cast(rows)) };
    }

    #[inline(always)]
    fn total(self, partner: Self, half: usize) -> int32x4_t {
        let (own, other) = (cast(self.sums), cast(partner.sums));
        cast(neon!(if half == 0 { vzip1q_s64(own, other) } else { vzip2q_s64(other, own) }))
    }
}

/// `vmmlaq_s32`, which is not stable: each row of `inputs` times each row of `weights`.
#[target_feature(enable = "i8mm")]
#[inline]
fn smmla(mut sums: int32x4_t, inputs: int8x16_t, weights: int8x16_t) -> int32x4_t {
    // SAFETY: the instruction is enabled, and touches only these registers.
    unsafe {
        in_order!(
            "smmla {:v}.4s, {:v}.16b, {:v}.16b",
            inout(vreg) sums, in(vreg) inputs, in(vreg) weights
        );
    }
    sums
}
