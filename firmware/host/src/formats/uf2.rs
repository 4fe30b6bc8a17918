//! The USB Flashing Format: blocks of 512 bytes, each of which says where it goes.

use super::ERASED;

const BLOCK: usize = 512;
/// The RP2350 takes no other payload than one page of flash.
const PAGE: usize = 256;
const MAGIC_START: [u32; 2] = [0x0a32_4655, 0x9e5d_5157];
const MAGIC_END: u32 = 0x0ab1_6f30;
const HAS_FAMILY: u32 = 0x2000;

pub fn encode(address: u32, bytes: &[u8], family: u32) -> Vec<u8> {
    let pages = bytes.chunks(PAGE);
    let count = pages.len() as u32;
    let mut file = Vec::with_capacity(pages.len() * BLOCK);
    for (number, page) in (0..).zip(pages) {
        let (start, target) = (file.len(), address + number * PAGE as u32);
        let [first, second] = MAGIC_START;
        let header = [first, second, HAS_FAMILY, target, PAGE as u32, number, count, family];
        file.extend(header.iter().flat_map(|word| word.to_le_bytes()));
        file.extend_from_slice(page);
        file.resize(start + size_of_val(&header) + PAGE, ERASED);
        file.resize(start + BLOCK - size_of::<u32>(), 0);
        file.extend(MAGIC_END.to_le_bytes());
    }
    file
}
