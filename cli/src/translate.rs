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
    /// What to translate, each as a line [default: standard input]
    #[arg(conflicts_with = "input")]
    text: Vec<String>,
    /// Read the text from a file
    #[arg(short, long, value_name = "FILE")]
    input: Option<PathBuf>,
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
    let (name, text): (String, Box<dyn Read>) = match &arguments.input {
        Some(path) => (path.display().to_string(), Box::new(input::open(path)?)),
        None if arguments.text.is_empty() => {
            ("standard input".into(), Box::new(input::decoded(io::stdin())))
        }
        None => ("the text".into(), Box::new(io::Cursor::new(arguments.text.join("\n") + "\n"))),
    };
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
        for line in translation.cut_lines {
            eprintln!(
                "warning: line {line}: the model did not finish, so its output was cut short"
            );
        }
        stats.source_words += translation.source_words;
        stats.output_tokens += translation.output_tokens;
    }
    Ok(())
}
