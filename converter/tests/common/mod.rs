//! The tiny checkpoints under `fixtures/`, and what their own frameworks compute from them.
//!
//! The scripts in the workspace's `tests/fixtures/` make them.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use clap::{Args, Command, FromArgMatches};
use ndarray::{Array1, Array2};
use pocketmt::tokenizer::Tokenizer;
use pocketmt_converter::checkpoint::Checkpoint;
use pocketmt_converter::family::{self, Hints};
use pocketmt_converter::float_pass::Example;
use pocketmt_converter::network::Matrix;
use pocketmt_converter::vocabulary::Role;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::Deserialize;
use serde_json::{Map, Value};

/// A fixture's `expected.json`.
#[derive(Clone, Deserialize)]
pub struct Fixture {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub folder: PathBuf,
    /// What to convert, within the folder.
    pub checkpoint: PathBuf,
    /// Files that these name are within the folder too.
    pub flags: Vec<String>,
    /// Each as `from>to`. The cases use the first.
    pub directions: Vec<String>,
    pub end_token: u32,
    pub banned_tokens: Vec<u32>,
    pub beam: usize,
    /// The limit under which `generate` ran.
    pub max_new_tokens: Option<usize>,
    pub cases: Vec<Case>,
}

/// A teacher-forced pass.
#[derive(Clone, Deserialize)]
pub struct Case {
    pub text: String,
    /// The ids of `text`, framed.
    pub source: Vec<u32>,
    pub reply: String,
    /// The start token, then the ids of `reply`.
    pub decoder_input: Vec<Option<u32>>,
    /// A row for each decoder input.
    pub logits: Vec<Vec<f32>>,
    /// From `transformers`. The score is the summed log-probability.
    pub greedy: Option<Hypothesis>,
    /// From `transformers`, best first. Each score is divided by the number of tokens.
    pub beam4: Option<Vec<Hypothesis>>,
}

#[derive(Clone, Deserialize)]
pub struct Hypothesis {
    /// Without the start token; with the end token, unless the limit came first.
    pub tokens: Vec<u32>,
    pub score: f32,
}

impl Fixture {
    pub fn all() -> Vec<Self> {
        let entries = fs::read_dir(Self::root()).unwrap().map(|entry| entry.unwrap().path());
        let mut folders: Vec<_> =
            entries.filter(|path| path.join("expected.json").exists()).collect();
        folders.sort();
        assert!(!folders.is_empty());
        folders
            .iter()
            .map(|path| Self::named(path.file_name().unwrap().to_str().unwrap()))
            .collect()
    }

    pub fn named(name: &str) -> Self {
        let folder = Self::root().join(name);
        let expected = fs::read(folder.join("expected.json")).unwrap();
        Self { name: name.into(), folder, ..serde_json::from_slice(&expected).unwrap() }
    }

    fn root() -> PathBuf {
        workspace().join("converter/tests/fixtures")
    }

    pub fn source(&self) -> PathBuf {
        self.folder.join(&self.checkpoint)
    }

    pub fn hints(&self) -> Hints {
        let mut hints = parse_flags(&self.flags);
        for path in [&mut hints.vocab, &mut hints.source_vocab, &mut hints.target_vocab] {
            *path = path.take().map(|path| self.folder.join(path));
        }
        hints
    }

    pub fn try_read(&self) -> Result<Checkpoint> {
        family::read(&self.source(), &self.hints())
    }

    pub fn read(&self) -> Checkpoint {
        self.try_read().unwrap_or_else(|error| panic!("{}: {error:#}", self.name))
    }

    pub fn examples(&self) -> Vec<Example> {
        let example = |case: &Case| Example {
            source: case.source.clone(),
            decoder_input: case.decoder_input.clone(),
        };
        self.cases.iter().map(example).collect()
    }

    /// The rows of every case, stacked.
    pub fn logits(&self) -> Array2<f32> {
        let rows: Vec<_> = self.cases.iter().flat_map(|case| &case.logits).collect();
        Array2::from_shape_fn((rows.len(), rows[0].len()), |(row, token)| rows[row][token])
    }
}

