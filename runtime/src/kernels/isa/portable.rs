//! Plain Rust, for every chip. This is the definition that the other instruction sets must equal.

use core::array::from_fn;

use half::f16;

use super::{BroadcastDot, Floats, IntegerGroup, Isa, Product, Tile, arithmetic};
use crate::format::{Int4Group, LANES, Quad, Vector, unpack_nibble};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Portable;

impl Portable {
    #[allow(dead_code, reason = "another baseline may take its place")]
    pub const NAME: &str = "portable";
}

#[derive(Clone, Copy)]
pub struct Array(Vector);

macro_rules! lanewise {
    ($operation:expr, $a:expr, $b:expr) => {
        Array(from_fn(|lane| $operation($a.0[lane], $b.0[lane])))
    };
}

arithmetic!(Array, lanewise, |a, b| a + b, |a, b| a - b, |a, b| a * b, |a, b| a / b);

fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

impl Array {
    #[inline]
    fn fold_halves(mut self, join: impl Fn(f32, f32) -> f32) -> f32 {
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                self.0[lane] = join(self.0[lane], self.0[lane + half]);
            }
        }
        self.0[0]
    }
}

impl Floats for Array {
    #[inline]
    fn min(self, other: Self) -> Self {
        lanewise!(|a, b| if a < b { a } else { b }, self, other)
    }

    #[inline]
    fn max(self, other: Self) -> Self {
        lanewise!(greater, self, other)
    }

    #[inline]
    fn sum(self) -> f32 {
        self.fold_halves(|a, b| a + b)
    }

    #[inline]
    fn greatest(self) -> f32 {
        self.fold_halves(greater)
    }

    #[inline]
    fn above(self, other: Self) -> u16 {
        (0..LANES).fold(0, |mask, lane| mask | u16::from(self.0[lane] > other.0[lane]) << lane)
    }

    #[inline]
    fn low_bits_as_exponent(self) -> Self {
        Self(self.0.map(|value| f32::from_bits(value.to_bits() << 23)))
    }

    #[inline]
    fn low_bytes(self) -> [i8; LANES] {
        self.0.map(|value| value.to_bits() as i8)
    }

    #[inline]
    fn to_f16(self) -> [f16; LANES] {
        self.0.map(f16::from_f32)
    }

    #[inline]
    fn to_array(self) -> Vector {
        self.0
    }
}

impl Isa for Portable {
    type Floats = Array;
    type Weights = Quad;
    type Sums = [i32; LANES];

    #[inline(never)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// The smallest tile: the chips that run this have few registers and little flash.
    #[inline(always)]
    fn tile<T: Product>(self, product: T) {
        product.compute::<Self, 2, 1>(self);
    }

    #[inline]
    fn splat(self, value: f32) -> Array {
        Array([value; LANES])
    }

    #[inline]
    fn load(self, values: &Vector) -> Array {
        Array(*values)
    }

    #[inline]
    fn load_f16(self, values: &[f16; LANES]) -> Array {
        Array(values.map(f16::to_f32))
    }

    #[inline]
    fn load_i8(self, values: &[i8; LANES]) -> Array {
        Array(values.map(f32::from))
    }

    #[inline]
    fn load_quad(self, quad: &Quad) -> Quad {
        *quad
    }

    #[inline]
    fn unpack_quad(self, group: &Int4Group, index: usize) -> Quad {
        from_fn(|row| {
            group.nibbles[index / 2][row].map(|pair| {
                unpack_nibble(pair >> (4 * (index % 2)), group.steps[row], group.bases[row])
            })
        })
    }

    #[inline(always)]
    fn dot<G: IntegerGroup, const M: usize, const P: usize>(
        self,
        tile: Tile<G, M, P>,
    ) -> [[Self::Sums; P]; M] {
        self.broadcast_dot(tile)
    }

    #[inline]
    fn recentre(self, sums: Self::Sums, zero: i32, totals: &[i32; LANES]) -> Array {
        Array(from_fn(|row| sums[row].wrapping_sub(zero.wrapping_mul(totals[row])) as f32))
    }
}

impl BroadcastDot for Portable {
    #[inline]
    fn zero(self) -> Self::Sums {
        [0; LANES]
    }

    #[inline]
    fn accumulate(self, sums: Self::Sums, weights: Quad, inputs: [i8; 4]) -> Self::Sums {
        let product = |row: usize, k: usize| i32::from(weights[row][k]) * i32::from(inputs[k]);
        from_fn(|row| (0..4).fold(sums[row], |sum, k| sum + product(row, k)))
    }
}
