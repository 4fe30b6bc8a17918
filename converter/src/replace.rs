//! Writes a file so that a failure spoils nothing.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use same_file::Handle;

/// Lets `fill` write a new file, and only then renames it to `path`. Until then, and for processes
/// that have it open, the old file stays whole. A device, a pipe or our own standard output is
/// simply written to.
pub fn replace_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    if path.exists() && !path.is_file() {
        return fill(&mut File::options().write(true).open(path).with_context(cannot_write)?);
    }
    if is_standard_output(path) {
        return fill(&mut io::stdout());
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut file = AtomicWriteFile::open(target).with_context(cannot_write)?;
    fill(&mut file)?;
    file.commit().with_context(cannot_write)
}

fn is_standard_output(path: &Path) -> bool {
    matches!((Handle::from_path(path), Handle::stdout()), (Ok(file), Ok(output)) if file == output)
}

/// Fails if writing `output` would destroy one of `inputs`, or the file on standard input.
pub fn spare_inputs<'p>(output: &Path, inputs: impl IntoIterator<Item = &'p Path>) -> Result<()> {
    // Opening a pipe would wait for its other end.
    let handle = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let mut read = inputs.into_iter().filter_map(handle).chain(Handle::stdin());
    ensure!(
        handle(output).is_none_or(|output| read.all(|input| input != output)),
        "{} is also being read, and would be lost; write to another file",
        if is_standard_output(output) { "the output".into() } else { output.to_string_lossy() }
    );
    Ok(())
}
