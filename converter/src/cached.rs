//! Models that are converted once, and then kept in the user's cache.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use pocketmt::ModelFile;
use walkdir::WalkDir;

use crate::fetch::cache_folder;
use crate::file_names::{extension, file_name, is_model_file, is_word_list};
use crate::{Observer, Settings, Source, replace_file};

/// The model file of `source`. It is made the first time, and again whenever the source has changed.
pub fn converted(source: &Source, observer: &dyn Observer) -> Result<ModelFile> {
    let folder = cache_folder()?.join("converted");
    let path = source.path.canonicalize()?;
    let model = folder.join(format!("{:016x}.pmt", hash(&path)));
    let stamp_file = model.with_extension("stamp");
    let stamp = hash(&(env!("CARGO_PKG_VERSION"), versions_of_files(&path))).to_le_bytes();
    if fs::read(&stamp_file).is_ok_and(|stored| stored == stamp)
        && let Ok(file) = ModelFile::open(&model)
    {
        return Ok(file);
    }
    fs::create_dir_all(&folder).with_context(|| {
        format!("cannot create {}; set POCKETMT_CACHE to another folder", folder.display())
    })?;
    observer.note("converting the model, which is done only once");
    source.convert(&Settings::default(), observer)?.file.save(&model)?;
    replace_file(&stamp_file, |file| Ok(file.write_all(&stamp)?))?;
    Ok(ModelFile::open(&model)?)
}

/// The name, size and date of each file that converting `source` may read. The user's texts and
/// translations often lie there too, and must not count.
fn versions_of_files(source: &Path) -> Vec<(PathBuf, u64, Option<SystemTime>)> {
    let (folder, depth) = match source.parent() {
        Some(parent) if source.is_file() => (parent, 1),
        _ => (source, 2),
    };
    let may_be_read = |path: &Path| {
        let name = file_name(path).to_lowercase();
        let may_be_the_checkpoint =
            path == source || source.is_dir() && matches!(extension(&name), "pt" | "ckpt" | "tar");
        let is_companion = is_model_file(&name) || is_word_list(&name) || name == "merges.txt";
        may_be_the_checkpoint || is_companion && extension(&name) != "pmt"
    };
    let version = |entry: walkdir::DirEntry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((entry.into_path(), metadata.len(), metadata.modified().ok()))
    };
    let entries = WalkDir::new(folder).max_depth(depth).follow_links(true).sort_by_file_name();
    entries.into_iter().flatten().filter(|it| may_be_read(it.path())).filter_map(version).collect()
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_files_that_a_conversion_reads_make_the_cache_stale() {
        let counts = |name: &&str| {
            let folder = tempfile::tempdir().unwrap();
            fs::write(folder.path().join(name), "").unwrap();
            !versions_of_files(folder.path()).is_empty()
        };
        assert!(
            ["model.pt", "merges.txt", "src_itos.txt", "Vocab.txt", "EN.SPM"].iter().all(counts)
        );
        assert!(
            !["in.txt", "histoire.txt", "direitos.txt", "model.pmt", "vocab.pmt"]
                .iter()
                .any(counts)
        );
    }
}
