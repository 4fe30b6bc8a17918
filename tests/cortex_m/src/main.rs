//! Checks and counts the Cortex-M kernels in QEMU. Each line of output is `name value`.
//!
//! If QEMU has loaded text at `TEXT`, this translates it with the model at `MODEL`. If not, it
//! tries single matrix products. A build with no feature gives the portable kernels' results.
#![no_std]
#![no_main]

mod meter;
mod products;
mod translation;

use core::ffi::{CStr, c_char};
use core::fmt::{self, Display, Formatter};

use bytemuck::cast_slice_mut;
use pocketmt::Model;
use pocketmt::format::Vector;

unsafe extern "C" {
    static MODEL: [u8; 16 << 20];
    static TEXT: c_char;
}

/// Changes with any bit of the floats that it is given.
#[derive(Default)]
struct Digest(u32);

impl Digest {
    fn add(&mut self, values: &[f32]) {
        for value in values {
            self.0 = (self.0.rotate_left(5) ^ value.to_bits()).wrapping_mul(0x0100_0193);
        }
    }
}

impl Display for Digest {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    static mut MEMORY: [Vector; 24_000] = [[0.0; 16]; _];
    meter::start();
    // SAFETY: the linker script puts both in memory that only QEMU's loader writes to. What it
    // does not write is zero, which ends the text.
    let (model, text) = unsafe { (&MODEL, CStr::from_ptr(&raw const TEXT)) };
    if text.is_empty() {
        products::run(MEMORY);
    } else {
        let model = Model::from_bytes(model).unwrap();
        translation::run(&model, text.to_str().unwrap(), cast_slice_mut(MEMORY));
    }
    semihosting::process::exit(0)
}
