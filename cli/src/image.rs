//! `pocketmt image`, and the flags that `flash` and `emulate` share with it.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use pocketmt::ModelFile;
use pocketmt_converter::spare_inputs;
use pocketmt_deploy::{BOARDS, Board, Format, Image, Target};

use crate::builtin;
use crate::engine::cannot_open;
use crate::input::cannot_read;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    contents: Contents,
    /// The file to write: .uf2, .hex, .bin or .elf
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Args)]
pub struct Contents {
    /// A .pmt file [default: the best built-in model that fits]
    #[arg(short, long)]
    model: Option<PathBuf>,
    /// The board
    #[arg(long, value_parser = boards())]
    board: &'static Board,
    /// Your own build of the firmware, instead of the built-in one
    #[arg(long, value_name = "FILE.elf")]
    firmware: Option<PathBuf>,
    /// The size of a pico2's flash [default: 4]
    #[arg(long, value_name = "N")]
    flash_mb: Option<u32>,
    /// Hypotheses to keep while searching; 1 is greedy [default: the model's authors' choice]
    #[arg(long, value_name = "N")]
    beam: Option<usize>,
}

fn boards() -> impl TypedValueParser<Value = &'static Board> {
    let values = BOARDS.iter().map(|board| PossibleValue::new(board.name).help(board.description));
    PossibleValuesParser::new(values).try_map(|name| Board::named(&name))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    Format::of(&arguments.output)?;
    let Contents { model, firmware, .. } = &arguments.contents;
    spare_inputs(&arguments.output, model.iter().chain(firmware).map(PathBuf::as_path))?;
    arguments.contents.with_image(|image| image.save(&arguments.output))
}

impl Contents {
    /// Makes the image, prints its budget and hands it to `work`.
    pub fn with_image(&self, work: impl FnOnce(&Image) -> Result<()>) -> Result<()> {
        let elf;
        let mut target = match &self.firmware {
            None => Target::new(self.board)?,
            Some(path) => {
                elf = fs::read(path).with_context(|| cannot_read(path))?;
                Target::with_firmware(self.board, &elf)
                    .with_context(|| format!("cannot use {} as firmware", path.display()))?
            }
        };
        if let Some(megabytes) = self.flash_mb {
            target.set_flash_mb(megabytes)?;
        }
        if let Some(beam) = self.beam {
            target.set_beam(beam);
        }
        let image = match &self.model {
            Some(path) => {
                target.image(&ModelFile::open(path).with_context(|| cannot_open(path))?.model())?
            }
            None => target.image_of_first(&builtin::all()?.each_ref().map(ModelFile::model))?,
        };
        tell!("{}", image.budget);
        work(&image)
    }
}
