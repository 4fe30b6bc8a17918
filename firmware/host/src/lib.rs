//! Puts a model and its firmware on a board, in a file or in an emulator.
//!
//! ```
//! use pocketmt::ModelFile;
//! use pocketmt_deploy::{Board, Target};
//!
//! # let (model, scratch) = ("../../cli/assets/en-de.int4.pmt", tempfile::tempdir()?);
//! # let output = &scratch.path().join("image.hex");
//! let target = Target::new(Board::named("mps2-an386")?)?;
//! let image = target.image(&ModelFile::open(model)?.model())?;
//! image.save(output)?;
//! # anyhow::Ok(())
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | `board`, `firmware` | the known boards, and what a firmware's ELF file says of its memory |
//! | `image`, `header` | a model joined to a firmware |
//! | `budget`, `remedy` | what that takes of the board, or what would make it fit |
//! | `formats` | UF2, Intel HEX, raw binary and ELF |
//! | `flash` | UF2 drives and probe-rs |
//! | `emulator`, `client` | QEMU, and a program's end of the serial protocol |
#![deny(missing_docs)]

mod board;
mod budget;
mod client;
mod emulator;
mod firmware;
mod flash;
mod formats;
mod image;
mod remedy;
mod tool;

pub use board::{BOARDS, Board};
pub use budget::Budget;
pub use client::{Client, Stats};
pub use emulator::Emulator;
pub use flash::{Flashed, Route, flash};
pub use formats::Format;
pub use image::{Image, Target};
