//! Chooses a model for a language pair, and lists what there is to choose from.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};

use super::cache::{Writer, names_in};
use super::mozilla::{self, Index};
use super::{Progress, Sources};

/// The language that joins two models where a pair has none of its own.
pub const PIVOT: &str = "en";

/// What comes before `from-to` in the ids of OPUS-MT models, in the order they are tried.
const OPUS_MT_PREFIXES: [&str; 2] = ["Helsinki-NLP/opus-mt-", "Helsinki-NLP/opus-mt-tc-big-"];

/// Who publishes a model.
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
    /// Where it came from.
    pub provider: Provider,
    /// Mozilla's pair, such as `en-fr`, or the hub's id.
    pub name: String,
    /// Where its files are.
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
    /// The source language.
    pub from: String,
    /// The target language.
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
            // Firefox itself says `zh-Hans` where the index and OPUS-MT say `zh`.
            Ok(code.to_lowercase().replace('-', "_").replace("zh_hans", "zh"))
        };
        Ok(Self { from: tidy(from)?, to: tidy(to)? })
    }

    pub fn folder_name(&self) -> String {
        format!("{}-{}", self.from, self.to)
    }

    fn opus_mt_ids(&self) -> [String; 2] {
        OPUS_MT_PREFIXES.map(|prefix| prefix.to_owned() + &self.folder_name())
    }

    pub fn from_folder_name(name: &str) -> Option<Self> {
        name.split_once('-').and_then(|(from, to)| Self::new(from, to).ok())
    }
}

impl Sources {
    /// A model for the pair: one already cached, else Mozilla's, else OPUS-MT's.
    pub fn model_for(&self, from: &str, to: &str, progress: &dyn Progress) -> Result<CachedModel> {
        let pair = Pair::new(from, to)?;
        if let Some(model) = self.cached_for(&pair) {
            return Ok(model);
        }
        let index = Index::get(self);
        self.download_for(&pair, &index, progress)?.ok_or_else(|| no_model(from, to, &index))
    }

    /// The pair's own model or, if it has none, two that meet in [`PIVOT`].
    pub fn route_for(
        &self,
        from: &str,
        to: &str,
        progress: &dyn Progress,
    ) -> Result<Vec<CachedModel>> {
        let pair = Pair::new(from, to)?;
        if pair.from == PIVOT || pair.to == PIVOT || pair.from == pair.to {
            return Ok(vec![self.model_for(from, to, progress)?]);
        }
        if let Some(model) = self.cached_for(&pair) {
            return Ok(vec![model]);
        }
        let legs = [Pair::new(from, PIVOT)?, Pair::new(PIVOT, to)?];
        // Only the network can tell that a pair has no model. A note of that spares asking again.
        let note = self.cache.join("pivots").join(pair.folder_name());
        let cached: Option<Vec<_>> = legs.iter().map(|leg| self.cached_for(leg)).collect();
        if let Some(models) = cached.clone().filter(|_| note.exists()) {
            return Ok(models);
        }

        let index = Index::get(self);
        match self.download_for(&pair, &index, progress) {
            Ok(Some(model)) => return Ok(vec![model]),
            Ok(None) => {}
            // With no network, two cached models are better than none.
            Err(error) => return cached.filter(|_| index.is_err()).ok_or(error),
        }
        let models = legs.iter().map(|leg| match self.cached_for(leg) {
            Some(model) => Ok(model),
            None => self.download_for(leg, &index, progress)?.ok_or_else(|| {
                let cause = no_model(&leg.from, &leg.to, &index);
                anyhow!("{from} to {to} would have to go through English, but {cause}")
            }),
        });
        let models = models.collect::<Result<_>>()?;
        Writer::lock(&self.cache, "pivots")?.write(&note, &[])?;
        Ok(models)
    }

    fn cached_for(&self, pair: &Pair) -> Option<CachedModel> {
        if let Some(folder) = mozilla::downloaded(self, pair) {
            return Some(from_mozilla((pair.clone(), folder)));
        }
        let ids = pair.opus_mt_ids();
        self.hub_downloads().into_iter().find(|model| ids.contains(&model.0)).map(from_hub)
    }

    fn download_for(
        &self,
        pair: &Pair,
        index: &Result<Index>,
        progress: &dyn Progress,
    ) -> Result<Option<CachedModel>> {
        // A network that blocks the index may still reach the hub.
        if let Ok(index) = index
            && let Some(folder) = index.download(pair, progress)?
        {
            return Ok(Some(from_mozilla((pair.clone(), folder))));
        }
        for id in pair.opus_mt_ids() {
            if let Some(folder) = self.find_on_hub(&id, progress)? {
                return Ok(Some(from_hub((id, folder))));
            }
        }
        Ok(None)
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

fn no_model(from: &str, to: &str, index: &Result<Index>) -> anyhow::Error {
    let model = format!("model from {from} to {to}");
    match index {
        Ok(_) => anyhow!("neither Mozilla nor OPUS-MT has a {model}; see `pocketmt models`"),
        Err(error) => anyhow!("OPUS-MT has no {model}, and {error}"),
    }
}

fn from_mozilla((pair, folder): (Pair, PathBuf)) -> CachedModel {
    CachedModel { provider: Provider::Mozilla, name: pair.folder_name(), folder }
}

fn from_hub((name, folder): (String, PathBuf)) -> CachedModel {
    CachedModel { provider: Provider::Hub, name, folder }
}
