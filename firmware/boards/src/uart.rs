//! Makes an `embedded-io` port of anything that moves single bytes.

use embedded_io::{ErrorKind, ErrorType, Read, Write};

/// A serial port, a byte at a time.
pub trait Uart {
    /// Waits for a byte. An error means that bytes were lost or garbled.
    fn receive(&mut self) -> Result<u8, ErrorKind>;

    /// Waits until `byte` is on its way.
    fn send(&mut self, byte: u8);
}

pub struct Blocking<U>(pub U);

impl<U> ErrorType for Blocking<U> {
    type Error = ErrorKind;
}

impl<U: Uart> Read for Blocking<U> {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, ErrorKind> {
        let Some(first) = bytes.first_mut() else { return Ok(0) };
        *first = self.0.receive()?;
        Ok(1)
    }
}

impl<U: Uart> Write for Blocking<U> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        bytes.iter().for_each(|&byte| self.0.send(byte));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}
