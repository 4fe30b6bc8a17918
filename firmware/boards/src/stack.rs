//! Measures the stack, and makes its overflow a fault instead of a wrong translation.

use cortex_m_rt::STACK_PAINT_VALUE;

unsafe extern "C" {
    static _stack_start: u32;
    static _stack_end: u32;
}

/// The most bytes that have been used, going by the paint that is left since reset.
pub fn deepest() -> usize {
    let (mut word, top) = (&raw const _stack_end, &raw const _stack_start);
    // SAFETY: these words are in the stack's section, and the loop ends at the first used one.
    while word < top && unsafe { word.read_volatile() } == STACK_PAINT_VALUE {
        word = word.wrapping_add(1);
    }
    top.addr() - word.addr()
}

/// Has the MPU forbid the addresses below the stack, which some chips silently ignore. An ARMv8-M
/// core needs none of this, since `cortex-m-rt` sets its stack limit.
#[cfg(armv7m)]
pub fn guard() {
    const GUARD_BITS: u32 = 15;
    const ENABLE: u32 = 1;
    const ALLOW_THE_REST: u32 = 1 << 2;
    let below = ((&raw const _stack_end).addr() as u32 - (1 << GUARD_BITS)) >> GUARD_BITS;
    // SAFETY: nothing else uses the MPU, and nothing of ours is just below the start of RAM.
    unsafe {
        let mpu = &*cortex_m::peripheral::MPU::PTR;
        mpu.rnr.write(0);
        mpu.rbar.write(below << GUARD_BITS);
        mpu.rasr.write((GUARD_BITS - 1) << 1 | ENABLE);
        mpu.ctrl.write(ALLOW_THE_REST | ENABLE);
    }
    cortex_m::asm::dsb();
    cortex_m::asm::isb();
}
