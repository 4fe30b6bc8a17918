//! Stores rounded matrices in the order that the kernels read them.
//!
//! A linear layer is cut into panels of [`LANES`] rows, and each panel into groups of [`GROUP`]
//! columns.

use core::array::from_fn;

use anyhow::{Context, Result};
use bytemuck::Pod;
use ndarray::{Array2, ArrayView1};
use pocketmt::format::*;

use super::Sections;
use crate::quantize::{Levels, RoundedLinear, RoundedTable};

/// Some of a linear layer's rows: `factor · (weights · x + bias)`.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub weights: &'a RoundedLinear,
    pub bias: ArrayView1<'a, f32>,
    pub factor: f32,
}

/// Stacks `parts`, which have one precision, each padded with zero rows to a multiple of `unit`.
pub fn linear(sections: &mut Sections, parts: &[Rows], unit: usize) -> Result<LinearRecord> {
    let (kind, inputs) = (parts[0].weights.kind(), parts[0].weights.row(0).len());
    let (mut factors, mut groups) = (Vec::new(), Vec::new());
    for Rows { weights, bias, factor } in parts {
        for first in (0..bias.len().next_multiple_of(unit)).step_by(LANES) {
            let scaled = |values: ArrayView1<f32>| {
                from_fn(|lane| values.get(first + lane).map_or(0.0, |value| value * factor))
            };
            let total = |row| if row < bias.len() { weights.row(row).sum() as i32 } else { 0 };
            factors.push(PanelFactors {
                scales: scaled(weights.scales.view()),
                biases: scaled(bias.view()),
                totals: from_fn(|lane| total(first + lane)),
            });
            for group in 0..inputs / GROUP {
                append_group(&mut groups, &weights.levels, first, group);
            }
        }
    }
    Ok(LinearRecord {
        kind,
        inputs: inputs.try_into().context("a matrix is too wide for the file format")?,
        layout: Layout::Standard,
        factors: sections.add(&factors)?,
        groups: sections.add_groups(kind, &groups)?,
    })
}

/// Appends one group of the panel that starts at row `first`.
fn append_group(bytes: &mut Vec<u8>, levels: &Levels<Int4Run>, first: usize, group: usize) {
    fn at<T: Pod>(matrix: &Array2<T>, row: usize, column: usize) -> T {
        matrix.get((row, column)).copied().unwrap_or(T::zeroed())
    }
    let start = group * GROUP;
    match levels {
        Levels::Int8(levels) => {
            let four = |lane, quad| from_fn(|k| at(levels, first + lane, start + 4 * quad + k));
            let packed = Int8Group(from_fn(|quad| from_fn(|lane| four(lane, quad))));
            bytes.extend_from_slice(bytemuck::bytes_of(&packed));
        }
        Levels::F16(levels) => {
            let packed = F16Group(from_fn(|k| from_fn(|lane| at(levels, first + lane, start + k))));
            bytes.extend_from_slice(bytemuck::bytes_of(&packed));
        }
        Levels::Int4(runs) => {
            let runs: [Int4Run; LANES] = from_fn(|lane| at(runs, first + lane, group));
            let packed = Int4Group::from_rows(&runs, Layout::Standard);
            bytes.extend_from_slice(bytemuck::bytes_of(&packed));
        }
    }
}

/// A table is stored as it was rounded, row after row.
pub fn table(sections: &mut Sections, weights: &RoundedTable) -> Result<TableRecord> {
    fn add<T: Pod>(sections: &mut Sections, matrix: &Array2<T>) -> Result<Span> {
        sections.add(matrix.as_slice().expect("rounded matrices are in standard layout"))
    }
    let scales = weights.scales.to_vec();
    let are_equal = scales.iter().all(|&scale| scale == scales[0]);
    Ok(TableRecord {
        kind: weights.kind(),
        rows: scales.len() as u32,
        scales: sections.add(if are_equal { &scales[..1] } else { &scales })?,
        runs: match &weights.levels {
            Levels::Int8(levels) => add(sections, levels)?,
            Levels::F16(levels) => add(sections, levels)?,
            Levels::Int4(blocks) => add(sections, blocks)?,
        },
    })
}
