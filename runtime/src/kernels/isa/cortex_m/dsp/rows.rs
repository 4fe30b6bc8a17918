//! One row of input at a time.
//!
//! Widening bytes and nibbles would cost as much as multiplying them. So these loops multiply
//! whole halfwords of packed weights, and the inputs are rewritten so that the surplus cancels.

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut, must_cast, must_cast_ref};

use super::super::products::{Sums, Weights};
use crate::format::{GROUP, Int4Group, Int8Group, Layout};
use crate::kernels::isa::{InputGroup, row_of};

pub const INT8_LAYOUT: Layout = Layout::Strips;
pub const INT4_LAYOUT: Layout = Layout::Standard;

/// What a group of packed weights is multiplied with.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Factors {
    correction: i32,
    halfwords: [i16; GROUP],
}

/// Rewrites quantized rows in place. Their factors are larger, so the last come first.
pub fn prepare_rows<'a>(
    weights: Weights,
    words: &'a mut [u32],
    rows: usize,
    groups: usize,
) -> &'a [[Factors; 2]] {
    const FROM: usize = size_of::<InputGroup>() / 4;
    const TO: usize = size_of::<[Factors; 2]>() / 4;
    let words = &mut words[..rows.div_ceil(2) * groups * TO];
    for pair in (0..rows.div_ceil(2)).rev() {
        let mut evens = [0; 2];
        for index in (pair * groups..(pair + 1) * groups).rev() {
            let from: [u32; FROM] = words[index * FROM..].as_chunks().0[0];
            let to: &mut [Factors] = cast_slice_mut(&mut words[index * TO..][..TO]);
            for half in 0..(rows - 2 * pair).min(2) {
                match weights {
                    Weights::Int8(_) => to[half].for_bytes(&from, half, &mut evens[half]),
                    Weights::Int4(_) => to[half].for_nibbles(&row_of(must_cast_ref(&from), half)),
                }
            }
        }
    }
    cast_slice(words)
}

impl Factors {
    /// A stored halfword is `h = 256·w₁ + w₀ + 128`, and so
    /// `w₀·x₀ + w₁·x₁ = h·x₀ + w₁·(x₁ − 256·x₀) − 128·x₀`. Only `w₁` has to be widened.
    ///
    /// The correction is that last term, summed over this group and the later ones.
    #[inline(always)]
    fn for_bytes(&mut self, pair: &[u32; 16], half: usize, evens: &mut i32) {
        #[unsafe(naked)]
        unsafe extern "C" fn rewrite(to: &mut [i16; GROUP], from: *const u32, evens: i32) -> i32 {
            assembly!(
                "push {{r4-r7, lr}}",
                "mov lr, #0x00010001",
                ".irp octet, 0, 16, 32, 48",
                r"ldrd r3, r12, [r1, #\octet]",
                ".macro pmt_quad x, even, odd",
                r"sxtb16 \even, \x",
                r"smlad r2, \even, lr, r2",
                r"sxtb16 \odd, \x, ror #8",
                r"uxtb16 \x, \x",
                r"lsl \x, \x, #8",
                r"usub16 \odd, \odd, \x",
                ".endm",
                "pmt_quad r3, r4, r5",
                "pmt_quad r12, r6, r7",
                ".purgem pmt_quad",
                "stm r0!, {{r4-r7}}",
                ".endr",
                "mov r0, r2",
                "pop {{r4-r7, pc}}",
            )
        }
        // SAFETY: it reads the first two of each four words, and fourteen are left.
        *evens = unsafe { rewrite(&mut self.halfwords, pair[half % 2 * 2..].as_ptr(), *evens) };
        self.correction = -128 * *evens;
    }

    /// With `tⱼ` the word shifted right by `j` nibbles, nibble `j` is `tⱼ − 16·tⱼ₊₁`, and so
    /// `Σ nⱼ·xⱼ = Σ tⱼ·(xⱼ − 16·xⱼ₋₁)`: nothing has to be masked. Halfwords give that sum modulo
    /// 2¹⁶, which is enough, since a group's `Σ (nⱼ − 8)·xⱼ` lies within ±32512.
    ///
    /// The correction holds `−8·Σx` in its low half and `Σx` in its high one.
    #[inline(always)]
    fn for_nibbles(&mut self, x: &[i8; GROUP]) {
        let mut total = 0;
        for (to, octet) in self.halfwords.as_chunks_mut::<8>().0.iter_mut().zip(x.chunks(8)) {
            let mut previous = 0;
            for nibble in 0..8 {
                let x = i16::from(octet[nibble / 2 + nibble % 2 * 4]);
                to[nibble % 4 * 2 + nibble / 4] = x - 16 * previous;
                (previous, total) = (x, total + x);
            }
        }
        self.correction = must_cast([total.wrapping_mul(-8), total]);
    }
}

