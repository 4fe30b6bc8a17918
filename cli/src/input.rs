//! Opens the user's text.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use encoding_rs_io::DecodeReaderBytesBuilder;

#[derive(Args)]
#[group(skip)]
pub struct Text {
    /// What to translate, each as a line [default: standard input]
    #[arg(conflicts_with = "input")]
    text: Vec<String>,
    /// Read the text from a file
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
}

impl Text {
    /// What to call the text in a message, and its bytes.
    pub fn open(&self) -> Result<(String, Box<dyn Read>)> {
        Ok(match &self.input {
            Some(path) => (path.display().to_string(), Box::new(open(path)?)),
            None if self.text.is_empty() => {
                ("standard input".into(), Box::new(decoded(io::stdin())))
            }
            None => ("the text".into(), Box::new(io::Cursor::new(self.text.join("\n") + "\n"))),
        })
    }
}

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
