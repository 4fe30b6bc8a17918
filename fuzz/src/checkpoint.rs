//! One file of a checkpoint is replaced. Whatever is still read must be a network that runs.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;

use pocketmt_converter::float_pass::{self, Example};

use crate::fixtures::{self, Fixture, Scratch};
use crate::{Target, pick};

/// Fixtures, and the file to replace in each.
type Files = &'static [(&'static str, &'static str)];

macro_rules! target {
    ($name:literal, $files:expr) => {
        Target {
            name: $name,
            seeds: || seeds(&$files),
            landmarks: names,
            run: |input| read(&$files, input),
        }
    };
}

pub const SAFETENSORS: Target = target!(
    "safetensors",
    [
        ("annotated-tied", "model.safetensors"),
        ("bart-odd", "model-00001-of-00002.safetensors"),
        ("nllb", "model.safetensors"),
        ("opus-mt-separate", "model.safetensors"),
        ("t5-gated", "model-00002-of-00002.safetensors"),
    ]
);
pub const PYTORCH: Target = target!(
    "pytorch",
    [
        ("annotated", "model.pth"),
        ("annotated-module", "model.pt"),
        ("opus-mt", "pytorch_model.bin"),
        ("torch-module", "model.pt"),
        ("torch-module", "vocab.pkl"),
        ("torch-tutorial", "checkpoint.pt"),
    ]
);
pub const NPZ: Target = target!("npz", [("marian-npz", "opus.best.npz")]);
pub const MARIAN: Target = target!(
    "marian",
    [
        ("firefox", "model.ende.intgemm.alphas.bin.gz"),
        ("firefox-split", "model.ende.intgemm8.bin"),
        ("marian-untied", "model.bin"),
    ]
);
pub const CTRANSLATE2: Target = target!(
    "ctranslate2",
    [
        ("ct2-argos", "model/model.bin"),
        ("ct2-opus-mt", "model.bin"),
        ("ct2-t5", "model.bin"),
        ("ct2-version-2", "model.bin"),
        ("ct2-version-3", "model.bin"),
        ("ct2-version-5", "model.bin"),
    ]
);
/// Settings, indexes and lists of words.
pub const COMPANIONS: Target = target!(
    "companions",
    [
        ("annotated-module", "source_vocab.json"),
        ("bart", "config.json"),
        ("bart", "generation_config.json"),
        ("bart", "merges.txt"),
        ("bart", "vocab.json"),
        ("bart-odd", "tokenizer.json"),
        ("ct2-argos", "metadata.json"),
        ("ct2-argos", "model/config.json"),
        ("ct2-opus-mt", "shared_vocabulary.json"),
        ("ct2-version-2", "source_vocabulary.txt"),
        ("m2m100", "vocab.json"),
        ("marian-npz", "decoder.yml"),
        ("marian-npz", "opus.vocab.yml"),
        ("nllb", "config.json"),
        ("nllb", "tokenizer.json"),
        ("opus-mt", "config.json"),
        ("opus-mt", "tokenizer_config.json"),
        ("opus-mt", "vocab.json"),
        ("opus-mt-separate", "generation_config.json"),
        ("t5", "README.md"),
        ("t5", "config.json"),
        ("t5-gated", "config.json"),
        ("t5-gated", "model.safetensors.index.json"),
    ]
);

fn seeds(files: Files) -> Vec<Vec<u8>> {
    let content = |(name, file)| fs::read(Fixture::named(name).folder.join(file)).unwrap();
    (0..).zip(files).map(|(choice, &file)| [vec![choice], content(file)].concat()).collect()
}

/// Every format keeps its sizes and offsets among names, and weights rarely spell a word.
fn names(input: &[u8]) -> Vec<usize> {
    let is_text = |run: &[u8]| run.iter().all(|byte| matches!(byte, 0 | b' '..=b'~'));
    let sampled = (0..input.len().saturating_sub(8)).step_by(61);
    sampled.filter(|&at| is_text(&input[at..at + 8])).map(|at| at.saturating_sub(32)).collect()
}

fn read(files: Files, input: &[u8]) -> bool {
    thread_local! {
        static COPIES: RefCell<BTreeMap<(&'static str, &'static str), Scratch>> = RefCell::default();
    }
    let (&(name, file), content) = pick(files, input);
    let checkpoint = COPIES.with_borrow_mut(|copies| {
        let copy = copies.entry((name, file)).or_insert_with(|| Scratch::of(name));
        fs::write(copy.path(file), content).unwrap();
        copy.fixture.try_read()
    });
    let Ok(checkpoint) = checkpoint else { return false };
    let source = fixtures::frame(&checkpoint, "rain");
    let example = Example { source, decoder_input: vec![checkpoint.generation.start_token] };
    let states = float_pass::run(&checkpoint.network, &[example], &mut |_, _| {});
    let logits = float_pass::logits(&checkpoint.network, states.view());
    assert!(logits.ncols() >= checkpoint.target_vocabulary.len());
    true
}
