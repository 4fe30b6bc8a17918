//! Intel HEX, with 32-bit addresses.

use anyhow::Result;
use ihex::Record;

use crate::firmware::Segment;

const RECORD_BYTES: usize = 32;

pub fn encode<'a>(segments: impl Iterator<Item = Segment<'a>>) -> Result<Vec<u8>> {
    let (mut records, mut bank) = (Vec::new(), None);
    for Segment { mut address, mut bytes } in segments {
        while !bytes.is_empty() {
            let (high, offset) = ((address >> 16) as u16, address as u16);
            if bank.replace(high) != Some(high) {
                records.push(Record::ExtendedLinearAddress(high));
            }
            // Aligned records never cross into the next 64 KB, where their offsets would wrap.
            let len = bytes.len().min(RECORD_BYTES - usize::from(offset) % RECORD_BYTES);
            records.push(Record::Data { offset, value: bytes[..len].to_vec() });
            (address, bytes) = (address + len as u32, &bytes[len..]);
        }
    }
    records.push(Record::EndOfFile);
    Ok(ihex::create_object_file_representation(&records)?.into_bytes())
}
