//! Gets models from the Hugging Face hub and from Mozilla, and keeps them for use offline.

mod cache;
mod http;
mod hub;
mod mozilla;
mod pair;

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use etcetera::base_strategy::{Xdg, choose_native_strategy};

pub use pair::{CachedModel, Offer, PIVOT, Provider};

const HUB: &str = "https://huggingface.co";
const MOZILLA_INDEX: &str = "https://storage.googleapis.com/\
    moz-fx-translations-data--303e-prod-translations-data/db/models.json";
const NO_HOME: &str = "cannot find your home folder; set HOME";

/// Hears of each download. `()` hears nothing.
pub trait Progress {
    /// A download of `size` bytes begins.
    fn start(&self, name: &str, size: Option<u64>);
    /// This many more bytes have arrived.
    fn advance(&self, bytes: u64);
    /// The download has ended, whether well or not.
    fn finish(&self) {}
}

impl Progress for () {
    fn start(&self, _: &str, _: Option<u64>) {}
    fn advance(&self, _: u64) {}
}

/// Where models come from and where they are kept.
#[derive(Clone)]
pub struct Sources {
    /// Our own cache. `hub/` and `mozilla/` in it belong to this module.
    pub cache: PathBuf,
    /// The address of Mozilla's `models.json`.
    pub mozilla_index: String,
    /// The address of the Hugging Face hub.
    pub hub: String,
    /// The cache that Hugging Face's own tools use.
    pub hub_cache: PathBuf,
    pub hub_token: Option<String>,
    /// Never use the network.
    pub offline: bool,
}

impl Sources {
    /// The defaults, as changed by the variables that `docs/downloads.md` lists.
    pub fn from_env() -> Result<Self> {
        let hub_home = match path_variable("HF_HOME") {
            Some(home) => home,
            None => Xdg::new().context(NO_HOME)?.cache_dir().join("huggingface"),
        };
        let saved_token = || std::fs::read_to_string(hub_home.join("token")).ok();
        let is_true = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
        Ok(Self {
            cache: cache_folder()?,
            mozilla_index: variable("POCKETMT_INDEX").unwrap_or_else(|| MOZILLA_INDEX.to_owned()),
            hub: variable("HF_ENDPOINT").unwrap_or_else(|| HUB.to_owned()),
            hub_cache: path_variable("HF_HUB_CACHE").unwrap_or_else(|| hub_home.join("hub")),
            hub_token: variable("HF_TOKEN").or_else(saved_token).map(|token| token.trim().into()),
            offline: variable("HF_HUB_OFFLINE").is_some_and(is_true),
        })
    }
}

/// `POCKETMT_CACHE`, or else `pocketmt` in the platform's user cache. It may not exist yet.
pub fn cache_folder() -> Result<PathBuf> {
    match path_variable("POCKETMT_CACHE") {
        Some(folder) => Ok(folder),
        None => Ok(choose_native_strategy().context(NO_HOME)?.cache_dir().join("pocketmt")),
    }
}

/// [`Sources::hub_folder`] with the sources of the environment.
pub fn hub_folder(id: &str, progress: &dyn Progress) -> Result<PathBuf> {
    Sources::from_env()?.hub_folder(id, progress)
}

/// Whether `id` has the form of a Hugging Face id: `name` or `owner/name`.
pub fn is_hub_id(id: &str) -> bool {
    id.split('/').count() <= 2 && !id.contains("--") && id.split('/').all(cache::is_plain_name)
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
