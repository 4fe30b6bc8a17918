//! The class `Translator`.

use std::path::{self, PathBuf};
use std::sync::Arc;

use pocketmt::documents::Format;
use pocketmt::{Engine, EngineOptions, Terms, TextHandling, Translation};
use pocketmt_cli::{AnswerFlags, EngineFlags, built_in_model};
use pocketmt_converter::open_engine;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};

use crate::details::Details;
use crate::errors::{raise, with_warnings};
use crate::stream::Stream;
use crate::{job, keywords};

/// Translates with one model, or through a third language with two.
///
/// `model` is a .pmt file, or else a folder, checkpoint or Hugging Face id, which is converted once
/// into the cache. With none, `from_` and `to` fetch a public model; with neither of those, the
/// small built-in model translates English to German. `glossary` is a CSV or TSV file, or a dict.
/// The other options are the flags of `pocketmt translate`, as in `beam=4` or `no_split=True`.
///
/// Threads may share a translator. It pickles as its paths and options.
#[pyclass(frozen, module = "pocketmt")]
pub struct Translator {
    engine: Arc<Engine>,
    /// The same, with alignments and scores.
    aligning: PyOnceLock<Engine>,
    /// What it was made from. Paths are absolute, for a process in another folder.
    models: Vec<PathBuf>,
    keywords: Py<PyDict>,
}

#[pymethods]
impl Translator {
    #[new]
    #[pyo3(signature = (model = None, *, glossary = None, **options))]
    fn new(
        py: Python,
        model: Option<Bound<PyAny>>,
        glossary: Option<Bound<PyAny>>,
        options: Option<Bound<PyDict>>,
    ) -> PyResult<Self> {
        let keywords = options.unwrap_or_else(|| PyDict::new(py));
        let options = engine_options(&keywords, glossary)?;
        let names: Vec<PathBuf> = match model {
            None => Vec::new(),
            Some(list) if list.is_instance_of::<PyList>() || list.is_instance_of::<PyTuple>() => {
                list.extract()?
            }
            Some(name) => vec![name.extract()?],
        };
        let models = names.iter().cloned().map(anchored).collect::<PyResult<_>>()?;
        let engine = job::observed(py, move |observer| {
            open_engine(&names, options, built_in_model, observer)
        })?;
        let (engine, keywords) = (Arc::new(engine), keywords.unbind());
        Ok(Self { engine, aligning: PyOnceLock::new(), models, keywords })
    }

