//! `pocketmt translate`

use std::io::{self, IsTerminal, Read, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use pocketmt::documents::{Document, Format};
use pocketmt::{Engine, EngineOptions, Translation, Window, read_windows};
use pocketmt_converter::{replace_file, spare_inputs};

use crate::progress::Translating;
use crate::report::{Stats, warn_of_cut};
use crate::{engine, input, json};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    text: input::Text,
    /// Write the translation to a file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What the input is [default: by the extension of -i, or else of -o, or else text]
    #[arg(long)]
    format: Option<FormatName>,
    /// Write a line of JSON for each line of text, with its segments, scores and alignments
    #[arg(long)]
    json: bool,
    /// End standard error with a line of JSON: source_words, output_tokens, seconds
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    engine: engine::Arguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatName {
    Text,
    Srt,
    #[value(alias = "webvtt")]
    Vtt,
    Html,
    #[value(alias = "md")]
    Markdown,
}

impl Arguments {
    /// None for plain text.
    fn format(&self) -> Option<Format> {
        match self.format {
            None => Format::of(self.text.input.as_ref().or(self.output.as_ref())?),
            Some(FormatName::Text) => None,
            Some(FormatName::Srt) => Some(Format::Srt),
            Some(FormatName::Vtt) => Some(Format::Vtt),
            Some(FormatName::Html) => Some(Format::Html),
            Some(FormatName::Markdown) => Some(Format::Markdown),
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let output = arguments.output.as_deref().unwrap_or(input::STANDARD_OUTPUT.as_ref());
    spare_inputs(output, arguments.engine.files().chain(arguments.text.input.as_deref()))?;
    let text = arguments.text.open()?;
    let format = arguments.format();
    let engine = arguments.engine.open(EngineOptions {
        alignments: arguments.json || format.is_some(),
        scores: arguments.json,
        ..arguments.engine.options()?
    })?;

    let mut job = Job { arguments, engine, stats: Stats::start() };
    let work = |out: &mut dyn Write| match format {
        Some(format) => job.document(text, format, out),
        None => job.lines(text, out),
    };
    match &arguments.output {
        Some(path) => replace_file(path, work)?,
        None => work(&mut io::stdout())?,
    }
    if arguments.stats {
        job.stats.tell();
    }
    Ok(())
}

struct Job<'a> {
    arguments: &'a Arguments,
    engine: Engine,
    stats: Stats,
}

impl Job<'_> {
    fn lines(&mut self, text: impl Read, out: &mut dyn Write) -> Result<()> {
        let Arguments { text: input, output, json, .. } = self.arguments;
        // Answers that come to the terminal one by one show progress themselves.
        let answers = output.is_none() && io::stdout().is_terminal();
        let is_typed = input.input.is_none() && (answers || io::stdin().is_terminal());
        let mut bar = Translating::new(!is_typed, || input.size());
        for window in read_windows(text) {
            let window = window.map_err(|error| input.explain(error));
            let Window { text, lines_before } = window.with_context(|| self.cannot())?;
            let line_number = |index| lines_before + index + 1;
            let translation = self.translate(&text, &mut bar, line_number)?;
            let lines = json.then(|| json::lines(&text, &translation, line_number));
            bar.suspend(|| write(lines.as_ref().unwrap_or(&translation.text), out))?;
        }
        Ok(())
    }

    fn document(&mut self, text: impl Read, format: Format, out: &mut dyn Write) -> Result<()> {
        let source = input::read_all(text).map_err(|error| self.arguments.text.explain(error));
        let document = source.and_then(|source| Ok(Document::parse(&source, format)?));
        let document = document.with_context(|| self.cannot())?;
        let (text, lines): (_, Vec<_>) = (document.text(), document.lines().collect());
        let mut bar = Translating::new(true, || Some(text.len() as u64));
        let translation = self.translate(text, &mut bar, |index| lines[index])?;
        drop(bar);
        match self.arguments.json {
            true => write(&json::lines(text, &translation, |index| lines[index]), out),
            false => write(&document.render(&translation)?, out),
        }
    }

    /// `line_number` tells where in the input each line of `text` is.
    fn translate(
        &mut self,
        text: &str,
        bar: &mut Translating,
        line_number: impl Fn(usize) -> usize,
    ) -> Result<Translation> {
        let translations = bar.follow(text, |show| {
            self.engine.translate_with(&[text], |done| {
                show(done);
                ControlFlow::Continue(())
            })
        });
        let translation = translations.with_context(|| self.cannot())?.remove(0);
        // Several passages of a document can share a line.
        let mut cut =
            Vec::from_iter(translation.cut_lines.iter().map(|line| line_number(line - 1)));
        cut.dedup();
        cut.into_iter().for_each(|line| bar.suspend(|| warn_of_cut(line)));
        self.stats.add(&translation);
        Ok(translation)
    }

    fn cannot(&self) -> String {
        format!("cannot translate {}", self.arguments.text.name())
    }
}

fn write(text: &str, out: &mut dyn Write) -> Result<()> {
    let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    written.context("cannot write the translation")
}
