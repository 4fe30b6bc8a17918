//! From what a user names to a checkpoint on disk, and from there to a model.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::family::{self, Hints};
use crate::fetch::{Progress, Provider, Sources, is_hub_id};
use crate::file_names::{extension, file_name, is_model_file};
use crate::{Conversion, Settings, convert};

/// Hears of downloads and conversions. `()` hears nothing.
pub trait Observer: Progress {
    /// A stage of a conversion begins.
    fn stage(&self, _stage: &str) {}
    /// Something is worth knowing.
    fn note(&self, _message: &str) {}
    /// Something may be amiss.
    fn warn(&self, _message: &str) {}
}

impl Observer for () {}

/// A checkpoint on disk, and what is known of it beyond its files.
#[derive(Clone, Debug)]
pub struct Source {
    pub(crate) path: PathBuf,
    hints: Hints,
}

impl Source {
    /// A folder, a checkpoint file, or a Hugging Face id, which is downloaded.
    pub fn named(name: &Path, mut hints: Hints, progress: &dyn Progress) -> Result<Self> {
        if name.exists() {
            return Ok(Self { path: name.to_owned(), hints });
        }
        // A mistyped path may be private, so it is not looked up on the hub.
        let file = file_name(name);
        let is_path = name.parent().is_some_and(Path::is_dir)
            || is_model_file(&file)
            || extension(&file) == "pt";
        let Some(id) = name.to_str().filter(|id| !is_path && is_hub_id(id)) else {
            let message = format!("{} does not exist; check the path", name.display());
            bail!(io::Error::new(io::ErrorKind::NotFound, message));
        };
        hints.name = Some(id.to_owned());
        Ok(Self { path: Sources::from_env()?.hub_folder(id, progress)?, hints })
    }

    /// The best public model for a language pair, or else two that meet in English. They are
    /// downloaded.
    pub fn for_pair(from: &str, to: &str, progress: &dyn Progress) -> Result<Vec<Self>> {
        let models = Sources::from_env()?.route_for(from, to, progress)?;
        let sources = models.into_iter().map(|model| {
            let mut hints = Hints { name: Some(model.name.clone()), ..Hints::default() };
            if model.provider == Provider::Mozilla {
                hints.licence = Some("MPL-2.0".to_owned());
                // The files' names run codes such as `hbs` and `zh_hant` together.
                let mut codes = model.name.split('-').map(|code| code.replace('_', "-"));
                (hints.from, hints.to) = (codes.next(), codes.next());
            }
            Self { path: model.folder, hints }
        });
        Ok(sources.collect())
    }

    /// Reads and [`convert`]s the checkpoint.
    pub fn convert(&self, settings: &Settings, observer: &dyn Observer) -> Result<Conversion> {
        observer.stage("reading the checkpoint");
        let checkpoint = family::read(&self.path, &self.hints)?;
        if !checkpoint.unused_tensors.is_empty() {
            let names = checkpoint.unused_tensors.join(", ");
            observer.warn(&format!("these tensors were not used: {names}"));
        }
        let conversion = convert(checkpoint, settings, &|stage| observer.stage(stage))?;
        for (name, kind) in &conversion.raised {
            let kind = format!("{kind:?}").to_lowercase();
            observer.note(&format!("{name} is kept at {kind}, as less broke the model"));
        }
        Ok(conversion)
    }
}
