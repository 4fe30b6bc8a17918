//! QEMU's Netduino Plus 2: an STM32F405 that has a USART, but no clock tree and no pins. The
//! HAL would wait for those, so the real chip has a file of its own, `stm32f4.rs`.
//!
//! ```ld
//! /* QEMU has 192 KB of RAM here, but the real chip has 128 KB. */
//! MEMORY
//! {
//!   FLASH : ORIGIN = 0x08000000, LENGTH = 1M
//!   MODEL : ORIGIN = 0x08020000, LENGTH = 896K
//!   RAM   : ORIGIN = 0x20000000, LENGTH = 128K
//! }
//! ```
#![no_std]
#![no_main]

use core::convert::Infallible;

use embedded_hal::digital::{ErrorType, OutputPin};
use embedded_io::ErrorKind;
use pocketmt_boards::{Blocking, Irq, Stopwatch, Uart, serve};
use volatile_register::{RO, RW};

const USART1: usize = 0x4001_1000;
const USART1_IRQ: Irq = Irq(37);
/// UE, RXNEIE, TE and RE.
const ENABLE: u32 = 1 << 13 | 1 << 5 | 1 << 3 | 1 << 2;
const RECEIVED: u32 = 1 << 5;

#[repr(C)]
struct Usart {
    status: RO<u32>,
    data: RW<u32>,
    baud_rate: RW<u32>,
    control: RW<u32>,
}

impl Uart for &Usart {
    fn receive(&mut self) -> Result<u8, ErrorKind> {
        let poll = || (self.status.read() & RECEIVED != 0).then(|| self.data.read() as u8);
        Ok(USART1_IRQ.wait_for(poll))
    }

    fn send(&mut self, byte: u8) {
        // SAFETY: the USART cannot touch memory. QEMU sends at once, so there is no wait.
        unsafe { self.data.write(byte.into()) }
    }
}

struct NoLed;

impl ErrorType for NoLed {
    type Error = Infallible;
}

impl OutputPin for NoLed {
    fn set_low(&mut self) -> Result<(), Infallible> {
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    // SAFETY: the STM32F405 has these registers there, and they cannot touch memory.
    let usart = unsafe {
        let usart = &*(USART1 as *const Usart);
        usart.control.write(ENABLE);
        usart
    };
    let core = cortex_m::Peripherals::take().expect("nothing has taken them yet");
    serve(Blocking(usart), NoLed, Stopwatch::new(core.SYST, 168))
}
