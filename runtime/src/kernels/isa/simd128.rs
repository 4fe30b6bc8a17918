//! WebAssembly: four registers make one vector, and each holds a *quarter* of a panel's rows.
//!
//! There is no product of bytes, so both sides are widened to 16 bits. The loops that multiply are
//! kept short on purpose: V8 moves all of a block's loads to its start, and spills what cannot stay
//! in x86's fifteen registers.

use core::arch::wasm32::*;
use core::mem::MaybeUninit;

use bytemuck::{Zeroable, cast, cast_slice};
use half::f16;

use super::portable::Portable;
use super::{Floats, InputGroup, IntegerGroup, Isa, Panels, Product, Tile, arithmetic};
use super::{array_of, row_of};
use crate::format::{
    BLOCK_LEVELS, GROUP, Int4Group, Int8Group, Int8Run, LANES, Quad, Vector, WeightKind,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Simd128;

impl Simd128 {
    /// A module that uses these instructions does not load without them.
    pub fn detect() -> Option<Self> {
        Some(Self)
    }
}

#[derive(Clone, Copy, Zeroable)]
pub struct Quarters([v128; 4]);

/// Evaluates `$code` for each of the four registers.
macro_rules! quarters {
    (|$i:ident| $code:expr) => {
        Quarters(array_of(
            #[inline(always)]
            |$i| $code,
        ))
    };
}

macro_rules! lanewise {
    ($operation:expr, $a:expr, $b:expr) => {
        quarters!(|i| $operation($a.0[i], $b.0[i]))
    };
}

arithmetic!(Quarters, lanewise, f32x4_add, f32x4_sub, f32x4_mul, f32x4_div);

/// With its operands in this order, `pmax` treats zeros and NaN as the portable kernel does.
#[inline(always)]
fn greater(a: v128, b: v128) -> v128 {
    f32x4_pmax(b, a)
}

impl Quarters {
    #[inline(always)]
    fn of(bytes: impl bytemuck::NoUninit) -> Self {
        Self(cast(bytes))
    }

    #[inline(always)]
    fn fold_halves(self, join: impl Fn(v128, v128) -> v128) -> f32 {
        let [a, b, c, d] = self.0;
        let four = join(join(a, c), join(b, d));
        let two = join(four, i32x4_shuffle::<2, 3, 2, 3>(four, four));
        f32x4_extract_lane::<0>(join(two, i32x4_shuffle::<1, 1, 1, 1>(two, two)))
    }

    /// Narrows each lane to a byte, with saturation.
    #[inline(always)]
    fn narrow(self) -> v128 {
        let [a, b, c, d] = self.0;
        i8x16_narrow_i16x8(i16x8_narrow_i32x4(a, b), i16x8_narrow_i32x4(c, d))
    }
}

/// Sixteen words, widened with their signs.
#[inline(always)]
fn widen([low, high]: [v128; 2]) -> Quarters {
    let (first, second) = (i32x4_extend_low_i16x8, i32x4_extend_high_i16x8);
    Quarters([first(low), second(low), first(high), second(high)])
}

#[inline(always)]
fn widen_bytes(bytes: &[i8; LANES]) -> Quarters {
    let halves: &[[i8; 8]; 2] = bytemuck::must_cast_ref(bytes);
    // SAFETY: this reads the half's eight bytes, at any alignment.
    widen(array_of(|half| unsafe { i16x8_load_extend_i8x8(halves[half].as_ptr()) }))
}

impl Floats for Quarters {
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        lanewise!(f32x4_pmin, other, self)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        lanewise!(greater, self, other)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        self.fold_halves(|a, b| f32x4_add(a, b))
    }

    #[inline(always)]
    fn greatest(self) -> f32 {
        self.fold_halves(greater)
    }

    #[inline(always)]
    fn above(self, other: Self) -> u16 {
        i8x16_bitmask(lanewise!(f32x4_gt, self, other).narrow())
    }

    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        quarters!(|i| i32x4_shl(self.0[i], 23))
    }

    #[inline(always)]
    fn low_bytes(self) -> [i8; LANES] {
        cast(quarters!(|i| i32x4_shr(i32x4_shl(self.0[i], 24), 24)).narrow())
    }

    #[inline(always)]
    fn to_f16(self) -> [f16; LANES] {
        Portable.load(&self.to_array()).to_f16()
    }

    #[inline(always)]
    fn to_array(self) -> Vector {
        cast(self.0)
    }
}

