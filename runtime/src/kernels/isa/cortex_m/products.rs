//! Integer products, cut into pieces for a chip's loops, which leave their sums in memory.
//!
//! A few rows each run over the weights as they are stored. Many rows go in pairs over a *chunk*
//! of a panel that has been unpacked for them. Either way each panel is finished before the next.

use core::mem::MaybeUninit;
use core::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::chip::{self, products as loops};
use crate::format::{GROUP, Int4Group, Int8Group, LANES, PanelFactors};
use crate::kernels::ops::{Finish, InputScale, Output, Quantized, Sink};
use crate::model::parts::{Groups, Linear};

/// The sums of one row of input with a panel.
pub type Sums = [i32; LANES];

/// Rows of input that share one pass over the weights.
const ROWS_PER_PASS: usize = 32;
/// From this many rows on, it pays to unpack weights once for all of them.
const MANY_ROWS: usize = 4;

/// Some groups of a matrix: at least one, and aligned to words.
#[derive(Clone, Copy)]
pub enum Weights<'m> {
    Int8(&'m [Int8Group]),
    Int4(&'m [Int4Group]),
}

impl Weights<'_> {
    #[inline(always)]
    fn part(self, start: usize, len: usize) -> Self {
        match self {
            Self::Int8(groups) => Self::Int8(&groups[start..][..len]),
            Self::Int4(groups) => Self::Int4(&groups[start..][..len]),
        }
    }
}

pub fn multiply(layer: &Linear, quantized: &mut Quantized, output: &mut Output) -> bool {
    let weights = match layer.groups {
        Groups::Int8(groups) if layer.layout == loops::INT8_LAYOUT => {
            Weights::Int8(cast_slice(cast_slice::<_, u32>(groups)))
        }
        Groups::Int4(groups) if layer.layout == loops::INT4_LAYOUT => {
            Weights::Int4(cast_slice(cast_slice::<_, u32>(groups)))
        }
        _ => return false,
    };
    let (groups, scales) = (layer.inputs / GROUP, &*quantized.scales);
    assert!(groups != 0 && output.rows != 0);
    let inputs = cast_slice_mut(quantized.groups);
    if output.rows < MANY_ROWS {
        few_rows(weights, inputs, groups, scales, output);
    } else {
        many_rows(weights, inputs, groups, scales, output);
    }
    true
}

#[inline(never)]
fn few_rows(
    weights: Weights,
    inputs: &mut [u32],
    groups: usize,
    scales: &[InputScale],
    output: &mut Output,
) {
    let (rows, panels) = (output.rows, output.factors.len());
    let inputs = loops::prepare_rows(weights, inputs, rows, groups);
    let mut sums = MaybeUninit::<[Sums; ROWS_PER_PASS]>::uninit();
    let sums = sums.as_mut_ptr().cast();
    let at_once = if rows == 1 { ROWS_PER_PASS } else { 1 };
    let mut first = 0;
    while first < panels {
        let len = at_once.min(panels - first);
        let weights = weights.part(first * groups, len * groups);
        for row in 0..rows {
            let inputs = inputs[row / 2 * groups..][..groups].as_flattened()[row % 2..].as_ptr();
            // SAFETY: the row is every other of `2 · groups` items, the weights are `len` panels
            // of as many groups, and `sums` has room for those. Then they have all been written.
            unsafe {
                loops::row(weights, inputs, sums, groups, len);
                finish(sums, row..row + 1, first..first + len, scales, output);
            }
        }
        first += len;
    }
}

