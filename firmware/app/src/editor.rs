//! Gathers bytes into lines. A person's are echoed and can be edited; a program's are not.

use core::mem;

use heapless::Vec;

use crate::problem::Problem;
use crate::protocol::{CANCEL, MAX_LINE_BYTES, START};

const BACKSPACE: u8 = 0x08;
const ESCAPE: u8 = 0x1b;
const DELETE: u8 = 0x7f;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Caller {
    #[default]
    Person,
    Program,
}

/// What the last byte leaves open.
#[derive(Clone, Copy, Default, PartialEq)]
enum After {
    #[default]
    Text,
    /// A line ended with `\r`, so a `\n` is the rest of that ending.
    Return,
    Escape,
    /// Within the code of an arrow or a function key.
    KeyCode,
}

#[derive(Default)]
pub struct Editor {
    line: Vec<u8, MAX_LINE_BYTES>,
    caller: Caller,
    /// Reported when the line ends, so that a line always gets one answer.
    problem: Option<Problem>,
    after: After,
    handed_over: bool,
}

impl Editor {
    /// Takes what the port received, and gives the line if that ended it.
    pub fn take(
        &mut self,
        received: Result<u8, Problem>,
        echo: &mut dyn FnMut(&[u8]),
    ) -> Option<(Caller, Result<&str, Problem>)> {
        if mem::take(&mut self.handed_over) {
            self.restart(Caller::Person);
        }
        let byte = received.map_err(|problem| self.problem = Some(problem)).ok()?;
        self.handed_over = match (byte, self.caller) {
            (START, _) => {
                self.restart(Caller::Program);
                false
            }
            (CANCEL, _) => {
                self.restart(Caller::Person);
                echo(b"^C\r\n");
                true
            }
            (b'\n', Caller::Program) => true,
            (_, Caller::Program) => {
                self.push(byte);
                false
            }
            (_, Caller::Person) => self.edit(byte, echo),
        };
        if byte == START || byte == CANCEL {
            self.after = After::Text;
        }
        self.handed_over.then(|| (self.caller, self.text()))
    }

    fn restart(&mut self, caller: Caller) {
        self.line.clear();
        (self.caller, self.problem) = (caller, None);
    }

    /// Handles a key, and says whether it ended the line.
    fn edit(&mut self, key: u8, echo: &mut dyn FnMut(&[u8])) -> bool {
        match (mem::take(&mut self.after), key) {
            (After::Return, b'\n') => {}
            (_, b'\r' | b'\n') => {
                self.after = if key == b'\r' { After::Return } else { After::Text };
                echo(b"\r\n");
                return true;
            }
            (_, ESCAPE) => self.after = After::Escape,
            (After::Escape, b'[' | b'O') | (After::KeyCode, b' '..=b'?') => {
                self.after = After::KeyCode;
            }
            (After::KeyCode, b'@'..=b'~') => {}
            (_, BACKSPACE | DELETE) => self.erase(echo),
            (_, b'\t' | b' '..) => {
                self.push(key);
                echo(&[key]);
            }
            _ => {}
        }
        false
    }

    fn push(&mut self, byte: u8) {
        if self.line.push(byte).is_err() {
            self.problem.get_or_insert(Problem::LongLine);
        }
    }

    /// Removes the last character, or the last byte if that is part of none.
    fn erase(&mut self, echo: &mut dyn FnMut(&[u8])) {
        if self.line.is_empty() {
            return;
        }
        let is_text = |&len: &usize| {
            self.line
                .len()
                .checked_sub(len)
                .is_some_and(|at| str::from_utf8(&self.line[at..]).is_ok())
        };
        let len = (1..=4).find(is_text).unwrap_or(1);
        self.line.truncate(self.line.len() - len);
        echo(b"\x08 \x08");
    }

    fn text(&self) -> Result<&str, Problem> {
        self.problem.map_or(Ok(()), Err)?;
        let text = str::from_utf8(&self.line).map_err(|_| Problem::Encoding)?;
        Ok(match self.caller {
            // A terminal can send a whole file, byte order mark and all.
            Caller::Person => text.strip_prefix('\u{feff}').unwrap_or(text),
            Caller::Program => text.strip_suffix('\r').unwrap_or(text),
        })
    }
}