impl Isa for Simd128 {
    type Floats = Quarters;
    type Weights = Quarters;
    type Sums = Quarters;

    #[inline(never)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// Many rows share the widening of a panel, and many panels that of a lone row.
    #[inline(always)]
    fn tile<T: Product>(self, product: T) {
        if const { matches!(T::WEIGHTS, WeightKind::F16) } {
            product.compute::<Self, 2, 1>(self);
        } else if product.rows() == 1 {
            product.compute::<Self, 1, 8>(self);
        } else {
            product.compute::<Self, 16, 1>(self);
        }
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Quarters {
        Quarters([f32x4_splat(value); 4])
    }

    #[inline(always)]
    fn load(self, values: &Vector) -> Quarters {
        Quarters::of(*values)
    }

    /// A half's bits, moved into a float's fields, are 2¹¹² times too small. It must be finite.
    #[inline(always)]
    fn load_f16(self, values: &[f16; LANES]) -> Quarters {
        let halves = widen(cast(*values));
        quarters!(|i| {
            let fields = v128_and(i32x4_shl(halves.0[i], 13), u32x4_splat(0x8fff_e000));
            f32x4_mul(fields, u32x4_splat((127 + 112) << 23))
        })
    }

    #[inline(always)]
    fn load_i8(self, values: &[i8; LANES]) -> Quarters {
        let integers = widen_bytes(values);
        quarters!(|i| f32x4_convert_i32x4(integers.0[i]))
    }

    #[inline(always)]
    fn look_up(self, pairs: &[u8; LANES]) -> Int8Run {
        let nibbles = [v128_and(cast(*pairs), u8x16_splat(15)), u8x16_shr(cast(*pairs), 4)];
        nibbles.map(|nibbles| cast(i8x16_swizzle(cast(BLOCK_LEVELS), nibbles)))
    }

    #[inline(always)]
    fn load_quad(self, quad: &Quad) -> Quarters {
        Quarters::of(*quad)
    }

    /// There is no byte multiply, but a nibble times a step never carries into the next byte.
    #[inline(always)]
    fn unpack_quad(self, group: &Int4Group, index: usize) -> Quarters {
        let pairs = Quarters::of(group.nibbles[index / 2]);
        let (steps, bases) = (by_row(group.steps, EACH_WORD), by_row(group.bases, EACH_BYTE));
        quarters!(|i| {
            let nibbles = v128_and(u16x8_shr(pairs.0[i], 4 * (index % 2) as u32), u8x16_splat(15));
            i8x16_add(i16x8_mul(nibbles, steps.0[i]), bases.0[i])
        })
    }

    #[inline(always)]
    fn dot<G: IntegerGroup, const M: usize, const P: usize>(
        self,
        tile: Tile<G, M, P>,
    ) -> [[Quarters; P]; M] {
        let mut sums = [[Quarters::zeroed(); P]; M];
        let at_once = if M == 1 { LONG_ROW } else { STRETCH };
        for first in (0..tile.groups).step_by(at_once) {
            let part = first..tile.groups.min(first + at_once);
            let panels = array_of::<_, P>(|p| &tile.panels[p][part.clone()]);
            let inputs = array_of::<_, M>(|m| &tile.inputs[m][part.clone()]);
            match G::panels(panels) {
                Panels::Int8(panels) if M == 1 => lone_bytes(inputs[0], &panels, &mut sums[0]),
                Panels::Int4(panels) if M == 1 => lone_nibbles(inputs[0], &panels, &mut sums[0]),
                _ => many_rows(&inputs, panels[0], sums.as_flattened_mut()),
            }
        }
        sums
    }

    #[inline(always)]
    fn recentre(self, sums: Quarters, zero: i32, totals: &[i32; LANES]) -> Quarters {
        let totals = Quarters::of(*totals);
        let offset = |i: usize| i32x4_mul(i32x4_splat(zero), totals.0[i]);
        quarters!(|i| f32x4_convert_i32x4(i32x4_sub(sums.0[i], offset(i))))
    }
}

/// Each row's byte in the lowest byte of its lane, times `copies`, which repeats it in others.
#[inline(always)]
fn by_row(bytes: impl bytemuck::NoUninit, copies: u32) -> Quarters {
    let rows = widen([u16x8_extend_low_u8x16(cast(bytes)), u16x8_extend_high_u8x16(cast(bytes))]);
    quarters!(|i| i32x4_mul(rows.0[i], u32x4_splat(copies)))
}

const EACH_WORD: u32 = 0x0001_0001;
const EACH_BYTE: u32 = 0x0101_0101;

/// Groups that are widened at a time. Weights become 256 times themselves, which takes one
/// instruction instead of two, and the sums of so many still fit in 32 bits.
const STRETCH: usize = 8;
/// Groups of a lone row that are prepared at a time. There is no prefetch instruction, so its
/// weights come from memory three times as fast if they are read in order, whole panel after panel.
const LONG_ROW: usize = 128;
const OCTETS: usize = GROUP / 8;

/// Prepares each octet of `groups`, in `room` that would take too long to clear.
#[inline(always)]
fn stage<'r, G, T>(
    room: &'r mut [[MaybeUninit<T>; OCTETS]],
    groups: &[G],
    prepare: impl Fn(&G, usize) -> T,
) -> &'r [T] {
    let room = &mut room[..groups.len()];
    for (places, group) in room.iter_mut().zip(groups) {
        for (octet, place) in places.iter_mut().enumerate() {
            place.write(prepare(group, octet));
        }
    }
    // SAFETY: all of it has just been written.
    unsafe { room.as_flattened().assume_init_ref() }
}

