//! Arm's MPS2 board with the AN386 image: a Cortex-M4.
//!
//! ```ld
//! /* The model is in the board's PSRAM. */
//! MEMORY
//! {
//!   FLASH : ORIGIN = 0x00000000, LENGTH = 4M
//!   MODEL : ORIGIN = 0x21000000, LENGTH = 16M
//!   RAM   : ORIGIN = 0x20000000, LENGTH = 4M
//! }
//! ```
#![no_std]
#![no_main]

use pocketmt_boards::{Irq, mps::Mps};

#[cortex_m_rt::entry]
fn main() -> ! {
    let board = Mps { uart: 0x4000_4000, received: Irq(0), leds: 0x4002_8000, megahertz: 25 };
    // SAFETY: these are the addresses of the AN386 image.
    unsafe { board.serve() }
}
