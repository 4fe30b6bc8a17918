//! A program's end of the serial protocol.

use std::io::{BufRead, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use pocketmt_firmware::protocol::{CANCEL, ERROR, MAX_LINE_BYTES, OK, START};

/// More than any translation of one line.
const MAX_REPLY_BYTES: u64 = 1 << 20;

/// Sends requests to a board, over any port.
pub struct Client<In, Out> {
    replies: In,
    requests: Out,
}

/// What the board's last translation took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stats {
    /// End tokens included.
    pub output_tokens: u64,
    /// Segments that reached the length limit before the model had finished.
    pub cut_segments: u64,
    /// By the board's clock.
    pub nanoseconds: u64,
    /// The part of the buffer that was used.
    pub buffer_bytes: u64,
    /// The deepest that the stack has been since the board started.
    pub stack_bytes: u64,
}

impl<In: BufRead, Out: Write> Client<In, Out> {
    /// A client on the two directions of a port.
    pub fn new(replies: In, requests: Out) -> Self {
        Self { replies, requests }
    }

    /// Translates one line, given without its ending.
    pub fn translate(&mut self, line: &str) -> Result<String> {
        self.request(&format!("translate {line}"))
    }

    /// Picks one of the model's pairs.
    pub fn set_languages(&mut self, from: &str, to: &str) -> Result<()> {
        self.request(&format!("languages {from} {to}")).map(drop)
    }

    /// What the last translation took.
    pub fn stats(&mut self) -> Result<Stats> {
        let reply = self.request("stats")?;
        let figure = |name: &str| {
            let mut fields = reply.split(' ').filter_map(|field| field.split_once('='));
            let value = fields.find(|&(key, _)| key == name).and_then(|(_, n)| n.parse().ok());
            value.with_context(|| format!("the board did not report {name}"))
        };
        Ok(Stats {
            output_tokens: figure("output_tokens")?,
            cut_segments: figure("cut_segments")?,
            nanoseconds: figure("nanoseconds")?,
            buffer_bytes: figure("buffer_bytes")?,
            stack_bytes: figure("stack_bytes")?,
        })
    }

    /// Sends any command. The board's `error` becomes an error here.
    pub fn request(&mut self, command: &str) -> Result<String> {
        let reserved = command.bytes().any(|byte| [START, CANCEL, b'\n', 0].contains(&byte));
        ensure!(!reserved, "it holds a control character that cannot be sent; remove that");
        let fits = command.len() <= MAX_LINE_BYTES;
        ensure!(
            fits,
            "a board takes {MAX_LINE_BYTES} bytes at a time, its command word included; add line breaks"
        );
        let request = [&[START], command.as_bytes(), b"\n"].concat();
        let sent = self.requests.write_all(&request).and_then(|()| self.requests.flush());
        // Not passed on as it is, or it would pass for our own output being closed.
        ensure!(sent.is_ok(), STOPPED);
        let reply = loop {
            let mut line = Vec::new();
            self.replies.by_ref().take(MAX_REPLY_BYTES).read_until(b'\n', &mut line)?;
            ensure!(line.pop() == Some(b'\n'), STOPPED);
            if let Some(start) = line.iter().rposition(|&byte| byte == START) {
                break String::from_utf8_lossy(&line[start + 1..]).into_owned();
            }
        };
        match reply.strip_prefix(OK) {
            Some(text) => Ok(text.into()),
            None => bail!("{}", reply.trim_start_matches(ERROR).replace(char::is_control, " ")),
        }
    }
}

const STOPPED: &str = "the board stopped answering; its firmware may have crashed";
