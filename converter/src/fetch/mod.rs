//! Gets models from the Hugging Face hub and from Mozilla, and keeps them for use offline.

mod cache;
mod http;
mod hub;
mod mozilla;
mod pair;

use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs};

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
    /// For private and gated models.
    pub hub_token: Option<String>,
    /// Never use the network.
    pub offline: bool,
}

impl Sources {
    /// The defaults, as changed by the variables that `docs/downloads.md` lists.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(&|name| env::var_os(name))
    }

    /// Hugging Face's variables mean what they do to its own client, their older names included.
    fn from_variables(lookup: &dyn Fn(&str) -> Option<OsString>) -> Result<Self> {
        let first = |names: &[&str]| names.iter().flat_map(|name| lookup(name)).find(is_set);
        let text = |names: &[&str]| first(names)?.into_string().ok();
        let path = |names: &[&str]| first(names).map(with_home);
        let is_on = |names: &[&str]| {
            text(names).is_some_and(|it| ["1", "on", "yes", "true"].contains(&&*it.to_lowercase()))
        };
        let hub_home = match path(&["HF_HOME"]) {
            Some(home) => home,
            None => Xdg::new().context(NO_HOME)?.cache_dir().join("huggingface"),
        };
        let token_file = path(&["HF_TOKEN_PATH"]).unwrap_or_else(|| hub_home.join("token"));
        let token = (!is_on(&["HF_HUB_DISABLE_IMPLICIT_TOKEN"])).then(|| {
            text(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"])
                .or_else(|| fs::read_to_string(token_file).ok())
        });
        Ok(Self {
            cache: cache_folder()?,
            mozilla_index: text(&["POCKETMT_INDEX"]).unwrap_or_else(|| MOZILLA_INDEX.to_owned()),
            hub: text(&["HF_ENDPOINT"]).unwrap_or_else(|| HUB.to_owned()),
            hub_cache: path(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"])
                .unwrap_or_else(|| hub_home.join("hub")),
            hub_token: token.flatten().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()),
            offline: is_on(&["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"]),
        })
    }
}

/// `POCKETMT_CACHE`, or else `pocketmt` in the platform's user cache. It may not exist yet.
pub fn cache_folder() -> Result<PathBuf> {
    match env::var_os("POCKETMT_CACHE").filter(is_set) {
        Some(folder) => Ok(with_home(folder)),
        None => Ok(choose_native_strategy().context(NO_HOME)?.cache_dir().join("pocketmt")),
    }
}

/// Whether `id` has the form of a Hugging Face id: `name` or `owner/name`.
pub fn is_hub_id(id: &str) -> bool {
    id.split('/').count() <= 2 && !id.contains("--") && id.split('/').all(cache::is_plain_name)
}

fn is_set(value: &OsString) -> bool {
    !value.is_empty()
}

/// No shell has expanded a `~` that comes from a settings file.
fn with_home(path: OsString) -> PathBuf {
    let path = PathBuf::from(path);
    let expanded = path.strip_prefix("~").ok().and_then(|rest| Some(env::home_dir()?.join(rest)));
    expanded.unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are those of `constants.py` and `utils/_auth.py` in huggingface_hub 2.9.
    #[test]
    fn variables_are_read_as_hugging_faces_client_reads_them() {
        let home = tempfile::tempdir().unwrap();
        let [blank, other] = ["token", "other"].map(|name| home.path().join(name));
        fs::write(blank, "\n").unwrap();
        fs::write(&other, "saved\r\n").unwrap();
        let with = |variables: &[(&str, &str)]| {
            let lookup = |name: &str| match variables.iter().find(|(set, _)| *set == name) {
                Some((_, value)) => Some(value.into()),
                None => (name == "HF_HOME").then(|| home.path().into()),
            };
            Sources::from_variables(&lookup).unwrap()
        };
        let token = |variables| with(variables).hub_token.unwrap_or_else(|| "none".into());
        let elsewhere = [("HF_TOKEN_PATH", other.to_str().unwrap())];
        assert_eq!(token(&[]), "none");
        assert_eq!(token(&elsewhere), "saved");
        assert_eq!(token(&[("HF_TOKEN", ""), ("HUGGING_FACE_HUB_TOKEN", "old")]), "old");
        assert_eq!(token(&[("HF_TOKEN", "a"), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")]), "none");

        assert_eq!(with(&[]).hub_cache, home.path().join("hub"));
        let cache = with(&[("HUGGINGFACE_HUB_CACHE", "~/models")]).hub_cache;
        assert_eq!(cache, env::home_dir().unwrap().join("models"));
        assert!(with(&[("TRANSFORMERS_OFFLINE", "ON")]).offline);
        assert!(!with(&[("HF_HUB_OFFLINE", "0"), ("TRANSFORMERS_OFFLINE", "1")]).offline);
    }
}
