//! The orders that a group of integer weights can be stored in.
//!
//! A layout only moves bits within each group, so a file keeps its size and its results.

use core::array::from_fn;

use bytemuck::{CheckedBitPattern, NoUninit, must_cast, must_cast_ref};

use super::{GROUP, Int4Group, Int4Run, Int8Group, LANES, unpack_nibble};

/// How the groups of one matrix are stored. Every chip can run each, and is fastest with its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, CheckedBitPattern, NoUninit)]
#[repr(u16)]
pub enum Layout {
    /// As the group's type describes. F16 weights have no other layout.
    Standard,
    /// For `smlad`, and for int8 alone: the quads of four rows, then those of the next four.
    /// Even columns hold their weight plus 128.
    Strips,
    /// For Helium: row after row. With int4, a byte has the same column of two rows that are
    /// eight apart. The later one is the high nibble, less 8 and signed, and its base is that much
    /// higher.
    Rows,
}

/// The int8 weights of a group, whatever their layout.
pub type GroupRows = [[i8; GROUP]; LANES];

const HALF: usize = LANES / 2;

type Words = [[u8; 4]; LANES * GROUP / 4];

impl Layout {
    /// Where an int8 group has four columns of a row, and which of their bits it flips.
    #[inline(always)]
    fn place(self, row: usize, quad: usize) -> (usize, u32) {
        match self {
            Self::Standard => (quad * LANES + row, 0),
            Self::Strips => (row / 4 * GROUP + quad * 4 + row % 4, 0x0080_0080),
            Self::Rows => (row * GROUP / 4 + quad, 0),
        }
    }
}

fn flip(word: [u8; 4], bits: u32) -> [u8; 4] {
    (u32::from_le_bytes(word) ^ bits).to_le_bytes()
}

impl Int8Group {
    /// Stores `rows` in `layout`.
    pub fn from_rows(rows: &GroupRows, layout: Layout) -> Self {
        let mut words: Words = [[0; 4]; _];
        for (index, &word) in must_cast_ref::<_, Words>(rows).iter().enumerate() {
            let (place, bits) = layout.place(index / (GROUP / 4), index % (GROUP / 4));
            words[place] = flip(word, bits);
        }
        must_cast(words)
    }

    /// One row of a group that is stored in `layout`.
    #[inline]
    pub fn row(&self, row: usize, layout: Layout) -> [i8; GROUP] {
        must_cast::<[_; GROUP / 4], _>(from_fn(|quad| {
            let (place, bits) = layout.place(row, quad);
            flip(must_cast_ref::<_, Words>(self)[place], bits)
        }))
    }
}

impl Int4Group {
    /// Stores a run for each row in `layout`.
    pub fn from_rows(runs: &[Int4Run; LANES], layout: Layout) -> Self {
        let nibble = |row: usize, i: usize| (runs[row].nibbles[i % LANES] >> (i / LANES * 4)) & 15;
        let (steps, mut bases) = (runs.map(|run| run.step), runs.map(|run| run.base));
        if layout != Layout::Rows {
            let pair = |row, i| nibble(row, i) | nibble(row, i + 4) << 4;
            let nibbles = from_fn(|octet| from_fn(|row| from_fn(|k| pair(row, 8 * octet + k))));
            return Self { steps, bases, nibbles };
        }
        for row in HALF..LANES {
            bases[row] = unpack_nibble(8, steps[row], bases[row]);
        }
        let pair = |row, i| nibble(row, i) | (nibble(row + HALF, i) ^ 8) << 4;
        let bytes: [[u8; GROUP]; HALF] = from_fn(|row| from_fn(|i| pair(row, i)));
        Self { steps, bases, nibbles: must_cast(bytes) }
    }

    /// One row of a group that is stored in `layout`.
    #[inline]
    pub fn row(&self, row: usize, layout: Layout) -> Int4Run {
        let words: &[[u8; 4]; LANES * GROUP / 8] = must_cast_ref(&self.nibbles);
        let is_signed = layout == Layout::Rows && row >= HALF;
        let quad = |quad: usize| {
            let (place, is_high) = match layout {
                Layout::Rows => (row % HALF * GROUP / 4 + quad, is_signed),
                _ => (quad / 2 * LANES + row, quad % 2 == 1),
            };
            let word = u32::from_le_bytes(words[place]) ^ (u32::from(is_signed) * 0x8080_8080);
            (word >> (4 * u32::from(is_high))) & 0x0f0f_0f0f
        };
        let nibbles: [_; 4] = from_fn(|i| (quad(i) | quad(i + 4) << 4).to_le_bytes());
        let step = self.steps[row];
        let base =
            self.bases[row].wrapping_sub_unsigned(step.wrapping_mul(8 * u8::from(is_signed)));
        Int4Run { step, base, nibbles: must_cast(nibbles) }
    }
}
