//! Whatever is wrong with a source, the error is one line that names it.

mod common;

use std::fs;
use std::io::Write;

use common::{Fixture, Scratch};
use pocketmt_converter::FlagError;
use serde_json::json;

/// A fixture in each container, and the file that holds its weights.
const CONTAINERS: [(&str, &str); 9] = [
    ("annotated-tied", "model.safetensors"),
    ("t5-gated", "model-00002-of-00002.safetensors"),
    ("torch-tutorial", "checkpoint.pt"),
    ("annotated-module", "model.pt"),
    ("firefox", "model.ende.intgemm.alphas.bin.gz"),
    ("firefox-split", "model.ende.intgemm8.bin"),
    ("marian-npz", "opus.best.npz"),
    ("ct2-argos", "model/model.bin"),
    ("ct2-version-2", "model.bin"),
];

#[track_caller]
fn assert_refused(scratch: Scratch, mentions: &[&str]) {
    let Err(error) = scratch.fixture.try_read() else { panic!("accepted; expected {mentions:?}") };
    let message = format!("{error:#}");
    println!("{message}");
    assert!(!message.contains('\n'), "{message}");
    assert!(mentions.iter().all(|part| message.contains(part)), "{message}");
    // The Python package respells the flags in these errors as its own keywords.
    assert_eq!(message.contains("--"), error.is::<FlagError>(), "{message}");
}

#[test]
fn missing_empty_and_foreign_files() {
    let weights = |bytes: &[u8]| Scratch::of("t5").write("model.safetensors", bytes);
    assert_refused(weights(b""), &["model.safetensors", "empty"]);
    assert_refused(weights(b"<!DOCTYPE html>"), &["not a checkpoint"]);
    assert_refused(weights(b"version https://git-lfs.github.com/spec/v1\n"), &["git lfs pull"]);
    assert_refused(Scratch::of("t5").remove("model.safetensors"), &["holds no checkpoint"]);
    assert_refused(Scratch::of("annotated").remove("model.pth"), &["cannot read", "model.pth"]);
    assert_refused(Scratch::of("torch-module").write("old.pt", ""), &["model.pt, old.pt"]);
    let shard = "model-00001-of-00002.safetensors";
    assert_refused(Scratch::of("t5-gated").remove(shard), &[shard]);

    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    archive.start_file("en_de/metadata.json", zip::write::SimpleFileOptions::default()).unwrap();
    assert_refused(weights(&archive.finish().unwrap().into_inner()), &["unzip it"]);
}

#[test]
fn truncated_files() {
    for (name, file) in CONTAINERS {
        let len = fs::metadata(Fixture::named(name).folder.join(file)).unwrap().len() as usize;
        for kept in [20, 300, len / 2, len - 1] {
            let cut = Scratch::of(name).edit(file, |bytes| bytes.truncate(kept));
            assert_refused(cut, &[file, "cut short"]);
        }
    }
}

#[test]
fn unsupported_architectures() {
    let config = |old, new| Scratch::of("t5").replace("config.json", old, new);
    assert_refused(config("\"t5\"", "\"gpt2\""), &["`gpt2`", "T5"]);
    assert_refused(config("\"relu\"", "\"mish\""), &["`mish`"]);
    assert_refused(Scratch::of("t5").remove("config.json"), &["config.json"]);

    let marian =
        |old, new| Scratch::of("firefox-split").replace("model.ende.intgemm8.bin", old, new);
    assert_refused(marian("postprocess: dan", "postprocess: dad"), &["transformer-postprocess"]);
    assert_refused(marian("ssru", "lstm"), &["SSRU"]);
    assert_refused(marian("\x01\x41\0\0\0\0\0\0\x02", "\x01\x08\0\0\0\0\0\0\x02"), &[".npz"]);

    let heads = "\"decoder_attention_heads\":";
    let uneven =
        Scratch::of("opus-mt").replace("config.json", &format!("{heads}4"), &format!("{heads}2"));
    assert_refused(uneven, &["heads"]);

    let ct2 = |old, new| Scratch::of("ct2-argos").replace("model/model.bin", old, new);
    assert_refused(ct2("TransformerSpec", "WhisperLikeSpec"), &["WhisperLikeSpec"]);
    let shaw = ct2("0/self_attention/layer_norm/beta", "0/self_at/relative_position_keys");
    assert_refused(shaw, &["relative_position_keys"]);
    let forced = json!({"from_code": "en", "target_prefix": "__de__"}).to_string();
    assert_refused(Scratch::of("ct2-argos").write("metadata.json", forced), &["language token"]);

    let encoder_only = Scratch::of("annotated-tied")
        .edit_header(|header| header.retain(|name, _| !name.starts_with("decoder")));
    assert_refused(encoder_only, &["no decoder"]);
}

