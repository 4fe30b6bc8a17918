//! The flags that choose a model and how it runs, for every command that translates.

use std::cell::OnceCell;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use pocketmt::{
    Engine, Error, HostError, Kernels, Model, ModelError, ModelFile, Options, Route, Terms,
    TextHandling,
};
use pocketmt_converter::fetch::PIVOT;
use pocketmt_converter::{Settings, Source};

use crate::convert::convert;
use crate::progress::Downloads;
use crate::{builtin, input};

#[derive(Args)]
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
    #[arg(long, value_name = "FILE", conflicts_with = "raw", value_parser = glossary)]
    glossary: Option<Terms>,
    #[arg(skip)]
    settled_terms: OnceCell<Terms>,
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
    let read = || anyhow::Ok(Terms::read(input::read(path)?.as_bytes(), separators)?);
    read().map_err(|error| format!("{error:#}"))
}

impl Arguments {
    /// The one model of a command that does not pivot.
    pub fn open(&self) -> Result<ModelFile> {
        let Ok([file]) = <[_; 1]>::try_from(self.open_route()?) else {
            bail!("this command runs one model, not two in a row; name it with -m");
        };
        Ok(file)
    }

    /// The files that `-m` names.
    pub fn models(&self) -> impl Iterator<Item = &Path> {
        self.model.iter().map(PathBuf::as_path)
    }

    /// One model, or two to run in a row.
    pub fn open_route(&self) -> Result<Vec<ModelFile>> {
        match (&self.model[..], &self.from, &self.to) {
            ([], Some(from), Some(to)) => {
                Source::for_pair(from, to, &Downloads::default())?.iter().map(converted).collect()
            }
            ([], None, None) => Ok(vec![builtin::open()?]),
            ([], ..) => bail!("name a model with -m, or both languages with --from and --to"),
            ([_, _, _, ..], ..) => bail!("give -m once, or twice to go through a third language"),
            (names, ..) => names.iter().map(|name| open_named(name)).collect(),
        }
    }

    /// Engines for the `files` of [`open_route`](Self::open_route), with options that the command
    /// may `adjust`.
    pub fn route<'a>(
        &'a self,
        files: &'a [ModelFile],
        adjust: impl Fn(Options<'a>) -> Options<'a>,
    ) -> Result<Route<'a>> {
        let [first, last] = [&files[0], &files[files.len() - 1]].map(ModelFile::model);
        let [mut there, mut onward] = [first, last].map(|model| adjust(self.options(&model)));
        if files.len() == 1 {
            return Ok(Route::direct(new(first, there, self.threads())?));
        }
        let settled = |terms: &Terms| self.settled_terms.get_or_init(|| terms.settled()) as _;
        onward.glossary = self.glossary.as_ref().map(settled);
        // Models that were fetched for the pair meet in English, however they spell it.
        if !self.model.is_empty() {
            let written = first.direction(there.from, None).map(|pair| pair.to);
            let read = last.direction(None, onward.to).map(|pair| pair.from);
            let known = [written, read].into_iter().flatten().find(|code| !code.is_empty());
            let middle = known.unwrap_or(PIVOT);
            ensure!(
                last.direction(Some(middle), None) != Err(Error::UnknownLanguage),
                "the first model writes {middle}, which the second does not read; check each -m"
            );
            (there.to, onward.from) = (Some(middle), Some(middle));
        } else {
            (there.to, onward.from) = (there.to.and(Some(PIVOT)), onward.from.and(Some(PIVOT)));
        }
        Ok(Route::pivot(new(first, there, self.threads())?, new(last, onward, self.threads())?))
    }

    pub fn options(&self, model: &Model) -> Options<'_> {
        // A model that was fetched for the pair may spell its languages in its own way.
        let settled = self.model.is_empty() && model.directions().count() == 1;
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

fn open_named(name: &Path) -> Result<ModelFile> {
    match ModelFile::open(name) {
        Err(error) if may_be_source(name, &error) => {
            converted(&Source::named(name, Default::default(), &Downloads::default())?)
        }
        opened => opened.with_context(|| cannot_open(name)),
    }
}

fn converted(source: &Source) -> Result<ModelFile> {
    source.cached(|source| {
        tell!("converting the model, which is done only once");
        let conversion = convert(source, &Settings::default()).map_err(|error| {
            let cause = format!("{error:#}");
            let flags =
                if cause.contains(" --") { "; these are flags of `pocketmt convert`" } else { "" };
            anyhow::anyhow!("{cause}{flags}")
        });
        Ok(conversion?.file)
    })
}

fn may_be_source(name: &Path, error: &HostError) -> bool {
    let not_ours = matches!(error, HostError::Model(ModelError::Foreign)) || !name.is_file();
    not_ours && name.extension().is_none_or(|extension| extension != "pmt")
}

pub fn cannot_open(model: &Path) -> String {
    format!("cannot open {}", model.display())
}
