//! Matrix products, cut into tiles that stay in registers.

use bytemuck::cast_slice_mut;

use super::quantize::{InputScale, Quantized, leftover, quantize};
use super::{any_layout, staged};
use crate::format::{F16Group, GROUP, Layout, PanelFactors, Vector, WeightKind};
use crate::kernels::isa::{Baseline, Floats, IntegerGroup, Isa, Product, Tile, array_of};
use crate::kernels::{Kernels, dispatch};
use crate::model::parts::{Groups, Linear};

/// Repeats `$body` for each index below `$count`, which is a constant of at most 16.
macro_rules! unrolled {
    ($index:ident < $count:ident => $body:block) => {
        unrolled!($index < $count => $body for 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($index:ident < $count:ident => $body:block for $($each:literal)*) => {
        $(if const { $each < $count } {
            let $index = $each;
            $body
        })*
    };
}

/// What becomes of `W·x + b` on its way out of the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    Store,
    Relu,
    /// It is added to what is there: the residual connection.
    Add,
}

impl Kernels {
    /// Applies `layer` to each row of `x`, and returns the rows of `y` that now hold the result.
    pub(crate) fn linear<'y>(
        self,
        layer: &Linear,
        x: &[Vector],
        y: &'y mut [Vector],
        finish: Finish,
        quantized: &mut Quantized,
    ) -> &'y mut [Vector] {
        let y = &mut y[..x.len() / layer.input_len() * layer.output_len()];
        self.apply(layer, x, Sink::Values { y: &mut *y, finish }, quantized);
        y
    }

    /// `y ← y + W·rest`, where `rest` becomes what rounding drops from the one row `x`.
    pub(crate) fn add_leftover(
        self,
        layer: &Linear,
        x: &[Vector],
        y: &mut [Vector],
        rest: &mut [Vector],
        quantized: &mut Quantized,
    ) {
        if matches!(layer.groups, Groups::F16(_)) {
            return;
        }
        dispatch!(self, |isa| {
            leftover(isa, x, rest);
            // The product brings biases, which `y` must not get twice.
            for (y, factors) in y.iter_mut().zip(layer.factors) {
                *y = (isa.load(y) - isa.load(&factors.biases)).to_array();
            }
        });
        self.linear(layer, rest, y, Finish::Add, quantized);
    }

    /// Applies `layer` to each row of `x`, and keeps a bit for each output: whether it is above
    /// that row's bar. The rows of `marks` are `stride` apart.
    pub(crate) fn mark(
        self,
        layer: &Linear,
        x: &[Vector],
        bars: &[f32],
        (marks, stride): (&mut [u16], usize),
        quantized: &mut Quantized,
    ) {
        self.apply(layer, x, Sink::Marks { bars, marks, stride }, quantized);
    }

    fn apply(self, layer: &Linear, x: &[Vector], sink: Sink, quantized: &mut Quantized) {
        let output = Output { rows: x.len() / layer.input_len(), factors: layer.factors, sink };
        if let Groups::F16(weights) = layer.groups {
            self.multiply(Halves { weights, x, groups: layer.inputs / GROUP }, output);
        } else {
            self.quantize(layer, x, quantized);
            self.multiply_integers(layer, quantized, output);
        }
    }

    /// `y ← y + layer(x)`. `quantized` needs room for only two rows: if they do not all fit, they
    /// take the place of `x`.
    pub(crate) fn add_linear(
        self,
        layer: &Linear,
        x: &mut [Vector],
        y: &mut [Vector],
        quantized: &mut Quantized,
    ) {
        let (len, groups) = (layer.input_len(), layer.inputs / GROUP);
        let rows = x.len() / len;
        let fit = Quantized::room(rows, layer.inputs) <= quantized.groups.len();
        if fit || matches!(layer.groups, Groups::F16(_)) {
            self.linear(layer, x, y, Finish::Add, quantized);
            return;
        }
        let at_once = quantized.groups.len() / groups * 2;
        for first in (0..rows).step_by(at_once) {
            let end = rows.min(first + at_once);
            let scales = &mut quantized.scales[first..];
            let part = &mut Quantized { groups: quantized.groups, scales };
            self.quantize(layer, &x[first * len..end * len], part);
            let place = &mut cast_slice_mut(x)[first / 2 * groups..end.div_ceil(2) * groups];
            place.copy_from_slice(&part.groups[..place.len()]);
        }
        let quantized = &mut Quantized { groups: cast_slice_mut(x), scales: quantized.scales };
        let sink = Sink::Values { y, finish: Finish::Add };
        self.multiply_integers(layer, quantized, Output { rows, factors: layer.factors, sink });
    }

    fn quantize(self, layer: &Linear, x: &[Vector], into: &mut Quantized) {
        let kernels = if layer.layout == Layout::Standard { self } else { Self::PORTABLE };
        dispatch!(kernels, |isa| quantize(isa, x, layer.input_len(), into));
    }

    fn multiply_integers(self, layer: &Linear, quantized: &mut Quantized, mut output: Output) {
        if Baseline::LOOPS.is_some_and(|loops| (loops.multiply)(layer, quantized, &mut output)) {
            return;
        }
        if Baseline::LOOPS.is_some() || layer.layout != Layout::Standard {
            return any_layout::multiply(layer, quantized, &mut output);
        }
        let Some(output) = dispatch!(self, |isa| isa.multiply_whole(layer, quantized, output))
        else {
            return;
        };
        let groups = layer.inputs / GROUP;
        match layer.groups {
            Groups::Int8(weights) => {
                self.multiply(Integers::new(weights, quantized, groups), output)
            }
            Groups::Int4(weights) => {
                let packed = Tiled { operands: Integers::new(weights, quantized, groups), output };
                dispatch!(self, |isa| staged::multiply(isa, packed));
            }
            Groups::F16(_) => unreachable!("f16 weights take floats"),
        }
    }

    fn multiply(self, operands: impl Operands, output: Output) {
        dispatch!(self, |isa| isa.tile(Tiled { operands, output }));
    }
}

