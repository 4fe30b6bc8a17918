//! Int4 products with many rows: a few panels at a time are unpacked, once, for the int8 tiles.

use bytemuck::Zeroable;

use super::linear::{Integers, Tiled};
use crate::format::{Int4Group, Int8Group, WeightKind};
use crate::kernels::isa::{Isa, Product};

/// Groups on the stage, which is on the stack and stays in the first-level cache.
const STAGE: usize = 64;
/// The most panels of any chip's int8 tile with many rows.
const PANELS: usize = 4;
/// With fewer, one or two int4 tiles take them all, and staging would spare little unpacking.
const LEAST_ROWS: usize = 9;

#[derive(Clone, Copy, Zeroable)]
#[repr(align(64))]
struct Stage([Int8Group; STAGE]);

type Packed<'a, 'b, 'o> = Tiled<'o, Integers<'a, 'b, Int4Group>>;

/// Stages `product` if that pays.
#[inline(always)]
pub fn multiply<I: Isa>(isa: I, product: Packed) {
    let fits = PANELS * product.operands.groups <= STAGE;
    if const { I::STORE_QUAD.is_some() } && fits && product.rows() >= LEAST_ROWS {
        isa.tile(Staged(product));
    } else {
        isa.tile(product);
    }
}

struct Staged<'a, 'b, 'o>(Packed<'a, 'b, 'o>);

impl Product for Staged<'_, '_, '_> {
    const WEIGHTS: WeightKind = WeightKind::Int8;

    fn rows(&self) -> usize {
        self.0.rows()
    }

    #[inline(always)]
    fn compute<I: Isa, const M: usize, const P: usize>(self, isa: I) {
        const { assert!(I::STORE_QUAD.is_none() || P <= PANELS) };
        let Some(store) = I::STORE_QUAD else { return };
        let Tiled {
            operands: Integers { weights, stored, quantized, groups, sparse, .. },
            mut output,
        } = self.0;
        let Stage(stage) = &mut Stage::zeroed();
        for (first, packed) in (0..).step_by(P).zip(weights.chunks(P * groups)) {
            for (Int8Group(quads), group) in stage.iter_mut().zip(packed) {
                for (octet, [low, high]) in quads.as_chunks_mut().0.iter_mut().enumerate() {
                    *low = store(isa.unpack_quad(group, 2 * octet));
                    *high = store(isa.unpack_quad(group, 2 * octet + 1));
                }
            }
            let operands = Integers { weights: &*stage, first, stored, quantized, groups, sparse };
            let mut tiled = Tiled { operands, output };
            if packed.len() == P * groups {
                tiled.all_rows::<I, M, P>(isa, first);
            } else {
                for panel in first..tiled.output.factors.len() {
                    tiled.all_rows::<I, M, 1>(isa, panel);
                }
            }
            output = tiled.output;
        }
    }
}
