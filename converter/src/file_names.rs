//! What a file's name says of it.

use std::path::{Path, PathBuf};

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A file's name in lower case, without any `.gz`.
pub fn plain_name(path: &Path) -> String {
    file_name(path).to_lowercase().trim_end_matches(".gz").to_owned()
}

pub fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// For a message.
pub fn names(paths: &[PathBuf]) -> String {
    paths.iter().map(|path| file_name(path)).collect::<Vec<_>>().join(", ")
}

pub fn is_sentencepiece(name: &str) -> bool {
    matches!(extension(name), "spm" | "model")
}

/// Whether a file or an attribute is named as people name their lists of words.
pub fn is_word_list(name: &str) -> bool {
    let mut words = name.split(|c: char| !c.is_alphabetic());
    name.contains("vocab") || words.any(|word| matches!(word, "itos" | "stoi"))
}

/// Whether it ends as a model file, a checkpoint or one of their companions does. `.pt` is left
/// out, since Portuguese text ends so too.
pub fn is_model_file(name: &str) -> bool {
    let weights = ["pmt", "safetensors", "bin", "gz", "npz", "pth"];
    let companions = ["json", "yml", "yaml", "spm", "model", "pkl"];
    weights.iter().chain(&companions).any(|&ending| extension(name) == ending)
}
