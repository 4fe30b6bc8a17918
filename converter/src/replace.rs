//! Writes a file so that a failure spoils nothing.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;

/// Lets `fill` write a new file, and only then renames it to `path`. Until then, and for processes
/// that have it open, the old file stays whole. A device or a pipe is simply written to.
pub fn replace_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    if path.exists() && !path.is_file() {
        return fill(&mut File::options().write(true).open(path).with_context(cannot_write)?);
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut file = AtomicWriteFile::open(target).with_context(cannot_write)?;
    fill(&mut file)?;
    file.commit().with_context(cannot_write)
}
