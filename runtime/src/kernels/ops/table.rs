//! Rows of a table: embeddings on the way in, precise logits on the way out.

use crate::format::{F16Run, Int4Run, Int8Run, Vector, unpack_nibble};
use crate::kernels::isa::{Floats, Isa};
use crate::kernels::{Kernels, dispatch};
use crate::model::parts::{Runs, Table};

/// The output layer and one state of the decoder. The state stays in float: rounding it is what
/// costs other int8 engines most of their quality.
#[derive(Clone, Copy)]
pub struct Rescoring<'a> {
    pub table: &'a Table<'a>,
    pub biases: &'a [f32],
    pub state: &'a [Vector],
}

/// Runs `$work` with the table's type of run.
macro_rules! for_table {
    ($kernels:expr, $table:expr, |$isa:ident, $runs:ident| $work:expr) => {
        match $table.runs {
            Runs::Int8($runs) => dispatch!($kernels, |$isa| $work),
            Runs::Int4($runs) => dispatch!($kernels, |$isa| $work),
            Runs::F16($runs) => dispatch!($kernels, |$isa| $work),
        }
    };
}

impl Kernels {
    /// `x ← x + scale · table[token]`
    pub(crate) fn add_embedding(self, table: &Table, token: usize, scale: f32, x: &mut [Vector]) {
        for_table!(self, table, |isa, runs| {
            let scale = isa.splat(scale * table.scales[token]);
            let x = x.as_chunks_mut::<2>().0;
            for (run, x) in runs[token * x.len()..].iter().zip(x) {
                for (weights, x) in run.load(isa).into_iter().zip(x) {
                    *x = (isa.load(x) + weights * scale).to_array();
                }
            }
        });
    }

    /// Fills `logits` with those of `tokens`.
    pub(crate) fn rescore(self, with: Rescoring, tokens: &[u32], logits: &mut [f32]) {
        /// Rows are far apart, so each is fetched this many rows before its turn.
        const AHEAD: usize = 16;
        for_table!(self, with.table, |isa, runs| {
            let state = with.state.as_chunks::<2>().0;
            let row = |token: u32| &runs[token as usize * state.len()..][..state.len()];
            for turn in 0..tokens.len() + AHEAD {
                if let Some(&later) = tokens.get(turn) {
                    for line in bytemuck::cast_slice::<_, u8>(row(later)).chunks(64) {
                        isa.prefetch(line.as_ptr());
                    }
                    isa.prefetch(with.table.scales[later as usize..].as_ptr().cast());
                    isa.prefetch(with.biases[later as usize..].as_ptr().cast());
                }
                let Some(&token) = tokens.get(turn.wrapping_sub(AHEAD)) else { continue };
                let mut sum = isa.splat(0.0);
                for (run, [x, y]) in row(token).iter().zip(state) {
                    let [first, second] = run.load(isa);
                    sum = sum + (first * isa.load(x) + second * isa.load(y));
                }
                let token = token as usize;
                logits[turn - AHEAD] = sum.sum() * with.table.scales[token] + with.biases[token];
            }
        });
    }
}

/// A run of stored weights that reads as two vectors.
trait Run {
    fn load<I: Isa>(&self, isa: I) -> [I::Floats; 2];
}

impl Run for Int8Run {
    #[inline(always)]
    fn load<I: Isa>(&self, isa: I) -> [I::Floats; 2] {
        [isa.load_i8(&self[0]), isa.load_i8(&self[1])]
    }
}

impl Run for F16Run {
    #[inline(always)]
    fn load<I: Isa>(&self, isa: I) -> [I::Floats; 2] {
        [isa.load_f16(&self[0]), isa.load_f16(&self[1])]
    }
}

impl Run for Int4Run {
    #[inline(always)]
    fn load<I: Isa>(&self, isa: I) -> [I::Floats; 2] {
        let mut unpacked = Int8Run::default();
        for (lane, pair) in self.nibbles.into_iter().enumerate() {
            unpacked[0][lane] = unpack_nibble(pair, self.step, self.base);
            unpacked[1][lane] = unpack_nibble(pair >> 4, self.step, self.base);
        }
        unpacked.load(isa)
    }
}
