//! Arm's MPS2 board with the AN505 image: a Cortex-M33.
//!
//! ```ld
//! /* Code and data are at their secure addresses, and the model is in the board's PSRAM. */
//! MEMORY
//! {
//!   FLASH : ORIGIN = 0x10000000, LENGTH = 4M
//!   MODEL : ORIGIN = 0x80000000, LENGTH = 16M
//!   RAM   : ORIGIN = 0x38000000, LENGTH = 4M
//! }
//! ```
#![no_std]
#![no_main]

use pocketmt_boards::{Irq, mps::Mps};

#[cortex_m_rt::entry]
fn main() -> ! {
    let board = Mps { uart: 0x5020_0000, received: Irq(32), leds: 0x5030_2000, megahertz: 20 };
    // SAFETY: these are the addresses of the AN505 image.
    unsafe { board.serve() }
}
