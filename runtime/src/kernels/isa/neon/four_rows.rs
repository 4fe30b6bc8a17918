//! Plain NEON's loop for many rows of int8, scheduled by hand for the Cortex-A53.
//!
//! That core runs in order, so each result is left eight instructions to arrive, and the counters
//! are updated beside the loads. It takes every register:
//!
//! | Registers | Hold |
//! |---|---|
//! | v0–v15 | two sums for each of four rows of input and eight of weights |
//! | v16–v19 | two quads of those eight rows |
//! | v20–v23 | two quads of two rows of input, each repeated four times |
//! | v24–v31 | 16-bit products |

use core::arch::aarch64::*;
use core::arch::asm;

use bytemuck::{Zeroable, cast};

use super::PREFETCHED_LINES;
use crate::format::Int8Group;
use crate::kernels::isa::InputGroup;

/// Adds the last pair of rows' products to that pair's `$sums`, and multiplies the next pair.
macro_rules! multiply_pair {
    ($inputs:literal, $first:literal $($sums:literal)*) => {
        multiply_pair!(@ $inputs, $first, $($sums)*; 25 26 27 28 29 30 31)
    };
    (@ $inputs:literal, $first:literal, $($sums:literal)*; $($products:literal)*) => {
        concat!(
            "sadalp v", $first, ".4s, v24.8h\n",
            "ld4r {{v20.4s-v23.4s}}, [", $inputs, "]\n",
            $("sadalp v", $sums, ".4s, v", $products, ".8h\n",)*
            "smull  v24.8h, v16.8b,  v20.8b
             smull2 v25.8h, v16.16b, v20.16b
             smull  v26.8h, v17.8b,  v20.8b
             smull2 v27.8h, v17.16b, v20.16b
             smull  v28.8h, v16.8b,  v22.8b
             smull2 v29.8h, v16.16b, v22.16b
             smull  v30.8h, v17.8b,  v22.8b
             smull2 v31.8h, v17.16b, v22.16b
             smlal  v24.8h, v18.8b,  v21.8b
             smlal2 v25.8h, v18.16b, v21.16b
             smlal  v26.8h, v19.8b,  v21.8b
             smlal2 v27.8h, v19.16b, v21.16b
             smlal  v28.8h, v18.8b,  v23.8b
             smlal2 v29.8h, v18.16b, v23.16b
             smlal  v30.8h, v19.8b,  v23.8b
             smlal2 v31.8h, v19.16b, v23.16b"
        )
    };
}

/// Multiplies a group's octet numbered `$octet`.
macro_rules! multiply_octet {
    ($octet:literal) => {
        concat!(
            "ldr q16, [{weights}, #128 * ", $octet, "]
             add {first}, {first}, #16
             ldr q17, [{weights}, #128 * ", $octet, " + 16]
             add {second}, {second}, #16
             ldr q18, [{weights}, #128 * ", $octet, " + 64]
             ldr q19, [{weights}, #128 * ", $octet, " + 80]\n",
            multiply_pair!("{first}", 8 9 10 11 12 13 14 15),
            "\n",
            multiply_pair!("{second}", 0 1 2 3 4 5 6 7),
        )
    };
}

/// The sums of two `pairs` of rows with the two quarters in `half` of `panel`.
#[inline(always)]
pub fn four_rows(
    pairs: [&[InputGroup]; 2],
    panel: &[Int8Group],
    half: usize,
    upcoming: &mut *const u8,
) -> [[int32x4_t; 2]; 4] {
    assert!(half < 2 && !panel.is_empty() && pairs.iter().all(|pair| pair.len() == panel.len()));
    let mut s: [int32x4_t; 16] = Zeroable::zeroed();
    let mut p: [int16x8_t; 8] = Zeroable::zeroed();
    // SAFETY: this reads each octet of the three slices, which are equally long and not empty.
    // Every register that changes is declared.
    unsafe {
        asm!(
            "2:",
            multiply_octet!(0),
            multiply_octet!(1),
            multiply_octet!(2),
            multiply_octet!(3),
            "prfm pldl2keep, [{upcoming}]",
            "add {weights}, {weights}, #512",
            "prfm pldl2keep, [{upcoming}, #32 * {lines}]",
            "subs {groups}, {groups}, #1",
            "add {upcoming}, {upcoming}, #64 * {lines}",
            "b.ne 2b",
            // Each octet starts by stepping on.
            first = inout(reg) pairs[0].as_ptr().wrapping_byte_sub(16) => _,
            second = inout(reg) pairs[1].as_ptr().wrapping_byte_sub(16) => _,
            weights = inout(reg) panel.as_ptr().wrapping_byte_add(32 * half) => _,
            groups = inout(reg) panel.len() => _,
            upcoming = inout(reg) *upcoming,
            lines = const PREFETCHED_LINES,
            inout("v0") s[0], inout("v1") s[1], inout("v2") s[2], inout("v3") s[3],
            inout("v4") s[4], inout("v5") s[5], inout("v6") s[6], inout("v7") s[7],
            inout("v8") s[8], inout("v9") s[9], inout("v10") s[10], inout("v11") s[11],
            inout("v12") s[12], inout("v13") s[13], inout("v14") s[14], inout("v15") s[15],
            out("v16") _, out("v17") _, out("v18") _, out("v19") _,
            out("v20") _, out("v21") _, out("v22") _, out("v23") _,
            inout("v24") p[0], inout("v25") p[1], inout("v26") p[2], inout("v27") p[3],
            inout("v28") p[4], inout("v29") p[5], inout("v30") p[6], inout("v31") p[7],
            options(readonly, nostack),
        );
    }
    // The second pair's last products are still to be added.
    for (sums, products) in s[8..].iter_mut().zip(p) {
        *sums = neon!(vpadalq_s16(*sums, products));
    }
    let rows: [[int32x4_t; 4]; 4] = cast(s);
    quarters!(|m| [vpaddq_s32(rows[m][0], rows[m][1]), vpaddq_s32(rows[m][2], rows[m][3])])
}
