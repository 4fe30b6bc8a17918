//! `vmladav` adds sixteen 8-bit products to a register. That must be an even one, so a loop
//! carries eight sums, in `r0`, `r2`, … `r12` and `lr`.

use core::mem::MaybeUninit;

use bytemuck::{Pod, Zeroable, cast_slice};

use super::super::products::{Sums, Weights};
use crate::format::{GROUP, Int4Group, Int8Group, Layout};

pub const INT8_LAYOUT: Layout = Layout::Rows;
pub const INT4_LAYOUT: Layout = Layout::Rows;

/// Groups that are unpacked at a time. They take 512 bytes of stack each.
pub const CHUNK: usize = 8;

#[repr(C, align(4))]
pub struct Chunk([Int8Group; CHUNK]);

/// One group of a row of input.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Input {
    values: [i8; GROUP],
    /// Their sum, if int4 weights need it for their bases.
    total: i32,
}

/// Rewrites quantized rows in place.
pub fn prepare_rows<'a>(
    weights: Weights,
    words: &'a mut [u32],
    rows: usize,
    groups: usize,
) -> &'a [[Input; 2]] {
    let len = rows.div_ceil(2) * groups;
    match weights {
        Weights::Int8(_) => prepare_pairs(words, len),
        Weights::Int4(_) => separate::<1>(words, len),
    }
}

/// Rewrites the first `len` groups of quantized pairs in place.
pub fn prepare_pairs(words: &mut [u32], len: usize) -> &[[Input; 2]] {
    separate::<0>(words, len)
}

/// Gives each row of a pair its own bytes. The result is larger, so the last pair comes first.
fn separate<const TOTALS: u8>(words: &mut [u32], len: usize) -> &[[Input; 2]] {
    #[unsafe(naked)]
    unsafe extern "C" fn separate<const TOTALS: u8>(words: *mut u32, len: usize) {
        assembly!(
            "push {{lr}}",
            "vpush {{d8, d9}}",
            "add r0, r0, r1, lsl #6",
            "add r2, r0, r1, lsl #3",
            // The offsets of a row's first two octets.
            "movs r3, #0; mov r12, #4; vmov d8, r3, r12",
            "movs r3, #16; mov r12, #20; vmov d9, r3, r12",
            "wls lr, r1, 3f",
            "2:",
            "subs r0, #24; vldrw.u32 q3, [r0, q4]",
            "subs r0, #8; vldrw.u32 q1, [r0, q4]",
            "subs r0, #24; vldrw.u32 q2, [r0, q4]",
            "subs r0, #8; vldrw.u32 q0, [r0, q4]",
            ".macro pmt_row first, second",
            ".if {totals}",
            r"vaddv.s8 r12, \first; vaddva.s8 r12, \second",
            "str r12, [r2, #-4]",
            ".endif",
            r"vstrw.32 \second, [r2, #-20]",
            r"vstrw.32 \first, [r2, #-36]!",
            ".endm",
            "pmt_row q2, q3",
            "pmt_row q0, q1",
            ".purgem pmt_row",
            "le lr, 2b",
            "3:",
            "vpop {{d8, d9}}",
            "pop {{pc}}",
            totals = const TOTALS,
        )
    }
    let words = &mut words[..len * size_of::<[Input; 2]>() / 4];
    // SAFETY: there is room for so many.
    unsafe { separate::<TOTALS>(words.as_mut_ptr(), len) };
    cast_slice(words)
}

/// Sets the `sums` of so many `panels`, which have `groups` groups each.
///
/// # Safety
/// `weights` must be that long, and `inputs` every other of twice as many groups.
#[inline(always)]
pub unsafe fn row(
    weights: Weights,
    inputs: *const Input,
    sums: *mut Sums,
    groups: usize,
    panels: usize,
) {
    // SAFETY: see above.
    unsafe {
        match weights {
            Weights::Int8(all) => int8_row(all.as_ptr(), inputs, sums, groups, panels),
            Weights::Int4(all) => int4_row(all.as_ptr(), inputs, sums, groups, panels),
        }
    }
}

