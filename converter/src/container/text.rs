//! The text files that lie beside weights: JSON and flat YAML, gzipped or not.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use yaml_rust2::parser::{Event, Parser};

use super::Span;

pub(crate) fn read(path: &Path) -> Result<String> {
    let bytes = Span::open(path)?.to_vec()?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{} is not text; save it as UTF-8", path.display());
    Ok(text.into_owned())
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read(path)?).with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn read_yaml(path: &Path) -> Result<Vec<(String, Value)>> {
    yaml_entries(&read(path)?).with_context(|| format!("cannot read {}", path.display()))
}

/// The top-level entries that hold a scalar or a list of scalars.
///
/// Keys stay as they are spelt: in a vocabulary, `null`, `true` and `1e3` are words like any other.
pub(super) fn yaml_entries(yaml: &str) -> Result<Vec<(String, Value)>> {
    let mut parser = Parser::new_from_str(yaml);
    let mut entries = Vec::new();
    let (mut depth, mut key, mut list) = (0, None, None);
    loop {
        let value = match (parser.next_token()?.0, depth) {
            (Event::StreamEnd, _) => return Ok(entries),
            (event @ (Event::SequenceStart(..) | Event::MappingStart(..)), _) => {
                depth += 1;
                list = matches!((event, depth), (Event::SequenceStart(..), 2)).then(Vec::new);
                continue;
            }
            (Event::SequenceEnd | Event::MappingEnd, _) => {
                depth -= 1;
                if depth != 1 {
                    continue;
                }
                list.take().map_or(Value::Null, Value::Array)
            }
            (Event::Scalar(text, ..), 1) if key.is_none() => {
                key = Some(text);
                continue;
            }
            (Event::Scalar(text, ..), 1) => plain_value(&text),
            (Event::Alias(_), 1) => Value::Null,
            (Event::Scalar(text, ..), _) => {
                list.iter_mut().for_each(|list| list.push(plain_value(&text)));
                continue;
            }
            _ => continue,
        };
        entries.extend(key.take().map(|key| (key, value)));
    }
}

/// What a string spells, in JSON or as Python prints it; failing that, the string.
pub(super) fn plain_value(text: &str) -> Value {
    match text {
        "True" => true.into(),
        "False" => false.into(),
        _ => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
    }
}
