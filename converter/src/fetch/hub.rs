//! Models on the Hugging Face hub, kept in the cache that its own tools use.
//!
//! That cache does not say whether a snapshot is whole, so a receipt in our own cache lists the
//! files of each finished download. With a receipt, the hub is not asked again.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::cache::{Writer, is_plain_name, names_in};
use super::http::{Client, Download, Size};
use super::{Progress, Sources, is_hub_id};
use crate::file_names::is_sentencepiece;

const LARGEST_FILE: u64 = 64 << 30;

/// Needed beside the weights and SentencePiece files, where a model has them.
const SIDE_FILES: [&str; 10] = [
    "README.md",
    "added_tokens.json",
    "config.json",
    "generation_config.json",
    "merges.txt",
    "special_tokens_map.json",
    "target_vocab.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
];

/// The stem and extension of each weight format, best first. The last is CTranslate2's.
const WEIGHT_FORMATS: [(&str, &str); 3] =
    [("model", "safetensors"), ("pytorch_model", "bin"), ("model", "bin")];

#[derive(Deserialize)]
struct Revision {
    sha: String,
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
    size: Option<u64>,
    lfs: Option<LargeFile>,
}

#[derive(Deserialize)]
struct LargeFile {
    sha256: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Receipt {
    commit: String,
    files: Vec<String>,
}

impl Sources {
    /// A local folder with what converting the hub's model `id` needs, downloaded if it must be.
    pub fn hub_folder(&self, id: &str, progress: &dyn Progress) -> Result<PathBuf> {
        ensure!(is_hub_id(id), "{id:?} is not a Hugging Face id; give one like google-t5/t5-small");
        self.find_on_hub(id, progress)?.with_context(|| {
            // The hub refuses a token that has expired even for a public model.
            let remedy = match self.hub_token {
                Some(_) => "and that your token is still good",
                None => "or set HF_TOKEN if it is private",
            };
            format!("the hub has no model {id}; check the name, {remedy}")
        })
    }

    /// `None` if the hub says that there is no such model.
    pub(super) fn find_on_hub(&self, id: &str, progress: &dyn Progress) -> Result<Option<PathBuf>> {
        let repository = Repository { sources: self, id };
        if let Some(folder) = repository.downloaded() {
            return Ok(Some(folder));
        }
        let client = Client::new(self.hub_token.as_deref());
        match repository.latest_revision(&client) {
            Ok(Some(revision)) => repository.download(&client, &revision, progress).map(Some),
            Ok(None) => Ok(repository.left_by_other_tools()),
            Err(error) => repository.left_by_other_tools().map(Some).ok_or(error),
        }
    }

    /// The id and folder of each finished download.
    pub(super) fn hub_downloads(&self) -> Vec<(String, PathBuf)> {
        let download = |receipt: &String| {
            let id = receipt.strip_suffix(".json")?.replace("--", "/");
            let folder = Repository { sources: self, id: &id }.downloaded()?;
            Some((id, folder))
        };
        names_in(&self.cache.join("hub")).iter().filter_map(download).collect()
    }
}

struct Repository<'a> {
    sources: &'a Sources,
    id: &'a str,
}

