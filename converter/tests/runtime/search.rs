//! What a search promises, whatever the model.

use std::ops::ControlFlow;

use pocketmt::format::WeightKind::{F16, Int4, Int8};
use pocketmt::{Error, Kernels, Listener, Options, Request, Translator};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::common::Fixture;
use crate::{converted, options, search, sources};

#[test]
fn logits_do_not_depend_on_the_batch_the_rows_or_the_kernels() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    for (name, weights, beam) in
        [("firefox", Int8, 3), ("t5-gated", Int4, 2), ("annotated", F16, 1)]
    {
        let file = converted(&Fixture::named(name), weights);
        let model = file.model();
        let longest = model.header().encoder.max_tokens as usize;
        let lengths = [longest, 1, 15, 16, 17, 3, 33, 8, 5, 2, 21].map(|len| len.min(longest));
        let sources =
            lengths.map(|len| ((0..len).map(|_| random.random_range(0..20)).collect(), vec![]));
        let plain = Options { beam: Some(beam), max_output_tokens: Some(20), ..options(&model) };
        let expected = search(&model, Options { kernels: Kernels::PORTABLE, ..plain }, &sources);
        for kernels in Kernels::available() {
            for (batch, rows) in [(1, 1), (2, 7), (5, 72), (64, 13)] {
                let found = search(&model, Options { kernels, batch, rows, ..plain }, &sources);
                assert!(
                    found == expected,
                    "{name}, {}, batch {batch}, {rows} rows",
                    kernels.name()
                );
            }
        }
    }
}

#[test]
fn streamed_tokens_are_the_best_translation_and_prefixes_are_obeyed() {
    for name in ["firefox", "opus-mt", "ct2-argos"] {
        let fixture = Fixture::named(name);
        let file = converted(&fixture, Int8);
        let model = file.model();
        for beam in [1, 2, 5] {
            let mut sources = sources(&fixture);
            sources[0].1 = vec![9, 7, 8];
            let heard = search(&model, Options { beam: Some(beam), ..options(&model) }, &sources);
            for (heard, (_, prefix)) in heard.iter().zip(&sources) {
                assert_eq!(heard.streamed, heard.hypotheses[0].tokens);
                assert_eq!(heard.hypotheses.len(), beam);
                assert!(heard.hypotheses.is_sorted_by(|a, b| a.score >= b.score));
                for found in &heard.hypotheses {
                    assert!(found.tokens.starts_with(prefix));
                    assert!(
                        !found.tokens.iter().any(|token| fixture.banned_tokens.contains(token))
                    );
                }
            }
        }
    }
}

#[test]
fn a_cancelled_or_refused_search_leaves_the_translator_as_good_as_new() {
    struct Impatient(usize);
    impl Listener for Impatient {
        fn poll(&mut self) -> ControlFlow<()> {
            self.0 += 1;
            if self.0 > 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
    }
    let fixture = Fixture::named("t5");
    let file = converted(&fixture, Int8);
    let model = file.model();
    let options = Options { batch: 2, ..options(&model) };
    let mut buffer = vec![0; model.buffer_size(&options).unwrap()];
    let mut translator = Translator::new(&model, &mut buffer, options).unwrap();
    let (mut before, mut after) = (String::new(), String::new());
    translator.translate(&fixture.cases[0].text, &mut before).unwrap();

    let good = Request { id: 0, source: &fixture.cases[0].source, prefix: &[5, 6, 7] };
    assert_eq!(translator.search([good], &mut Impatient(0)), Err(Error::Cancelled));
    let mut refusal =
        |source| translator.search([good, Request { source, ..good }], &mut ()).unwrap_err();
    assert_eq!(refusal(&[1, 70_000]), Error::UnknownToken(70_000));
    assert_eq!(refusal(&[]), Error::Length { name: "source", most: 128, found: 0 });
    assert_eq!(refusal(&[1; 129]), Error::Length { name: "source", most: 128, found: 129 });

    translator.translate(&fixture.cases[0].text, &mut after).unwrap();
    assert_eq!(before, after);
}
