//! The flags that choose a model and how it runs, for every command that translates.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::Args;
use encoding_rs::Encoding;
use pocketmt::{Engine, EngineOptions, HostError, Kernels, Terms, TextHandling};
use pocketmt_converter::{ChoiceError, FlagError, open_engine};

use crate::builtin;
use crate::input::{self, cannot_read};
use crate::progress::Terminal;

/// The flags that choose a model and how it runs.
#[derive(Args)]
#[command(about = None, long_about = None)]
pub struct Arguments {
    /// A .pmt file, or a folder, checkpoint or Hugging Face id, which is converted once.
    /// Give two to translate through the language between them
    /// [default: a public model for --from and --to, or with neither the small built-in one]
    #[arg(short, long)]
    model: Vec<PathBuf>,
    /// The source language, such as `en`; a model for one pair needs neither language
    #[arg(long, value_name = "LANG")]
    from: Option<String>,
    /// The target language
    #[arg(long, value_name = "LANG")]
    to: Option<String>,
    /// Threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Sentences in flight on each thread [default: as many as are fastest]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Hypotheses to keep while searching; 1 is greedy [default: the model's authors' choice]
    #[arg(long, value_name = "N")]
    beam: Option<usize>,
    /// Take each line as one segment, instead of each sentence
    #[arg(long)]
    no_split: bool,
    /// Give each line to the bare model, with no text handling
    #[arg(long)]
    raw: bool,
    /// Terms and their fixed translations, as CSV or TSV; a term alone is left as it is
    #[arg(long, value_name = "FILE", conflicts_with = "raw")]
    glossary: Option<PathBuf>,
    /// The glossary's encoding, such as `windows-1252` for Excel's plain CSV [default: UTF-8, or
    /// what a byte order mark says]
    #[arg(long, value_name = "NAME", value_parser = input::encoding, requires = "glossary")]
    glossary_encoding: Option<&'static Encoding>,
    /// Score the whole vocabulary at each step, instead of screening it first
    #[arg(long)]
    full_vocab: bool,
    /// The instruction set, such as `portable`; all give the same text [default: the fastest]
    #[arg(long, value_name = "NAME", value_parser = kernels)]
    kernels: Option<Kernels>,
}

pub fn kernels(name: &str) -> Result<Kernels, String> {
    let names: Vec<_> = Kernels::available().map(Kernels::name).collect();
    Kernels::named(name).ok_or_else(|| format!("this processor runs {}", names.join(", ")))
}

impl Arguments {
    /// The files that `-m` and `--glossary` name.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.model.iter().chain(&self.glossary).map(PathBuf::as_path)
    }

    /// What the other flags say.
    pub fn options(&self) -> Result<EngineOptions> {
        Ok(EngineOptions {
            from: self.from.clone(),
            to: self.to.clone(),
            beam: self.beam,
            text: TextHandling::chosen(self.raw, self.no_split),
            glossary: self.glossary.as_deref().map(|path| self.terms(path)).transpose()?,
            full_vocabulary: self.full_vocab,
            threads: self.threads,
            batch: self.batch,
            kernels: self.kernels.unwrap_or_default(),
            ..EngineOptions::default()
        })
    }

    pub(crate) fn open(&self, options: EngineOptions) -> Result<Engine> {
        open(&self.model, options)
    }

    fn terms(&self, path: &Path) -> Result<Terms> {
        let is_tsv = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("tsv"));
        let separators = if is_tsv { b"\t" } else { Terms::SEPARATORS };
        input::read_all(input::open(path, self.glossary_encoding)?)
            .and_then(|text| Terms::read(text.as_bytes(), separators))
            .map_err(|error| input::explain(error, "--glossary-encoding", self.glossary_encoding))
            .with_context(|| cannot_read(path))
    }
}

/// As [`open_for_prompts`], for an engine that must translate.
pub fn open(models: &[PathBuf], options: EngineOptions) -> Result<Engine> {
    let engine = open_for_prompts(models, options)?;
    engine.check_languages().map_err(|error| with_remedy(error.into()))?;
    Ok(engine)
}

/// As [`open_engine`], with progress, and with remedies that name the command's flags.
pub fn open_for_prompts(models: &[PathBuf], options: EngineOptions) -> Result<Engine> {
    open_engine(models, options, builtin::open_with_note, &Terminal::default()).map_err(with_remedy)
}

pub fn with_remedy(error: anyhow::Error) -> anyhow::Error {
    if matches!(error.downcast_ref(), Some(HostError::Languages { .. })) {
        anyhow!("{error}; choose with --from and --to")
    } else if error.is::<ChoiceError>() {
        anyhow!("{error}, with -m, --from and --to")
    } else if error.is::<FlagError>() {
        anyhow!("{error:#}; these are flags of `pocketmt convert`")
    } else {
        error
    }
}

pub fn cannot_open(model: &Path) -> String {
    format!("cannot open {}", model.display())
}
