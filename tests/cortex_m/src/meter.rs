//! Counts instructions and stack. With `-icount shift=0`, an instruction takes a nanosecond.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cortex_m::peripheral::{SYST, syst::SystClkSource};
use cortex_m_rt::{STACK_PAINT_VALUE, exception};

const MEGAHERTZ: u64 = if cfg!(feature = "helium") { 32 } else { 25 };
const PERIOD: u32 = 1 << 24;

static WRAPS: AtomicU32 = AtomicU32::new(0);

#[exception]
fn SysTick() {
    WRAPS.fetch_add(1, Relaxed);
}

pub fn start() {
    // SAFETY: nothing else uses the timer.
    let mut timer = unsafe { cortex_m::Peripherals::steal() }.SYST;
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(PERIOD - 1);
    timer.clear_current();
    timer.enable_interrupt();
    timer.enable_counter();
}

fn ticks() -> u64 {
    loop {
        let (wraps, left) = (WRAPS.load(Relaxed), SYST::get_current());
        if left != 0 && wraps == WRAPS.load(Relaxed) {
            return u64::from(wraps) * u64::from(PERIOD) + u64::from(PERIOD - left);
        }
    }
}

pub fn instructions(work: impl FnOnce()) -> u64 {
    let before = ticks();
    work();
    (ticks() - before) * 1000 / MEGAHERTZ
}

/// The deepest that the stack has been, by the paint that is left on it.
pub fn stack_bytes() -> usize {
    unsafe extern "C" {
        static _stack_start: u32;
        static _stack_end: u32;
    }
    let mut word = &raw const _stack_end;
    // SAFETY: the stack was painted at reset, and the loop ends at its first used word.
    while unsafe { word.read_volatile() } == STACK_PAINT_VALUE {
        word = word.wrapping_add(1);
    }
    (&raw const _stack_start).addr() - word.addr()
}
