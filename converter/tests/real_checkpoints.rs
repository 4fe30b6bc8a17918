//! Published models, read from the folder that `POCKETMT_DATA` names.

mod common;

use std::fs;

use common::{Scratch, data};
use pocketmt_converter::checkpoint::Checkpoint;
use pocketmt_converter::family::{self, Hints};
use pocketmt_converter::float_pass::{self, Example};
use serde_json::{Value, json};

/// Checks that greedy search gives `output`, and with these log-probabilities.
fn assert_greedy(checkpoint: &Checkpoint, source: Vec<u32>, output: &[u32], expected: &[f32]) {
    let fed = output[..output.len() - 1].iter().copied().map(Some);
    let decoder_input = [checkpoint.generation.start_token].into_iter().chain(fed).collect();
    let network = &checkpoint.network;
    let states = float_pass::run(network, &[Example { source, decoder_input }], &mut |_, _| {});
    let logits = float_pass::logits(network, states.view());
    for (step, (row, &token)) in logits.outer_iter().zip(output).enumerate() {
        let chosen = row[token as usize];
        assert!(row.iter().all(|&logit| logit <= chosen), "step {step}");
        let log_probability = -row.mapv(|logit| (logit - chosen).exp()).sum().ln();
        let gap = expected.get(step).map_or(0.0, |expected| (log_probability - expected).abs());
        assert!(gap < 1e-3, "step {step}: {log_probability}");
    }
}

#[test]
#[ignore = "second tier: needs firefox-tiny"]
fn firefox_gives_the_numbers_of_a_float_reference() {
    let checkpoint = family::read(&data("firefox-tiny/enpt"), &Hints::default()).unwrap();
    let [direction] = &checkpoint.directions[..] else { panic!("one direction") };
    assert_eq!((direction.from.as_str(), direction.to.as_str()), ("en", "pt"));
    assert_eq!(checkpoint.unused_tensors, [""; 0]);
    assert_eq!(checkpoint.network.output.int8_step, Some(1.0 / 153.83002));

    let source = common::frame(&checkpoint, "Hello world.");
    assert_eq!(source, [9086, 391, 3, 0]);
    let scores = [-0.1503, -0.1911, -0.0048, -0.2385, 0.0];
    assert_greedy(&checkpoint, source, &[13602, 2, 370, 3, 0], &scores);

    let source = common::frame(&checkpoint, "The book is on the table.");
    let scores = [-0.0279, -0.0051, -0.1109, -0.6343];
    assert_greedy(&checkpoint, source, &[40, 2547, 121, 42, 4057, 3, 0], &scores);
}

#[test]
#[ignore = "second tier: needs ct2-transliteration"]
fn a_version_2_model_gives_ctranslate2s_numbers() {
    let hints = common::parse_flags(&["--split".into(), "characters".into()]);
    let checkpoint = family::read(&data("ct2-transliteration"), &hints).unwrap();
    assert_eq!(checkpoint.unused_tensors, [""; 0]);
    let expected = fs::read(data("ct2-transliteration/expected.json")).unwrap();
    let expected: Value = serde_json::from_slice(&expected).unwrap();
    let cases = expected["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 12);
    for case in cases {
        let tokens: Vec<String> = serde_json::from_value(case["greedy"]["tokens"].clone()).unwrap();
        let scores: Vec<f32> =
            serde_json::from_value(case["greedy"]["token_log_probs"].clone()).unwrap();
        let ids = tokens.iter().map(|token| checkpoint.target_vocabulary.id(token).unwrap());
        let output: Vec<_> = ids.chain([checkpoint.generation.end_token]).collect();
        let source = common::frame(&checkpoint, case["text"].as_str().unwrap());
        assert_greedy(&checkpoint, source, &output, &scores);
    }
}

/// A published model's vocabulary and settings, around a fixture's layers and a table of zeros.
fn with_small_weights(model: &str) -> Scratch {
    let mut scratch = Scratch::of("opus-mt-separate").remove("generation_config.json");
    let read_config = |scratch: &Scratch| -> Value {
        serde_json::from_slice(&fs::read(scratch.path("config.json")).unwrap()).unwrap()
    };
    let small = read_config(&scratch);
    for file in fs::read_dir(data("opus-mt-side").join(model)).unwrap().map(Result::unwrap) {
        scratch = scratch.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    let mut config = read_config(&scratch);
    for (key, value) in small.as_object().unwrap() {
        if ["d_model", "_layers", "_heads", "_ffn_dim"].iter().any(|size| key.ends_with(size)) {
            config[key] = value.clone();
        }
    }
    let shape = ["vocab_size", "d_model"].map(|key| config[key].as_u64().unwrap() as usize);
    let len = 4 * shape[0] * shape[1];
    let start = fs::metadata(scratch.path("model.safetensors")).unwrap().len() as usize;
    let table = json!({"dtype": "F32", "shape": shape, "data_offsets": [start, start + len]});
    scratch
        .write("config.json", config.to_string())
        .edit("model.safetensors", |bytes| bytes.resize(2 * start + len, 0))
        .edit_header(|header| {
            header.retain(|name, _| name.contains(".layers."));
            header.insert("model.shared.weight".into(), table);
        })
}

/// The ids are `MarianTokenizer`'s.
#[test]
#[ignore = "second tier: needs opus-mt-side"]
fn published_opus_mt_files_give_their_languages_settings_and_ids() {
    for (model, from, beam, padding, text, ids) in [
        ("zh-en", "zh", 6, 65000, "桥已经关闭了。", &[7, 17158, 397, 6814, 55, 9, 0][..]),
        (
            "tc-big-fr-en",
            "fr",
            4,
            53016,
            "Le pont est fermé.",
            &[29027, 37760, 19154, 20935, 35, 43311],
        ),
    ] {
        let checkpoint = with_small_weights(model).fixture.read();
        let [direction] = &checkpoint.directions[..] else { panic!("one direction") };
        assert_eq!((direction.from.as_str(), direction.to.as_str()), (from, "en"));
        assert_eq!(common::frame(&checkpoint, text), ids);
        let generation = checkpoint.generation;
        assert_eq!((generation.beam, generation.start_token), (beam, Some(padding)));
        assert_eq!(generation.banned_tokens, [padding]);
        assert_eq!(Some(&generation.end_token), ids.last());
    }
}