    /// Translates a text, which may have many lines, or each of many texts, which share batches.
    ///
    /// With a `format` (html, markdown, srt or vtt), each text is such a document. `progress` is
    /// called about ten times a second with the share that is done; what it raises stops the work.
    #[pyo3(signature = (text, *, format = None, progress = None))]
    fn translate(
        &self,
        text: &Bound<PyAny>,
        format: Option<&str>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Py<PyAny>> {
        let py = text.py();
        let unknown = || PyValueError::new_err("`format` must be text, html, markdown, srt or vtt");
        let format = format.filter(|&name| name != "text");
        let format = format.map(|name| Format::named(name).ok_or_else(unknown)).transpose()?;
        let engine = if format.is_some() { self.aligning(py)? } else { &self.engine };
        one_or_many(text, |texts| {
            let translations = job::interruptible(py, progress, |done| match format {
                Some(format) => engine.translate_documents(texts, format, done),
                None => engine.translate_with(texts, done),
            });
            texts_of(py, translations?)
        })
    }

    /// As `translate`, but each result is a dict of `source`, `target`, `segments` with their
    /// confidence, and `alignments` of words. Spans are pairs of indices into the two texts.
    #[pyo3(signature = (text, *, progress = None))]
    fn align(&self, text: &Bound<PyAny>, progress: Option<Py<PyAny>>) -> PyResult<Py<PyAny>> {
        let (py, engine) = (text.py(), self.aligning(text.py())?);
        one_or_many(text, |texts| {
            let aligned =
                job::interruptible(py, progress, |done| engine.translate_with(texts, done));
            let translations = with_warnings(py, aligned?)?;
            Ok(texts.iter().zip(translations).map(|(text, done)| Details::of(text, done)).collect())
        })
    }

    /// Yields the translation a sentence at a time. Joined, the pieces are what `translate` gives.
    fn stream(&self, text: String) -> PyResult<Stream> {
        let engine = self.engine.clone();
        Stream::of(move |each| engine.stream(&text, each))
    }

    /// Answers a prompt, or each of many, which the model gets whole and as it is.
    ///
    /// The model's own settings apply, unless `beam`, `min_output_tokens` or `max_output_tokens`
    /// overrule them. Any of `temperature`, `top_k`, `top_p` and `seed` turns sampling on. The same
    /// seed, which is 0 by default, gives the same text on every chip.
    #[pyo3(signature = (prompt, **options))]
    fn generate(
        &self,
        prompt: &Bound<PyAny>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Py<PyAny>> {
        let (py, engine) = (prompt.py(), self.answering(options)?);
        one_or_many(prompt, |prompts| {
            let answers = job::interruptible(py, None, |poll| {
                prompts.iter().map(|prompt| engine.generate_with(prompt, |_| poll(0.0))).collect()
            })?;
            texts_of(py, answers)
        })
    }

    /// Yields the answer to a prompt a token at a time. Joined, they are what `generate` gives.
    #[pyo3(signature = (prompt, **options))]
    fn generate_stream(&self, prompt: String, options: Option<&Bound<PyDict>>) -> PyResult<Stream> {
        let engine = self.answering(options)?;
        Stream::of(move |each| engine.generate_with(&prompt, each))
    }

    /// Each model's languages, as pairs of lists: any source of the first goes with any target of
    /// the second. A language that a model does not name is "".
    #[getter]
    fn languages(&self) -> Vec<(Vec<&str>, Vec<&str>)> {
        self.engine.models().flat_map(|model| model.language_groups()).collect()
    }

    fn __getnewargs_ex__(&self, py: Python) -> PyResult<((Vec<PathBuf>,), Py<PyDict>)> {
        Ok(((self.models.clone(),), self.keywords.bind(py).copy()?.unbind()))
    }

    fn __repr__(&self) -> String {
        let origins: Vec<_> = self.engine.models().map(|model| model.origin()).collect();
        format!("<pocketmt.Translator {origins:?}>")
    }
}

impl Translator {
    fn aligning(&self, py: Python) -> PyResult<&Engine> {
        self.aligning.get_or_try_init(py, || {
            let engine =
                self.engine.with(|options| (options.alignments, options.scores) = (true, true));
            engine.map_err(raise)
        })
    }

    fn answering(&self, options: Option<&Bound<PyDict>>) -> PyResult<Engine> {
        keywords::parse::<AnswerFlags>(options, [])?.apply(&self.engine).map_err(raise)
    }
}

/// Also warns of those that were cut short.
fn texts_of(py: Python, translations: Vec<Translation>) -> PyResult<Vec<String>> {
    Ok(with_warnings(py, translations)?.into_iter().map(|done| done.text).collect())
}

/// One result of `work` for a string, and a list of them for any other iterable.
fn one_or_many<'py, T: IntoPyObject<'py>>(
    texts: &Bound<'py, PyAny>,
    work: impl FnOnce(&[PyBackedStr]) -> PyResult<Vec<T>>,
) -> PyResult<Py<PyAny>> {
    let py = texts.py();
    if texts.is_instance_of::<PyString>() {
        return work(&[texts.extract()?])?.remove(0).into_py_any(py);
    }
    let texts = texts.try_iter()?.map(|text| text?.extract());
    work(&texts.collect::<PyResult<Vec<_>>>()?)?.into_py_any(py)
}

/// What `keywords` and `glossary` say. The latter joins the former, in a form that pickles.
fn engine_options(
    keywords: &Bound<PyDict>,
    glossary: Option<Bound<PyAny>>,
) -> PyResult<EngineOptions> {
    let parse = || keywords::parse::<EngineFlags>(Some(keywords), [])?.options().map_err(raise);
    let Some(glossary) = glossary else { return parse() };
    if let Ok(file) = glossary.extract() {
        keywords.set_item("glossary", anchored(file)?)?;
        return parse();
    }
    let options = parse()?;
    if options.text == TextHandling::Raw {
        return Err(PyValueError::new_err("the argument 'glossary' cannot be used with 'raw'"));
    }
    let terms = keywords.get_type().call1((glossary,))?.cast_into::<PyDict>()?;
    let pairs: Vec<(String, String)> = terms.items().extract()?;
    keywords.set_item("glossary", terms)?;
    Ok(EngineOptions { glossary: Some(Terms::from_iter(pairs)), ..options })
}

/// What is not on the disk is an id, and stays one.
fn anchored(name: PathBuf) -> PyResult<PathBuf> {
    Ok(if name.exists() { path::absolute(name)? } else { name })
}
