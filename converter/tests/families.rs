//! Every family against its own framework, on the tiny checkpoints.

mod common;

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;

use common::{Fixture, Scratch};
use ndarray::{Array2, s};
use pocketmt::format::{BeamStop, usual_code};
use pocketmt_converter::float_pass;
use pocketmt_converter::network::Network;
use serde_json::json;

fn logits(network: &Network, fixture: &Fixture) -> Array2<f32> {
    let states = float_pass::run(network, &fixture.examples(), &mut |_, _| {});
    float_pass::logits(network, states.view())
}

fn largest_gap(ours: &Array2<f32>, theirs: &Array2<f32>) -> f32 {
    assert_eq!(ours.dim(), theirs.dim());
    (ours - theirs).iter().map(|gap| gap.abs()).max_by(f32::total_cmp).unwrap()
}

#[track_caller]
fn assert_parity(fixture: &Fixture) {
    let (checkpoint, name) = (fixture.read(), &fixture.name);
    let gap = largest_gap(&logits(&checkpoint.network, fixture), &fixture.logits());
    println!("{name}: {gap}");
    assert!(gap < 1e-3, "{name}: {gap}");
    for case in &fixture.cases {
        assert_eq!(common::frame(&checkpoint, &case.text), case.source, "{name}");
        let ids = case.decoder_input.iter().flatten().copied().chain([fixture.end_token]);
        assert_eq!(common::decode(&checkpoint, ids), case.reply, "{name}");
    }
    assert_eq!(checkpoint.unused_tensors, [""; 0], "{name}");
}

#[test]
fn ids_logits_and_text_match_the_frameworks() {
    Fixture::all().iter().for_each(assert_parity);
}

#[test]
fn settings_are_the_authors() {
    for fixture in Fixture::all() {
        let (checkpoint, name) = (fixture.read(), &fixture.name);
        let generation = &checkpoint.generation;
        assert_eq!(generation.start_token, fixture.cases[0].decoder_input[0], "{name}");
        assert_eq!(generation.end_token, fixture.end_token, "{name}");
        assert_eq!(generation.banned_tokens, fixture.banned_tokens, "{name}");
        assert_eq!(generation.beam, fixture.beam, "{name}");
        let directions = checkpoint.directions.iter().map(|direction| {
            let to = checkpoint.targets.first().map_or(&direction.to, |target| &target.codes);
            format!("{}>{}", usual_code(&direction.from), usual_code(to))
        });
        assert_eq!(Vec::from_iter(directions), fixture.directions, "{name}");
    }
    for (name, stop, penalty) in [
        ("t5", BeamStop::Filled, 1.0),
        ("opus-mt", BeamStop::Unbeaten, 1.0),
        ("marian-npz", BeamStop::Shrunk, 0.6),
        ("ct2-argos", BeamStop::Filled, 0.2),
    ] {
        let generation = Fixture::named(name).read().generation;
        assert_eq!((generation.beam_stop, generation.length_penalty), (stop, penalty), "{name}");
    }
}

#[test]
fn origin_and_licence_come_from_the_folder() {
    let t5 = Fixture::named("t5").read();
    assert_eq!((t5.origin.as_str(), t5.licence.as_str()), ("T5, t5", "apache-2.0"));
    let bare = Fixture::named("annotated").read();
    assert_eq!(
        (bare.origin.as_str(), bare.licence.as_str()),
        ("PyTorch Transformer, model.pth", "")
    );
}

