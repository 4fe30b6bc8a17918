//! A board made of mocks, and small models for it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::path::Path;
use std::sync::LazyLock;

use embedded_hal::digital::{self, OutputPin};
use embedded_io::{ErrorKind, ErrorType, Read, Write};
use pocketmt::{Model, Options, Translator};
use pocketmt_converter::{ModelBytes, Settings, convert, family};
use pocketmt_firmware::Board;

/// One pair of languages, and greedy search.
pub static MARIAN: LazyLock<ModelBytes> = LazyLock::new(|| fixture("firefox"));
/// Two pairs, and a beam of four.
pub static T5: LazyLock<ModelBytes> = LazyLock::new(|| fixture("t5"));

/// Stands in the input for a byte that the UART could not receive.
pub const GARBLED: u8 = 0xfe;
pub const AMPLE_RAM: usize = 1 << 20;

pub fn fixture(name: &str) -> ModelBytes {
    // The fuzzer borrows this module, from another depth.
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let mut fixtures = folders.map(|folder| folder.join("converter/tests/fixtures"));
    let fixtures = fixtures.find(|folder| folder.is_dir()).unwrap();
    let checkpoint = family::read(&fixtures.join(name), &Default::default()).unwrap();
    let settings = Settings { max_tokens: Some(32), ..Settings::default() };
    convert(checkpoint, &settings, &|_| {}).unwrap().file
}

/// What the runtime makes of `text` with no firmware around it.
pub fn direct(model: &Model, options: Options, text: &str) -> String {
    let (mut buffer, mut out) = (vec![0; model.buffer_size(&options).unwrap()], String::new());
    Translator::new(model, &mut buffer, options).unwrap().translate(text, &mut out).unwrap();
    out
}

/// Every byte that was sent, with a mark wherever the LED changed.
#[derive(Default)]
struct Trace(RefCell<Vec<u8>>);

pub const LED_ON: char = '\u{e000}';
pub const LED_OFF: char = '\u{e001}';

struct Serial<'t>(VecDeque<u8>, &'t Trace);

impl ErrorType for Serial<'_> {
    type Error = ErrorKind;
}

impl Read for Serial<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, ErrorKind> {
        let Some(byte) = self.0.pop_front() else { return Ok(0) };
        bytes[0] = byte;
        if byte == GARBLED { Err(ErrorKind::InvalidData) } else { Ok(1) }
    }
}

impl Write for Serial<'_> {
    /// Takes little at a time, as a full queue does.
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        let taken = &bytes[..bytes.len().min(3)];
        self.1.0.borrow_mut().extend(taken);
        Ok(taken.len())
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

impl digital::ErrorType for &Trace {
    type Error = Infallible;
}

impl OutputPin for &Trace {
    fn set_high(&mut self) -> Result<(), Infallible> {
        self.0.borrow_mut().extend(LED_ON.to_string().bytes());
        Ok(())
    }

    fn set_low(&mut self) -> Result<(), Infallible> {
        self.0.borrow_mut().extend(LED_OFF.to_string().bytes());
        Ok(())
    }
}

/// Runs a board until `input` ends, and gives its output with the LED's marks.
pub fn trace(model: &[u8], ram: usize, input: &[u8]) -> String {
    let (trace, buffer) = (Trace::default(), &mut vec![0xa5; ram]);
    let serial = Serial(input.iter().copied().collect(), &trace);
    Board { serial, led: &trace, meter: (), model, buffer }.serve();
    String::from_utf8_lossy(&trace.0.take()).into()
}

/// The greeting, and all that follows the first prompt.
pub fn converse(model: &[u8], ram: usize, input: &[u8]) -> (String, String) {
    let output = trace(model, ram, input).replace([LED_ON, LED_OFF], "");
    let (greeting, rest) = output.split_once("\r\n> ").unwrap();
    (greeting.into(), rest.into())
}

/// The replies to a program's `commands`, without their frames.
pub fn replies(model: &[u8], ram: usize, commands: &[&str]) -> Vec<String> {
    let input: String = commands.iter().map(|command| format!("\x02{command}\n")).collect();
    let output = converse(model, ram, input.as_bytes()).1;
    output.split_terminator('\n').map(|line| line.strip_prefix('\x02').unwrap().into()).collect()
}
