//! `pocketmt bench`

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use pocketmt::Engine;
use serde_json::json;

use crate::{engine, input, report};

/// English prose. No translation is ever cached, so repeating it is as much work as new text.
const SAMPLE: &str = include_str!("../assets/sample.txt");

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// Sentences in the model's source language, one to a line [default: some in English]
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Measure only this
    #[arg(long)]
    mode: Option<Mode>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: engine::Arguments,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// All lines in one call
    Bulk,
    /// One call for each line, on one thread
    Latency,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let text = arguments.input.as_deref().map_or_else(|| Ok(SAMPLE.repeat(12)), input::read)?;
    let words = text.split_whitespace().count();
    ensure!(words > 0, "the input has no words to translate");
    let speed = |seconds: f64| (words as f64 / seconds).round() as u64;
    let milliseconds = |seconds: f64| (seconds * 1e5).round() / 100.0;

    let started = Instant::now();
    let bulk = arguments.engine.open(arguments.engine.options()?)?;
    let (options, &[model]) = (bulk.options(), &bulk.models().collect::<Vec<_>>()[..]) else {
        bail!("this command runs one model, not two in a row; name it with -m");
    };
    let single =
        bulk.with(|options| (options.batch, options.threads) = (Some(1), NonZero::new(1)))?;
    single.translate("The weather is nice today.")?;
    let mut report = json!({
        "model": model.origin(),
        "kernels": options.kernels.name(),
        "beam": options.beam.unwrap_or(model.header().generation.beam as usize),
        "source_words": words,
        "load_ms": milliseconds(started.elapsed().as_secs_f64()),
    });

    let time = |engine: &Engine, text| {
        let started = Instant::now();
        engine.translate(text).map(|_| started.elapsed().as_secs_f64())
    };
    if arguments.mode != Some(Mode::Latency) {
        let seconds = time(&bulk, &text)?;
        let (threads, batch) = (options.threads, options.batch);
        report["bulk"] =
            json!({ "words_per_s": speed(seconds), "threads": threads, "batch": batch });
    }
    if arguments.mode != Some(Mode::Bulk) {
        let mut seconds =
            text.lines().map(|line| time(&single, line)).collect::<Result<Vec<_>, _>>()?;
        seconds.sort_by(f64::total_cmp);
        let (total, median) = (seconds.iter().sum(), seconds[seconds.len() / 2]);
        report["latency"] =
            json!({ "words_per_s": speed(total), "median_ms": milliseconds(median) });
    }
    report::print(&report, arguments.json)
}
