//! Translates input of any length in bounded memory.

use std::io::{self, BufRead, BufReader, Read};
use std::vec::Vec;

use super::{Engine, HostError, Translation};

/// The longest line. A line is held whole; a long book on one line is a tenth of this.
pub const MAX_LINE_BYTES: usize = 32 << 20;

/// Text that is sorted and batched together: enough for full batches of like lengths.
const WINDOW_BYTES: usize = 256 << 10;

impl Engine<'_> {
    /// Reads UTF-8 lines and calls `each` with their translations, in order and many lines at a
    /// time. It never waits for input while it holds a whole line, so a person or a slow pipe gets
    /// each answer at once. Every line of output ends with `\n`, whatever the input's ended with.
    pub fn translate_stream(
        &self,
        input: impl Read,
        mut each: impl FnMut(Translation) -> io::Result<()>,
    ) -> Result<(), HostError> {
        let mut input = BufReader::with_capacity(WINDOW_BYTES, input);
        let (mut window, mut lines_before) = (Vec::new(), 0);
        let line_count = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == b'\n').count();
        loop {
            window.clear();
            input.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut window)?;
            if window.len() > MAX_LINE_BYTES {
                return Err(HostError::LongLine(lines_before + 1));
            }
            match window.last() {
                None => return Ok(()),
                Some(b'\n') => {}
                Some(_) => window.push(b'\n'),
            }
            let waiting = input.buffer();
            let whole = waiting.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
            window.extend_from_slice(&waiting[..whole]);
            input.consume(whole);

            let text = str::from_utf8(&window).map_err(|error| {
                HostError::Encoding(lines_before + line_count(&window[..error.valid_up_to()]) + 1)
            })?;
            let mut translation = self.translate(&text.replace("\r\n", "\n"))?;
            translation.cut_lines.iter_mut().for_each(|line| *line += lines_before);
            lines_before += line_count(&window);
            each(translation)?;
        }
    }
}
