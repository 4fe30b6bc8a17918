//! The files that flashing tools take.

mod elf;
mod hex;
mod uf2;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::{Board, Image};

/// What flash holds before it is written.
const ERASED: u8 = 0xff;

/// A kind of image file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For a bootloader's drive.
    Uf2,
    /// Intel HEX.
    Hex,
    /// The bytes of the flash, from its first address.
    Bin,
    /// The firmware's own file with the model added, so a debugger and `defmt` can use it too.
    Elf,
}

impl Format {
    /// The format that the extension names.
    pub fn of(path: &Path) -> Result<Self> {
        Ok(match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("uf2") => Self::Uf2,
            Some("hex") => Self::Hex,
            Some("bin") => Self::Bin,
            Some("elf") => Self::Elf,
            _ => bail!("{} must end in .uf2, .hex, .bin or .elf", path.display()),
        })
    }

    /// The bytes of the file.
    pub fn encode(self, image: &Image) -> Result<Vec<u8>> {
        let board = image.target.board;
        match self {
            Self::Uf2 => {
                let bootloader = board.bootloader.with_context(|| {
                    let boards = Board::list(|board| board.bootloader.is_some());
                    format!(
                        "{} has no UF2 bootloader (only {boards}); use .hex or .elf",
                        board.name
                    )
                })?;
                let (address, bytes) = flat(image)?;
                Ok(uf2::encode(address, &bytes, bootloader.family))
            }
            Self::Hex => hex::encode(image.segments()),
            Self::Bin => Ok(flat(image)?.1),
            Self::Elf => elf::encode(&image.target.firmware, image.model().bytes()),
        }
    }
}

/// The first address, and every byte from there on.
fn flat(image: &Image) -> Result<(u32, Vec<u8>)> {
    /// A wider gap than this is between two memories.
    const WIDEST_GAP: usize = 16 << 20;
    let (start, mut bytes) = (image.target.firmware.code[0].address, Vec::new());
    for segment in image.segments() {
        let offset = (segment.address - start) as usize;
        let near = offset - bytes.len() <= WIDEST_GAP;
        ensure!(near, "the code and the model are in different memories; use .hex or .elf");
        bytes.resize(offset, ERASED);
        bytes.extend_from_slice(segment.bytes);
    }
    Ok((start, bytes))
}
