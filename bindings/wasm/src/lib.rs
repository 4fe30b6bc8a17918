//! The module inside the npm package. Each instance holds one model, or two to run in a row.
#![cfg(target_arch = "wasm32")]

#[cfg(not(target_feature = "simd128"))]
compile_error!(
    "build with `--config .cargo/wasm.toml`, and no RUSTFLAGS, which would replace its own"
);

mod alignments;
mod failure;
mod host;
mod options;

use std::cell::RefCell;

use pocketmt::{Engine, EngineOptions, HostError, ModelFile, Translation};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::options::Options;

thread_local!(static FILES: RefCell<Vec<ModelFile>> = const { RefCell::new(Vec::new()) });

/// Returns what the model says of itself.
fn open(bytes: host::Input) -> Result<Value, Failure> {
    let file = ModelFile::from_bytes(bytes)?;
    let model = file.model();
    let languages = model.language_groups().into_iter();
    let languages = languages.map(|(from, to)| json!({ "from": from, "to": to }));
    let facts = json!({
        "origin": model.origin(),
        "licence": model.licence(),
        "languages": languages.collect::<Value>(),
    });
    FILES.with_borrow_mut(|files| files.push(file));
    Ok(facts)
}

/// Returns a result for each text.
fn request(json: &[u8]) -> Result<Value, Failure> {
    let (job, texts, options): (String, Vec<String>, _) =
        serde_json::from_slice(json).map_err(Failure::option)?;
    let (files, options) = (FILES.with_borrow(Vec::clone), Options(options));
    match job.as_str() {
        "generate" => generate(&files, &texts, options),
        "align" => align(&files, &texts, options),
        _ => translate(&files, &texts, options),
    }
}

fn translate(
    files: &[ModelFile],
    texts: &[String],
    mut options: Options,
) -> Result<Value, Failure> {
    let (format, streams) = (options.format()?, options.flag("onText")?);
    let choices = EngineOptions { alignments: format.is_some(), ..options.for_texts()? };
    options.finish("translate")?;
    let engine = engine(files, texts, choices)?;
    let translations = match (format, streams) {
        (Some(_), true) => {
            return Err(Failure::option("a document does not stream; leave onText out"));
        }
        (Some(format), false) => engine.translate_documents(texts, format, host::on_progress),
        (None, true) => texts.iter().map(|text| engine.stream(text, host::on_text)).collect(),
        (None, false) => engine.translate_with(texts, host::on_progress),
    };
    Ok(texts_of(translations?))
}

fn align(files: &[ModelFile], texts: &[String], mut options: Options) -> Result<Value, Failure> {
    let choices = EngineOptions { alignments: true, scores: true, ..options.for_texts()? };
    options.finish("align")?;
    let translations = engine(files, texts, choices)?.translate_with(texts, host::on_progress)?;
    warn_of_cuts(&translations);
    Ok(texts
        .iter()
        .zip(translations)
        .map(|(text, done)| alignments::describe(text, done))
        .collect())
}

fn generate(
    files: &[ModelFile],
    prompts: &[String],
    mut options: Options,
) -> Result<Value, Failure> {
    let choices = options.for_prompts(&files[0].model())?;
    // It may be given, but an answer streams whether or not anyone listens.
    options.flag("onText")?;
    options.finish("generate")?;
    let engine = engine(files, prompts, choices)?;
    let answers = prompts.iter().map(|prompt| engine.generate_with(prompt, host::on_text));
    Ok(texts_of(answers.collect::<Result<_, _>>()?))
}

fn engine(
    files: &[ModelFile],
    texts: &[String],
    mut options: EngineOptions,
) -> Result<Engine, HostError> {
    // The allocator clears every page of a buffer, so a short text gets a small batch.
    const BYTES_OF_A_SHORT_SENTENCE: usize = 32;
    let sentences = 1 + texts.iter().map(String::len).sum::<usize>() / BYTES_OF_A_SHORT_SENTENCE;
    let best = options.for_model(&files[0].model()).batch;
    options.batch.get_or_insert(best.min(sentences));
    match files {
        [first, second] => Engine::pivot(first.clone(), second.clone(), options),
        _ => Engine::new(files[0].clone(), options),
    }
}

/// Also warns of those that were cut short.
fn texts_of(results: Vec<Translation>) -> Value {
    warn_of_cuts(&results);
    results.into_iter().map(|done| done.text).collect()
}

fn warn_of_cuts(results: &[Translation]) {
    for (index, result) in results.iter().enumerate() {
        result.cut_lines.iter().for_each(|&line| host::cut(index, line));
    }
}
