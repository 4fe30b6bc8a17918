//! Single matrix products: their bits, and their instructions.

use core::array::from_fn;

use bytemuck::{bytes_of, cast_slice_mut};
use pocketmt::Kernels;
use pocketmt::format::*;
use rand::rngs::Xoshiro128PlusPlus as Random;
use rand::{RngExt, SeedableRng};
use semihosting::println;

use crate::{Digest, meter};

const KINDS: [(WeightKind, &str); 2] = [(WeightKind::Int8, "int8"), (WeightKind::Int4, "int4")];

#[derive(Clone, Copy)]
struct Case {
    kind: WeightKind,
    rows: usize,
    inputs: usize,
    panels: usize,
    /// Every weight and input is at a limit, and the products of a group all have one sign.
    extreme: bool,
    /// The product is added to the output, and its input is quantized in place.
    add: bool,
}

pub fn run(memory: &mut [Vector]) {
    for (kind, name) in KINDS {
        let own_layout = match kind {
            _ if cfg!(feature = "helium") => Layout::Rows,
            WeightKind::Int8 if cfg!(feature = "dsp") => Layout::Strips,
            _ => Layout::Standard,
        };
        let foreign_layout =
            if own_layout == Layout::Rows { Layout::Standard } else { Layout::Rows };
        for rows in [1, 2, 3, 4, 5, 16, 31, 32, 35] {
            for (inputs, panels) in [(32, 33), (96, 1), (160, 2), (288, 2), (2080, 1)] {
                for (extreme, add) in [(false, false), (false, true), (true, false)] {
                    let case = Case { kind, rows, inputs, panels, extreme, add };
                    let layout = if rows == 5 && add { foreign_layout } else { own_layout };
                    let (digest, _) = case.multiply(layout, memory);
                    println!("digest-{name}-{rows}x{inputs}-{extreme}-{add} {digest}");
                }
            }
        }
        for rows in [1, 16, 32] {
            let case = Case { kind, rows, inputs: 256, panels: 16, extreme: false, add: false };
            let (digest, instructions) = case.multiply(own_layout, memory);
            println!("digest-{name}-{rows} {digest}\n{name}x{rows} {instructions}");
        }
    }
}

impl Case {
    /// Returns a digest of the outputs, and the instructions that they took.
    fn multiply(self, layout: Layout, memory: &mut [Vector]) -> (Digest, u64) {
        let (y, memory) = memory.split_at_mut(self.rows * self.panels);
        let mut random = Random::seed_from_u64((self.rows * self.inputs) as u64);
        let (x, memory) = memory.split_at_mut(self.rows * self.inputs / LANES);
        let (file, scratch) = cast_slice_mut(memory).split_at_mut(1 << 17);
        let record = self.write_matrix(file, layout, &mut random);
        for (row, x) in x.as_flattened_mut().chunks_mut(self.inputs).enumerate() {
            x.fill_with(|| random.random_range(-1.0..1.0));
            if self.extreme {
                // The one input of the other sign sends all the rest to the end of the range.
                x.fill([1.0, -1.0][row % 2]);
                x[self.inputs - 1 - row % 7] *= -1.0;
            }
        }
        y.fill([0.5; LANES]);
        let product = || Kernels::default().try_product((file, &record), x, (y, self.add), scratch);
        let instructions = meter::instructions(product);
        let mut digest = Digest::default();
        digest.add(y.as_flattened());
        (digest, instructions)
    }

    fn write_matrix(self, file: &mut [u8], layout: Layout, random: &mut Random) -> LinearRecord {
        let factors_len = self.panels * size_of::<PanelFactors>();
        let (factors, groups) = file.split_at_mut(factors_len);
        let mut len = 0;
        let mut append = |bytes: &[u8]| {
            groups[len..][..bytes.len()].copy_from_slice(bytes);
            len += bytes.len();
        };
        for factors in cast_slice_mut::<_, PanelFactors>(factors) {
            let [scales, biases] = from_fn(|_| from_fn(|_| random.random_range(-1.0..1.0)));
            *factors = PanelFactors { scales, biases, totals: [0; _] };
            for _ in 0..self.inputs / GROUP {
                let rows: GroupRows;
                if self.kind == WeightKind::Int8 {
                    rows = from_fn(|row| from_fn(|_| self.int8(row, random)));
                    append(bytes_of(&Int8Group::from_rows(&rows, layout)));
                } else {
                    let runs = from_fn(|row| self.int4(row, random));
                    rows = runs.map(|run| bytemuck::cast(run.unpack()));
                    append(bytes_of(&Int4Group::from_rows(&runs, layout)));
                }
                for (total, row) in factors.totals.iter_mut().zip(rows) {
                    *total += row.into_iter().map(i32::from).sum::<i32>();
                }
            }
        }
        LinearRecord {
            kind: self.kind,
            inputs: self.inputs as u16,
            layout,
            factors: Span { line: 0, bytes: factors_len as u32 },
            groups: Span { line: (factors_len / ALIGNMENT) as u32, bytes: len as u32 },
        }
    }

    fn int8(self, row: usize, random: &mut Random) -> i8 {
        if self.extreme { [127, -127][row % 2] } else { random.random_range(-127..=127) }
    }

    fn int4(self, row: usize, random: &mut Random) -> Int4Run {
        if self.extreme {
            let (step, base) = [(16, -127), (16, -113), (0, 127), (1, 112)][row / 2 % 4];
            return Int4Run { step, base, nibbles: [[0x00, 0xff][row % 2]; _] };
        }
        let step = random.random_range(0..=16);
        let base = random.random_range(-127..=127 - 15 * step) as i8;
        Int4Run { step: step as u8, base, nibbles: random.random() }
    }
}