/// Half a panel at a time. The loop takes eight groups, and is entered where the odd ones begin.
#[unsafe(naked)]
unsafe extern "C" fn int8_row(
    weights: *const Int8Group,
    every_other: *const Input,
    sums: *mut Sums,
    groups: usize,
    panels: usize,
) {
    assembly!(
        "push {{r4-r11, lr}}",
        "ldr r4, [sp, #36]",
        "mov r5, r0",
        "mov r7, r2",
        "add r2, r2, r4, lsl #6",
        // The weights step back to a panel's second half, and on to the next panel, in turn.
        "lsl r11, r3, #9; rsb r11, r11, #256",
        "mvn r0, #255; eor r0, r11",
        "negs r4, r3; and r4, #7; add r4, r4, r4, lsl #4",
        "adr.w r6, 3f; add r4, r6, r4, lsl #3; adds r4, #1",
        "add r3, r3, r3, lsl #3; add r3, r1, r3, lsl #3",
        // Eight zeros, what toggles the step, the sums' end and the loop's entry.
        "push {{r0, r2, r4}}",
        "vmov.i32 q0, #0; vpush {{d0, d1}}; vpush {{d0, d1}}",
        "2:",
        "mov r9, r1",
        "ldm sp, {{r0, r2, r4, r6, r8, r10, r12, lr}}",
        "ldr pc, [sp, #40]",
        "3:",
        ".rept 8",
        "vldrw.32 q0, [r9], #16",
        "vldrw.32 q1, [r9], #56",
        ".irp sum, 0, 2, 4, 6, 8, 10, 12, 14",
        "vldrw.32 q2, [r5], #16",
        r"vmladava.s8 r\sum, q2, q0",
        r"vldrw.32 q3, [r5], #16 + 256 * (\sum / 14)",
        r"vmladava.s8 r\sum, q3, q1",
        ".endr",
        ".endr",
        "cmp r9, r3",
        "bne 3b",
        "stm r7!, {{r0, r2, r4, r6, r8, r10, r12, lr}}",
        "ldrd r0, r2, [sp, #32]",
        "add r5, r11",
        "eor r11, r0",
        "cmp r7, r2",
        "bne 2b",
        "add sp, #44",
        "pop {{r4-r11, pc}}",
    )
}

/// A byte is `low + 16·high`, of two rows and one column. So the bytes' sum with the inputs, less
/// 16 times that of the high nibbles, is that of the low ones: nothing has to be masked.
/// Each group then gives `step·Σ n·x + base·Σx`.
#[unsafe(naked)]
unsafe extern "C" fn int4_row(
    weights: *const Int4Group,
    every_other: *const Input,
    sums: *mut Sums,
    groups: usize,
    panels: usize,
) {
    assembly!(
        ".macro pmt_byte_row all, high, at",
        r"vldrw.32 q2, [r5, #\at]",
        r"vmladav.s8 \all, q2, q0",
        r"vldrw.32 q3, [r5, #\at + 16]",
        r"vmladava.s8 \all, q3, q1",
        "vshr.s8 q2, q2, #4",
        r"vmladav.s8 \high, q2, q0",
        "vshr.s8 q3, q3, #4",
        r"vmladava.s8 \high, q3, q1",
        ".endm",
        ".macro pmt_scale total, products, row",
        r"vldrb.u32 q2, [r5, #\row]",
        r"vmul.i32 q2, q2, \products",
        r"vldrb.s32 q3, [r5, #16 + \row]",
        r"vadd.i32 \total, \total, q2",
        r"vmla.s32 \total, q3, r0",
        ".endm",
        ".macro pmt_eight low, high, row",
        r"vldrw.32 q0, [r7, #8 * \row]",
        r"vldrw.32 q1, [r7, #8 * \row + 16]",
        "vmla.s32 q0, q1, r11",
        r"pmt_scale \high, q1, \row + 8",
        r"pmt_scale \low, q0, \row",
        ".endm",
        "push {{r4-r11, lr}}",
        "ldr r4, [sp, #36]",
        "vpush {{d8-d15}}",
        "mov r5, r0",
        "add r3, r3, r3, lsl #3; add r3, r1, r3, lsl #3",
        "mvn r11, #15",
        // A group's products, the inputs, the sums and the panels that are left.
        "push {{r1, r2, r4}}",
        "sub sp, #64",
        "mov r7, sp",
        "add r9, sp, #32",
        "2:",
        ".irp total, q4, q5, q6, q7",
        r"vmov.i32 \total, #0",
        ".endr",
        "3:",
        "vldrw.32 q0, [r1], #16",
        "vldrw.32 q1, [r1], #56",
        ".macro pmt_four at, products",
        r"pmt_byte_row r0, r8, \at",
        r"pmt_byte_row r2, r10, \at + 32",
        r"pmt_byte_row r4, r12, \at + 64",
        r"pmt_byte_row r6, lr, \at + 96",
        r"stm \products, {{r0, r2, r4, r6, r8, r10, r12, lr}}",
        ".endm",
        "pmt_four 32, r7",
        "pmt_four 160, r9",
        "ldr r0, [r1, #-40]",
        "pmt_eight q4, q6, 0",
        "pmt_eight q5, q7, 4",
        "add r5, #288",
        "cmp r1, r3",
        "bne 3b",
        "ldrd r2, r4, [sp, #68]",
        "ldr r1, [sp, #64]",
        "vstm r2!, {{d8-d15}}",
        "subs r4, #1",
        "strd r2, r4, [sp, #68]",
        "bne 2b",
        "add sp, #76",
        "vpop {{d8-d15}}",
        "pop {{r4-r11, pc}}",
        ".purgem pmt_byte_row; .purgem pmt_four; .purgem pmt_scale; .purgem pmt_eight",
    )
}

