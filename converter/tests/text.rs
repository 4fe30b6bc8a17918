//! What text handling guarantees whatever the model does. The fixtures have random weights, so they
//! copy nothing, loop and ramble: no real model is as hard on it.

mod common;

use std::num::NonZero;
use std::sync::LazyLock;

use common::Fixture;
use pocketmt::{
    Engine, EngineOptions, Listener, Model, ModelFile, Options, Segment, Terms, TextHandling,
    Translator,
};
use pocketmt_converter::{Settings, convert};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde::Deserialize;

/// Subwords and whole words, each with few tokens a segment.
static MODELS: LazyLock<[ModelFile; 2]> = LazyLock::new(|| {
    ["opus-mt", "torch-tutorial"].map(|name| {
        let settings =
            Settings { max_tokens: Some(24), max_output_tokens: Some(12), ..Settings::default() };
        let mut checkpoint = Fixture::named(name).read();
        checkpoint.directions.truncate(1);
        checkpoint.directions[0].from = "en".into();
        ModelFile::from_bytes(convert(checkpoint, &settings, &|_| ()).unwrap().file).unwrap()
    })
});

const TERMS: [(&str, &str); 2] = [("night train", "Nachtzug"), ("Blue Fern", "")];

const SPANS: [&str; 25] = [
    "https://example.org/a_(b)?c=1&d=2#e",
    "ana.lima@mail.example",
    r"D:\My Files\plan.odt",
    "/usr/share/dict",
    "{user}",
    "${HOME}",
    "%1$s",
    "*|FNAME|*",
    "<b>",
    "</b>",
    "&nbsp;",
    "`make all`",
    "@ana_lima",
    "max_len",
    "🧑‍🚀",
    "≈",
    "₿7",
    "3¾",
    "73 µl",
    "1,984.5",
    "AB-9021",
    "+44 20 7946 0958",
    "Σωκράτης",
    "東京",
    "Blue Fern",
];

fn options(text: TextHandling) -> Options<'static> {
    Options { beam: Some(1), text, glossary: Some(&TERMS), ..Options::default() }
}

fn sentences(text: &str) -> Vec<String> {
    let model = MODELS[0].model();
    model.sentences(model.direction(None, None).unwrap(), text).map(String::from).collect()
}

#[derive(Default)]
struct Segments(Vec<Segment>);

impl Listener for Segments {
    fn segment(&mut self, segment: &Segment) {
        self.0.push(segment.clone());
    }
}

/// As a board translates.
fn translate(model: &Model, options: Options, text: &str) -> (String, Vec<Segment>) {
    let mut buffer = vec![0xA5; model.buffer_size(&options).unwrap()];
    let (mut output, mut segments) = (String::new(), Segments::default());
    let mut translator = Translator::new(model, &mut buffer, options).unwrap();
    translator.translate_with(text, &mut output, &mut segments).unwrap();
    (output, segments.0)
}

fn plain(text: &str) -> String {
    translate(&MODELS[0].model(), options(TextHandling::Sentences), text).0
}

