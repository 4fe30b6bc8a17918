//! `sdot`: sixteen products an instruction, from Cortex-A55 and A75 on.

use core::arch::aarch64::*;

use bytemuck::{Zeroable, cast};

use super::passes::{Accumulator, Octet, Passes};
use super::{Multiplier, Neon, TileSums};
use crate::kernels::isa::{IntegerGroup, Panels, Product, Tile};

cpufeatures::new!(chip, "dotprod");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sdot(());

impl Multiplier for Sdot {
    fn detect() -> Option<Self> {
        chip::get().then_some(Self(()))
    }

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "dotprod")]
        #[inline(never)]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: only `detect` makes an `Sdot`.
        unsafe { enabled(work) }
    }

    /// 24 sums and 3 octets of input take 27 of the 32 registers.
    #[inline(always)]
    fn tile<T: Product>(self, product: T) {
        product.compute::<_, 6, 1>(Neon(self));
    }

    #[inline(always)]
    fn dot<G: IntegerGroup, const M: usize>(self, tile: Tile<G, M, 1>) -> TileSums<M> {
        let (zero, split) = (Sums::<1>(Zeroable::zeroed()), Sums::<2>(Zeroable::zeroed()));
        let panels = G::panels(tile.panels);
        let mut passes = Passes::new(tile);
        match panels {
            Panels::Int8(_) if M == 1 => passes.bytes(split, [0, 1, 2, 3]),
            Panels::Int8(_) => passes.bytes(zero, [0, 1, 2, 3]),
            Panels::Int4([panel]) if M <= 2 => passes.nibbles(panel, zero, [0, 1, 2, 3]),
            // Steps and bases need registers too.
            Panels::Int4(_) => {
                passes.bytes(zero, [0, 1]);
                passes.bytes(zero, [2, 3]);
            }
        }
        passes.sums
    }
}

/// A sum for each row of a quarter, in `N` parts. A lone row of input needs two, so that enough
/// instructions are in flight to hide their latency.
#[derive(Clone, Copy)]
struct Sums<const N: usize>([int32x4_t; N]);

impl<const N: usize> Accumulator for Sums<N> {
    type Inputs = int8x16_t;

    #[inline(always)]
    fn load(octet: &Octet) -> int8x16_t {
        cast(*octet)
    }

    #[inline(always)]
    fn add(&mut self, index: usize, weights: int8x16_t, inputs: int8x16_t, half: usize) {
        let sums = &mut self.0[index % N];
        // SAFETY: only an `Sdot` makes `Sums`.
        *sums = unsafe {
            match 2 * half + index % 2 {
                0 => sdot::<0>(*sums, weights, inputs),
                1 => sdot::<1>(*sums, weights, inputs),
                2 => sdot::<2>(*sums, weights, inputs),
                _ => sdot::<3>(*sums, weights, inputs),
            }
        };
    }

    #[inline(always)]
    fn total(self, _: Self, _: usize) -> int32x4_t {
        self.0[1..].iter().fold(self.0[0], |sums, &part| neon!(vaddq_s32(sums, part)))
    }
}

/// `vdotq_laneq_s32`, which is not stable: each row of `weights` times the four inputs in `LANE`.
#[target_feature(enable = "dotprod")]
#[inline]
fn sdot<const LANE: usize>(
    mut sums: int32x4_t,
    weights: int8x16_t,
    inputs: int8x16_t,
) -> int32x4_t {
    // SAFETY: the instruction is enabled, and touches only these registers.
    unsafe {
        in_order!(
            "sdot {:v}.4s, {:v}.16b, {:v}.4b[{}]",
            inout(vreg) sums, in(vreg) weights, in(vreg) inputs, const LANE
        );
    }
    sums
}
