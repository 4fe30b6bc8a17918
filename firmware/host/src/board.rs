//! The boards whose firmware is built in.

use anyhow::{Context, Result};
use pocketmt_converter::Chip;

/// How to reach a board. Its memory map is in its firmware.
#[derive(Clone, Copy)]
pub struct Board {
    /// What `--board` takes. For an emulated board it is also QEMU's name.
    pub name: &'static str,
    /// A few words for a list.
    pub description: &'static str,
    /// Whether QEMU has it.
    pub emulated: bool,
    /// The order of weights that its kernels read.
    pub(crate) chip: Chip,
    pub(crate) bootloader: Option<Bootloader>,
    /// The chip's name in probe-rs.
    pub(crate) probe_chip: Option<&'static str>,
    /// For a board that is sold with several sizes of flash, the smallest.
    pub(crate) usual_flash_mb: Option<u32>,
    pub(crate) firmware: &'static [u8],
}

/// A UF2 bootloader.
#[derive(Clone, Copy)]
pub(crate) struct Bootloader {
    pub family: u32,
    /// The `Board-ID` in its drive's `INFO_UF2.TXT`.
    pub board_id: &'static str,
}

macro_rules! board {
    ($name:literal, $description:literal) => {
        Board {
            name: $name,
            description: $description,
            emulated: false,
            chip: Chip::CortexM4,
            bootloader: None,
            probe_chip: None,
            usual_flash_mb: None,
            firmware: include_bytes!(concat!("../prebuilt/", $name, ".elf")),
        }
    };
}

/// Every board.
pub static BOARDS: &[Board] = &[
    Board { emulated: true, ..board!("netduinoplus2", "STM32F405 (Cortex-M4), in QEMU") },
    Board { emulated: true, ..board!("mps2-an386", "Cortex-M4 with 16 MB, in QEMU") },
    Board { emulated: true, ..board!("mps2-an500", "Cortex-M7 with 16 MB, in QEMU") },
    Board { emulated: true, ..board!("mps2-an505", "Cortex-M33 with 16 MB, in QEMU") },
    Board {
        emulated: true,
        chip: Chip::CortexM55,
        ..board!("mps3-an547", "Cortex-M55 with 256 MB, in QEMU")
    },
    Board {
        bootloader: Some(Bootloader { family: 0xe48b_ff59, board_id: "RP2350" }),
        probe_chip: Some("RP235x"),
        usual_flash_mb: Some(4),
        ..board!("pico2", "Raspberry Pi Pico 2 (RP2350), on USB")
    },
    Board {
        probe_chip: Some("STM32F407VG"),
        ..board!("stm32f4", "STM32F405 or F407 with 1 MB, on pins PA2 and PA3")
    },
];

impl Board {
    /// The board of this name.
    pub fn named(name: &str) -> Result<&'static Self> {
        let found = BOARDS.iter().find(|board| board.name == name);
        found.with_context(|| format!("there is no board `{name}`; use {}", Self::list(|_| true)))
    }

    pub(crate) fn list(wanted: impl Fn(&Self) -> bool) -> String {
        let names: Vec<_> = BOARDS.iter().filter(|&board| wanted(board)).map(|b| b.name).collect();
        names.join(", ")
    }
}