#[test]
fn bad_settings() {
    let config = |old, new| Scratch::of("t5").replace("config.json", old, new);
    assert_refused(config("\"d_model\"", "\"width\""), &["`d_model` is missing", "config.json"]);
    assert_refused(config("\"d_ff\": 32", "\"d_ff\": 0"), &["`d_ff`"]);
    assert_refused(config("\"num_layers\": 2", "\"num_layers\": 2000000000"), &["block.2"]);
    assert_refused(config("\"d_ff\": 32,", "\"d_ff\": 32"), &["config.json", "line"]);
    let settings = json!({"eos_token_id": 56}).to_string();
    assert_refused(Scratch::of("t5").write("generation_config.json", settings), &["token 56"]);
}

/// The tensors of `model.safetensors`.
fn tensor_names(fixture: &str) -> Vec<String> {
    let mut names = Vec::new();
    Scratch::of(fixture).edit_header(|header| names.extend(header.keys().cloned()));
    names.retain(|name| name != "__metadata__");
    names
}

#[test]
fn every_missing_tensor_is_named() {
    for name in tensor_names("t5") {
        let lacking = Scratch::of("t5").edit_header(|header| drop(header.remove(&name)));
        assert_refused(lacking, &[&format!("tensor {name} is missing")]);
    }
    // With two layers, the other one shows that a bias should be there.
    for fixture in ["annotated-tied", "opus-mt-separate"] {
        for name in tensor_names(fixture).iter().filter(|name| name.contains("encoder.layers")) {
            let lacking = Scratch::of(fixture).edit_header(|header| drop(header.remove(name)));
            assert_refused(lacking, &[&format!("tensor {name} is missing")]);
        }
    }
    let renamed =
        Scratch::of("marian-untied").replace("model.bin", "l1_context_bq", "l1_context_xx");
    assert_refused(renamed, &["decoder_l1_context_bq is missing"]);
}

#[test]
fn misshapen_and_damaged_tensors_are_named() {
    let name = "decoder.block.1.layer.2.DenseReluDense.wo.weight";
    let with = |key: &str, value| Scratch::of("t5").edit_header(|header| header[name][key] = value);
    assert_refused(with("shape", json!([32, 24])), &[name, "[32, 24]", "[24, 32]"]);
    assert_refused(with("shape", json!([1u64 << 40, 1u64 << 40])), &[name, "damaged"]);
    assert_refused(with("dtype", json!("I32")), &[name, "integers"]);
    assert_refused(with("dtype", json!("F8_E4M3")), &[name, "F8_E4M3"]);

    let diverged = Scratch::of("t5").edit("model.safetensors", |bytes| {
        *bytes.last_chunk_mut().unwrap() = f32::NAN.to_le_bytes();
    });
    assert_refused(diverged, &["shared.weight", "NaN"]);
}

#[test]
fn unused_tensors_are_listed_and_harmless_ones_are_not() {
    let stray = "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight";
    let padded = Scratch::of("t5").edit_header(|header| {
        for name in ["adapter.weight", "encoder.embed_tokens.weight", stray] {
            header.insert(name.into(), header["shared.weight"].clone());
        }
    });
    assert_eq!(padded.fixture.read().unused_tensors, ["adapter.weight"]);

    // Some uploads of OPUS-MT have an output layer that is tied in name only.
    let stale = Scratch::of("opus-mt-separate").edit_header(|header| {
        header.insert("lm_head.weight".into(), header["model.encoder.embed_tokens.weight"].clone());
    });
    assert_eq!(stale.fixture.read().unused_tensors, ["lm_head.weight"]);
}

