//! The sixteen levels that a stretch of int4 weights can take.

use core::array::from_fn;

use pocketmt::format::{BLOCK, BLOCK_LEVELS, GROUP, Int4Block, Int4Run, LANES};

use super::round;

/// Sixteen levels that `N` neighbouring weights share.
pub trait Grid<const N: usize>: Copy {
    /// The grid and a nibble for each weight, as the file has them.
    type Stored: Copy;
    const ZERO: Self::Stored;

    /// A few grids near the one that just spans this range. Clipping a little often wins.
    fn spanning(least: f32, most: f32) -> impl Iterator<Item = Self>;
    /// The nibble for `target`, and its level.
    fn nearest(self, target: f32) -> (u8, f32);
    fn store(self, nibbles: &[u8; N]) -> Self::Stored;
}

/// For linear layers, whose kernels unpack to int8: `base`, `base + step` and so on, which are all
/// whole numbers within ±127.
#[derive(Clone, Copy)]
pub struct Even {
    step: f32,
    base: f32,
}

impl Grid<GROUP> for Even {
    type Stored = Int4Run;
    const ZERO: Int4Run = Int4Run { step: 0, base: 0, nibbles: [0; _] };

    fn spanning(least: f32, most: f32) -> impl Iterator<Item = Self> {
        let spanning = ((most - least) / 15.0).ceil().min(16.0);
        [0.0, 1.0, 2.0].into_iter().flat_map(move |less: f32| {
            let step = (spanning - less).max(1.0);
            [0.0, -0.2, 0.2, -0.4, 0.4].map(|shift| {
                let base = round((least + most) / 2.0 + (shift - 7.5) * step);
                Self { step, base: base.clamp(-127.0, 127.0 - 15.0 * step) }
            })
        })
    }

    fn nearest(self, target: f32) -> (u8, f32) {
        let nibble = round(((target - self.base) * self.step.recip()).clamp(0.0, 15.0));
        (nibble as u8, self.base + self.step * nibble)
    }

    fn store(self, nibbles: &[u8; GROUP]) -> Int4Run {
        Int4Run { step: self.step as u8, base: self.base as i8, nibbles: paired(nibbles) }
    }
}

/// For tables: [`BLOCK_LEVELS`], which crowd near zero as weights do, times a whole number within
/// ±127.
#[derive(Clone, Copy)]
pub struct Bell {
    step: f32,
}

impl Bell {
    /// The greatest magnitude that it spans.
    pub const REACH: f32 = 127.0 * 127.0;

    /// Entry `i` is the nibble whose level is nearest to the values from `i − 128` to `i − 127`.
    const NIBBLES: [u8; 256] = {
        let (mut nibbles, mut nibble, mut place) = ([0; _], 0, 0);
        while place < 256 {
            let twice_middle = 2 * place as i32 - 255;
            if nibble < 15
                && twice_middle > BLOCK_LEVELS[nibble] as i32 + BLOCK_LEVELS[nibble + 1] as i32
            {
                nibble += 1;
            }
            nibbles[place] = nibble as u8;
            place += 1;
        }
        nibbles
    };
}

impl Grid<BLOCK> for Bell {
    type Stored = Int4Block;
    const ZERO: Int4Block = Int4Block { step: 0, runs: [[0; _]; _] };

    fn spanning(least: f32, most: f32) -> impl Iterator<Item = Self> {
        let [first, .., last] = BLOCK_LEVELS.map(f32::from);
        // The levels are lopsided, so they are tried both as they are and mirrored.
        let steps = [(least / first).max(most / last), (most / first).min(least / last)];
        steps.into_iter().flat_map(|step| {
            [1.08, 1.04, 1.0, 0.96, 0.92, 0.88, 0.84, 0.8].map(|share| Self {
                step: round(share * step.abs()).clamp(1.0, 127.0).copysign(step),
            })
        })
    }

    fn nearest(self, target: f32) -> (u8, f32) {
        let nibble = Self::NIBBLES[usize::from((target * self.step.recip() + 128.0) as u8)];
        (nibble, self.step * f32::from(BLOCK_LEVELS[usize::from(nibble & 15)]))
    }

    fn store(self, nibbles: &[u8; BLOCK]) -> Int4Block {
        let runs = nibbles.as_chunks().0;
        Int4Block { step: self.step as i8, runs: from_fn(|run| paired(&runs[run])) }
    }
}

/// Two nibbles a byte: the first half of a run in the low ones, the second in the high ones.
fn paired(nibbles: &[u8; GROUP]) -> [u8; LANES] {
    from_fn(|lane| nibbles[lane] | nibbles[LANES + lane] << 4)
}
