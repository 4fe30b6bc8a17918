//! `pocketmt emulate`

use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Args;
use pocketmt::HostError;
use pocketmt_deploy::{Emulator, Image};
use serde::Serialize;

use crate::engine::with_remedy;
use crate::image::Contents;
use crate::input::Text;
use crate::report::warn_of_cut;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    text: Text,
    #[command(flatten)]
    contents: Contents,
    /// The source language, such as `en`; a model for one pair needs neither language
    #[arg(long, value_name = "LANG")]
    from: Option<String>,
    /// The target language
    #[arg(long, value_name = "LANG")]
    to: Option<String>,
    /// End standard error with a line of JSON, which has the instructions and the RAM used
    #[arg(long)]
    stats: bool,
}

#[derive(Default, Serialize)]
struct Stats {
    source_words: usize,
    output_tokens: u64,
    seconds: f64,
    instructions: u64,
    ram_bytes: u64,
    stack_bytes: u64,
    code_bytes: usize,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (name, lines) = (arguments.text.name(), arguments.text.lines()?);
    arguments.contents.with_image(|image| {
        let mut emulator = start(image, arguments)?;
        let (board, started) = (emulator.client(), Instant::now());
        let mut total = Stats { code_bytes: image.budget.code, ..Stats::default() };
        for line in lines {
            let (number, line) = line?;
            let cannot = || format!("cannot translate line {number} of {name}");
            writeln!(io::stdout(), "{}", board.translate(&line).with_context(cannot)?)?;
            let took = board.stats()?;
            if took.cut_segments > 0 {
                warn_of_cut(number);
            }
            total.source_words += line.split_whitespace().count();
            total.output_tokens += took.output_tokens;
            // With `--stats`, each instruction takes one nanosecond of the board's time.
            total.instructions += took.nanoseconds;
            total.stack_bytes = took.stack_bytes;
            total.ram_bytes = image.budget.statics as u64 + took.stack_bytes + took.buffer_bytes;
        }
        if arguments.stats {
            total.seconds = started.elapsed().as_secs_f64();
            tell!("{}", serde_json::to_string(&total)?);
        }
        Ok(())
    })
}

fn start(image: &Image, Arguments { from, to, stats, .. }: &Arguments) -> Result<Emulator> {
    let model = image.model();
    let pair = model.direction(from.as_deref(), to.as_deref());
    let pair = pair.map_err(|problem| with_remedy(HostError::languages(problem, &model).into()))?;
    let mut emulator = Emulator::start(image, *stats)?;
    if model.languages().pair_count() > 1 {
        emulator.client().set_languages(pair.from, pair.to)?;
    }
    Ok(emulator)
}