#[test]
fn a_missing_flag_is_named() {
    let with = |name, flags| Scratch::of(name).flags(flags);
    assert_refused(with("annotated", ""), &["--heads", "--norm"]);
    assert_refused(
        with("annotated", "--heads 4 --norm pre"),
        &["deu.model, eng.model", "--source-vocab"],
    );
    assert_refused(with("annotated-module", ""), &["--norm"]);
    assert_refused(with("annotated-module", "--norm post"), &["--source-split"]);
    assert_refused(with("torch-module", ""), &["--scale-embeddings", "--source-frame"]);
    assert_refused(with("ct2-t5", ""), &["--prefix"]);
    assert_refused(Scratch::of("annotated-tied").remove("vocab.spm"), &["--vocab"]);
    assert_refused(
        Scratch::of("ct2-argos").remove("sentencepiece.model"),
        &[".spm", "--source-vocab"],
    );

    for flag in ["--unk", "--bos", "--eos"] {
        let mut scratch = Scratch::of("torch-module");
        let at = scratch.fixture.flags.iter().position(|given| given == flag).unwrap();
        scratch.fixture.flags.drain(at..at + 2);
        assert_refused(scratch, &[flag]);
    }
    let unnamed = Scratch::of("annotated-tied").replace("model.safetensors", ".lut.", ".own.");
    assert_refused(unnamed, &["--scale-embeddings", "--positions", "--source-frame"]);
}

#[test]
fn a_wrong_flag_is_named() {
    let with = |name, flags| Scratch::of(name).flags(flags);
    assert_refused(with("annotated-tied", "--heads 5"), &["--heads"]);
    assert_refused(with("annotated-tied", "--heads 0"), &["--heads"]);
    assert_refused(with("annotated-tied", "--bos nothing"), &["`nothing`", "--bos"]);
    assert_refused(with("annotated-tied", "--eos 56"), &["token 56"]);
    assert_refused(with("annotated-tied", "--norm-epsilon 0"), &["epsilon"]);
    assert_refused(with("annotated-tied", "--tensor-prefix ema."), &["--tensor-prefix"]);
    assert_refused(with("t5", "--heads 8"), &["--heads does not apply"]);
    assert_refused(with("t5", "--to zh"), &["en to de, en to fr"]);
    let swapped = "--heads 4 --norm pre --source-vocab deu.model --target-vocab eng.model";
    assert_refused(with("annotated", swapped), &["58 tokens", "has 50", "--source-vocab"]);
}

#[test]
fn files_built_to_exhaust_memory() {
    let weights = |bytes: &[u8]| Scratch::of("annotated").write("model.pth", bytes);
    // Sixty lists, each holding the one before it twice.
    let mut doubling = b"\x80\x02Nq\x00".to_vec();
    (0..60).for_each(|_| doubling.extend(b"h\x00\x86q\x00"));
    assert_refused(weights(&[&doubling[..], b"."].concat()), &["tangled"]);
    // A list that holds itself, and a string that claims four gigabytes.
    assert_refused(weights(b"\x80\x02]q\x00h\x00a."), &["no model"]);
    assert_refused(weights(b"\x80\x02X\xff\xff\xff\xff."), &["cut short"]);

    let mut zeros = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zeros.write_all(&vec![0; 1 << 20]).unwrap();
    assert_refused(weights(&zeros.finish().unwrap().repeat(80)), &["unpacks"]);

    let repeated = Scratch::of("t5").edit_header(|header| {
        let all = json!({"dtype": "U8", "shape": [80_000], "data_offsets": [0, 80_000]});
        header.extend((0..200).map(|copy| (format!("all.{copy}"), all.clone())));
    });
    assert_refused(repeated, &["far larger"]);
}

#[test]
fn vocabularies_that_only_the_user_can_settle() {
    let two_files = Scratch::of("marian-untied").write("vocab.old.spm", "");
    assert_refused(two_files, &["vocab.old.spm, vocab.spm", "--source-vocab"]);
    let given = |json| Scratch::of("annotated-module").write("source_vocab.json", json);
    assert_refused(given(r#"["<s>", "</s>", "<unk>", "sub@@"]"#), &["subwords", "--source-vocab"]);
    assert_refused(given(r#"{"a": ["x"], "b": ["y"]}"#), &["clearly", "--source-vocab"]);
}
