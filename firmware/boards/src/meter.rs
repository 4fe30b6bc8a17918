//! Measures time with SysTick.

use core::sync::atomic::{AtomicU32, Ordering};

use cortex_m::peripheral::{SYST, syst::SystClkSource};
use cortex_m_rt::exception;
use pocketmt_firmware::Meter;

/// Ticks from one wrap of the 24-bit counter to the next.
const PERIOD: u32 = 1 << 24;

static WRAPS: AtomicU32 = AtomicU32::new(0);

#[exception]
fn SysTick() {
    WRAPS.fetch_add(1, Ordering::Relaxed);
}

/// Counts the core's clock.
pub struct Stopwatch {
    timer: SYST,
    megahertz: u32,
}

impl Stopwatch {
    pub fn new(mut timer: SYST, megahertz: u32) -> Self {
        timer.set_clock_source(SystClkSource::Core);
        timer.set_reload(PERIOD - 1);
        timer.enable_interrupt();
        Self { timer, megahertz }
    }
}

impl Meter for Stopwatch {
    fn start(&mut self) {
        WRAPS.store(0, Ordering::Relaxed);
        self.timer.clear_current();
        self.timer.enable_counter();
    }

    fn stop(&mut self) -> u64 {
        self.timer.disable_counter();
        // Lets a wrap that has just happened be counted.
        cortex_m::asm::isb();
        let rest = (PERIOD - SYST::get_current()) % PERIOD;
        let ticks = u64::from(WRAPS.load(Ordering::Relaxed)) * u64::from(PERIOD) + u64::from(rest);
        ticks * 1000 / u64::from(self.megahertz)
    }

    fn stack_bytes(&self) -> usize {
        crate::stack::deepest()
    }
}
