//! Arm's MPS3 board with the AN547 image: a Cortex-M55.
//!
//! ```ld
//! /* The code is in the ITCM, the data in the on-chip SRAM and the model in the board's DDR. */
//! MEMORY
//! {
//!   FLASH : ORIGIN = 0x00000000, LENGTH = 512K
//!   MODEL : ORIGIN = 0x60000000, LENGTH = 256M
//!   RAM   : ORIGIN = 0x21000000, LENGTH = 4M
//! }
//! ```
#![no_std]
#![no_main]

use pocketmt_boards::{Irq, mps::Mps};

#[cortex_m_rt::entry]
fn main() -> ! {
    let board = Mps { uart: 0x5930_3000, received: Irq(33), leds: 0x5930_2000, megahertz: 32 };
    // SAFETY: these are the addresses of the AN547 image.
    unsafe { board.serve() }
}
