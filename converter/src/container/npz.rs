//! NumPy's `.npz`, in which Marian saves float models: a ZIP archive of `.npy` arrays.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};

use super::span::{CUT_SHORT, Numbers, Span};
use super::tensor::{Element, Tensor};
use super::{Container, Format, marian};

pub(super) fn read(members: BTreeMap<String, Span>) -> Result<Container> {
    let mut container = Container::new(Format::Npz);
    for (name, bytes) in members {
        let name = name.trim_end_matches(".npy");
        let tensor = array(bytes).with_context(|| format!("tensor {name}"))?;
        if name == marian::SETTINGS {
            marian::add_settings(&mut container, tensor.bytes())?;
        } else {
            container.tensors.insert(name.to_owned(), tensor);
        }
    }
    Ok(container)
}

/// The header reads `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
fn array(mut file: Span) -> Result<Tensor> {
    let header_len = match &file.array()? {
        b"\x93NUMPY\x01\x00" => file.unsigned::<2>()?,
        b"\x93NUMPY\x02\x00" | b"\x93NUMPY\x03\x00" => file.unsigned::<4>()?,
        _ => bail!(CUT_SHORT),
    };
    let header = file.advance(header_len)?.to_text()?.replace(' ', "");
    let field = |opening, closing| {
        let (_, after) = header.split_once(opening).context(CUT_SHORT)?;
        after.split(closing).next().context(CUT_SHORT)
    };

    let element = match field("'descr':'", '\'')?.trim_start_matches(['<', '|']) {
        "f8" => Element::F64,
        "f4" => Element::F32,
        "f2" => Element::F16,
        "i8" => Element::I64,
        "i4" => Element::I32,
        "i1" => Element::I8,
        "u1" => Element::U8,
        other => bail!("type {other} is not supported; save the model as float32"),
    };
    let sizes = field("'shape':(", ')')?.split_terminator(',');
    let shape: Vec<usize> = sizes.map(str::parse).collect::<Result<_, _>>().context(CUT_SHORT)?;
    match field("'fortran_order':", ',')? {
        "True" => Tensor::column_major(element, &shape, &file.rest()?),
        _ => Tensor::new(element, shape, &file.rest()?),
    }
}
