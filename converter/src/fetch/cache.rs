//! Writes into a cache so that neither a crash nor another process leaves it half done.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Whether `name` is one harmless component of a path or an address, on any platform.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// The names of what `folder` holds, sorted; none if it cannot be read.
pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    // A link in Hugging Face's cache may outlive its file.
    let present = entries.filter(|entry| entry.path().exists());
    let mut names: Vec<_> = present.filter_map(|e| e.file_name().into_string().ok()).collect();
    names.sort();
    names
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}; make room, or choose another cache folder", path.display())
}

/// The sole right to fill one model's place in a cache, until it is dropped or the process ends.
pub struct Writer {
    _lock: File,
    /// Always the same name, so that what a killed process leaves is overwritten, not piled up.
    unfinished: PathBuf,
}

impl Writer {
    /// Waits until no other process writes the model called `name` in the cache at `root`.
    pub fn lock(root: &Path, name: &str) -> Result<Self> {
        let folder = root.join(".locks").join(name);
        let lock = || -> std::io::Result<File> {
            fs::create_dir_all(&folder)?;
            let file = File::create(folder.join("pocketmt.lock"))?;
            file.lock()?;
            Ok(file)
        };
        let _lock = lock().with_context(|| cannot_write(&folder))?;
        Ok(Self { _lock, unfinished: folder.join("pocketmt.incomplete") })
    }

    /// Makes a file appear at `path` only once `fill` has written all of it.
    pub fn create(&self, path: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
        let mut file = File::create(&self.unfinished).with_context(|| cannot_write(path))?;
        let result = fill(&mut file)
            .and_then(|()| self.move_into_place(file, path).with_context(|| cannot_write(path)));
        if result.is_err() {
            // The first error is the one worth reporting.
            fs::remove_file(&self.unfinished).ok();
        }
        result
    }

    pub fn write(&self, path: &Path, contents: &[u8]) -> Result<()> {
        self.create(path, |file| file.write_all(contents).with_context(|| cannot_write(path)))
    }

    fn move_into_place(&self, file: File, path: &Path) -> std::io::Result<()> {
        file.sync_all()?;
        drop(file);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::rename(&self.unfinished, path)
    }
}
