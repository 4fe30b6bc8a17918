//! A model file, mapped into memory.
#![allow(unsafe_code)]

use core::fmt;
use std::boxed::Box;
use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::MmapOptions;

use super::HostError;
use crate::Model;

/// A verified model file. Processes that open the same file share its memory.
pub struct ModelFile(Box<dyn AsRef<[u8]> + Send + Sync>);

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
        Self::verified(bytes)
    }

    /// As [`open`](Self::open), for a file that is part of the program.
    pub fn from_static(bytes: &'static [u8]) -> Result<Self, HostError> {
        Self::verified(bytes)
    }

    fn verified(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, HostError> {
        Model::from_bytes(bytes.as_ref())?.verify()?;
        Ok(Self(Box::new(bytes)))
    }

    /// A view of the model.
    pub fn model(&self) -> Model<'_> {
        Model::from_bytes((*self.0).as_ref()).expect("`verified` has checked these bytes")
    }
}

impl fmt::Debug for ModelFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.model().fmt(f)
    }
}
