//! Opens the user's text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// UTF-8 from UTF-8 or, after a byte order mark, from UTF-16. Bad UTF-8 is passed on as it is.
pub fn decoded(bytes: impl Read) -> impl Read {
    let mut decoder = DecodeReaderBytesBuilder::new();
    let reader =
        decoder.utf8_passthru(true).strip_bom(true).build_with_buffer(bytes, vec![0; 1 << 18]);
    reader.expect("the buffer is large enough")
}

pub fn open(path: &Path) -> Result<impl Read + use<>> {
    File::open(path).map(decoded).with_context(|| cannot_read(path))
}

pub fn read(path: &Path) -> Result<String> {
    io::read_to_string(open(path)?).with_context(|| cannot_read(path))
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
