//! What alignments promise whatever the model. The fixtures have random weights.

mod common;

use std::num::NonZero;
use std::sync::LazyLock;

use common::Fixture;
use pocketmt::documents::{Document, Format};
use pocketmt::{Engine, Kernels, Options, Route, Terms, TextHandling, Translation};
use pocketmt_converter::{ModelBytes, Settings, convert};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// A recurrent decoder, and one with self-attention and a task prefix.
static MODELS: LazyLock<[ModelBytes; 2]> = LazyLock::new(|| {
    ["firefox", "t5"].map(|name| {
        let settings =
            Settings { max_tokens: Some(48), max_output_tokens: Some(12), ..Settings::default() };
        let mut checkpoint = Fixture::named(name).read();
        checkpoint.directions.truncate(1);
        convert(checkpoint, &settings, &|_| ()).unwrap().file
    })
});

const PIECES: [&str; 18] = [
    "rain",
    "the night train",
    "STRASSE",
    "café",
    "cafe\u{301}",
    "東京",
    "🙂",
    "{0}",
    "https://a.example/b",
    "12 kg",
    "’",
    "…",
    ". ",
    ", ",
    " ",
    " ",
    "\t",
    "\n",
];

fn engine<'a>(model: usize, options: Options<'a>) -> Engine<'a> {
    Engine::new(MODELS[model].model(), options, NonZero::<usize>::MIN).unwrap()
}

/// Words are in order, and each lies in a segment whose source holds the word's own.
fn check(source: &str, translation: &Translation) {
    let Translation { text, segments, alignments, .. } = translation;
    assert!(alignments.is_sorted_by(|a, b| a.target.end <= b.target.start));
    for word in alignments {
        assert!(source.get(word.source.clone()).is_some() && !text[word.target.clone()].is_empty());
        let segment = segments.iter().find(|s| s.target.contains(&word.target.start)).unwrap();
        assert!(segment.source.start <= word.source.start && word.source.end <= segment.source.end);
    }
    let words_by_line = translation.lines(source).map(|(_, line)| line.alignments.len());
    assert_eq!(words_by_line.sum::<usize>(), alignments.len());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn alignments_change_no_text_and_depend_on_no_batch_or_chip(
        pieces in prop::collection::vec(select(&PIECES[..]), 0..14),
        model in 0..2usize,
        beam in 1..4usize,
        text in select(&[TextHandling::Sentences, TextHandling::Lines, TextHandling::Raw][..]),
    ) {
        let (source, terms) = (pieces.concat(), [("night train", "Nachtzug")]);
        let plain = Options { beam: Some(beam), text, glossary: Some(&terms), ..Options::default() };
        let options = Options { alignments: true, ..plain };
        let aligned = engine(model, options).translate(&source).unwrap();
        check(&source, &aligned);

        let unaligned = engine(model, plain).translate(&source).unwrap();
        assert_eq!((&unaligned.text, &unaligned.segments), (&aligned.text, &aligned.segments));
        assert_eq!(unaligned.alignments, []);
        let kernels = Kernels::named("portable").unwrap();
        let other = engine(model, Options { batch: 5, rows: 2, kernels, ..options });
        assert_eq!(other.translate(&source).unwrap(), aligned);

        let pivoted = Route::pivot(other, engine(1 - model, options)).translate(&source).unwrap();
        check(&source, &pivoted);
        assert_eq!(pivoted.text, engine(1 - model, plain).translate(&aligned.text).unwrap().text);
    }
}

#[test]
fn a_term_survives_a_pivot_and_is_aligned_to_itself() {
    let terms = Terms::from_iter([("night train", "comboio noturno")]);
    let settled = terms.settled();
    let options = |terms| Options { alignments: true, glossary: Some(terms), ..Options::default() };
    let route = Route::pivot(engine(0, options(&terms)), engine(1, options(&settled)));
    let translation = route.translate("the night train is late").unwrap();
    let at = translation.text.find("comboio noturno").unwrap();
    assert_eq!(translation.source_of(&(at..at + 1)), Some(4..15));
}

#[test]
fn code_survives_a_model_that_copies_nothing() {
    let document = Document::parse("Run `make` in *the* `src` folder.", Format::Markdown).unwrap();
    let engine = engine(0, Options { alignments: true, ..Options::default() });
    let page = document.render(&engine.translate(document.text()).unwrap()).unwrap();
    assert_eq!([page.matches("`make`").count(), page.matches("`src`").count()], [1, 1], "{page}");
}
