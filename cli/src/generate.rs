//! `pocketmt generate`

use std::io::{self, Write};
use std::ops::ControlFlow::{Break, Continue};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use pocketmt::{Engine, EngineOptions, HostError, Kernels, Sampling};

use crate::report::Stats;
use crate::{engine, input};

#[derive(Args)]
#[group(skip)]
#[command(mut_arg("text", |text| {
    text.value_name("PROMPT").help("The prompt; several are its lines [default: standard input]")
}))]
pub struct Arguments {
    /// A .pmt file, or a folder, checkpoint or Hugging Face id, which is converted once
    #[arg(short, long)]
    model: PathBuf,
    #[command(flatten)]
    prompt: input::Text,
    /// Take each line as a prompt of its own, and answer it with one line
    #[arg(long)]
    lines: bool,
    /// The prompt's language, for a model that needs to be told
    #[arg(long, value_name = "LANG")]
    from: Option<String>,
    /// The answer's language, likewise
    #[arg(long, value_name = "LANG")]
    to: Option<String>,
    /// Score the whole vocabulary at each step, instead of screening it first
    #[arg(long)]
    full_vocab: bool,
    /// The instruction set, such as `portable`; all give the same text [default: the fastest]
    #[arg(long, value_name = "NAME", value_parser = engine::kernels)]
    kernels: Option<Kernels>,
    /// End standard error with a line of JSON: source_words, output_tokens, seconds
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    answering: Answering,
}

/// The flags that shape an answer.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Answering {
    /// Hypotheses to keep while searching; 1 is greedy [default: the model's authors' choice]
    #[arg(long, value_name = "N", conflicts_with = "Chance")]
    beam: Option<usize>,
    /// The fewest tokens of an answer [default: the authors' choice]
    #[arg(long, value_name = "N")]
    min_output_tokens: Option<usize>,
    /// The most tokens of an answer [default: the authors' choice, or all that the model holds]
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<usize>,
    #[command(flatten)]
    chance: Chance,
}

#[derive(Args)]
#[command(
    next_help_heading = "Sampling (any of these turns it on; defaults yield to the authors')"
)]
struct Chance {
    /// Lower is tamer, higher is wilder [default: 1]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    temperature: Option<f32>,
    /// Draw from only so many of the best tokens; 0 is all [default: 50]
    #[arg(long, value_name = "N")]
    top_k: Option<usize>,
    /// Draw from only the best tokens that have this share of the probability [default: 1]
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    top_p: Option<f32>,
    /// The same seed gives the same text on every chip [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Answering {
    /// An engine like this one, which answers as these flags say.
    pub fn apply(&self, engine: &Engine) -> Result<Engine, HostError> {
        let Chance { temperature, top_k, top_p, seed } = self.chance;
        let model = engine.models().next();
        let sampling = model.and_then(|it| Sampling::chosen(&it, temperature, top_k, top_p, seed));
        engine.with(|options| {
            options.sampling = sampling;
            options.beam = self.beam.or(options.beam).filter(|_| sampling.is_none());
            options.min_output_tokens = self.min_output_tokens;
            options.max_output_tokens = self.max_output_tokens;
            options.batch = Some(1);
        })
    }
}

impl Arguments {
    fn engine(&self) -> Result<Engine> {
        let options = EngineOptions {
            from: self.from.clone(),
            to: self.to.clone(),
            full_vocabulary: self.full_vocab,
            kernels: self.kernels.unwrap_or_default(),
            ..EngineOptions::default()
        };
        let engine = engine::open_for_prompts(std::slice::from_ref(&self.model), options)?;
        Ok(self.answering.apply(&engine)?)
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let text = &arguments.prompt;
    let stats = if arguments.lines {
        let (lines, mut job) = (text.lines()?, Job::start(arguments)?);
        for line in lines {
            let (number, prompt) = line?;
            job.answer(&prompt).with_context(|| format!("cannot answer line {number}"))?;
        }
        job.stats
    } else {
        let (bytes, mut job) = (text.open()?, Job::start(arguments)?);
        let prompt = input::read_all(bytes).map_err(|error| text.unreadable(error))?;
        ensure!(!prompt.trim().is_empty(), "the prompt is empty; give one, or a file with -i");
        job.answer(prompt.strip_suffix('\n').unwrap_or(&prompt))?;
        job.stats
    };
    if arguments.stats {
        stats.tell();
    }
    Ok(())
}

struct Job {
    engine: Engine,
    one_line: bool,
    stats: Stats,
}

impl Job {
    fn start(arguments: &Arguments) -> Result<Self> {
        Ok(Self { engine: arguments.engine()?, one_line: arguments.lines, stats: Stats::start() })
    }

    /// Prints each piece at once, and gives up when it cannot.
    fn answer(&mut self, prompt: &str) -> Result<()> {
        let mut printed = Ok(());
        let answer = self.engine.generate_with(prompt, |piece| {
            printed = print(&piece.replace(|c| self.one_line && matches!(c, '\r' | '\n'), " "));
            if printed.is_ok() { Continue(()) } else { Break(()) }
        });
        printed?;
        let answer = answer?;
        print("\n")?;
        if !answer.cut_lines.is_empty() {
            tell!("warning: the answer reached its limit; --max-output-tokens sets another");
        }
        self.stats.add(&answer);
        Ok(())
    }
}

fn print(text: &str) -> Result<()> {
    let mut out = io::stdout();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).context("cannot write the answer")
}
