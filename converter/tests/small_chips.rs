//! What makes a model suit a microcontroller must not change what it says.

mod common;

use common::Fixture;
use pocketmt::format::WeightKind;
use pocketmt::{Listener, Model, Options, TextHandling, Translator};
use pocketmt_converter::{Chip, ModelBytes, Settings, convert, repack};

fn converted(fixture: &Fixture, settings: Settings) -> anyhow::Result<ModelBytes> {
    let limited = Settings { max_output_tokens: Some(8), ..settings };
    Ok(convert(fixture.read(), &limited, &|_| ())?.file)
}

#[derive(Default)]
struct Logits(Vec<u32>);

impl Listener for Logits {
    fn logits(&mut self, _: usize, _: &[u32], _: &[u32], logits: &[f32]) {
        self.0.extend(logits.iter().map(|logit| logit.to_bits()));
    }
}

/// The greedy translation, and the bits of every logit on the way.
fn translate(model: &Model, text: &str) -> (String, Vec<u32>) {
    let pair = model.directions().next().unwrap();
    let (from, to) = (Some(pair.from), Some(pair.to));
    let options = Options { from, to, beam: Some(1), text: TextHandling::Raw, ..Options::frugal() };
    let mut buffer = vec![0; model.buffer_size(&options).unwrap()];
    let (mut output, mut logits) = (String::new(), Logits::default());
    let mut translator = Translator::new(model, &mut buffer, options).unwrap();
    translator.translate_with(text, &mut output, &mut logits).unwrap();
    (output, logits.0)
}

fn source_text(model: &Model, text: &str) -> String {
    let tokenizer = model.source_tokenizer();
    let (mut tokens, mut scratch) = ([0; 512], vec![0; tokenizer.scratch_len()]);
    let len = tokenizer.encode(text, &mut tokens, &mut scratch).tokens;
    let (mut decoder, mut decoded) = (model.target_tokenizer().decoder(), String::new());
    tokens[..len].iter().for_each(|&token| decoder.push(token, &mut decoded).unwrap());
    decoder.finish(&mut decoded).unwrap();
    decoded
}

#[test]
fn repacking_loses_nothing_and_changes_no_bit_of_a_logit() {
    for (name, weights) in [("t5-gated", WeightKind::Int8), ("firefox", WeightKind::Int4)] {
        let fixture = Fixture::named(name);
        let original = converted(&fixture, Settings { weights, ..Settings::default() }).unwrap();
        let expected = translate(&original.model(), &fixture.cases[0].text);
        let m4 = repack(&original.model(), Chip::CortexM4).unwrap();
        let m55 = repack(&m4.model(), Chip::CortexM55).unwrap();
        assert!(m55.as_bytes() != original.as_bytes());
        for file in [&m4, &m55] {
            file.model().verify().unwrap();
            assert_eq!(translate(&file.model(), &fixture.cases[0].text), expected);
            assert!(repack(&file.model(), Chip::Any).unwrap().as_bytes() == original.as_bytes());
        }

        let mut damaged: Vec<u32> = bytemuck::pod_collect_to_vec(original.as_bytes());
        *damaged.last_mut().unwrap() ^= 1;
        let damaged = Model::from_bytes(bytemuck::cast_slice(&damaged)).unwrap();
        assert!(repack(&damaged, Chip::CortexM4).is_err());
    }
}

#[test]
fn a_pruned_model_translates_its_domain_as_before() {
    for name in ["firefox", "firefox-split", "opus-mt", "t5", "annotated", "torch-tutorial"] {
        let fixture = Fixture::named(name);
        let domain = &fixture.cases[0].text;
        let whole = converted(&fixture, Settings::default()).unwrap();
        let settings = Settings { domain: Some(domain.clone()), ..Settings::default() };
        let pruned = converted(&fixture, settings).unwrap();
        let (before, all_logits) = translate(&whole.model(), domain);
        let (after, logits) = translate(&pruned.model(), domain);
        assert_eq!(after, before, "{name}");
        assert!(logits.len() < all_logits.len(), "{name}");
    }
}

#[test]
fn a_pruned_model_still_spells_other_text() {
    for name in ["firefox", "t5", "annotated-tied"] {
        let fixture = Fixture::named(name);
        let whole = converted(&fixture, Settings::default()).unwrap();
        let pruned = |text: &str| {
            converted(&fixture, Settings { domain: Some(text.into()), ..Settings::default() })
        };
        assert!(pruned(" \n").is_err_and(|error| error.to_string().contains("--keep-vocab")));
        let pruned = pruned("a").unwrap();
        for case in &fixture.cases {
            let spelled = source_text(&pruned.model(), &case.text);
            assert_eq!(spelled, source_text(&whole.model(), &case.text), "{name}");
        }
    }
}
