//! A model as it lies on disk: one checkpoint, and the files around it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::settings::Settings;
use super::weights::Weights;
use crate::container::{Container, Format, text};
use crate::file_names::{extension, file_name, names, plain_name};

/// In order of preference. The last is where an Argos Translate package keeps its model.
const USUAL_NAMES: [&str; 6] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    "model.bin",
    "model/model.bin",
];
const EXTENSIONS: [&str; 7] = ["safetensors", "pt", "pth", "tar", "ckpt", "npz", "bin"];
/// Files with these in their names share a checkpoint's extensions.
const COMPANIONS: [&str; 6] =
    ["vocab", "lex.", "optimizer", "scheduler", "training_args", "qualitymodel"];

pub struct Source {
    pub file: PathBuf,
    /// The name of the folder or file that the user gave.
    pub name: String,
    pub format: Format,
    pub weights: Weights,
    /// What the checkpoint holds besides tensors.
    pub attributes: Settings,
    /// The `config.json` beside it; empty if there is none.
    pub config: Settings,
    /// Every file beside it, in order of name.
    neighbours: Vec<PathBuf>,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let (file, name) = match path.is_dir() {
            true => (find_checkpoint(path)?, file_name(&path.canonicalize()?)),
            false => (path.to_owned(), file_name(path)),
        };
        let Container { format, tensors, attributes } = Container::open(&file)?;
        Ok(Self {
            name,
            format,
            weights: Weights::new(tensors),
            attributes: Settings { name: "the checkpoint".into(), values: attributes },
            config: Settings::from_json(&file.with_file_name("config.json"))?,
            neighbours: files_in(&file.with_file_name("."))?,
            file,
        })
    }

    /// What a Hugging Face `config.json` calls the family.
    pub fn model_type(&self) -> Option<&str> {
        self.config.values.get("model_type")?.as_str()
    }

    /// Where a file of this name would lie beside the checkpoint.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.file.with_file_name(name)
    }

    /// The first of `names` that lies beside the checkpoint.
    pub fn find(&self, names: &[&str]) -> Option<PathBuf> {
        names.iter().map(|name| self.beside(name)).find(|path| path.is_file())
    }

    /// The files beside the checkpoint whose [`plain_name`] passes `test`. A gzipped file is left
    /// out if it also lies there unpacked.
    pub fn neighbours(&self, test: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        self.neighbours.iter().filter(|path| test(&plain_name(path))).cloned().collect()
    }

    /// The model card's `license`, or else the title of a licence file.
    pub fn licence(&self) -> String {
        let read = |names| text::read(&self.find(names)?).ok();
        let from_card = read(&["README.md"]).and_then(|card| {
            let front_matter = card.strip_prefix("---")?.split("\n---").next()?;
            let licence = front_matter.lines().find_map(|line| line.strip_prefix("license:"))?;
            Some(licence.trim().trim_matches(['"', '\'']).to_owned())
        });
        let from_file = || {
            let terms = read(&["LICENSE", "LICENSE.txt", "LICENSE.md"])?;
            Some(terms.trim_start().lines().next()?.trim().chars().take(80).collect())
        };
        from_card.or_else(from_file).unwrap_or_default()
    }
}

fn find_checkpoint(folder: &Path) -> Result<PathBuf> {
    if let Some(path) = USUAL_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
    {
        return Ok(path);
    }
    let mut found = files_in(folder)?;
    found.retain(|path| {
        let name = plain_name(path);
        EXTENSIONS.contains(&extension(&name)) && !COMPANIONS.iter().any(|part| name.contains(part))
    });
    let folder = folder.display();
    match &found[..] {
        [only] => Ok(only.clone()),
        [] => bail!(
            "{folder} holds no checkpoint (.{}); give the file itself",
            EXTENSIONS.join(", .")
        ),
        _ => bail!("{folder} holds several checkpoints ({}); give the one you want", names(&found)),
    }
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().with_context(|| format!("cannot read {}", folder.display()))?;
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    // Hidden files include the `._model.bin` that macOS leaves in archives.
    files.retain(|path| path.is_file() && !file_name(path).starts_with('.'));
    files.sort_by_cached_key(|path| (plain_name(path), path.clone()));
    files.dedup_by_key(|path| plain_name(path));
    Ok(files)
}
