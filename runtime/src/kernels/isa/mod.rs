//! What an instruction set must offer. [`portable`] defines the answers; the others equal it.
#![allow(unsafe_code)]

#[cfg(all(target_arch = "arm", any(target_os = "linux", target_os = "android")))]
pub mod armv7;
#[cfg(target_arch = "x86_64")]
pub mod avx2;
#[cfg(target_arch = "x86_64")]
pub mod avx512;
mod broadcast;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
pub mod neon;
#[cfg(target_arch = "x86_64")]
mod nibbles;
pub mod portable;
#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
pub mod simd128;

// What runs with no detection. A microcontroller has no flash to spare for a second set.
cfg_select! {
    all(
        target_os = "none",
        target_abi = "eabihf",
        any(feature = "dsp", feature = "helium"),
    ) => {
        mod cortex_m;
        pub use cortex_m::CortexM as Baseline;
    }
    _ => {
        pub use portable::Portable as Baseline;
    }
}

use core::ops::{Add, Div, Mul, Sub};

use broadcast::BroadcastDot;
use half::f16;

use super::loops::Loops;
use super::ops::{Output, Quantized};
use crate::format::{
    BLOCK_LEVELS, GROUP, Int4Group, Int8Group, Int8Run, LANES, Quad, Vector, WeightKind,
};
use crate::model::parts::Linear;

/// Sixteen floats. Each operation rounds once, as IEEE 754 says: nothing is fused or estimated.
pub trait Floats:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// Adds the upper half of the lanes to the lower, and again, until one lane is left.
    fn sum(self) -> f32;
    fn greatest(self) -> f32;
    /// A bit for each lane that is greater than `other`'s, the first lane in the lowest bit.
    fn above(self, other: Self) -> u16;
    /// Shifts each lane's bits left by 23, which makes the lowest ones its exponent.
    fn low_bits_as_exponent(self) -> Self;
    /// The lowest byte of each lane's bits.
    fn low_bytes(self) -> [i8; LANES];
    /// Rounds to nearest, ties to even.
    fn to_f16(self) -> [f16; LANES];
    fn to_array(self) -> Vector;
}

/// An instruction set. Having a value proves that the chip supports it.
///
/// All that is generic over this must be `#[inline(always)]`, down from [`run`](Isa::run):
/// only inlined code is compiled with the instructions enabled.
pub trait Isa: Copy {
    type Floats: Floats;
    /// A [`Quad`] in registers.
    type Weights: Copy;
    /// Sixteen 32-bit integers.
    type Sums: Copy;

    /// Added to every quantized input: 127 where the dot product takes it unsigned.
    const INPUT_OFFSET: i32 = 0;
    /// If its int8 tiles are much faster than its int4 ones: how to store unpacked weights for them.
    const STORE_QUAD: Option<fn(Self::Weights) -> Quad> = None;
    /// Loops of its own, which take the place of those that are written over its lanes.
    const LOOPS: Option<Loops> = None;

    /// Calls `work` with the instructions enabled.
    fn run<R>(self, work: impl FnOnce() -> R) -> R;

    /// Calls `work`, which several operations have in common. A small chip keeps one copy of it.
    #[inline(always)]
    fn shared<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// Runs `product` with the tile that suits this chip's registers.
    fn tile<T: Product>(self, product: T);

    /// Does a whole integer product where it has a faster way than those tiles, and may then
    /// overwrite the input. Otherwise it hands `output` back.
    #[inline(always)]
    fn multiply_whole<'o>(
        self,
        _: &Linear,
        _: &mut Quantized,
        output: Output<'o>,
    ) -> Option<Output<'o>> {
        Some(output)
    }

    /// Hints that `address` will be read soon. It need not be valid.
    #[inline(always)]
    fn prefetch(self, _address: *const u8) {}

    fn splat(self, value: f32) -> Self::Floats;
    fn load(self, values: &Vector) -> Self::Floats;
    fn load_f16(self, values: &[f16; LANES]) -> Self::Floats;
    fn load_i8(self, values: &[i8; LANES]) -> Self::Floats;

    /// The [`BLOCK_LEVELS`] of the low nibbles and of the high ones.
    #[inline(always)]
    fn look_up(self, pairs: &[u8; LANES]) -> Int8Run {
        array_of(|half| array_of(|lane| BLOCK_LEVELS[usize::from(pairs[lane] >> (4 * half) & 15)]))
    }

    /// Those levels times `step`, which is the same in every lane.
    #[inline(always)]
    fn load_levels(self, pairs: &[u8; LANES], step: Self::Floats) -> [Self::Floats; 2] {
        let [low, high] = self.look_up(pairs);
        [self.load_i8(&low) * step, self.load_i8(&high) * step]
    }

    fn load_quad(self, quad: &Quad) -> Self::Weights;
    /// The quad numbered `index` of `group`.
    fn unpack_quad(self, group: &Int4Group, index: usize) -> Self::Weights;

    /// The exact products of `M` rows of input with `P` panels. Inputs and weights lie within ±127.
    fn dot<G: IntegerGroup, const M: usize, const P: usize>(
        self,
        tile: Tile<G, M, P>,
    ) -> [[Self::Sums; P]; M];

    /// `sums − zero · totals`, wrapping, and then rounded to the nearest floats.
    fn recentre(self, sums: Self::Sums, zero: i32, totals: &[i32; LANES]) -> Self::Floats;
}

