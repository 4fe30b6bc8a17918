//! The loops over a tile's columns.
//!
//! A tall tile has more sums than there are registers, so it takes several *passes*, each over
//! some quarters of the panel. What it costs to prepare a quarter's weights is then shared by many
//! rows. The compiler drops the work for the other quarters, as they are constants.
//!
//! All accumulators take a quad before any takes the next, and operands are loaded well before
//! their turn. That keeps a core busy even if it runs in order.

use core::arch::aarch64::*;

use bytemuck::{Zeroable, cast};

use super::PREFETCHED_LINES;
use super::{Neon, Smull, TileSums, nibbles, widen};
use crate::format::Int4Group;
use crate::kernels::isa::{InputGroup, IntegerGroup, Isa, Tile};

/// Runs `$code` for the first row of each pair. If the compiler were left to unroll this, it might
/// do so too late to keep the sums in registers.
macro_rules! for_pairs {
    ($m:ident < $rows:ident => $code:expr) => {
        for_pairs!($m < $rows => $code, 0 2 4 6 8 10 12 14)
    };
    ($m:ident < $rows:ident => $code:expr, $($row:literal)*) => {{
        const { assert!($rows <= 16) };
        $(if const { $row < $rows } {
            let $m: usize = $row;
            $code;
        })*
    }};
}

/// Eight columns of two rows of input.
pub type Octet = [[i8; 8]; 2];

/// The sums in progress of one row of input with a quarter of a panel.
pub trait Accumulator: Copy {
    /// An [`Octet`] in registers.
    type Inputs: Copy + Zeroable;

    fn load(octet: &Octet) -> Self::Inputs;
    /// Adds the products of a group's quad number `index` with the row in `half` of `inputs`.
    fn add(&mut self, index: usize, weights: int8x16_t, inputs: Self::Inputs, half: usize);
    /// Follows each octet of int8 weights.
    #[inline(always)]
    fn settle(&mut self) {}
    /// The finished sums. `partner` is the accumulator of the row in the other half.
    fn total(self, partner: Self, half: usize) -> int32x4_t;
}

/// A tile and its sums so far.
pub struct Passes<'a, G, const M: usize> {
    pub tile: Tile<'a, G, M, 1>,
    pub sums: TileSums<M>,
}

impl<'a, G: IntegerGroup, const M: usize> Passes<'a, G, M> {
    #[inline(always)]
    pub fn new(mut tile: Tile<'a, G, M, 1>) -> Self {
        // This moves the bounds checks out of the loops.
        tile.panels[0] = &tile.panels[0][..tile.groups];
        for_pairs!(m < M => tile.inputs[m] = &tile.inputs[m][..tile.groups]);
        Self { tile, sums: [Zeroable::zeroed(); M] }
    }

    /// Multiplies `quarters` of the panel, reading the weights as int8.
    #[inline(always)]
    pub fn bytes<A: Accumulator, const Q: usize>(&mut self, zero: A, quarters: [usize; Q]) {
        // Weights take their turns quad by quad, and within a quad quarter by quarter.
        let turns_ahead = if M <= 2 { 4 } else { 2 };
        let mut accumulators = [[zero; M]; Q];
        for group in 0..self.tile.groups {
            self.prefetch();
            let stored = &self.tile.panels[0][group];
            let mut weights = [[Zeroable::zeroed(); Q]; 8];
            macro_rules! load_for {
                ($turn:expr) => {
                    if let Some(quad) = weights.get_mut($turn / Q) {
                        let quarter = quarters[$turn % Q];
                        quad[$turn % Q] = ready(stored.quad(Neon(Smull), $turn / Q)[quarter]);
                    }
                };
            }
            let mut inputs = self.octets::<A>(group, 0);
            unrolled!(turn in [0, 1, 2, 3] => if turn < turns_ahead { load_for!(turn) });
            unrolled!(index in [0, 1, 2, 3, 4, 5, 6, 7] => {
                unrolled!(q in [0, 1, 2, 3] => if q < Q {
                    load_for!(index * Q + q + turns_ahead);
                    for_pairs!(m < M => {
                        add_pair(&mut accumulators[q], m, index, weights[index][q], inputs[m]);
                        let spent = index % 2 == 1 && q == Q - 1;
                        if spent && let Some(next) = self.tile.inputs[m][group].get(index / 2 + 1) {
                            inputs[m] = A::load(next);
                        }
                    });
                });
                if index % 2 == 1 {
                    for rows in &mut accumulators {
                        rows.iter_mut().for_each(A::settle);
                    }
                }
            });
        }
        for (accumulators, quarter) in accumulators.iter().zip(quarters) {
            for_pairs!(first < M => for m in first..M.min(first + 2) {
                self.sums[m][quarter] = total(accumulators, m);
            });
        }
    }

