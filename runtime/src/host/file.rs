//! A model file, mapped into memory.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::{Mmap, MmapOptions};

use super::HostError;
use crate::Model;

/// A mapped and verified model file. Processes that open the same file share its memory.
#[derive(Debug)]
pub struct ModelFile(Mmap);

impl ModelFile {
    /// Maps the file and checks its structure and its checksum.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, HostError> {
        let file = File::open(path)?;
        if file.metadata()?.is_dir() {
            return Err(io::Error::from(io::ErrorKind::IsADirectory).into());
        }
        // SAFETY: a mapping is sound while nobody rewrites the file in place. The converter never
        // does: it renames a new file over the old one, which leaves existing mappings intact.
        let bytes = unsafe { MmapOptions::new().populate().map(&file) }?;
        Model::from_bytes(&bytes)?.verify()?;
        Ok(Self(bytes))
    }

    /// A view of the model.
    pub fn model(&self) -> Model<'_> {
        Model::from_bytes(&self.0).expect("`open` has checked these bytes")
    }
}