/// The even columns of each row of a quad, and the odd ones, times 256.
#[inline(always)]
fn widen_weights(quad: Quarters) -> [Quarters; 2] {
    let odd = quarters!(|i| v128_and(quad.0[i], u16x8_splat(0xff00)));
    [quarters!(|i| i16x8_shl(quad.0[i], 8)), odd]
}

/// The even columns of each of four quads of input, and the odd ones.
#[inline(always)]
fn widen_inputs(quads: v128) -> [v128; 2] {
    [i16x8_shr(i16x8_shl(quads, 8), 8), i16x8_shr(quads, 8)]
}

impl Quarters {
    /// Adds the products of two columns of `weights` with a `pair` of inputs.
    #[inline(always)]
    fn add_products(&mut self, weights: Self, pair: u32) {
        let products = lanewise!(i32x4_dot_i16x8, weights, Self([u32x4_splat(pair); 4]));
        *self = lanewise!(i32x4_add, self, products);
    }

    #[inline(always)]
    fn add_stretch(&mut self, sums: Self) {
        *self = quarters!(|i| i32x4_add(self.0[i], i32x4_shr(sums.0[i], 8)));
    }
}

/// Widens a stretch of `panel` once, for an even number of `rows`.
#[inline(never)]
fn many_rows<G: IntegerGroup>(rows: &[&[InputGroup]], panel: &[G], sums: &mut [Quarters]) {
    let mut room = [[MaybeUninit::uninit(); OCTETS]; STRETCH];
    let weights = stage(
        &mut room,
        panel,
        #[inline(always)]
        |group, octet| {
            let [a, b] = widen_weights(group.quad(Simd128, 2 * octet));
            let [c, d] = widen_weights(group.quad(Simd128, 2 * octet + 1));
            [a, c, b, d]
        },
    );
    for ([pair, _], sums) in rows.as_chunks().0.iter().zip(sums.as_chunks_mut().0) {
        two_rows(pair, weights.as_flattened(), sums);
    }
}

