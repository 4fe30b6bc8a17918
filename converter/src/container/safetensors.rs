//! safetensors: the length of a JSON header, the header, then the tensors' bytes.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::span::{CUT_SHORT, Numbers, Span};
use super::tensor::{Element, Tensor};
use super::{Container, Format, text};

#[derive(Deserialize)]
struct Header {
    #[serde(rename = "__metadata__")]
    metadata: Option<BTreeMap<String, String>>,
    #[serde(flatten)]
    tensors: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<usize>,
    data_offsets: (u64, u64),
}

pub(super) fn read(mut file: Span) -> Result<Container> {
    let header_len = file.unsigned::<8>()?;
    let header: Header =
        serde_json::from_slice(&file.advance(header_len)?.to_vec()?).context(CUT_SHORT)?;
    let data = file.rest()?;

    let mut container = Container::new(Format::Safetensors);
    for (name, entry) in header.tensors {
        let tensor = tensor(entry, &data).with_context(|| format!("tensor {name}"))?;
        container.tensors.insert(name, tensor);
    }
    for (key, value) in header.metadata.unwrap_or_default() {
        match container.tensors.get(&value).cloned() {
            // `save_model` keeps one name of a tied tensor, and lists the others here.
            Some(tied) => drop(container.tensors.entry(key).or_insert(tied)),
            None => container.add_attribute(&key, text::plain_value(&value)),
        }
    }
    Ok(container)
}

fn tensor(entry: Entry, data: &Span) -> Result<Tensor> {
    let element = match entry.dtype.as_str() {
        "F64" => Element::F64,
        "F32" => Element::F32,
        "F16" => Element::F16,
        "BF16" => Element::Bf16,
        "I64" => Element::I64,
        "I32" => Element::I32,
        "I16" => Element::I16,
        "I8" => Element::I8,
        "U8" | "BOOL" => Element::U8,
        other => bail!("type {other} is not supported; save the model as f32, f16 or bf16"),
    };
    let (start, end) = entry.data_offsets;
    let bytes = data.slice(start, end.saturating_sub(start))?;
    let tensor = Tensor::new(element, entry.shape, &bytes)?;
    ensure!(tensor.bytes().len() == bytes.len(), CUT_SHORT);
    Ok(tensor)
}
