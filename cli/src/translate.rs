//! `pocketmt translate`

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Args;
use pocketmt::Engine;
use pocketmt_converter::replace_file;
use serde::Serialize;

use crate::{engine, input};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    text: input::Text,
    /// Write the translation to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// End standard error with a line of JSON: source_words, output_tokens, seconds
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    engine: engine::Arguments,
}

#[derive(Default, Serialize)]
struct Stats {
    source_words: usize,
    output_tokens: usize,
    seconds: f64,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (name, text) = arguments.text.open()?;
    let file = arguments.engine.open()?;
    let model = file.model();
    let engine = engine::new(model, arguments.engine.options(&model), arguments.engine.threads())?;

    let (mut stats, started) = (Stats::default(), Instant::now());
    let work = |out: &mut dyn Write| translate(&engine, &name, text, out, &mut stats);
    match &arguments.output {
        Some(path) => replace_file(path, work)?,
        None => work(&mut io::stdout())?,
    }
    if arguments.stats {
        stats.seconds = started.elapsed().as_secs_f64();
        eprintln!("{}", serde_json::to_string(&stats)?);
    }
    Ok(())
}

fn translate(
    engine: &Engine,
    name: &str,
    text: impl Read,
    out: &mut dyn Write,
    stats: &mut Stats,
) -> Result<()> {
    for translation in engine.translate_stream(text) {
        let translation = translation.with_context(|| format!("cannot translate {name}"))?;
        let written = out.write_all(translation.text.as_bytes()).and_then(|()| out.flush());
        written.context("cannot write the translation")?;
        translation.cut_lines.into_iter().for_each(warn_of_cut);
        stats.source_words += translation.source_words;
        stats.output_tokens += translation.output_tokens;
    }
    Ok(())
}

pub fn warn_of_cut(line: usize) {
    eprintln!("warning: line {line}: the model did not finish, so its output was cut short");
}
