//! The flags that choose a model and how it runs, for every command that translates.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, bail};
use clap::Args;
use pocketmt::{
    Engine, HostError, Kernels, Model, ModelError, ModelFile, Options, Terms, TextHandling,
};
use pocketmt_converter::{Settings, Source};

use crate::convert::convert;
use crate::input;
use crate::progress::Downloads;

#[derive(Args)]
pub struct Arguments {
    /// A .pmt file, or a folder, checkpoint or Hugging Face id, which is converted once
    /// [default: a public model for --from and --to]
    #[arg(short, long)]
    model: Option<PathBuf>,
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
    #[arg(long, value_name = "FILE", conflicts_with = "raw", value_parser = glossary)]
    glossary: Option<Terms>,
    /// Score the whole vocabulary at each step, instead of screening it first
    #[arg(long)]
    full_vocab: bool,
    /// The instruction set, such as `portable`; all give the same text [default: the fastest]
    #[arg(long, value_name = "NAME", value_parser = kernels)]
    kernels: Option<Kernels>,
}

fn kernels(name: &str) -> Result<Kernels, String> {
    let names: Vec<_> = Kernels::available().map(Kernels::name).collect();
    Kernels::named(name).ok_or_else(|| format!("this processor runs {}", names.join(", ")))
}

fn glossary(name: &str) -> Result<Terms, String> {
    let path = Path::new(name);
    let is_tsv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("tsv"));
    let separators = if is_tsv { b"\t" } else { Terms::SEPARATORS };
    let read = || anyhow::Ok(Terms::read(input::open(path)?, separators)?);
    read().map_err(|error| format!("{error:#}"))
}

impl Arguments {
    pub fn open(&self) -> Result<ModelFile> {
        let downloads = Downloads::default();
        let source = match (&self.model, &self.from, &self.to) {
            (Some(name), ..) => match ModelFile::open(name) {
                Err(error) if may_be_source(name, &error) => {
                    Source::named(name, Default::default(), &downloads)?
                }
                opened => return opened.with_context(|| cannot_open(name)),
            },
            (None, Some(from), Some(to)) => Source::for_pair(from, to, &downloads)?,
            (None, ..) => bail!("name a model with -m, or both languages with --from and --to"),
        };
        source.cached(|source| {
            eprintln!("converting the model, which is done only once");
            Ok(convert(source, &Settings::default())?.file)
        })
    }

    pub fn options(&self, model: &Model) -> Options<'_> {
        // A model that was fetched for the pair may spell its languages in its own way.
        let settled = self.model.is_none() && model.directions().count() == 1;
        let options = Options {
            from: self.from.as_deref().filter(|_| !settled),
            to: self.to.as_deref().filter(|_| !settled),
            beam: self.beam,
            full_vocabulary: self.full_vocab,
            text: match (self.raw, self.no_split) {
                (true, _) => TextHandling::Raw,
                (false, true) => TextHandling::Lines,
                (false, false) => TextHandling::Sentences,
            },
            glossary: self.glossary.as_ref().map(|terms| terms as _),
            kernels: self.kernels.unwrap_or_default(),
            ..Options::default()
        };
        Options { batch: self.batch.unwrap_or(Engine::best_batch(model, &options)), ..options }
    }

    pub fn threads(&self) -> NonZero<usize> {
        self.threads
            .or_else(|| thread::available_parallelism().ok())
            .unwrap_or(NonZero::<usize>::MIN)
    }
}

pub fn new<'a>(
    model: Model<'a>,
    options: Options<'a>,
    threads: NonZero<usize>,
) -> Result<Engine<'a>> {
    Engine::new(model, options, threads).map_err(|error| match error {
        HostError::Languages { .. } => anyhow::anyhow!("{error}; choose with --from and --to"),
        error => error.into(),
    })
}

fn may_be_source(name: &Path, error: &HostError) -> bool {
    let not_ours = matches!(error, HostError::Model(ModelError::Foreign)) || !name.is_file();
    not_ours && name.extension().is_none_or(|extension| extension != "pmt")
}

pub fn cannot_open(model: &Path) -> String {
    format!("cannot open {}", model.display())
}
