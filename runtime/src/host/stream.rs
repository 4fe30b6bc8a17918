//! Translates input of any length in bounded memory.

use std::io::{BufRead, BufReader, Read};
use std::string::String;
use std::vec::Vec;

use super::{Engine, HostError, Translation};

/// The longest line. A line is held whole; a long book on one line is a tenth of this.
pub const MAX_LINE_BYTES: usize = 32 << 20;

/// Text that is sorted and batched together: enough for full batches of like lengths.
const WINDOW_BYTES: usize = 256 << 10;

impl Engine<'_> {
    /// Reads UTF-8 lines and gives their translations, in order and many lines at a time. It never
    /// waits for input while it holds a whole line, so a person or a slow pipe gets each answer at
    /// once. Every line of output ends with `\n`, whatever the input's ended with.
    pub fn translate_stream(
        &self,
        input: impl Read,
    ) -> impl Iterator<Item = Result<Translation, HostError>> {
        let mut input = BufReader::with_capacity(WINDOW_BYTES, input);
        let mut lines_before = 0;
        let mut next = move || {
            let Some(text) = read_window(&mut input, lines_before)? else { return Ok(None) };
            let mut translation = self.translate(&text)?;
            translation.cut_lines.iter_mut().for_each(|line| *line += lines_before);
            lines_before += line_count(text.as_bytes());
            Ok(Some(translation))
        };
        core::iter::from_fn(move || next().transpose())
    }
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
        Some(_) => window.push(b'\n'),
    }
    let waiting = input.buffer();
    let whole = waiting.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
    window.extend_from_slice(&waiting[..whole]);
    input.consume(whole);
    Ok(Some(decode(&window, lines_before)?.replace("\r\n", "\n")))
}

/// `window` as text, or else the number of the line that is not.
pub(super) fn decode(window: &[u8], lines_before: usize) -> Result<&str, HostError> {
    let not_text = |at| HostError::Encoding(lines_before + line_count(&window[..at]) + 1);
    let text = str::from_utf8(window).map_err(|error| not_text(error.valid_up_to()))?;
    // UTF-16 with no byte order mark is valid UTF-8, but is full of zeros.
    text.find('\0').map_or(Ok(text), |at| Err(not_text(at)))
}

fn line_count(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}
