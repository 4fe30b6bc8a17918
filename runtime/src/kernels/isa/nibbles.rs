//! Products with int4 weights that are never unpacked, since over a group
//! `Σ (base + step · nibble) · x = base · Σ x + step · Σ nibble · x`.
//!
//! Unpacking is paid once for all rows of a tile, and this once for each. So it suits few rows.

use super::broadcast::{BroadcastDot, prefetch_share};
use super::{Tile, array_of, row_of};
use crate::format::{GROUP, Int4Group};

pub trait NibbleDot: BroadcastDot {
    /// The quad numbered `index` of `group`, as bare nibbles.
    fn nibbles(self, group: &Int4Group, index: usize) -> Self::Weights;

    /// `sums + steps · products + bases · inputs`
    fn add_group(
        self,
        sums: Self::Sums,
        group: &Int4Group,
        products: Self::Sums,
        inputs: i16,
    ) -> Self::Sums;

    /// [`Isa::dot`](super::Isa::dot), a group at a time.
    #[inline(always)]
    fn nibble_dot<G, const M: usize, const P: usize>(
        self,
        tile: &Tile<G, M, P>,
        panels: [&[Int4Group]; P],
    ) -> [[Self::Sums; P]; M] {
        let mut sums = [[self.zero(); P]; M];
        for group in 0..tile.groups {
            prefetch_share(self, tile, group..group + 1);
            let mut products = [[self.zero(); P]; M];
            for octet in 0..GROUP / 8 {
                add_quad(self, tile, panels, &mut products, (group, octet, 0));
                add_quad(self, tile, panels, &mut products, (group, octet, 1));
            }
            for m in 0..M {
                let inputs = total::<Self>(row_of(&tile.inputs[m][group], m % 2));
                for p in 0..P {
                    sums[m][p] =
                        self.add_group(sums[m][p], &panels[p][group], products[m][p], inputs);
                }
            }
        }
        sums
    }
}

#[inline(always)]
fn add_quad<I: NibbleDot, G, const M: usize, const P: usize>(
    isa: I,
    tile: &Tile<G, M, P>,
    panels: [&[Int4Group]; P],
    products: &mut [[I::Sums; P]; M],
    (group, octet, half): (usize, usize, usize),
) {
    let quads: [_; P] = array_of(
        #[inline(always)]
        |p| isa.nibbles(&panels[p][group], 2 * octet + half),
    );
    for (m, products) in products.iter_mut().enumerate() {
        let x = tile.inputs[m][group][octet][m % 2].as_chunks().0[half];
        for (products, quad) in products.iter_mut().zip(quads) {
            *products = isa.accumulate(*products, quad, x);
        }
    }
    isa.end_of_quad();
}

/// The sum of stored inputs, in the integer registers, which have nothing else to do.
#[inline(always)]
fn total<I: NibbleDot>(inputs: [i8; GROUP]) -> i16 {
    const EVEN_BYTES: u64 = 0x00ff_00ff_00ff_00ff;
    let offset = if I::INPUT_OFFSET == 0 { 0x80 } else { 0 };
    let mut pairs = 0;
    for word in bytemuck::must_cast::<_, [u64; GROUP / 8]>(inputs) {
        let unsigned = word ^ u64::from_ne_bytes([offset; 8]);
        pairs += (unsigned & EVEN_BYTES) + (unsigned >> 8 & EVEN_BYTES);
    }
    (pairs.wrapping_mul(0x0001_0001_0001_0001) >> 48) as i16 - GROUP as i16 * i16::from(offset)
}
