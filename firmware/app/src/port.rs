//! The serial port, and the frame around each answer.

use core::fmt::{self, Write as _};

use embedded_io::{Read, Write};

use crate::editor::Caller;
use crate::problem::Problem;
use crate::protocol::{ERROR, OK, PROMPT, START};

pub struct Port<Serial>(Serial);

impl<Serial: Read + Write> Port<Serial> {
    pub fn new(serial: Serial) -> Self {
        Self(serial)
    }

    /// The next byte, or nothing if the port has ended.
    pub fn receive(&mut self) -> Option<Result<u8, Problem>> {
        let mut byte = [0];
        match self.0.read(&mut byte) {
            Ok(0) => None,
            Ok(_) => Some(Ok(byte[0])),
            Err(_) => Some(Err(Problem::LostBytes)),
        }
    }

    /// There is nobody to tell if this fails.
    pub fn send(&mut self, bytes: &[u8]) {
        if self.0.write_all(bytes).and_then(|()| self.0.flush()).is_err() {
            log!(warn, "{=usize} bytes could not be sent", bytes.len());
        }
    }

    /// Sends what `work` writes, as it comes, and then its problem if it has one.
    pub fn answer(
        &mut self,
        caller: Caller,
        work: impl FnOnce(&mut dyn fmt::Write) -> Result<(), Problem>,
    ) {
        let mut line = Line { port: self, caller, word: OK, begun: false };
        if let Err(problem) = work(&mut line) {
            log!(warn, "{}", defmt::Display2Format(&problem));
            if caller == Caller::Person {
                line.end();
            }
            (line.word, line.begun) = (ERROR, false);
            write!(line, "{problem}").ok();
        }
        line.end();
        if caller == Caller::Person {
            self.send(PROMPT.as_bytes());
        }
    }
}

/// One line of an answer. It begins with its first text, so that an early problem stands alone.
struct Line<'p, Serial> {
    port: &'p mut Port<Serial>,
    caller: Caller,
    word: &'static str,
    begun: bool,
}

impl<Serial: Read + Write> Line<'_, Serial> {
    fn begin(&mut self) {
        match self.caller {
            _ if self.begun => {}
            Caller::Person if self.word == OK => {}
            Caller::Person => self.port.send(b"error: "),
            Caller::Program => {
                self.port.send(&[START]);
                self.port.send(self.word.as_bytes());
            }
        }
        self.begun = true;
    }

    fn end(&mut self) {
        match self.caller {
            Caller::Person if self.begun => self.port.send(b"\r\n"),
            Caller::Person => {}
            Caller::Program => {
                self.begin();
                self.port.send(b"\n");
            }
        }
    }
}

impl<Serial: Read + Write> fmt::Write for Line<'_, Serial> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // A model is a stranger's, and must neither command a terminal nor forge a reply.
        let caller = self.caller;
        let is_unsafe = move |c: char| match caller {
            Caller::Person => c.is_control() && c != '\t',
            Caller::Program => c == char::from(START) || c == '\n',
        };
        for (at, piece) in text.split(is_unsafe).enumerate().filter(|_| !text.is_empty()) {
            self.begin();
            if at > 0 {
                self.port.send(b" ");
            }
            self.port.send(piece.as_bytes());
        }
        Ok(())
    }
}
