//! A copy of a model, whose header may differ.

use bytemuck::{bytes_of, cast_slice, cast_slice_mut};
use pocketmt::format::{Header, Preamble, checksum};
use pocketmt::{Model, ModelError};

pub struct ModelCopy {
    /// Words, since a model is read in place.
    words: Vec<u32>,
    len: usize,
}

impl ModelCopy {
    pub fn new(model: &Model, edit: impl FnOnce(&mut Header)) -> Self {
        let len = model.bytes().len();
        let mut words = vec![0; len.div_ceil(size_of::<u32>())];
        let file: &mut [u8] = &mut cast_slice_mut(&mut words)[..len];
        file.copy_from_slice(model.bytes());

        let mut header = *model.header();
        edit(&mut header);
        file[size_of::<Preamble>()..][..size_of::<Header>()].copy_from_slice(bytes_of(&header));
        let old: Preamble = bytemuck::pod_read_unaligned(&file[..size_of::<Preamble>()]);
        let preamble = Preamble { checksum: checksum(file), ..old };
        file[..size_of::<Preamble>()].copy_from_slice(bytes_of(&preamble));
        Self { words, len }
    }

    pub fn bytes(&self) -> &[u8] {
        &cast_slice(&self.words)[..self.len]
    }

    pub fn model(&self) -> Result<Model<'_>, ModelError> {
        Model::from_bytes(self.bytes())
    }
}
