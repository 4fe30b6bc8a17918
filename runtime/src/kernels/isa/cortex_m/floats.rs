//! Sixteen floats in memory, and the operations that both kinds of core do alike.

use half::f16;

use super::chip::floats as chip;
use crate::format::{LANES, Vector};
use crate::kernels::isa::portable::{Array, Portable};
use crate::kernels::isa::{Floats, Isa, arithmetic};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Lanes(pub Vector);

impl From<Array> for Lanes {
    fn from(array: Array) -> Self {
        Self(array.to_array())
    }
}

/// The least and the greatest of some floats, as assembly returns them.
#[repr(C)]
pub struct Range(f32, f32);

impl From<Range> for [f32; 2] {
    fn from(Range(least, most): Range) -> Self {
        [least, most]
    }
}

macro_rules! call {
    ($function:expr, $a:expr, $b:expr) => {
        $function(&$a, &$b)
    };
}

arithmetic!(Lanes, call, chip::add, chip::subtract, chip::multiply, divide);

/// Declares a function that joins each two lanes with FPU instructions. They find the lanes in
/// `s\a` and `s\b`, and leave the result in the first.
macro_rules! on_the_fpu {
    ($name:ident: $($instruction:literal),*) => {
        #[unsafe(naked)]
        pub extern "C" fn $name(a: &Lanes, b: &Lanes) -> Lanes {
            assembly!(
                ".macro pmt_lane a, b", $($instruction,)* ".endm",
                ".rept 2",
                "vldm r1!, {{s0-s7}}",
                "vldm r2!, {{s8-s15}}",
                "pmt_lane 0, 8; pmt_lane 1, 9; pmt_lane 2, 10; pmt_lane 3, 11",
                "pmt_lane 4, 12; pmt_lane 5, 13; pmt_lane 6, 14; pmt_lane 7, 15",
                "vstm r0!, {{s0-s7}}",
                ".endr",
                "bx lr",
                ".purgem pmt_lane",
            )
        }
    };
}
#[cfg(not(feature = "helium"))]
pub(super) use on_the_fpu;

on_the_fpu!(divide: r"vdiv.f32 s\a, s\a, s\b");

/// The compiler's own copy would take more flash, in every place.
#[unsafe(naked)]
pub extern "C" fn load(values: &Vector) -> Lanes {
    assembly!("vldm r1, {{s0-s15}}", "vstm r0, {{s0-s15}}", "bx lr")
}

#[unsafe(naked)]
pub extern "C" fn splat(bits: u32) -> Lanes {
    assembly!(
        "mov r2, r1",
        "mov r3, r1",
        "mov r12, r1",
        ".rept 4",
        "stm r0!, {{r1-r3, r12}}",
        ".endr",
        "bx lr",
    )
}

/// The halves of a model and of a cache are aligned to words, as `vldm` needs.
#[unsafe(naked)]
pub extern "C" fn widen_halves(halves: &[f16; LANES]) -> Lanes {
    assembly!(
        ".macro pmt_pair from, low, high",
        r"vcvtb.f32.f16 s\low, s\from",
        r"vcvtt.f32.f16 s\high, s\from",
        ".endm",
        "vldm r1, {{s8-s15}}",
        "pmt_pair 8, 0, 1; pmt_pair 9, 2, 3; pmt_pair 10, 4, 5; pmt_pair 11, 6, 7",
        "pmt_pair 12, 8, 9; pmt_pair 13, 10, 11; pmt_pair 14, 12, 13; pmt_pair 15, 14, 15",
        "vstm r0, {{s0-s15}}",
        "bx lr",
        ".purgem pmt_pair",
    )
}

/// Declares a function that joins the upper half of the lanes to the lower, and again, until one
/// is left. Its instructions are as those of [`on_the_fpu`].
macro_rules! fold {
    ($name:ident: $($instruction:literal),*) => {
        #[unsafe(naked)]
        extern "C" fn $name(lanes: &Lanes) -> f32 {
            assembly!(
                ".macro pmt_lane a, b", $($instruction,)* ".endm",
                "vldm r0, {{s0-s15}}",
                "pmt_lane 0, 8; pmt_lane 1, 9; pmt_lane 2, 10; pmt_lane 3, 11",
                "pmt_lane 4, 12; pmt_lane 5, 13; pmt_lane 6, 14; pmt_lane 7, 15",
                "pmt_lane 0, 4; pmt_lane 1, 5; pmt_lane 2, 6; pmt_lane 3, 7",
                "pmt_lane 0, 2; pmt_lane 1, 3; pmt_lane 0, 1",
                "bx lr",
                ".purgem pmt_lane",
            )
        }
    };
}

fold!(sum: r"vadd.f32 s\a, s\a, s\b");
fold!(greatest: r"vcmp.f32 s\a, s\b", "vmrs APSR_nzcv, fpscr", r"it le; vmovle.f32 s\a, s\b");

#[unsafe(naked)]
extern "C" fn low_bits_as_exponent(lanes: &Lanes) -> Lanes {
    assembly!(
        "push {{r4, r5}}",
        ".rept 4",
        "ldm r1!, {{r2-r5}}",
        "lsls r2, #23; lsls r3, #23; lsls r4, #23; lsls r5, #23",
        "stm r0!, {{r2-r5}}",
        ".endr",
        "pop {{r4, r5}}",
        "bx lr",
    )
}

#[repr(C)]
struct Bytes([i8; LANES]);

#[unsafe(naked)]
extern "C" fn low_bytes(lanes: &Lanes) -> Bytes {
    assembly!(
        "push {{r4, r5}}",
        ".irp at, 0, 4, 8, 12",
        "ldm r1!, {{r2-r5}}",
        r"strb r2, [r0, #\at]; strb r3, [r0, #\at + 1]",
        r"strb r4, [r0, #\at + 2]; strb r5, [r0, #\at + 3]",
        ".endr",
        "pop {{r4, r5}}",
        "bx lr",
    )
}

impl Floats for Lanes {
    #[inline(always)]
    fn min(self, other: Self) -> Self {
        chip::min(&self, &other)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        chip::max(&self, &other)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        sum(&self)
    }

    #[inline(always)]
    fn greatest(self) -> f32 {
        greatest(&self)
    }

    #[inline(never)]
    fn above(self, other: Self) -> u16 {
        Portable.load(&self.0).above(Portable.load(&other.0))
    }

    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        low_bits_as_exponent(&self)
    }

    #[inline(always)]
    fn low_bytes(self) -> [i8; LANES] {
        low_bytes(&self).0
    }

    #[inline(never)]
    fn to_f16(self) -> [f16; LANES] {
        Portable.load(&self.0).to_f16()
    }

    #[inline(always)]
    fn to_array(self) -> Vector {
        self.0
    }
}
