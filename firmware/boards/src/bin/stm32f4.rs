//! An STM32F405 or F407 with 1 MB of flash, wired as ST's Discovery kit is: the port on PA2 (TX)
//! and PA3 (RX), and the LED on PD12. It needs no crystal.
//!
//! ```ld
//! /* The model starts at sector 5, so that it can be erased alone. */
//! MEMORY
//! {
//!   FLASH : ORIGIN = 0x08000000, LENGTH = 1M
//!   MODEL : ORIGIN = 0x08020000, LENGTH = 896K
//!   RAM   : ORIGIN = 0x20000000, LENGTH = 128K
//! }
//! ```
#![no_std]
#![no_main]

use embedded_io::ErrorKind;
use pocketmt_boards::{Blocking, Irq, Stopwatch, Uart, serve};
use stm32f4xx_hal::serial::{Event, Serial};
use stm32f4xx_hal::{nb, pac, prelude::*, rcc};

const MEGAHERTZ: u32 = 168;

struct Port(Serial<pac::USART2>);

impl Uart for Port {
    fn receive(&mut self) -> Result<u8, ErrorKind> {
        Irq(pac::Interrupt::USART2 as u16).wait_for(|| match self.0.read() {
            Err(nb::Error::WouldBlock) => None,
            received => Some(received.map_err(|_| ErrorKind::InvalidData)),
        })
    }

    fn send(&mut self, byte: u8) {
        nb::block!(self.0.write(byte)).ok();
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let (chip, core) = pac::Peripherals::take()
        .zip(cortex_m::Peripherals::take())
        .expect("nothing has taken them yet");
    let mut clocks = chip.RCC.freeze(rcc::Config::hsi().sysclk(MEGAHERTZ.MHz()));
    let led = chip.GPIOD.split(&mut clocks).pd12.into_push_pull_output();
    let pins = chip.GPIOA.split(&mut clocks);
    // The pull-up keeps the port quiet while nothing is plugged into it.
    let pins = (pins.pa2, pins.pa3.into_alternate().internal_pull_up(true));
    let mut serial =
        chip.USART2.serial(pins, 115_200.bps(), &mut clocks).expect("the clock suits this rate");
    serial.listen(Event::RxNotEmpty);
    serve(Blocking(Port(serial)), led, Stopwatch::new(core.SYST, MEGAHERTZ))
}