impl Repository<'_> {
    fn folder_name(&self) -> String {
        format!("models--{}", self.id.replace('/', "--"))
    }

    fn path(&self, inner: &str) -> PathBuf {
        self.sources.hub_cache.join(self.folder_name()).join(inner)
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.path("snapshots").join(commit)
    }

    fn receipt_path(&self) -> PathBuf {
        self.sources.cache.join("hub").join(format!("{}.json", self.id.replace('/', "--")))
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{path}", self.sources.hub.trim_end_matches('/'))
    }

    fn downloaded(&self) -> Option<PathBuf> {
        let receipt: Receipt = serde_json::from_slice(&fs::read(self.receipt_path()).ok()?).ok()?;
        let folder = self.snapshot(&receipt.commit);
        receipt.files.iter().all(|name| folder.join(name).is_file()).then_some(folder)
    }

    /// A snapshot that seems to have all that a model must: weights and a vocabulary.
    fn left_by_other_tools(&self) -> Option<PathBuf> {
        let folder = self.snapshot(fs::read_to_string(self.path("refs/main")).ok()?.trim());
        let present = names_in(&folder);
        let needed = needed_files(present.iter().map(String::as_str).collect())?;
        let is_vocabulary = |name: &&str| is_sentencepiece(name) || name.contains("vocab");
        needed.iter().any(is_vocabulary).then_some(folder)
    }

    fn latest_revision(&self, client: &Client) -> Result<Option<Revision>> {
        ensure!(!self.sources.offline, "{} is not cached; unset HF_HUB_OFFLINE to get it", self.id);
        client.json(&self.url(&format!("api/models/{}/revision/main?blobs=true", self.id)))
    }

    fn download(
        &self,
        client: &Client,
        Revision { sha: commit, siblings }: &Revision,
        progress: &dyn Progress,
    ) -> Result<PathBuf> {
        let id = self.id;
        ensure!(is_plain_name(commit), "the hub gave a bad commit for {id}; check HF_ENDPOINT");
        let files = needed_files(siblings.iter().map(|file| &*file.rfilename).collect())
            .with_context(|| {
                format!("{id} has no safetensors or PyTorch weights; choose another")
            })?;

        let folder = self.snapshot(commit);
        let writer = Writer::lock(&self.sources.hub_cache, &self.folder_name())?;
        for file in siblings.iter().filter(|file| files.contains(&&*file.rfilename)) {
            let name = &file.rfilename;
            let download = Download {
                url: self.url(&format!("{id}/resolve/{commit}/{name}")),
                name: format!("{id}: {name}"),
                gzipped: false,
                size: file.size.map_or(Size::AtMost(LARGEST_FILE), Size::Exactly),
                sha256: file.lfs.as_ref().and_then(|lfs| lfs.sha256.as_deref()),
            };
            if !folder.join(name).is_file() {
                client.save(&download, &writer, &folder.join(name), progress)?;
            }
        }
        writer.write(&self.path("refs/main"), commit.as_bytes())?;

        let files = files.into_iter().map(str::to_owned).collect();
        let receipt = serde_json::to_vec(&Receipt { commit: commit.clone(), files })?;
        // The two caches may be on different disks, and a file cannot be renamed across them.
        Writer::lock(&self.sources.cache.join("hub"), "receipts")?
            .write(&self.receipt_path(), &receipt)?;
        Ok(folder)
    }
}

/// Which of a repository's files a conversion reads; `None` if it has no weights that we read.
fn needed_files(mut names: Vec<&str>) -> Option<Vec<&str>> {
    names.retain(|name| is_plain_name(name));
    let weights = WEIGHT_FORMATS.iter().find_map(|&format| weight_files(&names, format))?;
    names.retain(|name| {
        weights.contains(name)
            || SIDE_FILES.contains(name)
            || is_sentencepiece(name)
            || name.ends_with("_vocabulary.json")
            || name.ends_with("_vocabulary.txt")
    });
    Some(names)
}

/// `model.safetensors`, or else its index and shards such as `model-00001-of-00002.safetensors`.
fn weight_files<'a>(names: &[&'a str], (stem, extension): (&str, &str)) -> Option<Vec<&'a str>> {
    let find = |wanted: String| names.iter().copied().find(|name| *name == wanted);
    if let Some(whole) = find(format!("{stem}.{extension}")) {
        return Some(vec![whole]);
    }
    let index = find(format!("{stem}.{extension}.index.json"))?;
    let is_shard = |name: &&str| name.starts_with(&format!("{stem}-")) && name.ends_with(extension);
    Some(names.iter().copied().filter(is_shard).chain([index]).collect())
}
