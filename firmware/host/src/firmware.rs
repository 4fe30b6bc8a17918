//! What a firmware's ELF file holds, and the memory that it sets aside.

use anyhow::{Context, Result, ensure};
use object::LittleEndian as LE;
use object::elf::{EM_ARM, EM_RISCV, FileHeader32, PT_LOAD, SHT_NOBITS};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

/// Bytes, and where they go.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    pub address: u32,
    pub bytes: &'a [u8],
}

impl Segment<'_> {
    pub fn end(&self) -> u64 {
        u64::from(self.address) + self.bytes.len() as u64
    }
}

/// Memory that a section sets aside.
#[derive(Clone, Copy)]
pub struct Region {
    pub address: u32,
    pub bytes: usize,
    /// Its place in the table of sections.
    pub section: usize,
}

pub struct Firmware<'a> {
    pub elf: &'a [u8],
    /// What goes in flash, in order of address. There is at least one.
    pub code: Vec<Segment<'a>>,
    pub model: Region,
    /// The place in the table of segments of the one that is the model's.
    pub model_segment: usize,
    pub buffer: Region,
    pub stack: Region,
    /// RAM that is neither the buffer nor the stack.
    pub static_bytes: usize,
}

impl<'a> Firmware<'a> {
    pub fn parse(elf: &'a [u8]) -> Result<Self> {
        let header = FileHeader32::<LE>::parse(elf)
            .ok()
            .filter(|header| [EM_ARM, EM_RISCV].contains(&header.e_machine(LE)))
            .context("it is not a 32-bit ELF file for ARM or RISC-V")?;
        let (sections, segments) = (header.sections(LE, elf)?, header.program_headers(LE, elf)?);
        let region = |name: &str| {
            let (index, section) = sections
                .section_by_name(LE, name.as_bytes())
                .filter(|(_, section)| section.sh_type(LE) == SHT_NOBITS)
                .with_context(|| format!("it has no empty section {name}; see docs/firmware.md"))?;
            let (address, bytes) = (section.sh_addr(LE), section.sh_size(LE));
            ensure!(address.checked_add(bytes).is_some(), "its section {name} is too large");
            Ok(Region { address, bytes: bytes as usize, section: index.0 })
        };
        let (model, buffer, stack) = (region(".model")?, region(".buffer")?, region(".stack")?);
        ensure!(model.address.is_multiple_of(64), "its section .model is not aligned to 64 bytes");
        let model_segment = segments
            .iter()
            .position(|segment| {
                segment.p_type(LE) == PT_LOAD && segment.p_vaddr(LE) == model.address
            })
            .context("its section .model needs a memory region of its own")?;

        let mut code = Vec::new();
        for segment in segments.iter().filter(|segment| segment.p_type(LE) == PT_LOAD) {
            let bytes = segment.data(LE, elf).ok().context("it is cut short")?;
            code.extend(
                (!bytes.is_empty()).then(|| Segment { address: segment.p_paddr(LE), bytes }),
            );
        }
        code.sort_by_key(|segment| segment.address);
        let before_model = code.last().is_some_and(|last| last.end() <= model.address.into());
        let apart = code.windows(2).all(|pair| pair[0].end() <= pair[1].address.into());
        ensure!(before_model && apart, "its code overlaps itself, or does not end before .model");

        let statics = [".data", ".bss", ".uninit"].iter().filter_map(|name| {
            sections
                .section_by_name(LE, name.as_bytes())
                .map(|(_, found)| found.sh_size(LE) as usize)
        });
        Ok(Self { elf, code, model, model_segment, buffer, stack, static_bytes: statics.sum() })
    }

    pub fn code_bytes(&self) -> usize {
        self.code.iter().map(|segment| segment.bytes.len()).sum()
    }
}
