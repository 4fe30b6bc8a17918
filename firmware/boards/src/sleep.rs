//! Waits for a peripheral with the core asleep.

use cortex_m::interrupt::{self, InterruptNumber};
use cortex_m::peripheral::NVIC;

/// An interrupt, by its number. It only wakes the core, so it needs no handler.
#[derive(Clone, Copy)]
pub struct Irq(pub u16);

// SAFETY: the number never changes.
unsafe impl InterruptNumber for Irq {
    fn number(self) -> u16 {
        self.0
    }
}

impl Irq {
    /// Asks `poll` now and after each interrupt, until it has a result.
    pub fn wait_for<T>(self, mut poll: impl FnMut() -> Option<T>) -> T {
        interrupt::free(|_| {
            // SAFETY: interrupts are off until this one is masked again, so no handler runs.
            unsafe { NVIC::unmask(self) };
            loop {
                NVIC::unpend(self);
                if let Some(result) = poll() {
                    NVIC::mask(self);
                    return result;
                }
                cortex_m::asm::wfi();
            }
        })
    }
}
