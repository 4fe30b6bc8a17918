//! From the models or languages that a user names to an engine, converting whatever needs it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use pocketmt::{Engine, EngineOptions, HostError, ModelError, ModelFile};

use crate::cached::converted;
use crate::fetch::PIVOT;
use crate::{Observer, Source};

/// What [`open_engine`] was given chooses no model.
#[derive(Debug, thiserror::Error)]
#[error("name one model, two to go through a third language, or none and both languages")]
pub struct ChoiceError;

/// An engine for one of these:
///
/// | `models` | Engine |
/// |---|---|
/// | one | for that `.pmt` file, or for a [`Source`], which is converted once into the cache |
/// | two | a pivot through the language between them |
/// | none, and `options` name both languages | for the public model or pivot of that pair |
/// | none, and `options` name neither | for the `fallback` |
pub fn open_engine(
    models: &[PathBuf],
    options: EngineOptions,
    fallback: impl FnOnce() -> Result<ModelFile>,
    observer: &dyn Observer,
) -> Result<Engine> {
    let open = |name| open_named(name, observer);
    Ok(match (models, &options.from, &options.to) {
        ([only], ..) => Engine::new(open(only)?, options)?,
        ([first, second], ..) => Engine::pivot(open(first)?, open(second)?, options)?,
        ([], Some(from), Some(to)) => for_pair(from, to, &options, observer)?,
        ([], None, None) => Engine::new(fallback()?, options)?,
        _ => bail!(ChoiceError),
    })
}

fn for_pair(
    from: &str,
    to: &str,
    options: &EngineOptions,
    observer: &dyn Observer,
) -> Result<Engine> {
    let leg = |source, from: &str, to: &str| {
        let file = converted(source, observer)?;
        // A model that was fetched for its one pair may spell the languages in its own way.
        let is_choice = file.model().languages().pair_count() > 1;
        let [from, to] = [from, to].map(|code| is_choice.then(|| code.to_owned()));
        anyhow::Ok(Engine::new(file, EngineOptions { from, to, ..options.clone() })?)
    };
    match &Source::for_pair(from, to, observer)?[..] {
        [first, second] => Ok(leg(first, from, PIVOT)?.then(leg(second, PIVOT, to)?)),
        direct => leg(&direct[0], from, to),
    }
}

fn open_named(name: &Path, observer: &dyn Observer) -> Result<ModelFile> {
    match ModelFile::open(name) {
        Err(error) if may_be_source(name, &error) => {
            converted(&Source::named(name, Default::default(), observer)?, observer)
        }
        opened => opened.with_context(|| format!("cannot open {}", name.display())),
    }
}

fn may_be_source(name: &Path, error: &HostError) -> bool {
    let not_ours = matches!(error, HostError::Model(ModelError::Foreign)) || !name.is_file();
    not_ours && name.extension().is_none_or(|extension| extension != "pmt")
}