#[test]
fn what_is_tied_is_shared() {
    for (name, embeddings, output, vocabularies) in [
        ("t5", true, true, true),
        ("t5-gated", true, false, true),
        ("opus-mt", true, true, false),
        ("opus-mt-separate", false, true, false),
        ("firefox", true, true, true),
        ("firefox-split", false, true, false),
        ("marian-untied", false, false, true),
        ("annotated", false, false, false),
        ("annotated-tied", true, true, true),
        ("torch-module", true, false, true),
        ("ct2-argos", false, true, true),
    ] {
        let checkpoint = Fixture::named(name).read();
        let Network { encoder, decoder, output: table, .. } = &checkpoint.network;
        let shared = (
            Arc::ptr_eq(&encoder.embeddings, &decoder.embeddings),
            Arc::ptr_eq(&decoder.embeddings, table),
            Arc::ptr_eq(&checkpoint.source_vocabulary, &checkpoint.target_vocabulary),
        );
        assert_eq!(shared, (embeddings, output, vocabularies), "{name}");
    }
}

#[test]
fn each_matrix_is_observed_once_under_its_own_name_with_all_its_rows() {
    for fixture in Fixture::all() {
        let examples = fixture.examples();
        let sources: usize = examples.iter().map(|example| example.source.len()).sum();
        let mut names = HashSet::new();
        float_pass::run(&fixture.read().network, &examples, &mut |matrix, rows| {
            assert!(names.insert(matrix.name.clone()), "{}", matrix.name);
            assert!(matrix.values.is_standard_layout(), "{}", matrix.name);
            assert_eq!(rows.ncols(), matrix.values.ncols());
            assert!([sources, fixture.logits().nrows()].contains(&rows.nrows()));
        });
        assert!(names.len() >= 14, "{}", fixture.name);
    }
}

#[test]
fn an_example_does_not_depend_on_its_neighbours() {
    for name in ["firefox", "t5"] {
        let mut fixture = Fixture::named(name);
        let network = fixture.read().network;
        let together = logits(&network, &fixture);
        fixture.cases.drain(..2);
        let alone = logits(&network, &fixture);
        let last = together.slice(s![together.nrows() - alone.nrows().., ..]).to_owned();
        assert!(largest_gap(&alone, &last) < 1e-5, "{name}");
    }
}

#[test]
fn firefoxs_integers_carry_over() {
    let fixture = Fixture::named("firefox");
    let network = fixture.read().network;
    let mut matrices = vec![(*network.output).clone()];
    float_pass::run(&network, &fixture.examples(), &mut |matrix, _| matrices.push(matrix.clone()));
    for matrix in matrices {
        let step = matrix.int8_step.unwrap();
        let integers = matrix.values.mapv(|value| (value / step).round());
        assert_eq!(&integers * step, matrix.values, "{}", matrix.name);
        assert_eq!(integers.fold(0f32, |most, value| most.max(value.abs())), 127.0);
    }
}

/// This also shows that the fixtures are sensitive to each choice.
#[test]
fn flags_override_what_a_checkpoint_says() {
    for flags in [
        ["--heads", "4"],
        ["--norm", "post"],
        ["--activation", "gelu"],
        ["--norm-epsilon", "0.1"],
        ["--scale-embeddings", "no"],
        ["--positions", "halves"],
    ] {
        let fixture =
            Fixture { flags: flags.map(String::from).into(), ..Fixture::named("annotated-tied") };
        let gap = largest_gap(&logits(&fixture.read().network, &fixture), &fixture.logits());
        assert!(gap > 0.05, "{flags:?}: {gap}");
    }
}

#[test]
fn from_to_and_prefix_choose_the_directions() {
    let directions = |name, flags| Scratch::of(name).flags(flags).fixture.read().directions;
    let [french] = &directions("t5", "--to fr")[..] else { panic!("one direction") };
    assert_eq!(*french, Fixture::named("t5").read().directions[1]);
    assert_eq!(directions("t5", "--from EN --to fr-CA"), std::slice::from_ref(french));
    let [own] = &directions("t5", "--from zh --to en --prefix rain")[..] else { panic!() };
    assert_eq!((own.from.as_str(), own.to.as_str()), ("zh", "en"));
    let plain = Scratch::of("t5").flags("--prefix=").fixture.read();
    let framed = [&own.source_prefix[..], &own.source_suffix].concat();
    assert_eq!(common::frame(&plain, "rain"), framed);

    // `>>deu<<` is 2 and `>>nds<<` is 3 in this vocabulary.
    for (flags, tag) in [
        ("--to de", 2),
        ("--to deu", 2),
        ("--from eng --to nds", 3),
        ("--to de-AT", 2),
        ("--from en_GB --to NDS", 3),
    ] {
        assert!(directions("opus-mt", flags).iter().all(|kept| kept.source_prefix == [tag]));
    }
    assert_eq!(directions("firefox", "--to de-CH")[0].to, "de-CH");
}

