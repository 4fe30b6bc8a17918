//! Opens the user's text.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use encoding_rs::Encoding;
use pocketmt::{HostError, Window, read_windows};
use pocketmt_converter::{FlagError, spare_inputs};

use crate::decode::Decoded;

/// The largest text that is held whole, such as a document.
const MOST_HELD_MIB: usize = 64;
/// It must not be an input: a file that the shell appends our output to would be read for ever.
pub const STANDARD_OUTPUT: &str = "/dev/stdout";

#[derive(Args)]
#[group(skip)]
pub struct Text {
    /// What to translate, each as a line [default: standard input]
    #[arg(conflicts_with = "input")]
    text: Vec<String>,
    /// Read the text from a file
    #[arg(short, long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// The input's encoding, such as `windows-1252` [default: UTF-8, or what a byte order mark says]
    #[arg(long, value_name = "NAME", value_parser = encoding, conflicts_with = "text")]
    encoding: Option<&'static Encoding>,
}

pub fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("give a name such as windows-1252, iso-8859-2, shift_jis or utf-16le")
}

impl Text {
    /// What to call the text in a message.
    pub fn name(&self) -> String {
        match &self.input {
            Some(path) => path.display().to_string(),
            None if self.text.is_empty() => "standard input".into(),
            None => "the text".into(),
        }
    }

    /// Its bytes, as UTF-8.
    pub fn open(&self) -> Result<Box<dyn Read>> {
        Ok(match &self.input {
            Some(path) => Box::new(open(path, self.encoding)?),
            None if self.text.is_empty() => Box::new(Decoded::new(io::stdin(), self.encoding)),
            None => Box::new(Cursor::new(self.text.join("\n") + "\n")),
        })
    }

    /// Each line with its number, as it arrives, for a command that answers on standard output.
    pub fn lines(&self) -> Result<impl Iterator<Item = Result<(usize, String)>>> {
        spare_inputs(STANDARD_OUTPUT.as_ref(), self.input.as_deref())?;
        Ok(read_windows(self.open()?).flat_map(|window| match window {
            Ok(Window { text, lines_before }) => {
                (lines_before + 1..).zip(text.lines().map(String::from)).map(Ok).collect()
            }
            Err(error) => vec![Err(self.unreadable(error))],
        }))
    }

    /// Says which text has this `error`, and what would mend it.
    pub fn unreadable(&self, error: HostError) -> anyhow::Error {
        self.explain(error).context(format!("cannot read {}", self.name()))
    }

    /// How many bytes it has as UTF-8, if it is a file, which can be read twice.
    pub fn size(&self) -> Option<u64> {
        self.input.as_ref().filter(|path| path.is_file())?;
        io::copy(&mut self.open().ok()?, &mut io::sink()).ok()
    }

    /// Adds the remedy that only the command has.
    pub fn explain(&self, error: HostError) -> anyhow::Error {
        explain(error, "--encoding", self.encoding)
    }
}

/// Adds a remedy to bytes that are not text: `flag`, which names the `encoding`.
pub fn explain(error: HostError, flag: &str, encoding: Option<&'static Encoding>) -> anyhow::Error {
    match (error, encoding) {
        (HostError::Encoding(line), Some(encoding)) => {
            FlagError(format!("line {line} is not {} text; check {flag}", encoding.name())).into()
        }
        (error @ HostError::Encoding(_), None) => FlagError(format!(
            "{error}, or name its encoding, as in {flag} windows-1252 or utf-16le"
        ))
        .into(),
        (error, _) => error.into(),
    }
}

/// A whole file, with `\n` at the end of every line.
pub fn read(path: &Path) -> Result<String> {
    read_all(open(path, None)?).with_context(|| cannot_read(path))
}

pub fn read_all(text: impl Read) -> Result<String, HostError> {
    let mut all = String::new();
    for window in read_windows(text) {
        all += &window?.text;
        if all.len() > MOST_HELD_MIB << 20 {
            let problem = format!("it is larger than {MOST_HELD_MIB} MiB; cut it into parts");
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem).into());
        }
    }
    Ok(all)
}

/// A file's text, as UTF-8.
pub fn open(path: &Path, encoding: Option<&'static Encoding>) -> Result<impl Read + use<>> {
    let file = File::open(path).with_context(|| cannot_read(path))?;
    Ok(Decoded::new(file, encoding))
}

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
