//! Arm's MPS2 and MPS3 boards, which have the same UART and LEDs at different addresses.

use core::convert::Infallible;

use embedded_hal::digital::{ErrorType, OutputPin};
use embedded_io::ErrorKind;
use volatile_register::RW;

use crate::{Blocking, Irq, Stopwatch, Uart};

/// What tells these boards apart.
pub struct Mps {
    /// The address of the first CMSDK UART.
    pub uart: usize,
    /// Its interrupt for a received byte.
    pub received: Irq,
    /// The address of the FPGA's LED register.
    pub leds: usize,
    /// The clock of the core and of the UART.
    pub megahertz: u32,
}

impl Mps {
    /// # Safety
    /// The addresses must be those of the board that this runs on.
    pub unsafe fn serve(self) -> ! {
        // SAFETY: the caller vouches for the addresses.
        let (registers, leds): (&Registers, _) =
            unsafe { (&*(self.uart as *const _), &*(self.leds as *const _)) };
        set(&registers.baud_divider, self.megahertz * 1_000_000 / 115_200);
        set(&registers.control, ENABLE_SENDING | ENABLE_RECEIVING | INTERRUPT_ON_RECEIVING);
        // Empties the receiver, which is also what tells QEMU that it takes bytes now.
        registers.data.read();
        let core = cortex_m::Peripherals::take().expect("nothing has taken them yet");
        let uart = Cmsdk { registers, received: self.received };
        crate::serve(Blocking(uart), Led(leds), Stopwatch::new(core.SYST, self.megahertz))
    }
}

#[repr(C)]
struct Registers {
    data: RW<u32>,
    state: RW<u32>,
    control: RW<u32>,
    interrupts: RW<u32>,
    baud_divider: RW<u32>,
}

// Bits of `control`.
const ENABLE_SENDING: u32 = 1 << 0;
const ENABLE_RECEIVING: u32 = 1 << 1;
const INTERRUPT_ON_RECEIVING: u32 = 1 << 3;
// Bits of `state`. Writing a one clears an overrun, and likewise a bit of `interrupts`.
const SENDING: u32 = 1 << 0;
const RECEIVED: u32 = 1 << 1;
const OVERRUN: u32 = 1 << 3;

fn set(register: &RW<u32>, value: u32) {
    // SAFETY: none of these registers can touch memory.
    unsafe { register.write(value) }
}

struct Cmsdk {
    registers: &'static Registers,
    received: Irq,
}

impl Uart for Cmsdk {
    fn receive(&mut self) -> Result<u8, ErrorKind> {
        let Registers { data, state, interrupts, .. } = self.registers;
        self.received.wait_for(|| {
            set(interrupts, RECEIVED);
            match state.read() {
                bits if bits & OVERRUN != 0 => {
                    set(state, OVERRUN);
                    Some(Err(ErrorKind::InvalidData))
                }
                bits => (bits & RECEIVED != 0).then(|| Ok(data.read() as u8)),
            }
        })
    }

    fn send(&mut self, byte: u8) {
        while self.registers.state.read() & SENDING != 0 {}
        set(&self.registers.data, byte.into());
    }
}

struct Led(&'static RW<u32>);

impl ErrorType for Led {
    type Error = Infallible;
}

impl OutputPin for Led {
    fn set_low(&mut self) -> Result<(), Infallible> {
        set(self.0, 0);
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Infallible> {
        set(self.0, 1);
        Ok(())
    }
}
