//! Plain NEON, as on Cortex-A53 and A72: three instructions make sixteen products.
//!
//! Operands lie within ±127, so `smull` and `smlal` can add two products in 16 bits before `sadalp`
//! moves them on to 32.

use core::arch::aarch64::*;

use bytemuck::{Zeroable, cast};

use super::four_rows::four_rows;
use super::passes::{Accumulator, Octet, Passes};
use super::{Multiplier, Neon, TileSums};
use crate::kernels::isa::{IntegerGroup, Panels, Product, Tile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Smull;

impl Multiplier for Smull {
    fn detect() -> Option<Self> {
        Some(Self)
    }

    #[inline(never)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn tile<T: Product>(self, product: T) {
        product.compute::<_, 4, 1>(Neon(self));
    }

    #[inline(always)]
    fn dot<G: IntegerGroup, const M: usize>(self, tile: Tile<G, M, 1>) -> TileSums<M> {
        let (narrow, wide) = (Narrow::zeroed(), Wide::zeroed());
        let panels = G::panels(tile.panels);
        let mut passes = Passes::new(tile);
        match panels {
            Panels::Int8([panel]) if M == 4 => {
                let Passes { tile, sums } = &mut passes;
                let pairs = [tile.inputs[0], tile.inputs[2]];
                for half in 0..2 {
                    let rows = four_rows(pairs, panel, half, &mut tile.upcoming);
                    for (sums, row) in sums.iter_mut().zip(rows) {
                        sums.as_chunks_mut().0[half] = row;
                    }
                }
            }
            Panels::Int8(_) if M == 1 => passes.bytes(wide, [0, 1, 2, 3]),
            Panels::Int8(_) => {
                passes.bytes(wide, [0, 1]);
                passes.bytes(wide, [2, 3]);
            }
            Panels::Int4([panel]) if M == 1 => passes.nibbles(panel, narrow, [0, 1, 2, 3]),
            Panels::Int4([panel]) => {
                passes.nibbles(panel, narrow, [0, 1]);
                passes.nibbles(panel, narrow, [2, 3]);
            }
        }
        passes.sums
    }
}

/// Four 16-bit sums for each row of a quarter. They hold two products of bytes, or a whole group's
/// products with nibbles. Quad 0 starts them afresh.
#[derive(Clone, Copy, Zeroable)]
struct Narrow([int16x8_t; 2]);

impl Accumulator for Narrow {
    /// Each row's four inputs for each quad, repeated for each row of the quarter.
    type Inputs = [[int32x4_t; 2]; 2];

    #[inline(always)]
    fn load(octet: &Octet) -> Self::Inputs {
        // SAFETY: this reads the octet's sixteen bytes, at any alignment.
        cast(unsafe { vld4q_dup_s32(octet.as_ptr().cast()) })
    }

    #[inline(always)]
    fn add(&mut self, index: usize, weights: int8x16_t, inputs: Self::Inputs, half: usize) {
        let inputs = inputs[half][index % 2];
        macro_rules! multiply {
            ($instruction:literal, $access:ident $sums:expr) => {
                neon!(in_order!($instruction, $access(vreg) $sums, in(vreg) weights, in(vreg) inputs))
            };
        }
        if index == 0 {
            multiply!("smull {:v}.8h, {:v}.8b, {:v}.8b", lateout self.0[0]);
            multiply!("smull2 {:v}.8h, {:v}.16b, {:v}.16b", lateout self.0[1]);
        } else {
            multiply!("smlal {:v}.8h, {:v}.8b, {:v}.8b", inout self.0[0]);
            multiply!("smlal2 {:v}.8h, {:v}.16b, {:v}.16b", inout self.0[1]);
        }
    }

    /// Sixteen products with nibbles reach at most 30,480, so the first step needs no widening.
    #[inline(always)]
    fn total(self, _: Self, _: usize) -> int32x4_t {
        neon!(vpaddlq_s16(vpaddq_s16(self.0[0], self.0[1])))
    }
}

/// Two 32-bit sums for each row of a quarter, and the products on their way there.
#[derive(Clone, Copy, Zeroable)]
struct Wide {
    sums: [int32x4_t; 2],
    products: Narrow,
}

impl Accumulator for Wide {
    type Inputs = <Narrow as Accumulator>::Inputs;

    #[inline(always)]
    fn load(octet: &Octet) -> Self::Inputs {
        Narrow::load(octet)
    }

    #[inline(always)]
    fn add(&mut self, index: usize, weights: int8x16_t, inputs: Self::Inputs, half: usize) {
        self.products.add(index % 2, weights, inputs, half);
    }

    #[inline(always)]
    fn settle(&mut self) {
        for (sums, products) in self.sums.iter_mut().zip(self.products.0) {
            neon!(in_order!("sadalp {:v}.4s, {:v}.8h", inout(vreg) *sums, in(vreg) products));
        }
    }

    #[inline(always)]
    fn total(self, _: Self, _: usize) -> int32x4_t {
        neon!(vpaddq_s32(self.sums[0], self.sums[1]))
    }
}