/// # Safety
/// There must be from one to [`CHUNK`] groups.
#[inline(always)]
pub unsafe fn unpack(weights: Weights, room: &mut MaybeUninit<Chunk>) -> *const Int8Group {
    #[unsafe(naked)]
    unsafe extern "C" fn unpack(packed: *const Int4Group, into: *mut Chunk, groups: usize) {
        assembly!(
            "push {{r4, lr}}",
            "vpush {{d8, d9}}",
            "vmov.i8 q4, #15",
            "dls lr, r2",
            "2:",
            ".irp row, 0, 1, 2, 3, 4, 5, 6, 7",
            r"ldrb r2, [r0, #\row]; vdup.8 q2, r2; ldrb r2, [r0, #16 + \row]",
            r"ldrb r3, [r0, #8 + \row]; vdup.8 q3, r3; ldrb r3, [r0, #24 + \row]",
            ".irp half, 0, 16",
            r"vldrw.32 q1, [r0, #32 + 32 * \row + \half]",
            "vand q0, q1, q4",
            "vmlas.s8 q0, q2, r2",
            r"vstrw.32 q0, [r1, #32 * \row + \half]",
            "vshr.s8 q1, q1, #4",
            "vmlas.s8 q1, q3, r3",
            r"vstrw.32 q1, [r1, #256 + 32 * \row + \half]",
            ".endr",
            ".endr",
            "add r0, #288",
            "add r1, #512",
            "le lr, 2b",
            "vpop {{d8, d9}}",
            "pop {{r4, pc}}",
        )
    }
    match weights {
        Weights::Int8(groups) => groups.as_ptr(),
        Weights::Int4(groups) => {
            // SAFETY: see above.
            unsafe { unpack(groups.as_ptr(), room.as_mut_ptr(), groups.len()) };
            room.as_ptr().cast()
        }
    }
}

/// Adds the products of two rows with so many `groups` to their sums, four outputs at a time.
#[unsafe(naked)]
pub unsafe extern "C" fn pair(
    weights: *const Int8Group,
    inputs: *const [Input; 2],
    sums: *mut [Sums; 2],
    groups: usize,
) {
    assembly!(
        ".macro pmt_output first, second, step",
        "vldrw.32 q4, [r5], #16",
        r"vmladava.s8 \first, q4, q0",
        r"vmladava.s8 \second, q4, q2",
        r"vldrw.32 q5, [r5], #\step",
        r"vmladava.s8 \first, q5, q1",
        r"vmladava.s8 \second, q5, q3",
        ".endm",
        "push {{r4-r11, lr}}",
        "vpush {{d8-d11}}",
        "mov r5, r0",
        "mov r7, r2",
        "add r11, r2, #64",
        "add r3, r3, r3, lsl #3; add r3, r1, r3, lsl #3",
        "push {{r0}}",
        ".irp outputs, 1, 2, 3, 4",
        "mov r9, r1",
        "ldm r7, {{r0, r2, r4, r6}}",
        "ldm r11, {{r8, r10, r12, lr}}",
        "2:",
        "vldrw.32 q0, [r9], #16; vldrw.32 q1, [r9], #20",
        "vldrw.32 q2, [r9], #16; vldrw.32 q3, [r9], #20",
        "pmt_output r0, r8, 16",
        "pmt_output r2, r10, 16",
        "pmt_output r4, r12, 16",
        "pmt_output r6, lr, 400",
        "cmp r9, r3",
        "bne 2b",
        "stm r7!, {{r0, r2, r4, r6}}",
        "stm r11!, {{r8, r10, r12, lr}}",
        r"ldr r5, [sp]; add r5, #128 * \outputs",
        ".endr",
        "add sp, #4",
        "vpop {{d8-d11}}",
        "pop {{r4-r11, pc}}",
        ".purgem pmt_output",
    )
}
