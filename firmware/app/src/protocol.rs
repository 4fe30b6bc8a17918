//! What both ends of the port agree on. `docs/serial-protocol.md` lists the requests.
//!
//! A request is [`START`], a command, and `\n`. Its one reply is [`START`], then [`OK`] or
//! [`ERROR`], then some text, and `\n`. Of several starts in a line, the last one counts.

/// Begins a request or a reply, whatever came before: ASCII STX.
pub const START: u8 = 0x02;
/// Drops the line so far: Ctrl-C.
pub const CANCEL: u8 = 0x03;
/// Begins the reply to a request that was carried out.
pub const OK: &str = "ok ";
/// Begins the reply to one that was not.
pub const ERROR: &str = "error ";
/// Ends what the board says to a person.
pub const PROMPT: &str = "> ";
/// The most bytes of a line, its command included.
pub const MAX_LINE_BYTES: usize = 1024;
