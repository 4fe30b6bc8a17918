//! Text in any encoding, as UTF-8.
//!
//! `encoding_rs_io` would do, but it replaces bytes that are not text and does not say so.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

/// As much as is translated in one go.
const BUFFER_BYTES: usize = 256 << 10;

/// Gives UTF-8, up to the first bytes that are not text. For those it gives one that is not UTF-8,
/// so that whoever counts the lines can say where they are.
pub struct Decoded<R> {
    bytes: BufReader<R>,
    /// None after the end.
    decoder: Option<Decoder>,
    text: Cursor<Vec<u8>>,
}

impl<R: Read> Decoded<R> {
    /// A byte order mark overrules `encoding`, which is UTF-8 by default.
    pub fn new(bytes: R, encoding: Option<&'static Encoding>) -> Self {
        let bytes = BufReader::with_capacity(BUFFER_BYTES, bytes);
        let decoder = Some(encoding.unwrap_or(UTF_8).new_decoder());
        Self { bytes, decoder, text: Cursor::default() }
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty()
            && let Some(decoder) = &mut self.decoder
        {
            let bytes = self.bytes.fill_buf()?;
            let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
            let mut text = vec![0; room.expect("the buffer is small")];
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut text, bytes.is_empty());
            let is_malformed = matches!(result, DecoderResult::Malformed(..));
            text.truncate(written);
            text.extend(is_malformed.then_some(0xff));
            self.decoder.take_if(|_| is_malformed || bytes.is_empty());
            self.bytes.consume(read);
            self.text = Cursor::new(text);
        }
        self.text.read(out)
    }
}

#[cfg(test)]
mod tests {
    use pocketmt::HostError;

    use super::*;
    use crate::input::{encoding, read_all};

    fn utf16(units: impl Iterator<Item = u16>, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
        [0xfeff].into_iter().chain(units).flat_map(order).collect()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let text = "Olá 🙂\n".repeat(BUFFER_BYTES / 7);
        for bytes in [
            text.clone().into(),
            format!("\u{feff}{text}").into(),
            utf16(text.encode_utf16(), u16::to_le_bytes),
            utf16(text.replace('\n', "\r\n").encode_utf16(), u16::to_be_bytes),
        ] {
            assert!(read_all(Decoded::new(&bytes[..], None)).unwrap() == text);
        }
        let latin = Decoded::new(&b"Ol\xe1 \x80"[..], encoding("latin1").ok());
        assert_eq!(read_all(latin).unwrap(), "Olá €\n");
    }

    #[test]
    fn bytes_that_are_not_text_name_their_line() {
        let lone_surrogate = utf16([97, 10, 98, 10, 0xd83d, 99].into_iter(), u16::to_le_bytes);
        let half_a_unit = [utf16("a\nb\n".encode_utf16(), u16::to_be_bytes), vec![0]].concat();
        for bytes in [lone_surrogate, half_a_unit, b"a\nb\ncaf\xe9\nd".into(), b"a\nb\n\xc3".into()]
        {
            let result = read_all(Decoded::new(&bytes[..], None));
            assert!(matches!(result, Err(HostError::Encoding(3))), "{bytes:?}");
        }
    }
}
