//! The bytes of a model file, section by section.

use std::path::Path;

use anyhow::{Context, Result};
use bytemuck::{NoUninit, bytes_of, cast_slice};
use pocketmt::Model;
use pocketmt::format::{ALIGNMENT, Header, MAGIC, Preamble, Span, VERSION, WeightKind, checksum};

use crate::replace_file;

/// A whole model file in memory, aligned as a mapped one is.
pub struct ModelBytes {
    padded: Vec<u8>,
    start: usize,
}

impl ModelBytes {
    fn aligned(mut padded: Vec<u8>) -> Self {
        let len = padded.len();
        padded.resize(len + ALIGNMENT, 0);
        let start = padded.as_ptr().align_offset(ALIGNMENT);
        padded.copy_within(..len, start);
        padded.truncate(start + len);
        Self { padded, start }
    }

    /// A copy, to change.
    pub fn copy_of(model: &Model) -> Self {
        Self::aligned(model.bytes().to_vec())
    }

    /// The whole file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.padded[self.start..]
    }

    /// A view of the model.
    pub fn model(&self) -> Model<'_> {
        Model::from_bytes(self.as_bytes()).expect("`finish` has checked these bytes")
    }

    /// The same file, with changes to its header.
    pub fn with_header(mut self, edit: impl FnOnce(&mut Header)) -> Result<Self> {
        let mut header = *self.model().header();
        edit(&mut header);
        self.padded.drain(..self.start);
        Sections { file: self.padded, written: Vec::new() }.finish(&header)
    }

    /// Replaces the file at `path`, as [`replace_file`] does.
    pub fn save(&self, path: &Path) -> Result<()> {
        replace_file(path, |file| {
            file.write_all(self.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))
        })
    }
}

impl AsRef<[u8]> for ModelBytes {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

pub struct Sections {
    /// Not yet aligned: a vector of an aligned type is copied as it grows, which doubles its memory.
    file: Vec<u8>,
    /// The sections so far. One that holds the groups of a matrix also has their kind.
    written: Vec<(Span, Option<WeightKind>)>,
}

impl Sections {
    pub fn new() -> Self {
        let front = (size_of::<Preamble>() + size_of::<Header>()).next_multiple_of(ALIGNMENT);
        Self { file: vec![0; front], written: Vec::new() }
    }

    /// Starts from a copy of a whole file.
    pub fn of(model: &Model) -> Self {
        Self { file: model.bytes().to_vec(), written: Vec::new() }
    }

    /// Replaces the start of what lies at `span`.
    pub fn overwrite<T: NoUninit>(&mut self, span: Span, items: &[T]) {
        let bytes: &[u8] = cast_slice(items);
        self.file[span.line as usize * ALIGNMENT..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Appends a section, unless an earlier one starts with the same bytes. So tied tables, a
    /// shared tokenizer and the two position tables are each stored once.
    pub fn add<T: NoUninit>(&mut self, items: &[T]) -> Result<Span> {
        self.share_or_append(cast_slice(items), None)
    }

    /// As `add`, for the groups of a matrix. Repacking reorders them in place, so they share their
    /// bytes only with other groups of the same kind.
    pub fn add_groups(&mut self, kind: WeightKind, bytes: &[u8]) -> Result<Span> {
        self.share_or_append(bytes, Some(kind))
    }

    fn share_or_append(&mut self, bytes: &[u8], kind: Option<WeightKind>) -> Result<Span> {
        let len = u32::try_from(bytes.len()).context("a tensor is larger than 4 GiB")?;
        if len == 0 {
            return Ok(Span::default());
        }
        let is_twin = |(span, own_kind): &&(Span, _)| {
            let own = &self.file[span.line as usize * ALIGNMENT..];
            *own_kind == kind && own[..span.bytes as usize].starts_with(bytes)
        };
        if let Some((twin, _)) = self.written.iter().find(is_twin) {
            return Ok(Span { line: twin.line, bytes: len });
        }
        let span = Span { line: (self.file.len() / ALIGNMENT).try_into()?, bytes: len };
        self.file.extend_from_slice(bytes);
        self.file.resize(self.file.len().next_multiple_of(ALIGNMENT), 0);
        self.written.push((span, kind));
        Ok(span)
    }

    /// Writes the header and the checksum, and checks that the runtime accepts the result.
    pub fn finish(mut self, header: &Header) -> Result<ModelBytes> {
        const PREAMBLE: usize = size_of::<Preamble>();
        let file = &mut self.file;
        file[PREAMBLE..][..size_of::<Header>()].copy_from_slice(bytes_of(header));
        let (bytes, checksum) = (file.len() as u64, checksum(file));
        let preamble = Preamble { magic: MAGIC, version: VERSION, bytes, checksum };
        file[..PREAMBLE].copy_from_slice(bytes_of(&preamble));
        let file = ModelBytes::aligned(self.file);
        Model::from_bytes(file.as_bytes())
            .context("the model is beyond the limits of the file format")?;
        Ok(file)
    }
}
