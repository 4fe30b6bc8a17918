//! Two rows of input with two outputs at a time, all widened to halfwords beforehand.

use core::mem::MaybeUninit;

use bytemuck::cast_slice;

use super::super::products::{Sums, Weights};
use crate::format::{GROUP, Int4Group, Int8Group, LANES};

/// A group of two rows. For each quad: the even columns of the first row, its odd ones, and the
/// same of the second.
type WidePair = [[u32; 4]; GROUP / 4];

/// Groups that are widened at a time. They take 1 KB of stack each.
pub const CHUNK: usize = 4;

/// For each two outputs of a panel.
pub type Chunk = [[WidePair; CHUNK]; LANES / 2];

/// Widens the first `len` groups of quantized pairs in place, the last first.
pub fn prepare_pairs(words: &mut [u32], len: usize) -> &[WidePair] {
    #[unsafe(naked)]
    unsafe extern "C" fn widen(words: *mut u32, len: usize) {
        assembly!(
            "push {{r4-r11}}",
            "add r2, r0, r1, lsl #7",
            "add r1, r0, r1, lsl #6",
            "b 3f",
            "2:",
            "ldmdb r1!, {{r3, r8, r11, r12}}",
            "sxtb16 r4, r3; sxtb16 r5, r3, ror #8; sxtb16 r6, r11; sxtb16 r7, r11, ror #8",
            "sxtb16 r9, r8, ror #8; sxtb16 r8, r8; sxtb16 r10, r12; sxtb16 r11, r12, ror #8",
            "stmdb r2!, {{r4-r11}}",
            "3:",
            "cmp r1, r0",
            "bne 2b",
            "pop {{r4-r11}}",
            "bx lr",
        )
    }
    let words = &mut words[..len * size_of::<WidePair>() / 4];
    // SAFETY: there is room for so many.
    unsafe { widen(words.as_mut_ptr(), len) };
    cast_slice(words)
}

/// # Safety
/// There must be at most [`CHUNK`] groups.
#[inline(always)]
pub unsafe fn unpack(weights: Weights, room: &mut MaybeUninit<Chunk>) -> *const WidePair {
    let room = room.as_mut_ptr().cast::<WidePair>();
    // SAFETY: each group has its place in the chunk.
    unsafe {
        match weights {
            Weights::Int8(all) => (0..all.len()).for_each(|i| widen_bytes(&all[i], room.add(i))),
            Weights::Int4(all) => (0..all.len()).for_each(|i| widen_nibbles(&all[i], room.add(i))),
        }
    }
    room
}

#[unsafe(naked)]
unsafe extern "C" fn widen_bytes(strips: &Int8Group, place: *mut WidePair) {
    assembly!(
        ".macro pmt_quad even, odd",
        r"sxtb16 \odd, \even, ror #8",
        r"uxtab16 \even, r3, \even",
        ".endm",
        "push {{r4-r11}}",
        "ldr r3, =0xff80ff80",
        "add r2, r0, #512",
        "2:",
        "add r12, r1, #{stride}",
        ".rept 8",
        "ldm r0!, {{r4, r6, r8, r10}}",
        "pmt_quad r4, r5; pmt_quad r6, r7; pmt_quad r8, r9; pmt_quad r10, r11",
        "stm r1!, {{r4-r7}}",
        "stm r12!, {{r8-r11}}",
        ".endr",
        "add r1, #2 * {stride} - 128",
        "cmp r0, r2",
        "bne 2b",
        "pop {{r4-r11}}",
        "bx lr",
        ".ltorg",
        ".purgem pmt_quad",
        stride = const size_of::<[WidePair; CHUNK]>(),
    )
}

/// A nibble times a step never carries into the next byte, so one `mul` scales four.
#[unsafe(naked)]
unsafe extern "C" fn widen_nibbles(group: &Int4Group, place: *mut WidePair) {
    assembly!(
        ".macro pmt_quad nibbles, step, bases, even, odd",
        r"and \odd, \nibbles, #0x0f0f0f0f",
        r"mul \odd, \odd, \step",
        r"uxtab16 \even, \bases, \odd",
        r"uxtab16 \odd, \bases, \odd, ror #8",
        ".endm",
        ".macro pmt_quads",
        "pmt_quad r8, r10, r12, r4, r5",
        "pmt_quad r9, r11, lr, r6, r7",
        "stm r1!, {{r4-r7}}",
        ".endm",
        "push {{r4-r11, lr}}",
        "mov r2, r0",
        "movs r3, #8",
        "2:",
        "ldrsb r12, [r2, #16]; pkhbt r12, r12, r12, lsl #16; ldrb r10, [r2], #1",
        "ldrsb lr, [r2, #16]; pkhbt lr, lr, lr, lsl #16; ldrb r11, [r2], #1",
        ".irp octet, 32, 96, 160, 224",
        r"ldrd r8, r9, [r0, #\octet]",
        "pmt_quads",
        "lsr r8, r8, #4; lsr r9, r9, #4",
        "pmt_quads",
        ".endr",
        "adds r0, #8",
        "add r1, #{stride} - 128",
        "subs r3, #1",
        "bne 2b",
        "pop {{r4-r11, pc}}",
        ".purgem pmt_quad",
        ".purgem pmt_quads",
        stride = const size_of::<[WidePair; CHUNK]>(),
    )
}

/// Adds the products of two rows with the first `groups` of a chunk to their sums.
#[unsafe(naked)]
pub unsafe extern "C" fn pair(
    chunk: *const WidePair,
    inputs: *const WidePair,
    sums: *mut [Sums; 2],
    groups: usize,
) {
    assembly!(
        "push {{r4-r11, lr}}",
        "add r3, r1, r3, lsl #7",
        "add r4, r2, #64",
        // Two outputs' weights, the inputs, those outputs' sums, the inputs' end and the sums' end.
        "push {{r0-r4}}",
        "2:",
        "ldrd r10, r11, [r2]",
        "ldrd r12, lr, [r2, #64]",
        "3:",
        ".rept 8",
        "ldm r0!, {{r2-r5}}",
        "ldm r1!, {{r6-r9}}",
        "smlad r10, r2, r6, r10; smlad r11, r4, r6, r11",
        "smlad r12, r2, r8, r12; smlad lr, r4, r8, lr",
        "smlad r10, r3, r7, r10; smlad r11, r5, r7, r11",
        "smlad r12, r3, r9, r12; smlad lr, r5, r9, lr",
        ".endr",
        "ldr r3, [sp, #12]",
        "cmp r1, r3",
        "bne 3b",
        "ldm sp, {{r0-r4}}",
        "strd r12, lr, [r2, #64]",
        "stm r2!, {{r10, r11}}",
        "add r0, #{stride}",
        "stm sp, {{r0-r2}}",
        "cmp r2, r4",
        "bne 2b",
        "add sp, #20",
        "pop {{r4-r11, pc}}",
        stride = const size_of::<[WidePair; CHUNK]>(),
    )
}
