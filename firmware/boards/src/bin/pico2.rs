//! A Raspberry Pi Pico 2, or another RP2350 board with a 12 MHz crystal: the port is USB, and the
//! LED is on GPIO 25.
//!
//! ```ld
//! /* The model's region ends where the largest flash chip does. The RAM's ten banks are contiguous. */
//! MEMORY
//! {
//!   FLASH : ORIGIN = 0x10000000, LENGTH = 256K
//!   MODEL : ORIGIN = 0x10040000, LENGTH = 16M - 256K
//!   RAM   : ORIGIN = 0x20000000, LENGTH = 520K
//! }
//!
//! /* The boot ROM looks for this block in the first 4 KB. */
//! SECTIONS
//! {
//!   .start_block : ALIGN(4)
//!   {
//!     KEEP(*(.start_block));
//!   } > FLASH
//! } INSERT AFTER .vector_table;
//!
//! _stext = ALIGN(ADDR(.start_block) + SIZEOF(.start_block), 64);
//! ```
#![no_std]
#![no_main]

use core::cell::RefCell;

use cortex_m::interrupt::{Mutex, free};
use cortex_m::peripheral::NVIC;
use embedded_io::ErrorKind;
use pocketmt_boards::{Blocking, Stopwatch, Uart, serve};
use rp235x_hal::pac::{self, Interrupt, interrupt};
use rp235x_hal::timer::{Alarm, Alarm0, CopyableTimer0};
use rp235x_hal::{Clock, Sio, Timer, Watchdog, block::ImageDef, clocks, fugit::ExtU32, gpio, usb};
use usb_device::{bus::UsbBusAllocator, prelude::*};
use usbd_serial::{SerialPort, USB_CLASS_CDC};

/// The boot ROM starts nothing that lacks this block.
#[unsafe(link_section = ".start_block")]
#[used]
static IMAGE: ImageDef = ImageDef::secure_exe();

const CRYSTAL_HZ: u32 = 12_000_000;
/// V-USB's shared identity for serial ports, which `usbd-serial`'s examples also use.
const IDENTITY: UsbVidPid = UsbVidPid(0x16c0, 0x27dd);

struct Usb {
    device: UsbDevice<'static, usb::UsbBus>,
    serial: SerialPort<'static, usb::UsbBus>,
    alarm: Alarm0<CopyableTimer0>,
}

static USB: Mutex<RefCell<Option<Usb>>> = Mutex::new(RefCell::new(None));

/// Answers the host, and then lets `attempt` use the port.
fn poll<T>(attempt: impl FnOnce(&mut Usb) -> Option<T>) -> Option<T> {
    free(|lock| {
        let mut usb = USB.borrow(lock).borrow_mut();
        let usb = usb.as_mut()?;
        usb.device.poll(&mut [&mut usb.serial]);
        attempt(usb)
    })
}

fn wait_for<T>(mut attempt: impl FnMut(&mut Usb) -> Option<T>) -> T {
    loop {
        if let Some(result) = poll(&mut attempt) {
            return result;
        }
    }
}

/// Keeps USB alive during a translation. USB's own interrupt would not do: it stays raised while
/// text that was typed ahead is unread.
#[interrupt]
fn TIMER0_IRQ_0() {
    poll(|usb| {
        usb.alarm.clear_interrupt();
        usb.alarm.schedule(1.millis()).ok()
    });
}

struct Port;

impl Uart for Port {
    fn receive(&mut self) -> Result<u8, ErrorKind> {
        let mut byte = [0];
        wait_for(|usb| usb.serial.read(&mut byte).ok().filter(|&count| count > 0));
        Ok(byte[0])
    }

    fn send(&mut self, byte: u8) {
        // With no terminal open the byte is dropped, or the host's next open would echo it back.
        wait_for(|usb| if usb.serial.dtr() { usb.serial.write(&[byte]).ok() } else { Some(0) });
    }
}

#[cortex_m_rt::entry]
fn main() -> ! {
    let (mut chip, core) = pac::Peripherals::take()
        .zip(cortex_m::Peripherals::take())
        .expect("nothing has taken them yet");
    let (resets, watchdog) = (&mut chip.RESETS, &mut Watchdog::new(chip.WATCHDOG));
    let (crystal, system_pll, usb_pll) = (chip.XOSC, chip.PLL_SYS, chip.PLL_USB);
    let clocks = clocks::init_clocks_and_plls(
        CRYSTAL_HZ,
        crystal,
        chip.CLOCKS,
        system_pll,
        usb_pll,
        resets,
        watchdog,
    );
    let clocks = clocks.expect("the crystal suits the default clocks");
    let stopwatch = Stopwatch::new(core.SYST, clocks.system_clock.freq().to_MHz());
    let pins =
        gpio::Pins::new(chip.IO_BANK0, chip.PADS_BANK0, Sio::new(chip.SIO).gpio_bank0, resets);
    let mut alarm = Timer::new_timer0(chip.TIMER0, resets, &clocks).alarm_0().expect("it is free");
    alarm.enable_interrupt();

    let bus = usb::UsbBus::new(chip.USB, chip.USB_DPRAM, clocks.usb_clock, true, resets);
    let bus = cortex_m::singleton!(: UsbBusAllocator<usb::UsbBus> = UsbBusAllocator::new(bus));
    let bus = &*bus.expect("`main` runs once");
    let serial = SerialPort::new(bus);
    let names = StringDescriptors::default().manufacturer("pocketmt").product("Translator");
    let device = UsbDeviceBuilder::new(bus, IDENTITY).strings(&[names]).expect("one language fits");
    let device = device.device_class(USB_CLASS_CDC).build();
    free(|lock| USB.borrow(lock).replace(Some(Usb { device, serial, alarm })));
    NVIC::pend(Interrupt::TIMER0_IRQ_0);
    // SAFETY: all that the handler shares is behind `USB`'s lock.
    unsafe { NVIC::unmask(Interrupt::TIMER0_IRQ_0) };

    // The greeting waits for a terminal.
    wait_for(|usb| usb.serial.dtr().then_some(()));
    serve(Blocking(Port), pins.gpio25.into_push_pull_output(), stopwatch)
}
