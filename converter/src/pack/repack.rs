//! Reorders a finished file's weights for another chip.

use core::array::from_fn;

use anyhow::Result;
use bytemuck::{Pod, cast_slice};
use pocketmt::Model;
use pocketmt::format::*;

use super::{ModelBytes, Sections};

/// What a file's weights are ordered for. Every file runs on every chip, with the same result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Chip {
    /// Every x86-64 and AArch64 processor
    #[default]
    Any,
    /// Also the Cortex-M7 and M33
    #[value(aliases = ["cortex-m7", "cortex-m33"])]
    CortexM4,
    /// Also the Cortex-M85
    #[value(alias = "cortex-m85")]
    CortexM55,
}

impl Chip {
    fn layout(self, kind: WeightKind) -> Layout {
        match (self, kind) {
            (Self::CortexM4, WeightKind::Int8) => Layout::Strips,
            (Self::CortexM55, WeightKind::Int8 | WeightKind::Int4) => Layout::Rows,
            _ => Layout::Standard,
        }
    }
}

/// The same model, of the same size, in the order that `chip` reads fastest.
pub fn repack(model: &Model, chip: Chip) -> Result<ModelBytes> {
    // The new checksum must not vouch for damage.
    model.verify()?;
    let (mut header, mut sections) = (*model.header(), Sections::of(model));
    let stacks = [header.encoder.sublayers, header.decoder.sublayers];
    for (span, records) in stacks.into_iter().zip(model.sublayers()) {
        let mut records = records.to_vec();
        for SublayerRecord { kind, first, second, third, .. } in &mut records {
            // An SSRU has no third matrix, so opening the model has not checked that record.
            let third = (*kind != SublayerKind::Ssru).then_some(third);
            for matrix in [first, second].into_iter().chain(third) {
                reorder(model, matrix, chip, &mut sections);
            }
        }
        sections.overwrite(span, &records);
    }
    if header.screen.preview.inputs != 0 {
        let ScreenRecord { projection, preview, candidates: _ } = &mut header.screen;
        for matrix in [projection, preview] {
            reorder(model, matrix, chip, &mut sections);
        }
    }
    sections.finish(&header)
}

/// `matrix` must be absent, or one that `model` uses and has therefore checked.
fn reorder(model: &Model, matrix: &mut LinearRecord, chip: Chip, into: &mut Sections) {
    let (from, to, span) = (matrix.layout, chip.layout(matrix.kind), matrix.groups);
    if matrix.inputs == 0 || from == to {
        return;
    }
    fn each<G: Pod>(bytes: &[u8], reordered: impl Fn(&G) -> G) -> Vec<G> {
        cast_slice(bytes).iter().map(reordered).collect()
    }
    let bytes = &model.bytes()[span.line as usize * ALIGNMENT..][..span.bytes as usize];
    if matrix.kind == WeightKind::Int8 {
        let int8 = |old: &Int8Group| Int8Group::from_rows(&from_fn(|row| old.row(row, from)), to);
        into.overwrite(span, &each(bytes, int8));
    } else {
        let int4 = |old: &Int4Group| Int4Group::from_rows(&from_fn(|row| old.row(row, from)), to);
        into.overwrite(span, &each(bytes, int4));
    }
    matrix.layout = to;
}