    /// Multiplies `quarters` of a panel of int4 weights without unpacking them, since over a group
    /// `Σ (base + step · nibble) · x = base · Σ x + step · Σ nibble · x`.
    #[inline(always)]
    #[expect(unused_assignments, reason = "the last octet has none after it")]
    pub fn nibbles<A: Accumulator, const Q: usize>(
        &mut self,
        panel: &[Int4Group],
        zero: A,
        quarters: [usize; Q],
    ) {
        for (group, stored) in panel[..self.tile.groups].iter().enumerate() {
            self.prefetch();
            let mut accumulators = [[zero; M]; Q];
            let mut pairs = stored.nibbles[0];
            unrolled!(octet in [0, 1, 2, 3] => {
                let inputs = self.octets::<A>(group, octet);
                let mut quads = [[Zeroable::zeroed(); Q]; 2];
                unrolled!(i in [0, 1] => for q in 0..Q {
                    quads[i][q] = ready(nibbles(pairs, i)[quarters[q]]);
                });
                if let Some(next) = stored.nibbles.get(octet + 1) {
                    pairs = *next;
                }
                unrolled!(i in [0, 1] => for q in 0..Q {
                    for_pairs!(m < M => {
                        add_pair(&mut accumulators[q], m, 2 * octet + i, quads[i][q], inputs[m]);
                    });
                });
            });
            let (steps, bases) = (widen(cast(stored.steps)), widen(stored.bases));
            for m in 0..M {
                let inputs = row_total(&self.tile.inputs[m & !1][group], m % 2);
                for (accumulators, quarter) in accumulators.iter().zip(quarters) {
                    let sum = &mut self.sums[m][quarter];
                    neon! {
                        *sum = vmlal_s16(*sum, vmovn_s32(bases[quarter]), inputs);
                        *sum = vmlaq_s32(*sum, steps[quarter], total(accumulators, m));
                    }
                }
            }
        }
    }

    /// An octet of each pair of rows, in the place of its first row.
    #[inline(always)]
    fn octets<A: Accumulator>(&self, group: usize, octet: usize) -> [A::Inputs; M] {
        let mut octets = [Zeroable::zeroed(); M];
        for_pairs!(m < M => octets[m] = A::load(&self.tile.inputs[m][group][octet]));
        octets
    }

    #[inline(always)]
    fn prefetch(&mut self) {
        for _ in 0..PREFETCHED_LINES {
            Neon(Smull).prefetch(self.tile.upcoming);
            self.tile.upcoming = self.tile.upcoming.wrapping_add(64);
        }
    }
}

/// Adds a quad's products to row `m` and to its partner, if it has one.
#[inline(always)]
fn add_pair<A: Accumulator, const M: usize>(
    rows: &mut [A; M],
    m: usize,
    index: usize,
    weights: int8x16_t,
    inputs: A::Inputs,
) {
    rows[m].add(index, weights, inputs, 0);
    if let Some(partner) = rows.get_mut(m + 1) {
        partner.add(index, weights, inputs, 1);
    }
}

#[inline(always)]
fn total<A: Accumulator, const M: usize>(rows: &[A; M], m: usize) -> int32x4_t {
    rows[m].total(rows[(m ^ 1).min(M - 1)], m % 2)
}

/// Makes the compiler produce `value` here, and not just before it is used.
#[inline(always)]
fn ready(value: int8x16_t) -> int8x16_t {
    neon!(in_order!("/* {:v} */", in(vreg) value));
    value
}

/// The sum of the row in `half` of `inputs`, in every lane.
#[inline(always)]
fn row_total(inputs: &InputGroup, half: usize) -> int16x4_t {
    let [a, b, c, d]: [int8x16_t; 4] = cast(*inputs);
    neon! {
        let eight = vpadalq_s8(vpadalq_s8(vpadalq_s8(vpaddlq_s8(a), b), c), d);
        let four = vpaddq_s16(eight, eight);
        let two = vpaddq_s16(four, four);
        if half == 0 { vdup_laneq_s16::<0>(two) } else { vdup_laneq_s16::<1>(two) }
    }
}
