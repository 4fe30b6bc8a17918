//! Copies a model, with changes to its header.

use bytemuck::{bytes_of, pod_read_unaligned};
use pocketmt::format::{Header, Preamble, checksum};
use pocketmt::{HostError, Model, ModelFile};

pub fn with_header(model: &Model, edit: impl FnOnce(&mut Header)) -> Result<ModelFile, HostError> {
    let (mut file, mut header) = (model.bytes().to_vec(), *model.header());
    edit(&mut header);
    file[size_of::<Preamble>()..][..size_of::<Header>()].copy_from_slice(bytes_of(&header));
    let old: Preamble = pod_read_unaligned(&file[..size_of::<Preamble>()]);
    let preamble = Preamble { checksum: checksum(&file), ..old };
    file[..size_of::<Preamble>()].copy_from_slice(bytes_of(&preamble));
    ModelFile::from_bytes(file)
}