/// An input and the weights to multiply it with.
pub trait Operands {
    const WEIGHTS: WeightKind;

    /// Multiplies `M` rows from `row` with `P` panels from `panel`.
    fn tile<I: Isa, const M: usize, const P: usize>(
        &self,
        isa: I,
        row: usize,
        panel: usize,
        output: &mut Output,
    );
}

#[derive(Clone, Copy)]
pub struct Integers<'a, 'b, G> {
    /// The groups of the panels from `first` on.
    pub weights: &'a [G],
    pub first: usize,
    /// What to prefetch from: the start of the matrix in the file, and the bytes of each panel.
    pub stored: (*const u8, usize),
    pub quantized: &'a Quantized<'b>,
    pub groups: usize,
    pub sparse: bool,
}

impl<'a, 'b, G> Integers<'a, 'b, G> {
    fn new(weights: &'a [G], quantized: &'a Quantized<'b>, groups: usize) -> Self {
        let stored = (weights.as_ptr().cast(), groups * size_of::<G>());
        Self { weights, first: 0, stored, quantized, groups, sparse: quantized.is_sparse(groups) }
    }
}

impl<G: IntegerGroup> Operands for Integers<'_, '_, G> {
    const WEIGHTS: WeightKind = G::KIND;

    #[inline(always)]
    fn tile<I: Isa, const M: usize, const P: usize>(
        &self,
        isa: I,
        row: usize,
        panel: usize,
        output: &mut Output,
    ) {
        let Self { weights, first, stored: (start, panel_bytes), quantized, groups, sparse } =
            *self;
        // Each tile of these panels prefetches its share of the next ones.
        let next_panels = start.wrapping_add((panel + P) * panel_bytes);
        // That is ⌈8 / tiles⌉ of an int8 group's eight cache lines. A table spares the division.
        let lines = [8, 8, 4, 3, 2, 2, 2, 2, 1][(output.rows / M).min(8)];
        let sums = isa.dot::<G, M, P>(Tile {
            sparse,
            groups,
            inputs: array_of(|m| &quantized.groups[(row / 2 + m / 2) * groups..][..groups]),
            panels: array_of(|p| &weights[(panel - first + p) * groups..][..groups]),
            upcoming: next_panels.wrapping_add(64 * lines * P * groups * (row / M).min(7)),
            lines,
        });
        output.finish_integers(isa, row, panel, sums, quantized.scales);
    }
}

struct Halves<'a> {
    weights: &'a [F16Group],
    x: &'a [Vector],
    groups: usize,
}

impl Operands for Halves<'_> {
    const WEIGHTS: WeightKind = WeightKind::F16;

    #[inline(always)]
    fn tile<I: Isa, const M: usize, const P: usize>(
        &self,
        isa: I,
        row: usize,
        panel: usize,
        output: &mut Output,
    ) {
        let columns = self.groups * GROUP;
        let weights = bytemuck::cast_slice(self.weights);
        let panels: [_; P] = array_of(|p| &weights[(panel + p) * columns..][..columns]);
        let inputs: [_; M] = array_of(|m| &self.x.as_flattened()[(row + m) * columns..][..columns]);
        if let Some(loops) = I::LOOPS {
            let product = |m: usize, p: usize| isa.load(&(loops.halves)(panels[p], inputs[m]));
            return output.finish::<I, M, P>(isa, row, panel, product);
        }
        let mut sums = [[isa.splat(0.0); P]; M];
        for column in 0..columns {
            let weights: [_; P] = array_of(
                #[inline(always)]
                |p| isa.load_f16(&panels[p][column]),
            );
            for (sums, inputs) in sums.iter_mut().zip(inputs) {
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    *sum = *sum + weights * isa.splat(inputs[column]);
                }
            }
        }
        output.finish::<I, M, P>(isa, row, panel, |m, p| sums[m][p]);
    }
}