/// Random Unicode, thick with the characters and words that patterns look for.
fn mess() -> impl Strategy<Value = String> {
    let part = prop_oneof![
        4 => "[ -~]{1,3}",
        4 => r"[ .,:!?'()<>{}\[\]%$&#@/\\_`0-9\t\r\n-]",
        3 => "[\u{A0}\u{AD}\u{200B}\u{200D}\u{301}\u{FE0F}\u{20E3}\u{1B}…。“”«»’éÉßİµ°²½€•王《》]",
        4 => select(&["the ", "The ", "HOUSE ", "and ", "Dr. ", "no no ", "XQZ", "night train", "1. "][..]).prop_map(String::from),
        2 => select(&SPANS[..]).prop_map(String::from),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(part, 0..40).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_board_and_a_host_agree_on_any_text(
        text in mess(),
        model in 0..2usize,
        handling in select(&[TextHandling::Sentences, TextHandling::Lines, TextHandling::Raw][..]),
    ) {
        let (output, segments) = translate(&MODELS[model].model(), options(handling), &text);
        let engine = Engine::new(MODELS[model].clone(), EngineOptions {
            beam: Some(1),
            text: handling,
            glossary: Some(Terms::from_iter(TERMS)),
            threads: NonZero::new(2),
            batch: Some(3),
            ..EngineOptions::default()
        }).unwrap();
        let translation = engine.translate(&text).unwrap();
        prop_assert_eq!((&translation.text, &translation.segments), (&output, &segments));

        prop_assert_eq!(output.matches('\n').count(), text.matches('\n').count());
        let (mut read, mut written) = (0, 0);
        for Segment { source, target, confidence, .. } in segments {
            prop_assert_eq!(&text[read..source.start], &output[written..target.start]);
            prop_assert!((0.0..=1.0).contains(&confidence));
            (read, written) = (source.end, target.end);
        }
        prop_assert_eq!(&text[read..], &output[written..]);
    }

    #[test]
    fn every_span_comes_out_as_often_as_it_went_in(
        parts in prop::collection::vec((select(&SPANS[..]), select(&[" the ", " sees a house, ", " and ", ". The cat "][..])), 1..14),
        model in 0..2usize,
    ) {
        let text: String = parts.iter().flat_map(|&(span, words)| [words, span]).collect();
        let (output, _) = translate(&MODELS[model].model(), options(TextHandling::Sentences), &text);
        for span in SPANS {
            prop_assert_eq!(output.matches(span).count(), text.matches(span).count(), "{} in {}", span, output);
        }
    }
}

#[test]
fn text_with_no_words_is_untouched() {
    for text in
        ["", " \t ", "\r\n\n", "* * *", "(42)", "1. 2. 3.", "12 kg", "x = y²", "🙂 :-)", "<hr/>"]
    {
        assert_eq!(plain(text), text);
    }
}

#[test]
fn layout_stays_around_the_words() {
    let words = plain("the house");
    for frame in
        ["  • _\r\n", "3) _", "- [x] _", "> ## _ 🎉", "| _ | _ |", "_\t7\t_", "<p><i>_</i></p>"]
    {
        assert_eq!(plain(&frame.replace('_', "the house")), frame.replace('_', &words));
    }
}

#[test]
fn invisible_characters_change_nothing() {
    assert_eq!(plain("\u{FEFF}the ho\u{AD}use\u{200B} is red\u{200E}"), plain("the house is red"));
}

#[test]
fn shouting_stays_shouting() {
    let output = plain("THE HOUSE IS RED");
    assert!(output.contains(char::is_uppercase) && output == output.to_uppercase(), "{output}");
}

#[test]
fn terms_take_the_case_of_the_text() {
    let cells = plain("night train\tNight train\tNIGHT TRAIN\tBlue Fern");
    assert_eq!(cells, "Nachtzug\tNachtzug\tNACHTZUG\tBlue Fern");
    assert!(plain("we see the night train, and the house").contains("Nachtzug"));
    assert!(!plain("we see the night trains").contains("Nachtzug"));
}

#[test]
fn glossaries_are_read_as_spreadsheets_save_them() {
    let translated = |file: &str| {
        let terms = Terms::read(file.as_bytes(), Terms::SEPARATORS).unwrap();
        let options = Options { glossary: Some(&terms), ..options(TextHandling::Sentences) };
        translate(&MODELS[0].model(), options, "Cart\tFern, Inc\t7\" disc\t\"cart\"").0
    };
    for file in [
        "cart,korb\n\"Fern, Inc\"\n\"7\"\" disc\",Single\n",
        "\u{FEFF}English,German,Note\r\ncart,korb,shop\r\n,,\r\n\"Fern, Inc\",,\r\n7\" disc,Single,",
        "en-US;de-DE\rcart ; korb\rFern, Inc;\r7\" disc;Single\r",
        "sep=|\ncart|korb\nFern, Inc\n\n7\" disc|Single",
        "Shop terms,,\n\nID,Target,Source text\n1,korb,cart\n2,,\"Fern, Inc\"\n3,Single,7\" disc",
        ";;\n;cart;korb\n;Fern, Inc;\n;7\" disc;Single\n",
        "source\ttarget\ncart\tkorb\nFern, Inc\n\"7\"\" disc\"\tSingle\n",
    ] {
        assert_eq!(translated(file), "Korb\tFern, Inc\tSingle\t\"korb\"", "{file:?}");
    }
    let error = Terms::read(&b"cart,Korb\ndoor,T\xFCr\n"[..], Terms::SEPARATORS).unwrap_err();
    assert!(error.to_string().starts_with("line 2 "), "{error}");
    let error = Terms::read(&b"en,de,fr\ncart,Korb,panier"[..], Terms::SEPARATORS).unwrap_err();
    assert!(error.to_string().contains("more than two languages"), "{error}");
}

/// With time that grew as the square of the length, these would take hours.
#[test]
fn long_lines_end() {
    for unit in
        ["a", "7", "{", "a.", "1-", "<", "%", "`", "(", "a_b)", "🎉 ", "https://a.example/b "]
    {
        let text = unit.repeat(100_000 / unit.len());
        assert_eq!(plain(&text), text, "{unit}");
    }
}

#[test]
fn sentences_end_where_a_reader_would_end_them() {
    for expected in [
        &["Prof. Lee left Fern Inc. in Feb. of that year.", "She took the No. 4 bus."][..],
        &["We landed in the U.K.", "It rained."],
        &["It costs $4.50, e.g. at shop.example.org.", "7 are left!"],
        &["\"Stop!\" she said.", "\"Why?\"", "Nobody knew."],
        &["fine.", "see you at six.", "bring tea"],
        &["Well... maybe (it is late. Very late.) tomorrow."],
        &["<b>Closed.</b>", "Come back later 🙂", "We open at nine."],
        &["1) Wash it", "2) Dry it"],
        &["桥关了。", "他说：“坐船吧！”", "好吗？"],
    ] {
        let gap = if expected[0].is_ascii() { " " } else { "" };
        let text = expected.join(gap);
        assert_eq!(sentences(&text), expected);
    }
}

#[test]
#[ignore = "second tier: needs the golden rules in POCKETMT_DATA"]
fn sentences_follow_the_golden_rules() {
    #[derive(Deserialize)]
    struct Rule {
        text: String,
        sentences: Vec<String>,
    }
    let data = std::env::var("POCKETMT_DATA").expect("POCKETMT_DATA names the test data");
    for (language, least) in [("en", 44), ("zh", 2)] {
        let file = std::fs::read(format!("{data}/sentence-split/{language}.json")).unwrap();
        let rules: Vec<Rule> = serde_json::from_slice(&file).unwrap();
        let holds = |rule: &&Rule| sentences(&rule.text) == rule.sentences;
        let passed = rules.iter().filter(holds).count();
        assert!(passed >= least, "{language}: {passed} of {}", rules.len());
    }
}
