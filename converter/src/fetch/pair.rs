//! Chooses a model for a language pair, and lists what there is to choose from.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};

use super::cache::names_in;
use super::mozilla::{self, Index};
use super::{Progress, Sources};

/// What comes before `from-to` in the ids of OPUS-MT models, in the order they are tried.
const OPUS_MT_PREFIXES: [&str; 2] = ["Helsinki-NLP/opus-mt-", "Helsinki-NLP/opus-mt-tc-big-"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    /// Firefox Translations.
    Mozilla,
    /// The Hugging Face hub.
    Hub,
}

/// A downloaded model, ready to convert.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CachedModel {
    pub provider: Provider,
    /// Mozilla's pair, such as `en-fr`, or the hub's id.
    pub name: String,
    pub folder: PathBuf,
}

impl CachedModel {
    /// The space its files take.
    pub fn bytes(&self) -> u64 {
        let size = |name| self.folder.join(name).metadata().map_or(0, |file| file.len());
        names_in(&self.folder).into_iter().map(size).sum()
    }
}

/// The model that Mozilla's index has for a pair.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub from: String,
    pub to: String,
    /// Such as `tiny` or `base`.
    pub architecture: String,
    /// Of the weights, unpacked.
    pub bytes: Option<u64>,
}

/// Two language codes, in lower case and fit for a file name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub from: String,
    pub to: String,
}

impl Pair {
    pub fn new(from: &str, to: &str) -> Result<Self> {
        let tidy = |code: &str| {
            let is_part = |part: &str| {
                (1..=8).contains(&part.len()) && part.chars().all(|c| c.is_ascii_alphanumeric())
            };
            let is_code = code.len() <= 32 && code.split(['-', '_']).all(is_part);
            ensure!(is_code, "{code:?} is not a language code; give one like en or zh-Hant");
            Ok(code.to_lowercase().replace('-', "_"))
        };
        Ok(Self { from: tidy(from)?, to: tidy(to)? })
    }

    pub fn folder_name(&self) -> String {
        format!("{}-{}", self.from, self.to)
    }

    pub fn from_folder_name(name: &str) -> Option<Self> {
        name.split_once('-').and_then(|(from, to)| Self::new(from, to).ok())
    }
}

impl Sources {
    /// A model for the pair: one already cached, else Mozilla's, else OPUS-MT's.
    pub fn model_for(&self, from: &str, to: &str, progress: &dyn Progress) -> Result<CachedModel> {
        let pair = Pair::new(from, to)?;
        if let Some(folder) = mozilla::downloaded(self, &pair) {
            return Ok(from_mozilla((pair, folder)));
        }
        let opus_mt_ids = OPUS_MT_PREFIXES.map(|prefix| prefix.to_owned() + &pair.folder_name());
        if let Some(cached) = self.hub_downloads().into_iter().find(|m| opus_mt_ids.contains(&m.0))
        {
            return Ok(from_hub(cached));
        }

        // A network that blocks the index may still reach the hub.
        let index = Index::get(self);
        if let Ok(index) = &index
            && let Some(folder) = index.download(&pair, progress)?
        {
            return Ok(from_mozilla((pair, folder)));
        }
        for id in opus_mt_ids {
            if let Some(folder) = self.find_on_hub(&id, progress)? {
                return Ok(from_hub((id, folder)));
            }
        }
        index.map_err(|error| anyhow!("OPUS-MT has no model from {from} to {to}, and {error}"))?;
        bail!("neither Mozilla nor OPUS-MT has a model from {from} to {to}; see `pocketmt models`")
    }

    /// Every finished download. This never uses the network.
    pub fn cached_models(&self) -> Vec<CachedModel> {
        let mozilla = mozilla::downloads(self).into_iter().map(from_mozilla);
        mozilla.chain(self.hub_downloads().into_iter().map(from_hub)).collect()
    }

    /// What Mozilla's index has, in order of pair.
    pub fn offered_models(&self) -> Result<Vec<Offer>> {
        Ok(Index::get(self)?.offers())
    }
}

fn from_mozilla((pair, folder): (Pair, PathBuf)) -> CachedModel {
    CachedModel { provider: Provider::Mozilla, name: pair.folder_name(), folder }
}

fn from_hub((name, folder): (String, PathBuf)) -> CachedModel {
    CachedModel { provider: Provider::Hub, name, folder }
}
