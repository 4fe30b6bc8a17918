//! `pocketmt inspect`

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use pocketmt::format::{StackRecord, SublayerKind, SublayerRecord, VERSION};
use pocketmt::{Model, ModelFile, Options};
use serde_json::{Value, json};

use crate::engine::cannot_open;
use crate::report;

#[derive(Args)]
pub struct Arguments {
    /// A .pmt file
    model: PathBuf,
    /// Give the memory for this beam [default: the model's authors' choice]
    #[arg(long, value_name = "N")]
    beam: Option<usize>,
    /// Give the memory for this batch
    #[arg(long, value_name = "N", default_value = "1")]
    batch: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let file = ModelFile::open(&arguments.model).with_context(|| cannot_open(&arguments.model))?;
    report::print(&describe(&file.model(), arguments)?, arguments.json)
}

fn describe(model: &Model, &Arguments { beam, batch, .. }: &Arguments) -> Result<Value> {
    let header = model.header();
    let (shape, screen) = (&header.architecture, &header.screen);
    let [encoder, decoder] = model.sublayers();
    let stack = |record: &StackRecord, sublayers: &[SublayerRecord]| {
        let count = |kind| sublayers.iter().filter(|sublayer| sublayer.kind == kind).count();
        json!({
            "layers": count(SublayerKind::FeedForward),
            "mixer": if count(SublayerKind::Ssru) > 0 { "ssru" } else { "attention" },
            "positions": if record.positions.rows == 0 { "relative" } else { "absolute" },
            "vocabulary": record.embeddings.rows,
            "max_tokens": record.max_tokens,
        })
    };
    let linears = encoder.iter().chain(decoder).flat_map(|s| [s.first, s.second, s.third]);
    let kinds = linears.filter(|linear| linear.inputs != 0).map(|linear| linear.kind);
    let tables = [header.encoder.embeddings, header.decoder.embeddings, header.output];
    let mut matrices = BTreeMap::new();
    for kind in kinds.chain(tables.map(|table| table.kind)) {
        *matrices.entry(name_of(kind)).or_insert(0) += 1;
    }
    let screen_bytes =
        [screen.projection, screen.preview].map(|m| m.groups.bytes + m.factors.bytes);
    let ram = |options| model.buffer_size(&Options { beam, batch, ..options });
    Ok(json!({
        "origin": model.origin(),
        "licence": model.licence(),
        "languages": match model.languages().independent() {
            Some([from, to]) => json!({"from": Vec::from_iter(from), "to": Vec::from_iter(to)}),
            None => model.directions().map(|pair| pair.to_string()).collect(),
        },
        "format_version": VERSION,
        "file_bytes": model.bytes().len(),
        "tokenizer_bytes": header.source_tokenizer.bytes + match header.target_tokenizer {
            shared if shared == header.source_tokenizer => 0,
            own => own.bytes,
        },
        "ram_bytes": ram(Options::default())?,
        "frugal_ram_bytes": ram(Options::frugal())?,
        "beam": beam.unwrap_or(header.generation.beam as usize),
        "width": shape.width,
        "heads": shape.heads,
        "norm": format!("{} {}", name_of(shape.norm_placement), name_of(shape.norm_kind)),
        "activation": name_of(shape.activation),
        "encoder": stack(&header.encoder, encoder),
        "decoder": stack(&header.decoder, decoder),
        "matrices": matrices,
        "cache": name_of(shape.cache),
        "screen": (screen.candidates != 0).then(|| json!({
            "rank": screen.preview.inputs,
            "candidates": screen.candidates,
            "bytes": screen_bytes.iter().sum::<u32>(),
        })),
    }))
}

/// One of the format's choices, as users spell it.
fn name_of(choice: impl Debug) -> String {
    format!("{choice:?}").to_lowercase()
}