/// A matrix product that can be cut into tiles of any shape, with the same result.
#[allow(dead_code, reason = "each chip asks only what its own tiles depend on")]
pub trait Product {
    const WEIGHTS: WeightKind;
    /// Rows of input.
    fn rows(&self) -> usize;
    /// Works through tiles of at most `M` rows (1, or an even number) by `P` panels.
    fn compute<I: Isa, const M: usize, const P: usize>(self, isa: I);
}

/// One group of columns from two rows of quantized input, eight columns of each in turn.
/// That is the operand of `smmla`, and it costs the other instruction sets nothing.
pub type InputGroup = [[[i8; 8]; 2]; GROUP / 8];

/// One of the two rows of `pair`.
#[inline(always)]
pub fn row_of(pair: &InputGroup, half: usize) -> [i8; GROUP] {
    bytemuck::must_cast([pair[0][half], pair[1][half], pair[2][half], pair[3][half]])
}

/// The operands of [`Isa::dot`]. Every slice has `groups` items.
pub struct Tile<'a, G, const M: usize, const P: usize> {
    pub groups: usize,
    /// Row `m` is in half `m % 2` of `inputs[m]`.
    pub inputs: [&'a [InputGroup]; M],
    pub panels: [&'a [G]; P],
    /// Weights that a later tile will need, to be prefetched a few lines per group.
    pub upcoming: *const u8,
    /// How many of its cache lines fall to each group of each panel.
    pub lines: usize,
    /// Whether most stored inputs are likely to be zero, so that it pays to look for the others.
    pub sparse: bool,
}

/// A group of weights that reads as int8.
pub trait IntegerGroup: Sized {
    const KIND: WeightKind;
    fn quad<I: Isa>(&self, isa: I, index: usize) -> I::Weights;
    /// Names the type of `panels`, for an instruction set with a loop of its own for each.
    #[allow(dead_code, reason = "not every chip has such loops")]
    fn panels<const P: usize>(panels: [&[Self]; P]) -> Panels<'_, P>;
}

#[allow(dead_code, reason = "as for `IntegerGroup::panels`")]
pub enum Panels<'a, const P: usize> {
    Int8([&'a [Int8Group]; P]),
    Int4([&'a [Int4Group]; P]),
}

impl IntegerGroup for Int8Group {
    const KIND: WeightKind = WeightKind::Int8;

    #[inline(always)]
    fn quad<I: Isa>(&self, isa: I, index: usize) -> I::Weights {
        isa.load_quad(&self.0[index])
    }

    #[inline(always)]
    fn panels<const P: usize>(panels: [&[Self]; P]) -> Panels<'_, P> {
        Panels::Int8(panels)
    }
}

impl IntegerGroup for Int4Group {
    const KIND: WeightKind = WeightKind::Int4;

    #[inline(always)]
    fn quad<I: Isa>(&self, isa: I, index: usize) -> I::Weights {
        isa.unpack_quad(self, index)
    }

    #[inline(always)]
    fn panels<const P: usize>(panels: [&[Self]; P]) -> Panels<'_, P> {
        Panels::Int4(panels)
    }
}

/// As `core::array::from_fn`, which is not always inlined.
#[inline(always)]
pub fn array_of<T: Copy, const N: usize>(item: impl Fn(usize) -> T) -> [T; N] {
    let mut items = [item(0); N];
    for (index, place) in items.iter_mut().enumerate().skip(1) {
        *place = item(index);
    }
    items
}

/// Implements `+ − × ÷` for a type of [`Floats`] through its `zip_with!`-like macro.
macro_rules! arithmetic {
    ($floats:ty, $apply:ident, $add:expr, $sub:expr, $mul:expr, $div:expr) => {
        arithmetic!($floats, $apply, Add, add, $add,);
        arithmetic!($floats, $apply, Sub, sub, $sub,);
        arithmetic!($floats, $apply, Mul, mul, $mul,);
        arithmetic!($floats, $apply, Div, div, $div,);
    };
    ($floats:ty, $apply:ident, $trait:ident, $method:ident, $operation:expr,) => {
        impl core::ops::$trait for $floats {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                $apply!($operation, self, other)
            }
        }
    };
}
use arithmetic;
