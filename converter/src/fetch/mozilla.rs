//! The models of Firefox Translations, which Mozilla lists in one JSON index.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::cache::{Writer, names_in};
use super::http::{Client, Download, Size};
use super::pair::Pair;
use super::{Offer, Progress, Sources};

const LARGEST_VOCABULARY: u64 = 64 << 20;
const LARGEST_MODEL: u64 = 4 << 30;

/// The index names no licence, so this tells the converter and the curious.
const MODEL_CARD: &str = "---\nlicense: mpl-2.0\n---\nA Firefox Translations model, by Mozilla.\n";

/// Best first. Anything else comes last.
const STATUSES: [&str; 4] = ["Release Desktop", "Release", "Release Android", "Nightly"];
const ARCHITECTURES: [&str; 3] = ["base", "base-memory", "tiny"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct IndexFile {
    base_url: String,
    /// Read one by one, so that an entry of a new shape does not hide the others.
    models: BTreeMap<String, Vec<serde_json::Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    architecture: String,
    release_status: Option<String>,
    source_language: String,
    target_language: String,
    files: Files,
}

#[derive(Deserialize)]
struct Files {
    model: Weights,
    #[serde(flatten)]
    vocabularies: Vocabularies,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Weights {
    path: String,
    uncompressed_size: Option<u64>,
    uncompressed_hash: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Vocabularies {
    Split { src_vocab: Vocabulary, trg_vocab: Vocabulary },
    Shared { vocab: Vocabulary },
}

#[derive(Deserialize)]
struct Vocabulary {
    path: String,
}

impl Entry {
    /// Lower is better.
    fn rank(&self) -> (usize, usize) {
        let rank = |order: &[&str], name: &str| order.iter().take_while(|n| **n != name).count();
        let status = self.release_status.as_deref().unwrap_or_default();
        (rank(&STATUSES, status), rank(&ARCHITECTURES, &self.architecture))
    }
}

/// The best model for each pair.
pub struct Index<'a> {
    sources: &'a Sources,
    client: Client,
    base_url: String,
    entries: BTreeMap<Pair, Entry>,
}

impl<'a> Index<'a> {
    pub fn get(sources: &'a Sources) -> Result<Self> {
        ensure!(!sources.offline, "Mozilla's index is out of reach; unset HF_HUB_OFFLINE");
        let (client, url) = (Client::new(None), &sources.mozilla_index);
        let file: IndexFile = (client.json(url)?)
            .with_context(|| format!("there is no index at {url}; set POCKETMT_INDEX to one"))?;

        let listed = file.models.into_values().flatten();
        let mut listed: Vec<Entry> =
            listed.filter_map(|v| serde_json::from_value(v).ok()).collect();
        listed.sort_by_key(Entry::rank);
        let mut entries = BTreeMap::new();
        for entry in listed {
            if let Ok(pair) = Pair::new(&entry.source_language, &entry.target_language) {
                entries.entry(pair).or_insert(entry);
            }
        }
        Ok(Self { sources, client, base_url: file.base_url, entries })
    }

    pub fn offers(self) -> Vec<Offer> {
        let offer = |(pair, entry): (Pair, Entry)| Offer {
            from: pair.from,
            to: pair.to,
            architecture: entry.architecture.replace(char::is_control, ""),
            bytes: entry.files.model.uncompressed_size,
        };
        self.entries.into_iter().map(offer).collect()
    }

    /// `None` if the index lacks the pair. Files get names of our own, never the index's.
    pub fn download(&self, pair: &Pair, progress: &dyn Progress) -> Result<Option<PathBuf>> {
        let Some(Entry { files, .. }) = self.entries.get(pair) else { return Ok(None) };
        let writer = Writer::lock(&root(self.sources), &pair.folder_name())?;
        if let Some(folder) = downloaded(self.sources, pair) {
            return Ok(Some(folder));
        }

        let folder = root(self.sources).join(pair.folder_name());
        let save = |path: &str, name: String, size, sha256| {
            let url = format!("{}/{path}", self.base_url.trim_end_matches('/'));
            let title = format!("Mozilla {}: {name}", pair.folder_name());
            let download = Download { url, name: title, gzipped: true, size, sha256 };
            self.client.save(&download, &writer, &folder.join(name), progress)
        };
        // What a broken download left may belong to another entry.
        std::fs::remove_dir_all(&folder).ok();
        let vocabularies = match &files.vocabularies {
            Vocabularies::Shared { vocab } => vec![("vocab", vocab)],
            Vocabularies::Split { src_vocab, trg_vocab } => {
                vec![("srcvocab", src_vocab), ("trgvocab", trg_vocab)]
            }
        };
        for (role, Vocabulary { path }) in vocabularies {
            let name = format!("{role}.{}{}.spm", pair.from, pair.to);
            save(path, name, Size::AtMost(LARGEST_VOCABULARY), None)?;
        }
        writer.write(&folder.join("README.md"), MODEL_CARD.as_bytes())?;
        // The weights come last, so a folder that has them is whole.
        let Weights { path, uncompressed_size, uncompressed_hash } = &files.model;
        let size = uncompressed_size.filter(|&size| size <= LARGEST_MODEL);
        let size = size.map_or(Size::AtMost(LARGEST_MODEL), Size::Exactly);
        save(path, weights_name(pair), size, uncompressed_hash.as_deref())?;
        Ok(Some(folder))
    }
}

pub fn downloaded(sources: &Sources, pair: &Pair) -> Option<PathBuf> {
    let folder = root(sources).join(pair.folder_name());
    folder.join(weights_name(pair)).is_file().then_some(folder)
}

pub fn downloads(sources: &Sources) -> Vec<(Pair, PathBuf)> {
    let pairs = names_in(&root(sources)).into_iter().filter_map(|n| Pair::from_folder_name(&n));
    pairs.filter_map(|pair| downloaded(sources, &pair).map(|folder| (pair, folder))).collect()
}

fn root(sources: &Sources) -> PathBuf {
    sources.cache.join("mozilla")
}

fn weights_name(pair: &Pair) -> String {
    format!("model.{}{}.intgemm.alphas.bin", pair.from, pair.to)
}
