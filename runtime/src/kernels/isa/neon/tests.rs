//! What the tests of whole operations do not reach.

use std::arch::is_aarch64_feature_detected;
use std::println;
use std::vec::Vec;

use bytemuck::{Zeroable, cast};

use super::*;
use crate::Kernels;
use crate::format::{GROUP, Int8Group};
use crate::kernels::isa::portable::Portable;
use crate::kernels::isa::{Floats, InputGroup};

/// `tests/test_arm.py` reads what this prints, to know what each emulated core really tested.
#[test]
fn the_fastest_kernels_of_the_chip_are_picked() {
    let sdot = is_aarch64_feature_detected!("dotprod");
    let smmla = sdot && is_aarch64_feature_detected!("i8mm");
    let expected = [("smmla", smmla), ("sdot", sdot), ("neon", true), ("portable", true)];
    let expected: Vec<_> = expected.iter().filter(|(_, has)| *has).map(|(name, _)| *name).collect();
    let available: Vec<_> = Kernels::available().map(Kernels::name).collect();
    println!("picked {} from {}", Kernels::default().name(), available.join(", "));
    assert_eq!((Kernels::default().name(), &available), (expected[0], &expected));
}

#[test]
fn lanes_equal_the_portable_ones_on_special_values() {
    fn results<I: Isa>(
        isa: I,
        a: &Vector,
        b: &Vector,
    ) -> ([[u32; LANES]; 4], u32, u16, [i8; LANES]) {
        let (a, b) = (isa.load(a), isa.load(b));
        let vectors = [a.min(b), a.max(b), a.low_bits_as_exponent(), isa.load_f16(&a.to_f16())];
        let bits = vectors.map(|vector| vector.to_array().map(f32::to_bits));
        (bits, a.greatest().to_bits(), a.above(b), a.low_bytes())
    }
    // Zeros, denormals of both widths, and values that round to f16 on a tie or out of range.
    let magnitudes = [0.0, 1e-40, 9e-8, 2049.0, 2051.0, 65520.0, f32::INFINITY, f32::NAN];
    let values: Vector = cast([magnitudes, magnitudes.map(|value| -value)]);
    let turned = |by: usize| core::array::from_fn(|lane| values[(lane + by) % LANES]);
    for (a, b) in (0..LANES * LANES).map(|n| (turned(n / LANES), turned(n % LANES))) {
        assert_eq!(results(Neon(Smull), &a, &b), results(Portable, &a, &b));
    }
}

/// Every product has the same sign and the greatest size, which fills the 16-bit sums.
#[test]
fn the_largest_products_do_not_overflow() {
    const GROUPS: usize = 3;
    fn check<G: IntegerGroup + Copy, const M: usize>(group: G, weight: i32) {
        for input in [-127, 127] {
            let inputs: [InputGroup; GROUPS] = [[[[input; 8]; 2]; GROUP / 8]; GROUPS];
            let sums = Neon(Smull).dot::<G, M, 1>(Tile {
                lines: 1,
                sparse: false,
                groups: GROUPS,
                inputs: [&inputs; M],
                panels: [&[group; GROUPS]],
                upcoming: core::ptr::null(),
            });
            let expected = weight * i32::from(input) * (GROUPS * GROUP) as i32;
            assert_eq!(sums.map(cast::<_, [i32; LANES]>), [[expected; LANES]; M]);
        }
    }
    let int8 = Int8Group([[[-127; 4]; LANES]; GROUP / 4]);
    let mut int4 = Int4Group { steps: [16; LANES], bases: [-113; LANES], ..Zeroable::zeroed() };
    int4.nibbles = [[[0xff; 4]; LANES]; GROUP / 8];
    check::<_, 1>(int8, -127);
    check::<_, 4>(int8, -127);
    check::<_, 1>(int4, 127);
    check::<_, 4>(int4, 127);
}