/// A fixture with enough target tokens to get a screen: many rows, most of them near a few planes.
pub fn with_large_vocabulary() -> Checkpoint {
    let mut checkpoint = Fixture::named("annotated").read();
    let network = &mut checkpoint.network;
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut noise =
        |shape| Array2::from_shape_simple_fn(shape, || random.random_range(-1.0..1.0_f32));
    let (tokens, width) = (8201, network.output.values.ncols());
    let values = noise((tokens, 6)).dot(&noise((6, width))) + 0.2 * noise((tokens, width));
    network.output = Arc::new(Matrix { name: "table".into(), values, int8_step: None });
    network.decoder.embeddings = network.output.clone();
    network.output_bias = Array1::from_elem(tokens, -20.0);
    checkpoint
}

/// Other crates borrow this module, so it is found from above.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Outside data, for the second tier.
pub fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("POCKETMT_DATA").expect("set POCKETMT_DATA")).join(path)
}

pub fn parse_flags(flags: &[String]) -> Hints {
    let command = Hints::augment_args(Command::new("convert").no_binary_name(true));
    Hints::from_arg_matches(&command.try_get_matches_from(flags).unwrap()).unwrap()
}

/// The ids of `text`, framed for the checkpoint's first direction.
pub fn frame(checkpoint: &Checkpoint, text: &str) -> Vec<u32> {
    let direction = &checkpoint.directions[0];
    let ids = checkpoint.source_vocabulary.encode([text]).unwrap();
    [&direction.source_prefix[..], &ids, &direction.source_suffix].concat()
}

pub fn decode(checkpoint: &Checkpoint, ids: impl IntoIterator<Item = u32>) -> String {
    let decode = |tokenizer: Tokenizer| {
        let (mut decoder, mut text) = (tokenizer.decoder(), String::new());
        ids.into_iter().for_each(|id| decoder.push(id, &mut text).unwrap());
        decoder.finish(&mut text).unwrap();
        text
    };
    checkpoint.target_vocabulary.with_tokenizer(Role::Target, decode).unwrap()
}

/// A copy of a fixture that a test may change.
pub struct Scratch {
    pub fixture: Fixture,
    _folder: tempfile::TempDir,
}

impl Scratch {
    pub fn of(name: &str) -> Self {
        let (original, folder) = (Fixture::named(name), tempfile::tempdir().unwrap());
        copy_folder(&original.folder, folder.path());
        Self { fixture: Fixture { folder: folder.path().into(), ..original }, _folder: folder }
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.fixture.folder.join(file)
    }

    pub fn flags(mut self, flags: &str) -> Self {
        self.fixture.flags = flags.split_whitespace().map(String::from).collect();
        self
    }

    pub fn write(self, file: &str, bytes: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(file), bytes).unwrap();
        self
    }

    pub fn remove(self, file: &str) -> Self {
        fs::remove_file(self.path(file)).unwrap();
        self
    }

    pub fn edit(self, file: &str, change: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut bytes = fs::read(self.path(file)).unwrap();
        change(&mut bytes);
        self.write(file, bytes)
    }

    /// Replaces every occurrence, of which there must be one at least.
    pub fn replace(self, file: &str, old: &str, new: &str) -> Self {
        self.edit(file, |bytes| {
            let find =
                |bytes: &[u8]| bytes.windows(old.len()).position(|run| run == old.as_bytes());
            assert!(find(bytes).is_some(), "{old}");
            let mut from = 0;
            while let Some(at) = find(&bytes[from..]) {
                bytes.splice(from + at..from + at + old.len(), new.bytes());
                from += at + new.len();
            }
        })
    }

    /// Changes the entries of the header of `model.safetensors`.
    pub fn edit_header(self, change: impl FnOnce(&mut Map<String, Value>)) -> Self {
        self.edit("model.safetensors", |bytes| {
            let end = 8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
            let mut header = serde_json::from_slice(&bytes[8..end]).unwrap();
            change(&mut header);
            let header = serde_json::to_vec(&header).unwrap();
            *bytes = [&(header.len() as u64).to_le_bytes()[..], &header, &bytes[end..]].concat();
        })
    }
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy_folder(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}
