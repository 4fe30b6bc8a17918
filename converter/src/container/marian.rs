//! Marian's binary format: all the headers, all the names, all the shapes, then the data.

use anyhow::{Context, Result, bail};

use super::span::{Numbers, Span};
use super::tensor::{Element, Tensor};
use super::{Container, Format, text};

/// The item that holds the model's settings, in `.npz` files too.
pub(super) const SETTINGS: &str = "special:model.yml";

struct Header {
    name_len: u64,
    kind: u64,
    rank: u64,
    data_len: u64,
}

pub(super) fn read(mut file: Span) -> Result<Container> {
    let _version = file.unsigned::<8>()?;
    let count = file.unsigned::<8>()?;
    let headers = (0..count).map(|_| header(&mut file)).collect::<Result<Vec<_>>>()?;
    let names = headers.iter().map(|header| file.advance(header.name_len)?.to_text());
    let names = names.collect::<Result<Vec<_>>>()?;
    let shapes = headers.iter().map(|header| file.shape(header.rank));
    let shapes = shapes.collect::<Result<Vec<_>>>()?;
    let gap = file.unsigned::<8>()?;
    file.advance(gap)?;

    let mut container = Container::new(Format::Marian);
    for ((header, name), shape) in headers.iter().zip(names).zip(shapes) {
        let data = file.advance(header.data_len)?;
        if name == SETTINGS {
            add_settings(&mut container, &data)?;
        } else {
            let tensor = tensor(&name, header.kind, shape, &data);
            let tensor = tensor.with_context(|| format!("tensor {name}"))?;
            container.tensors.insert(name, tensor);
        }
    }
    Ok(container)
}

pub(super) fn add_settings(container: &mut Container, yaml: &Span) -> Result<()> {
    container.attributes.extend(text::yaml_entries(&yaml.to_text()?).context(SETTINGS)?);
    Ok(())
}

fn header(file: &mut Span) -> Result<Header> {
    let mut next = || file.unsigned::<8>();
    Ok(Header { name_len: next()?, kind: next()?, rank: next()?, data_len: next()? })
}

fn tensor(name: &str, kind: u64, shape: Vec<usize>, data: &Span) -> Result<Tensor> {
    let element = match kind {
        0x404 => return Tensor::new(Element::F32, shape, data),
        0x402 => return Tensor::new(Element::F16, shape, data),
        0x4101 => Element::I8,
        0x4102 => Element::I16,
        _ => {
            bail!("type {kind:#x} is packed for one kind of CPU; convert the model's .npz instead")
        }
    };
    // Quantizing transposes the bytes of all but the embeddings, and leaves the shape as it was.
    let tensor = match name.contains("Wemb") {
        true => Tensor::new(element, shape, data)?,
        false => Tensor::column_major(element, &shape, data)?,
    };
    let multiplier = f32::from_le_bytes(data.slice(tensor.bytes().len(), 4)?.array()?);
    tensor.with_multipliers(vec![multiplier])
}
