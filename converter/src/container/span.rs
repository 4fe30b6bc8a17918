//! A run of a file's bytes that is read only on demand.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use flate2::bufread::MultiGzDecoder;

pub(super) const CUT_SHORT: &str = "the file is cut short or damaged; download it again";

/// A cursor over a range of bytes. Cloning and slicing copy nothing.
#[derive(Clone)]
pub(crate) struct Span {
    store: Rc<Store>,
    start: u64,
    len: u64,
    position: u64,
}

enum Store {
    File(File),
    Memory(Vec<u8>),
}

impl Span {
    /// A whole file, unpacked if it is gzipped.
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let metadata = path.metadata()?;
            ensure!(metadata.is_file(), "it is not a file");
            let file = Self::new(Store::File(File::open(path)?), metadata.len());
            // The third byte keeps out a safetensors file whose header length begins alike.
            if !matches!(file.clone().array(), Ok([0x1f, 0x8b, 8])) {
                return Ok(file);
            }
            let mut allowance = file.unpacked_limit();
            Self::unpack(MultiGzDecoder::new(BufReader::new(file)), &mut allowance)
        };
        open().with_context(|| format!("cannot read {}", path.display()))
    }

    fn new(store: Store, len: u64) -> Self {
        Self { store: Rc::new(store), start: 0, len, position: 0 }
    }

    /// The most that these bytes may decompress to. Real weights and vocabularies shrink far less.
    pub(super) fn unpacked_limit(&self) -> u64 {
        self.len.saturating_mul(16).max(64 << 20)
    }

    /// Holds a decompressor's output in memory, and takes its size from `allowance`.
    pub(super) fn unpack(decompressor: impl Read, allowance: &mut u64) -> Result<Self> {
        let mut bytes = Vec::new();
        let len = decompressor.take(*allowance).read_to_end(&mut bytes).context(CUT_SHORT)? as u64;
        ensure!(len < *allowance, "it unpacks to far more than a model would; unpack it yourself");
        *allowance -= len;
        Ok(Self::new(Store::Memory(bytes), len))
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn slice(&self, offset: u64, len: u64) -> Result<Self> {
        ensure!(offset.checked_add(len).is_some_and(|end| end <= self.len), CUT_SHORT);
        Ok(Self { store: self.store.clone(), start: self.start + offset, len, position: 0 })
    }

    /// The next `len` bytes.
    pub(super) fn advance(&mut self, len: u64) -> Result<Self> {
        let next = self.slice(self.position, len)?;
        self.position += len;
        Ok(next)
    }

    /// Everything after the cursor.
    pub(super) fn rest(&self) -> Result<Self> {
        self.slice(self.position, self.len.saturating_sub(self.position))
    }

    pub fn to_vec(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(self.len)?];
        Self { position: 0, ..self.clone() }.read_exact(&mut bytes).context(CUT_SHORT)?;
        Ok(bytes)
    }

    /// The bytes as text, without the NUL that C writers leave at the end.
    pub(super) fn to_text(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.to_vec()?).trim_end_matches('\0').to_owned())
    }
}

/// Little-endian numbers from any reader.
pub(super) trait Numbers: Read {
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes).ok().context(CUT_SHORT)?;
        Ok(bytes)
    }

    /// An unsigned integer of `N` bytes.
    fn unsigned<const N: usize>(&mut self) -> Result<u64> {
        Ok(self.array::<N>()?.iter().rev().fold(0, |high, &low| high << 8 | u64::from(low)))
    }

    /// `rank` dimensions of four bytes each.
    fn shape(&mut self, rank: u64) -> Result<Vec<usize>> {
        ensure!(rank <= 8, CUT_SHORT);
        (0..rank).map(|_| Ok(self.unsigned::<4>()? as usize)).collect()
    }
}

impl<R: Read> Numbers for R {}

impl Read for Span {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let position = self.position.min(self.len);
        let wanted = (self.len - position).min(buffer.len() as u64) as usize;
        let (at, buffer) = (self.start + position, &mut buffer[..wanted]);
        let count = match self.store.as_ref() {
            Store::Memory(bytes) => (&bytes[at as usize..]).read(buffer)?,
            Store::File(file) => {
                let mut file: &File = file;
                file.seek(SeekFrom::Start(at))?;
                file.read(buffer)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Span {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