/// Sets the `sums` of so many `panels`, which have `groups` groups each.
///
/// # Safety
/// `weights` must be that long, and `inputs` every other of twice as many groups.
#[inline(always)]
pub unsafe fn row(
    weights: Weights,
    inputs: *const Factors,
    sums: *mut Sums,
    groups: usize,
    panels: usize,
) {
    for panel in 0..panels {
        // SAFETY: see above.
        unsafe {
            let (first, sums) = (panel * groups, sums.add(panel));
            match weights {
                Weights::Int8(all) => int8_row(all.as_ptr().add(first), inputs, sums, groups),
                Weights::Int4(all) => {
                    sums.write(must_cast(super::super::floats::splat(0).0));
                    int4_row(all.as_ptr().add(first), inputs, sums, groups);
                }
            }
        }
    }
}

/// Sets `sums` to a panel's products, a strip of four outputs at a time.
#[unsafe(naked)]
unsafe extern "C" fn int8_row(
    strips: *const Int8Group,
    every_other: *const Factors,
    sums: *mut Sums,
    groups: usize,
) {
    assembly!(
        ".macro pmt_four x",
        r"smlad r10, r2, \x, r10; smlad r11, r3, \x, r11",
        r"smlad r12, r4, \x, r12; smlad lr, r5, \x, lr",
        ".endm",
        ".macro pmt_quad even, odd",
        "ldm r0!, {{r2-r5}}",
        r"pmt_four \even",
        ".irp w, r2, r3, r4, r5",
        r"sxtb16 \w, \w, ror #8",
        ".endr",
        r"pmt_four \odd",
        ".endm",
        "push {{r4-r11, lr}}",
        "add r3, r0, r3, lsl #9",
        "add r12, r2, #64",
        // The strip's start, the inputs, the strip's sums, the panel's end and the sums' end.
        "push {{r0-r3, r12}}",
        "2:",
        "ldr r10, [r1], #4",
        "mov r11, r10; mov r12, r10; mov lr, r10",
        "3:",
        ".rept 4",
        "ldm r1!, {{r6-r9}}",
        "pmt_quad r6, r7",
        "pmt_quad r8, r9",
        ".endr",
        "ldr r3, [sp, #12]",
        "add r0, #384",
        "adds r1, #72",
        "cmp r0, r3",
        "blo 3b",
        "ldm sp, {{r0-r4}}",
        "stm r2!, {{r10-r12, lr}}",
        "adds r0, #128",
        "stm sp, {{r0-r2}}",
        "cmp r2, r4",
        "bne 2b",
        "add sp, #20",
        "pop {{r4-r11, pc}}",
        ".purgem pmt_four",
        ".purgem pmt_quad",
    )
}

/// Adds a panel's products to `sums`. Each group gives `step·Σ (n − 8)·x + (base + 8·step)·Σx`.
#[unsafe(naked)]
unsafe extern "C" fn int4_row(
    panel: *const Int4Group,
    every_other: *const Factors,
    sums: *mut Sums,
    groups: usize,
) {
    assembly!(
        // Eight columns of the output whose nibbles are in `w`.
        ".macro pmt_octet sum, w, start",
        r"smlad \sum, \w, r8, \start",
        ".irp x, r9, r10, r11",
        r"lsrs \w, \w, #4",
        r"smlad \sum, \w, \x, \sum",
        ".endr",
        ".endm",
        ".macro pmt_two first, second, offset, octet",
        r"ldrd r4, r5, [r0, #32 + 64 * \octet + \offset]",
        r".if \octet == 0",
        r"pmt_octet \first, r4, r3",
        r"pmt_octet \second, r5, r3",
        ".else",
        r"pmt_octet \first, r4, \first",
        r"pmt_octet \second, r5, \second",
        ".endif",
        ".endm",
        ".macro pmt_scale total, sum, lane",
        r"ldrb r4, [r0, #\lane]",
        r"ldrsb r5, [r0, #16 + \lane]",
        r"smlabb \total, \sum, r4, \total",
        "add r5, r5, r4, lsl #3",
        r"smlabt \total, r5, r3, \total",
        ".endm",
        "push {{r3-r11, lr}}",
        "2:",
        "ldr r3, [r1], #4",
        ".irp strip, 0, 1, 2, 3",
        ".irp octet, 0, 1, 2, 3",
        "ldm r1!, {{r8-r11}}",
        r"pmt_two r6, r7, 16*\strip, \octet",
        r"pmt_two r12, lr, 16*\strip+8, \octet",
        ".endr",
        "subs r1, #64",
        "ldm r2, {{r8-r11}}",
        r"pmt_scale r8, r6, 4*\strip",
        r"pmt_scale r9, r7, 4*\strip+1",
        r"pmt_scale r10, r12, 4*\strip+2",
        r"pmt_scale r11, lr, 4*\strip+3",
        "stm r2!, {{r8-r11}}",
        ".endr",
        "ldr r3, [sp]",
        "add r0, #288",
        "adds r1, #132",
        "subs r2, #64",
        "subs r3, #1",
        "str r3, [sp]",
        "bne 2b",
        "pop {{r3-r11, pc}}",
        ".purgem pmt_octet",
        ".purgem pmt_two",
        ".purgem pmt_scale",
    )
}