#[inline(never)]
fn many_rows(
    weights: Weights,
    inputs: &mut [u32],
    groups: usize,
    scales: &[InputScale],
    output: &mut Output,
) {
    let inputs = loops::prepare_pairs(inputs, output.rows.div_ceil(2) * groups);
    let mut sums = MaybeUninit::<[[Sums; 2]; ROWS_PER_PASS / 2]>::uninit();
    let sums = sums.as_mut_ptr().cast::<[Sums; 2]>();
    let mut room = MaybeUninit::<loops::Chunk>::uninit();
    for first in (0..output.rows).step_by(ROWS_PER_PASS) {
        let rows = first..output.rows.min(first + ROWS_PER_PASS);
        // An odd row out has a partner whose sums nobody reads.
        let pairs = rows.len().div_ceil(2);
        let inputs = inputs[first / 2 * groups..][..pairs * groups].as_ptr();
        for panel in 0..output.factors.len() {
            // SAFETY: `sums` has room for the pairs, and is cleared before it is added to. Each
            // pair has `groups` inputs, and a chunk has from one to `CHUNK` of the panel's groups.
            unsafe {
                clear(sums, pairs);
                let mut start = 0;
                while start < groups {
                    let len = loops::CHUNK.min(groups - start);
                    let chunk = loops::unpack(weights.part(panel * groups + start, len), &mut room);
                    for pair in 0..pairs {
                        loops::pair(chunk, inputs.add(pair * groups + start), sums.add(pair), len);
                    }
                    start += len;
                }
                finish(sums.cast(), rows.clone(), panel..panel + 1, scales, output);
            }
        }
    }
}

#[unsafe(naked)]
unsafe extern "C" fn clear(sums: *mut [Sums; 2], pairs: usize) {
    assembly!(
        "push {{r4, r5}}",
        ".irp zero, r2, r3, r4, r5",
        r"movs \zero, #0",
        ".endr",
        "2:",
        ".rept 8",
        "stm r0!, {{r2-r5}}",
        ".endr",
        "subs r1, #1",
        "bne 2b",
        "pop {{r4, r5}}",
        "bx lr",
    )
}

/// What a chip's `finish` loads into `r0` to `r8`. After each [`Sums`] it adds the steps, which are
/// in bytes, to their pointers, and half of `scales_step` to `bars`.
#[repr(C)]
pub struct Finishing {
    sums: *const Sums,
    count: usize,
    factors: *const PanelFactors,
    factors_step: usize,
    scales: *const InputScale,
    scales_step: usize,
    results: *mut u8,
    results_step: usize,
    bars: *const f32,
}

/// What becomes of the outputs: the [`Finish`]es, or a bit for each.
pub const STORE: u8 = 0;
pub const RELU: u8 = 1;
pub const ADD: u8 = 2;
pub const MARK: u8 = 3;

/// Turns the sums of one row with several panels, or of several rows with one, into outputs.
///
/// # Safety
/// There must be so many `sums`, and at least one.
#[inline(never)]
unsafe fn finish(
    sums: *const Sums,
    rows: Range<usize>,
    panels: Range<usize>,
    scales: &[InputScale],
    output: &mut Output,
) {
    let down = rows.len() > 1;
    let span = |stride| rows.start * stride + panels.start..(rows.end - 1) * stride + panels.end;
    let step = |stride, size| if down { stride * size } else { size };
    let stride = output.factors.len();
    let (results, results_step, bars, finish): (_, _, _, unsafe extern "C" fn(&_)) =
        match &mut output.sink {
            Sink::Values { y, finish } => (
                y[span(stride)].as_mut_ptr().cast(),
                step(stride, size_of::<Sums>()),
                core::ptr::null(),
                match finish {
                    Finish::Store => chip::floats::finish::<STORE>,
                    Finish::Relu => chip::floats::finish::<RELU>,
                    Finish::Add => chip::floats::finish::<ADD>,
                },
            ),
            Sink::Marks { bars, marks, stride } => (
                marks[span(*stride)].as_mut_ptr().cast(),
                step(*stride, size_of::<u16>()),
                bars[rows.clone()].as_ptr(),
                chip::floats::finish::<MARK>,
            ),
        };
    let finishing = Finishing {
        sums,
        count: rows.len() * panels.len(),
        factors: output.factors[panels].as_ptr(),
        factors_step: if down { 0 } else { size_of::<PanelFactors>() },
        scales: scales[rows].as_ptr(),
        scales_step: if down { size_of::<InputScale>() } else { 0 },
        results,
        results_step,
        bars,
    };
    // SAFETY: each pointer comes from a slice that reaches to its last step.
    unsafe { finish(&finishing) }
}
