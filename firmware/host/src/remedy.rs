//! What would make a model fit on a board that is short of flash or of RAM.

use std::collections::BTreeMap;

use anyhow::Result;
use pocketmt::format::WeightKind;
use pocketmt::{Model, Options};
use pocketmt_converter::ModelBytes;
use pocketmt_firmware::fit;

use crate::Target;
use crate::budget::Size;

pub const SMALLER_MODEL: &str = "use a smaller model";

pub fn flash_remedy(target: &Target, model: &Model) -> String {
    let header = model.header();
    let layers = model.sublayers().into_iter().flatten().flat_map(|s| [s.first, s.second, s.third]);
    let layers =
        weight_bytes(layers.map(|linear| (linear.groups.line, linear.groups.bytes, linear.kind)));
    let tables = [header.encoder.embeddings, header.decoder.embeddings, header.output];
    let tables = weight_bytes(tables.map(|table| (table.runs.line, table.runs.bytes, table.kind)));
    let bytes = model.bytes().len();
    let at_int4 = bytes.saturating_sub(layers.now + tables.now) + layers.at_int4 + tables.at_int4;

    let mut remedies = Vec::new();
    if at_int4 <= target.room {
        remedies.push(format!("convert it with --weights int4 (about {})", Size(at_int4)));
    } else if layers.at_int4 < target.room {
        let weights = if at_int4 < bytes { "--weights int4 and " } else { "" };
        remedies.push(format!("convert it with {weights}--keep-vocab FILE"));
    } else {
        remedies.push(SMALLER_MODEL.into());
    }
    if bytes <= target.firmware.model.bytes {
        let megabytes = target.flash_mb_for(Some(bytes)).next_power_of_two();
        remedies.push(format!("give --flash-mb {megabytes} if the board has that much"));
    }
    remedies.join(" or ")
}

#[derive(Default)]
struct WeightBytes {
    now: usize,
    at_int4: usize,
}

/// Sums sections, given by their place and size. Tied tables are one section, and count once.
fn weight_bytes(sections: impl IntoIterator<Item = (u32, u32, WeightKind)>) -> WeightBytes {
    let distinct: BTreeMap<_, _> =
        sections.into_iter().map(|(line, bytes, kind)| (line, (bytes as usize, kind))).collect();
    let mut total = WeightBytes::default();
    for (bytes, kind) in distinct.into_values() {
        total.now += bytes;
        // With its group's step and base, an int4 weight takes about 4.5 bits.
        total.at_int4 += match kind {
            WeightKind::F16 => bytes / 32 * 9,
            WeightKind::Int8 => bytes / 16 * 9,
            WeightKind::Int4 => bytes,
        };
    }
    total
}

pub fn ram_remedy(model: &Model, buffer_bytes: usize) -> String {
    let greedy = Options { beam: Some(1), ..Options::frugal() };
    if fit(model, greedy, buffer_bytes).is_ok() {
        return "give --beam 1".into();
    }
    let fits = |&tokens: &usize| {
        let shorter = with_max_tokens(model, tokens);
        shorter.is_ok_and(|file| fit(&file.model(), greedy, buffer_bytes).is_ok())
    };
    let beam = if model.header().generation.beam > 1 { " and give --beam 1" } else { "" };
    match [256, 128, 96, 64, 48, 32, 24, 16].into_iter().find(fits) {
        Some(tokens) => format!("convert it with --max-tokens {tokens}{beam}"),
        None => SMALLER_MODEL.into(),
    }
}

/// A model with the shapes that `convert --max-tokens` would give. It is only for measuring.
fn with_max_tokens(model: &Model, tokens: usize) -> Result<ModelBytes> {
    ModelBytes::copy_of(model).with_header(|header| {
        header.encoder.max_tokens = header.encoder.max_tokens.min(tokens as u32);
        header.decoder.max_tokens = header.decoder.max_tokens.min(2 * tokens as u32);
    })
}