pub struct Output<'a> {
    pub rows: usize,
    pub factors: &'a [PanelFactors],
    pub sink: Sink<'a>,
}

pub enum Sink<'a> {
    Values { y: &'a mut [Vector], finish: Finish },
    Marks { bars: &'a [f32], marks: &'a mut [u16], stride: usize },
}

impl Output<'_> {
    /// Stores a tile of `sums`, given the `scales` of all rows of input.
    #[inline(always)]
    pub fn finish_integers<I: Isa, const M: usize, const P: usize>(
        &mut self,
        isa: I,
        row: usize,
        panel: usize,
        sums: [[I::Sums; P]; M],
        scales: &[InputScale],
    ) {
        let (factors, scales) = (&self.factors[panel..][..P], &scales[row..][..M]);
        self.finish::<I, M, P>(
            isa,
            row,
            panel,
            #[inline(always)]
            |m, p| {
                let InputScale { scale, zero } = scales[m];
                isa.recentre(sums[m][p], zero, &factors[p].totals) * isa.splat(scale)
            },
        );
    }

    /// Stores a tile, given the `product` of its row `m` and panel `p`.
    #[inline(always)]
    pub fn finish<I: Isa, const M: usize, const P: usize>(
        &mut self,
        isa: I,
        row: usize,
        panel: usize,
        product: impl Fn(usize, usize) -> I::Floats,
    ) {
        let (factors, panels) = (&self.factors[panel..][..P], self.factors.len());
        // A loop over the rows would stay a loop, and so take the sums through memory.
        unrolled!(m < M => {
            let values: [_; P] = array_of(
                #[inline(always)]
                |p| product(m, p) * isa.load(&factors[p].scales) + isa.load(&factors[p].biases),
            );
            self.sink.store(isa, (row + m, panel, panels), values);
        });
    }
}

impl Sink<'_> {
    #[inline(always)]
    fn store<I: Isa, const P: usize>(
        &mut self,
        isa: I,
        (row, panel, panels): (usize, usize, usize),
        values: [I::Floats; P],
    ) {
        match self {
            Self::Values { y, finish } => {
                let floor =
                    isa.splat(if *finish == Finish::Relu { 0.0 } else { f32::NEG_INFINITY });
                for (y, value) in y[row * panels + panel..][..P].iter_mut().zip(values) {
                    let value =
                        if *finish == Finish::Add { value + isa.load(y) } else { value.max(floor) };
                    *y = value.to_array();
                }
            }
            Self::Marks { bars, marks, stride } => {
                for (mark, value) in marks[row * *stride + panel..][..P].iter_mut().zip(values) {
                    *mark = value.above(isa.splat(bars[row]));
                }
            }
        }
    }
}

pub struct Tiled<'a, O> {
    pub operands: O,
    pub output: Output<'a>,
}

impl<O: Operands> Product for Tiled<'_, O> {
    const WEIGHTS: WeightKind = O::WEIGHTS;

    fn rows(&self) -> usize {
        self.output.rows
    }

    /// Panels are the outer loop, so each weight leaves memory once and serves every row.
    #[inline(always)]
    fn compute<I: Isa, const M: usize, const P: usize>(mut self, isa: I) {
        let panels = self.output.factors.len();
        let whole = panels - panels % P;
        for panel in (0..whole).step_by(P) {
            self.all_rows::<I, M, P>(isa, panel);
        }
        if const { P > 1 } {
            for panel in whole..panels {
                self.all_rows::<I, M, 1>(isa, panel);
            }
        }
    }
}

impl<O: Operands> Tiled<'_, O> {
    /// Full tiles, then ever smaller ones: no row of padding is computed.
    #[inline(always)]
    pub fn all_rows<I: Isa, const M: usize, const P: usize>(&mut self, isa: I, panel: usize) {
        let mut row = self.rows_from::<I, M, P>(isa, 0, panel);
        if const { M > 8 } {
            row = self.rows_from::<I, 8, P>(isa, row, panel);
        }
        if const { M > 4 } {
            row = self.rows_from::<I, 4, P>(isa, row, panel);
        }
        if const { M > 2 } {
            row = self.rows_from::<I, 2, P>(isa, row, panel);
        }
        if const { M > 1 } {
            self.rows_from::<I, 1, P>(isa, row, panel);
        }
    }

    /// As many tiles of `M` rows as fit. Returns the first row left over.
    #[inline(always)]
    fn rows_from<I: Isa, const M: usize, const P: usize>(
        &mut self,
        isa: I,
        row: usize,
        panel: usize,
    ) -> usize {
        let end = self.output.rows - (self.output.rows - row) % M;
        if row < end {
            // A function for each shape of tile gives each the registers to itself.
            isa.run(
                #[inline(always)]
                || {
                    for row in (row..end).step_by(M) {
                        self.operands.tile::<I, M, P>(isa, row, panel, &mut self.output);
                    }
                },
            );
        }
        end
    }
}
