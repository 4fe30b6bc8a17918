//! A firmware and a model, joined.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pocketmt::{Model, Options};
use pocketmt_converter::{ModelBytes, repack, replace_file};
use tempfile::{NamedTempFile, TempPath};

use crate::firmware::{Firmware, Segment};
use crate::{Board, Budget, Format};

/// A board with a firmware, waiting for a model.
pub struct Target<'a> {
    pub(crate) board: &'static Board,
    pub(crate) firmware: Firmware<'a>,
    /// The bytes of the model's region that the board really has.
    pub(crate) room: usize,
    pub(crate) beam: Option<usize>,
}

/// All that goes on a board.
pub struct Image<'t> {
    pub(crate) target: &'t Target<'t>,
    pub(crate) model: ModelBytes,
    /// How much of the board it takes.
    pub budget: Budget,
}

impl<'a> Target<'a> {
    /// The board with its built-in firmware.
    pub fn new(board: &'static Board) -> Result<Self> {
        Self::with_firmware(board, board.firmware)
    }

    /// The board with the firmware in this ELF file.
    pub fn with_firmware(board: &'static Board, elf: &'a [u8]) -> Result<Self> {
        let firmware = Firmware::parse(elf)?;
        let (start, boot) =
            (firmware.code[0].address, Firmware::parse(board.firmware)?.code[0].address);
        ensure!(
            start == boot,
            "it starts at {start:#010x}, and {} boots from {boot:#010x}; check --board",
            board.name
        );
        let mut target = Self { board, room: firmware.model.bytes, firmware, beam: None };
        if let Some(megabytes) = board.usual_flash_mb {
            target.room = target.room.min(target.room_with(megabytes));
        }
        Ok(target)
    }

    /// Says how much flash there is, for a board that comes in several sizes.
    pub fn set_flash_mb(&mut self, megabytes: u32) -> Result<()> {
        let name = self.board.name;
        ensure!(self.board.usual_flash_mb.is_some(), "{name} has one size; leave out --flash-mb");
        let room = self.room_with(megabytes);
        let usable = (1..=self.firmware.model.bytes).contains(&room);
        ensure!(usable, "--flash-mb must be from 1 to {} for {name}", self.flash_mb_for(None));
        self.room = room;
        Ok(())
    }

    /// Makes the board search with this beam, instead of the model's own.
    pub fn set_beam(&mut self, beam: usize) {
        self.beam = Some(beam);
    }

    /// Lays `model` out for the board's kernels. If it does not fit, the error says what would.
    pub fn image(&self, model: &Model) -> Result<Image<'_>> {
        // This refuses a beam that is out of range, before it goes into the header.
        model.buffer_size(&Options { beam: self.beam, ..Options::frugal() })?;
        let model = repack(model, self.board.chip)?.with_header(|header| {
            header.generation.beam = self.beam.map_or(header.generation.beam, |beam| beam as u32);
            // Boards only translate, so prompts get no room of their own.
            (header.prompting.generation.beam, header.prompting.temperature) = (1, 0.0);
        })?;
        let budget = Budget::new(self, &model.model())?;
        Ok(Image { target: self, model, budget })
    }

    /// The image of the first of `models` that fits, or the error of the last.
    pub fn image_of_first(&self, models: &[Model]) -> Result<Image<'_>> {
        let (last, better) = models.split_last().context("name a model with -m")?;
        better.iter().find_map(|model| self.image(model).ok()).map_or_else(|| self.image(last), Ok)
    }

    fn room_with(&self, flash_mb: u32) -> usize {
        ((flash_mb as usize) << 20).saturating_sub(self.model_offset())
    }

    /// The flash that a model of this size takes, or else the largest possible, with the code.
    pub(crate) fn flash_mb_for(&self, model_bytes: Option<usize>) -> usize {
        (self.model_offset() + model_bytes.unwrap_or(self.firmware.model.bytes)).div_ceil(1 << 20)
    }

    fn model_offset(&self) -> usize {
        (self.firmware.model.address - self.firmware.code[0].address) as usize
    }
}

impl Image<'_> {
    /// The model, as the board has it.
    pub fn model(&self) -> Model<'_> {
        self.model.model()
    }

    /// Writes the format that the extension of `path` names. A failure leaves any old file whole.
    pub fn save(&self, path: &Path) -> Result<()> {
        let bytes = Format::of(path)?.encode(self)?;
        replace_file(path, |file| {
            file.write_all(&bytes).with_context(|| format!("cannot write {}", path.display()))
        })
    }

    /// For a program that takes the image by its path.
    pub(crate) fn temporary_elf(&self) -> Result<TempPath> {
        let cannot = "cannot write a temporary file";
        let mut file = NamedTempFile::with_suffix(".elf").context(cannot)?;
        file.write_all(&Format::Elf.encode(self)?).context(cannot)?;
        Ok(file.into_temp_path())
    }

    /// The code and then the model, in order of address.
    pub(crate) fn segments(&self) -> impl Iterator<Item = Segment<'_>> {
        let Firmware { code, model, .. } = &self.target.firmware;
        code.iter()
            .copied()
            .chain([Segment { address: model.address, bytes: self.model().bytes() }])
    }
}
