//! Fills the empty `.model` section of a firmware's ELF file, and leaves the rest as it is.

use anyhow::{Context, Result};
use object::LittleEndian as LE;
use object::elf::{FileHeader32, ProgramHeader32, SHT_PROGBITS, SectionHeader32};
use object::pod::{self, Pod};
use pocketmt::format::ALIGNMENT;

use crate::firmware::Firmware;

pub fn encode(firmware: &Firmware, model: &[u8]) -> Result<Vec<u8>> {
    let mut file = firmware.elf.to_vec();
    file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
    let (offset, size) = (u32::try_from(file.len())?, u32::try_from(model.len())?);
    let header = *entry::<FileHeader32<LE>>(&mut file, 0, 0)?;

    let section: &mut SectionHeader32<LE> =
        entry(&mut file, header.e_shoff.get(LE), firmware.model.section)?;
    section.sh_type.set(LE, SHT_PROGBITS);
    section.sh_offset.set(LE, offset);
    section.sh_size.set(LE, size);

    let segment: &mut ProgramHeader32<LE> =
        entry(&mut file, header.e_phoff.get(LE), firmware.model_segment)?;
    segment.p_offset.set(LE, offset);
    segment.p_paddr.set(LE, firmware.model.address);
    segment.p_filesz.set(LE, size);
    segment.p_memsz.set(LE, size);
    segment.p_align.set(LE, ALIGNMENT as u32);

    file.extend_from_slice(model);
    Ok(file)
}

fn entry<T: Pod>(file: &mut [u8], table: u32, index: usize) -> Result<&mut T> {
    let bytes = file.get_mut(table as usize + index * size_of::<T>()..).unwrap_or_default();
    Ok(pod::from_bytes_mut(bytes).ok().context("the firmware's ELF file is malformed")?.0)
}
