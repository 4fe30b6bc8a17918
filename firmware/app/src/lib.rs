//! A translator behind a serial port, for any microcontroller. It has no allocator.
//!
//! A board fills in a [`Board`] and calls [`serve`](Board::serve). People then type lines at a
//! prompt, and programs send the requests of the [`protocol`].
//!
//! | Module | Job |
//! |---|---|
//! | `editor` | bytes to lines: echo, backspace, line endings |
//! | `session` | a line to its answer |
//! | `port` | answers to bytes |
#![no_std]
#![deny(missing_docs)]

macro_rules! log {
    ($level:ident, $($message:tt)*) => {
        #[cfg(feature = "defmt")]
        defmt::$level!($($message)*);
    };
}

mod editor;
mod port;
mod problem;
pub mod protocol;
mod session;

use embedded_hal::digital::OutputPin;
use embedded_io::{Read, Write};
use pocketmt::{Error, Model, Options};

use editor::{Caller, Editor};
use port::Port;
use session::Session;

/// What the application needs of a board.
pub struct Board<'a, Serial, Led, M> {
    /// Its reads wait for a byte.
    pub serial: Serial,
    /// High while the board is busy.
    pub led: Led,
    /// Measures translations, or is `()`.
    pub meter: M,
    /// The memory that should start with a `.pmt` file.
    pub model: &'a [u8],
    /// All the RAM that can be spared.
    pub buffer: &'a mut [u8],
}

/// Supplies the figures of the `stats` request.
pub trait Meter {
    /// Starts the stopwatch from zero.
    fn start(&mut self) {}

    /// Stops it, and gives nanoseconds.
    fn stop(&mut self) -> u64 {
        0
    }

    /// The deepest that the stack has been, in bytes.
    fn stack_bytes(&self) -> usize {
        0
    }
}

/// Measures nothing.
impl Meter for () {}

impl<Serial: Read + Write, Led: OutputPin, M: Meter> Board<'_, Serial, Led, M> {
    /// Checks the model, and answers lines until the port ends. Nothing else makes it stop.
    pub fn serve(mut self) {
        let mut port = Port::new(self.serial);
        let mut session =
            while_lit(&mut self.led, || Session::new(self.model, self.buffer, &mut self.meter));
        port.answer(Caller::Person, |out| session.greet(out));
        let mut editor = Editor::default();
        while let Some(received) = port.receive() {
            if let Some((caller, line)) = editor.take(received, &mut |echo| port.send(echo)) {
                while_lit(&mut self.led, || {
                    port.answer(caller, |out| session.answer(caller, line?, out));
                });
            }
        }
    }
}

/// A broken LED is no reason to stop translating.
fn while_lit<T>(led: &mut impl OutputPin, work: impl FnOnce() -> T) -> T {
    led.set_high().ok();
    let result = work();
    led.set_low().ok();
    result
}

/// `options` with as many rows as `buffer_bytes` allow, since more rows read the flash less often.
pub fn fit<'a>(
    model: &Model,
    mut options: Options<'a>,
    buffer_bytes: usize,
) -> Result<Options<'a>, Error> {
    /// Most sentences take one pass with this many.
    const MOST_ROWS: usize = 32;
    let mut needed = 0;
    for rows in (1..=MOST_ROWS).rev() {
        options.rows = rows;
        needed = model.buffer_size(&options)?;
        if needed <= buffer_bytes {
            return Ok(options);
        }
    }
    Err(Error::ShortBuffer { needed, found: buffer_bytes })
}
