//! What every Cortex-M board shares. Each board is one file in `bin/`.
#![no_std]

mod meter;
pub mod mps;
mod sleep;
mod stack;
mod uart;

use core::sync::atomic::{AtomicBool, Ordering};
use core::{panic::PanicInfo, slice};

use cortex_m::peripheral::SCB;
use cortex_m_rt::{ExceptionFrame, exception};
use defmt_rtt as _;
use embedded_hal::digital::OutputPin;
use embedded_io::{Read, Write};
use pocketmt_firmware::{Board, Meter};

pub use meter::Stopwatch;
pub use sleep::Irq;
pub use uart::{Blocking, Uart};

/// Runs the application on the regions that `regions.x` lays out.
pub fn serve(serial: impl Read + Write, led: impl OutputPin, meter: impl Meter) -> ! {
    unsafe extern "C" {
        static __model_start: u8;
        static __model_end: u8;
        static mut __buffer_start: u8;
        static mut __buffer_end: u8;
    }
    static TAKEN: AtomicBool = AtomicBool::new(false);
    assert!(!TAKEN.swap(true, Ordering::Relaxed));
    #[cfg(armv7m)]
    stack::guard();

    let (model, buffer) = (&raw const __model_start, &raw mut __buffer_start);
    let model_bytes = (&raw const __model_end).addr() - model.addr();
    let buffer_bytes = (&raw mut __buffer_end).addr() - buffer.addr();
    // SAFETY: the linker puts nothing else in either region, nothing writes to the model's, and
    // `TAKEN` makes this the only reference to the buffer. Any bits that they hold are bytes.
    let (model, buffer) = unsafe {
        (slice::from_raw_parts(model, model_bytes), slice::from_raw_parts_mut(buffer, buffer_bytes))
    };
    Board { serial, led, meter, model, buffer }.serve();
    SCB::sys_reset()
}

#[panic_handler]
fn panic(_: &PanicInfo) -> ! {
    defmt::error!("panic; restarting");
    SCB::sys_reset()
}

#[exception]
unsafe fn HardFault(frame: &ExceptionFrame) -> ! {
    defmt::error!("fault at {=u32:#x}; restarting", frame.pc());
    SCB::sys_reset()
}