#[inline(never)]
fn two_rows(pair: &[InputGroup], weights: &[Quarters], sums: &mut [Quarters; 2]) {
    let mut room = [[MaybeUninit::uninit(); OCTETS]; STRETCH];
    let inputs = stage(&mut room, pair, |group, octet| {
        let quads = cast(group[octet]);
        widen_inputs(i32x4_shuffle::<0, 2, 1, 3>(quads, quads))
    });
    let mut stretch = [Quarters::zeroed(); 2];
    for (&weights, &[first, second]) in weights.iter().zip(cast_slice::<_, [u32; 2]>(inputs)) {
        stretch[0].add_products(weights, first);
        stretch[1].add_products(weights, second);
    }
    sums[0].add_stretch(stretch[0]);
    sums[1].add_stretch(stretch[1]);
}

#[inline(never)]
fn lone_bytes(row: &[InputGroup], panels: &[&[Int8Group]], sums: &mut [Quarters]) {
    let mut room = [[MaybeUninit::uninit(); OCTETS]; LONG_ROW];
    let inputs = stage(&mut room, row, |group, octet| {
        let [even, odd] = widen_inputs(cast(group[octet]));
        i32x4_shuffle::<0, 4, 1, 5>(even, odd)
    });
    for (panel, sums) in panels.iter().zip(sums) {
        for (groups, inputs) in panel.chunks(STRETCH).zip(inputs.chunks(STRETCH * OCTETS)) {
            let mut stretch = Quarters::zeroed();
            for (quad, pairs) in cast_slice(groups).iter().zip(cast_slice::<_, [u32; 2]>(inputs)) {
                let [even, odd] = widen_weights(Simd128.load_quad(quad));
                stretch.add_products(even, pairs[0]);
                stretch.add_products(odd, pairs[1]);
            }
            sums.add_stretch(stretch);
        }
    }
}

/// Over a group, `Σ (base + step · nibble) · x = base · Σ x + step · Σ nibble · x`.
///
/// The nibbles need no masks. A shifted word is one nibble plus 16 times the next shift, so each
/// input has 16 times the last one taken off. Products wrap, but a word's true sum fits in it.
#[inline(never)]
fn lone_nibbles(row: &[InputGroup], panels: &[&[Int4Group]], sums: &mut [Quarters]) {
    let mut room = [[MaybeUninit::uninit(); OCTETS]; LONG_ROW];
    let inputs = stage(&mut room, row, |group, octet| {
        let [even, odd] = widen_inputs(cast(group[octet]));
        let pairs = i64x2_shuffle::<0, 2>(even, odd);
        let last = i32x4_shuffle::<0, 4, 5, 6>(i32x4_splat(0), pairs);
        cast::<_, [u32; 4]>(i16x8_sub(pairs, i16x8_shl(last, 4)))
    });
    let mut totals = [0; LONG_ROW];
    for (total, group) in totals.iter_mut().zip(row) {
        *total = row_of(group, 0).into_iter().map(i16::from).sum::<i16>().cast_unsigned();
    }
    // A constant would be unrolled, and the loop no longer short.
    let octets = core::hint::black_box(OCTETS);
    for (panel, sums) in panels.iter().zip(sums) {
        for ((group, inputs), &total) in panel.iter().zip(inputs.chunks(OCTETS)).zip(&totals) {
            let mut products = Quarters::zeroed();
            for (&nibbles, pairs) in group.nibbles[..octets].iter().zip(inputs) {
                for (place, &pair) in (0..).zip(pairs) {
                    let words = quarters!(|i| u16x8_shr(Quarters::of(nibbles).0[i], 4 * place));
                    let product = lanewise!(i16x8_mul, words, Quarters([u32x4_splat(pair); 4]));
                    products = lanewise!(i16x8_add, products, product);
                }
            }
            let stepped = lanewise!(i32x4_dot_i16x8, products, by_row(group.steps, EACH_WORD));
            *sums = lanewise!(i32x4_add, sums, stepped);
            sums.add_products(widen_bytes(&group.bases), total.into());
        }
    }
}