#[test]
fn a_word_list_may_be_saved_in_any_usual_way() {
    let saved = fs::read(Fixture::named("ct2-version-3").folder.join("source_vocabulary.txt"));
    let saved = String::from_utf8(saved.unwrap()).unwrap();
    let words: Vec<_> = saved.lines().collect();
    let each = |line: fn(usize, &str) -> String| {
        words.iter().enumerate().map(|(id, word)| line(id, word)).collect::<Vec<_>>().join("\n")
    };
    let utf16 = format!("\u{feff}{saved}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (file, bytes) in [
        ("windows.txt", format!("\u{feff}{}", words.join("\r\n")).into_bytes()),
        ("notepad.txt", utf16),
        ("counts.tsv", each(|id, word| format!("{word}\t{}", 100 - id)).into()),
        ("words.yml", each(|id, word| format!("'{word}': {id}")).into()),
        ("list.json", format!("\u{feff}{}", json!(words)).into()),
        ("both.json", json!({"src": words, "tgt": ["a", "b", "c", "d"]}).to_string().into()),
    ] {
        let flags = format!("--split spaces --source-vocab {file}");
        let scratch = Scratch::of("ct2-version-3").write("source_vocabulary.txt", "");
        assert_parity(&scratch.write(file, bytes).flags(&flags).fixture);
    }
}

#[test]
fn a_checkpoint_may_be_named_directly() {
    for (name, file) in [
        ("t5-gated", "model.safetensors.index.json"),
        ("opus-mt", "pytorch_model.bin"),
        ("firefox", "model.ende.intgemm.alphas.bin.gz"),
        ("ct2-argos", "model"),
        ("ct2-argos", "model/model.bin"),
    ] {
        assert_parity(&Fixture { checkpoint: file.into(), ..Fixture::named(name) });
    }
}

#[test]
fn flags_point_out_tensors_whose_names_say_nothing() {
    let renamed = Scratch::of("annotated-tied")
        .replace("model.safetensors", "src_embed.0.lut", "first_table.0.x")
        .replace("model.safetensors", "tgt_embed.0.lut", "other_table.0.x");
    let flags = "--source-embedding first_table.0.x.weight --target-embedding other_table.0.x.weight \
                 --scale-embeddings yes --positions interleaved --source-frame both";
    assert_parity(&renamed.flags(flags).fixture);
}

#[test]
fn a_prefix_picks_one_of_two_models() {
    let doubled = Scratch::of("annotated-tied").edit_header(|header| {
        let mut metadata = header.remove("__metadata__").unwrap();
        let table = header["generator.proj.weight"].clone();
        for name in ["src_embed.0.lut.weight", "tgt_embed.0.lut.weight"] {
            header.insert(name.into(), table.clone());
            metadata.as_object_mut().unwrap().remove(name);
        }
        for (name, entry) in std::mem::take(header) {
            header.extend(["ema", "model"].map(|root| (format!("{root}.{name}"), entry.clone())));
        }
        header.insert("__metadata__".into(), metadata);
    });
    assert!(format!("{:#}", doubled.fixture.try_read().unwrap_err()).contains("--tensor-prefix"));
    assert_parity(&doubled.flags("--tensor-prefix ema.").fixture);
}
