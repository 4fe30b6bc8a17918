//! Reads input of any length in bounded memory.

use std::io::{BufRead, BufReader, Read};
use std::string::String;
use std::vec::Vec;

use super::HostError;

/// The longest line. A line is held whole; a long book on one line is a tenth of this.
pub const MAX_LINE_BYTES: usize = 32 << 20;

/// Text that is sorted and batched together: enough for full batches of like lengths.
const WINDOW_BYTES: usize = 256 << 10;

/// Some whole lines of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Window {
    /// Every line ends with `\n`, whatever the input's ended with.
    pub text: String,
    /// How many lines came before them.
    pub lines_before: usize,
}

/// Reads UTF-8 text, many lines at a time. It never waits for input while it holds a whole line, so
/// a person or a slow pipe can be answered at once.
pub fn read_windows(input: impl Read) -> impl Iterator<Item = Result<Window, HostError>> {
    let mut input = BufReader::with_capacity(WINDOW_BYTES, input);
    let mut lines = 0;
    let mut next = move || {
        let Some(text) = read_window(&mut input, lines)? else { return Ok(None) };
        let lines_before = lines;
        lines += line_count(text.as_bytes());
        Ok(Some(Window { text, lines_before }))
    };
    core::iter::from_fn(move || next().transpose())
}

/// The next line, and all the whole lines that have arrived with it.
fn read_window(
    input: &mut BufReader<impl Read>,
    lines_before: usize,
) -> Result<Option<String>, HostError> {
    let mut window = Vec::new();
    input.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut window)?;
    match window.last() {
        None => return Ok(None),
        Some(b'\n') => {}
        Some(_) if window.len() > MAX_LINE_BYTES => {
            return Err(HostError::LongLine(lines_before + 1));
        }
        // The last line has no end. Earlier ones had `\n`, so it gets one too, or else
        // `with_unix_line_ends` would take a stray `\r` in it for a line break.
        Some(_) if lines_before > 0 => window.push(b'\n'),
        Some(_) => {}
    }
    // A bad line is left for the next window, so that those before it are still answered.
    let text = input.buffer().utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let text = text.split('\0').next().unwrap_or_default();
    let whole = text.rfind('\n').map_or(0, |at| at + 1);
    window.extend_from_slice(&text.as_bytes()[..whole]);
    input.consume(whole);
    Ok(Some(with_unix_line_ends(decode(&window, lines_before)?)))
}

/// `window` as text, or else the number of the line that is not.
pub(super) fn decode(window: &[u8], lines_before: usize) -> Result<&str, HostError> {
    let not_text = |at| HostError::Encoding(lines_before + line_count(&window[..at]) + 1);
    let text = str::from_utf8(window).map_err(|error| not_text(error.valid_up_to()))?;
    // UTF-16 with no byte order mark is valid UTF-8, but is full of zeros.
    text.find('\0').map_or(Ok(text), |at| Err(not_text(at)))
}

/// `text` with `\n` alone at the end of every line. A lone `\r` ends a line only where `\n` is not
/// in use, so a stray one does not shift the lines after it.
pub(crate) fn with_unix_line_ends(text: &str) -> String {
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    let lines = text.split_terminator(ending).map(|line| line.trim_end_matches('\r'));
    let mut unix = String::with_capacity(text.len() + 1);
    unix.extend(lines.flat_map(|line| [line, "\n"]));
    unix
}

pub(crate) fn line_count(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<String, HostError> {
        read_windows(bytes).map(|window| Ok(window?.text)).collect()
    }

    #[test]
    fn line_ends_make_no_difference() {
        for text in ["a\n\nb\n", "a\r\n\r\nb\r\n", "a\r\rb\r", "a\r\r\n\nb", "a\n\r\nb\r"] {
            assert_eq!(read(text.as_bytes()).unwrap(), "a\n\nb\n", "{text:?}");
        }
        assert_eq!(read(b"a\nb\rc").unwrap(), "a\nb\rc\n");
        assert_eq!(read(b"a\rb\nc\n").unwrap(), "a\rb\nc\n");
    }

    #[test]
    fn lines_before_a_bad_one_are_given() {
        for text in [&b"a\nb\ncaf\xe9\n"[..], b"a\nb\nc\0\n"] {
            let mut windows = read_windows(text);
            assert_eq!(windows.next().unwrap().unwrap().text, "a\nb\n");
            assert!(matches!(windows.next(), Some(Err(HostError::Encoding(3)))));
        }
    }

    #[test]
    fn bad_bytes_are_reported_with_their_line_in_any_window() {
        for bad in [&b"caf\xe9\n"[..], b"a\0\n"] {
            let text = [&b"word\n".repeat(WINDOW_BYTES), bad].concat();
            assert!(
                matches!(read(&text), Err(HostError::Encoding(line)) if line == WINDOW_BYTES + 1)
            );
        }
    }
}
