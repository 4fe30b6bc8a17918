//! Which precision each matrix has, and its weights at that precision.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use pocketmt::format::{CacheKind, WeightKind};

use crate::network::Matrix;
use crate::quantize::{Calibration, Int4, Rounded, RoundedLinear, RoundedTable};

pub struct Precision {
    pub cache: CacheKind,
    /// See [`Header::fine_steps`](pocketmt::format::Header::fine_steps).
    pub fine_steps: u32,
    usual: WeightKind,
    /// Matrices, by name, that need more than the usual precision.
    pub raised: BTreeMap<String, WeightKind>,
    /// The int4 weights that were rounded to suit their inputs, by name.
    calibrated: HashMap<String, RoundedLinear>,
    calibrated_tables: HashMap<String, RoundedTable>,
}

impl Precision {
    pub fn new(usual: WeightKind, cache: CacheKind) -> Self {
        let (raised, calibrated, calibrated_tables) = Default::default();
        Self { cache, fine_steps: 0, usual, raised, calibrated, calibrated_tables }
    }

    pub fn kind(&self, matrix: &Matrix) -> WeightKind {
        self.raised.get(&matrix.name).copied().unwrap_or(self.usual)
    }

    /// Positions are few, so they are kept finer than the weights.
    pub fn of_positions(&self) -> WeightKind {
        finer(self.usual)
    }

    /// Gives the named matrix the next precision up.
    pub fn raise(&mut self, name: &str) {
        let kind = self.raised.entry(name.to_owned()).or_insert(self.usual);
        *kind = finer(*kind);
    }

    /// Rounds an int4 `matrix` to suit its inputs. Finer precisions gain too little from it.
    pub fn calibrate(&mut self, matrix: &Matrix, calibration: Calibration) {
        if self.kind(matrix) == WeightKind::Int4 {
            let rounded = Int4::round(matrix.values.view(), Some(calibration));
            self.calibrated.insert(matrix.name.clone(), rounded);
        }
    }

    pub fn calibrate_table(&mut self, table: &Matrix, calibration: Calibration) {
        if self.kind(table) == WeightKind::Int4 {
            let rounded = Int4::round(table.values.view(), Some(calibration));
            self.calibrated_tables.insert(table.name.clone(), rounded);
        }
    }

    /// The weights of `matrices`, which are stored as one and so share their finest precision.
    pub fn round(&self, matrices: &[&Matrix]) -> Vec<Cow<'_, RoundedLinear>> {
        let kinds = matrices.iter().map(|matrix| self.kind(matrix));
        let kind = kinds.max_by_key(|kind| kind.bits()).unwrap_or(self.usual);
        matrices.iter().map(|matrix| rounded(matrix, kind, &self.calibrated)).collect()
    }

    pub fn round_table(&self, table: &Matrix) -> Cow<'_, RoundedTable> {
        rounded(table, self.kind(table), &self.calibrated_tables)
    }
}

fn rounded<'c, I: Int4>(
    Matrix { name, values, int8_step }: &Matrix,
    kind: WeightKind,
    calibrated: &'c HashMap<String, Rounded<I>>,
) -> Cow<'c, Rounded<I>> {
    match calibrated.get(name) {
        Some(rounded) if rounded.kind() == kind => Cow::Borrowed(rounded),
        _ => Cow::Owned(Rounded::nearest(values.view(), *int8_step, kind)),
    }
}

fn finer(kind: WeightKind) -> WeightKind {
    if kind == WeightKind::Int4 { WeightKind::Int8 } else { WeightKind::F16 }
}
