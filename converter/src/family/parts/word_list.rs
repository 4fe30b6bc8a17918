//! Words in order of id, from any of the ways that people save them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::side::Side;
use crate::container::{Container, text};
use crate::file_names::{extension, plain_name};
use crate::flag_error::flag_error;

/// A list shorter than this cannot hold even the special tokens.
const SHORTEST: usize = 4;

pub fn read(path: &Path, side: Side) -> Result<Vec<String>> {
    let words = match extension(&plain_name(path)) {
        "json" => from_json(text::read_json(path)?, side),
        "yml" | "yaml" => by_id(text::read_yaml(path)?),
        "pt" | "pth" | "pkl" | "pickle" | "ckpt" | "tar" | "safetensors" => {
            choose(&lists_in(&Container::open(path)?.attributes), side)
        }
        _ => Ok(from_lines(&text::read(path)?)),
    };
    words.with_context(|| format!("cannot read a vocabulary from {}", path.display()))
}

/// The lists of words among a checkpoint's attributes, by path.
pub fn lists_in(attributes: &BTreeMap<String, Value>) -> Vec<(&str, Vec<String>)> {
    let lists = attributes.iter().filter_map(|(path, value)| Some((path.as_str(), words(value)?)));
    lists.filter(|(_, words)| words.len() >= SHORTEST).collect()
}

/// One word a line. If every line also has a tab, what follows it is a count or a score.
fn from_lines(text: &str) -> Vec<String> {
    let lines = text.trim_end_matches(['\r', '\n']).lines();
    let first_columns: Option<Vec<_>> =
        lines.clone().map(|line| Some(line.split_once('\t')?.0)).collect();
    first_columns.unwrap_or_else(|| lines.collect()).into_iter().map(String::from).collect()
}

fn from_json(value: Value, side: Side) -> Result<Vec<String>> {
    match value {
        Value::Object(entries)
            if entries.values().any(|value| value.is_array() || value.is_object()) =>
        {
            let lists =
                entries.iter().filter_map(|(key, value)| Some((key.as_str(), words(value)?)));
            choose(&lists.collect::<Vec<_>>(), side)
        }
        Value::Object(entries) => by_id(entries.into_iter().collect()),
        list => words(&list).context("it is neither a list of words nor a dict of them"),
    }
}

fn words(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Array(items) => items.iter().map(|item| Some(item.as_str()?.to_owned())).collect(),
        Value::Object(entries) => by_id(entries.clone().into_iter().collect()).ok(),
        _ => None,
    }
}

/// A dict from word to id, or from id to word. An id that no word has gets an empty one.
fn by_id(entries: Vec<(String, Value)>) -> Result<Vec<String>> {
    // Room for the gaps that words lost to duplicates leave, and no more.
    let limit = 2 * entries.len() as u64;
    let mut words = Vec::new();
    for (key, value) in entries {
        let (id, word) = match (key.parse(), value) {
            (_, Value::Number(id)) => (id.as_u64(), key),
            (Ok(id), Value::String(word)) => (Some(id), word),
            _ => (None, key),
        };
        let id =
            id.filter(|&id| id < limit).with_context(|| format!("`{word}` has no usable id"))?;
        let id = id as usize;
        words.resize(words.len().max(id + 1), String::new());
        ensure!(words[id].is_empty(), "`{word}` and `{}` share id {id}", words[id]);
        words[id] = word;
    }
    Ok(words)
}

/// The list that a file of several holds for one side: named for it, or in a (source, target) pair.
fn choose(lists: &[(&str, Vec<String>)], side: Side) -> Result<Vec<String>> {
    // The lists whose paths pass `test` must all be the same, as `itos` and `stoi` are.
    let agreed = |test: &dyn Fn(&str) -> bool| {
        let mut chosen = lists.iter().filter(|(path, _)| test(path)).map(|(_, words)| words);
        chosen.next().filter(|&first| chosen.all(|other| other == first)).cloned()
    };
    let place = side.pick("0", "1");
    let chosen = agreed(&|path| Side::named_by(path) == Some(side))
        .or_else(|| agreed(&|path| Side::named_by(path).is_none()))
        .or_else(|| agreed(&|path| path.split('.').next() == Some(place)));
    match (chosen, lists) {
        (Some(words), _) => Ok(words),
        (None, []) => bail!("it holds no list of words, nor a dict that numbers them from 0"),
        (None, _) => bail!(flag_error!(
            "none of its lists is clearly the {side} side's; save that one alone and give it with \
             --{side}-vocab"
        )),
    }
}
