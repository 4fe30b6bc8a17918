//! Arm's MPS2 board with the AN505 image: a Cortex-M33.
#![no_std]
#![no_main]

use pocketmt_boards::{Irq, mps::Mps};

#[cortex_m_rt::entry]
fn main() -> ! {
    let board = Mps { uart: 0x5020_0000, received: Irq(32), leds: 0x5030_2000, megahertz: 20 };
    // SAFETY: these are the addresses of the AN505 image.
    unsafe { board.serve() }
}
