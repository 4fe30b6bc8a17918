//! The rules that need no model. `converter/tests/text.rs` has those that do.

use std::vec::Vec;

use super::atoms::Kind;
use super::checks::Expectation;
use super::{Lexicon, clauses, numbers};

const LEXICON: Lexicon = Lexicon {
    characters: &[],
    compositions: &[],
    words: "Dr\n\n\n\nand because\nwe\n\nth\nmg kg km h",
    glossary: None,
};

fn spans(text: &str) -> Vec<(Kind, &str)> {
    let is_span = |kind: Kind| kind.is_checked() || kind.is_hidden();
    let atoms = LEXICON.atoms(text).filter(|atom| is_span(atom.kind));
    atoms.map(|atom| (atom.kind, atom.text)).collect()
}

#[test]
fn spans_end_before_the_sentence_goes_on() {
    let opaque = [
        "https://a.example/x_(y)?z=1#w",
        "jo+news@mail.example",
        r"C:\Program Files\App\run.exe",
        "~/.config/app",
        "notes.txt",
        "reset_all()",
        "--dry-run",
        "#monday",
        "{n, plural, one {# day} other {# days}}",
        "%(name)s",
        "%.2f",
        "&amp;",
        "<name>",
        "GB29 NWBK 6016 1331 9268 19",
        "+1 (555) 010-4477",
        "2024-03-15",
        "2½",
    ];
    let shown = [
        (Kind::Number, &["1,299.50", "$5", "US$5", "40%", "10 mg/kg", "8 °C", "20th", "9h30"][..]),
        (Kind::Literal, &["A320", "COVID-19", "iPhone", "2.10.3", "-5", "3/4"]),
        (Kind::Ornament, &["<a href=\"x\">", "</a>", "👩🏽‍🔧", ":-)", "[3]"]),
    ];
    for (kind, texts) in shown.into_iter().chain([(Kind::Opaque, &opaque[..])]) {
        for &span in texts {
            for frame in ["see _ now", "see _.", "see (_), then"] {
                assert_eq!(spans(&frame.replace('_', span)), [(kind, span)]);
            }
        }
    }
}

#[test]
fn prose_has_no_spans() {
    assert_eq!(spans("Well-known, e.g. in the U.S.A., he/she isn't (yet) a Ph.D. & so on"), []);
}

#[test]
fn a_name_follows_a_title() {
    assert_eq!(spans("Dr. Green's Garden"), [(Kind::Literal, "Green")]);
}

#[test]
fn separators_may_change_but_values_may_not() {
    for (figure, same, other) in [
        (
            "1,250,000",
            &["1.250.000", "1 250 000", "1250000"][..],
            &["1,250.000", "1.250", "11.250.000"][..],
        ),
        ("1,299.99", &["1.299,99", "1299,99"], &["1.299.99", "129999"]),
        ("2.5", &["2,5"], &["25", "2 5", "2,50"]),
        ("0.125", &["0,125"], &["0125"]),
        ("10:30", &["10h30", "10.30"], &["22:30"]),
        ("90210", &["90210."], &["90.210", "90210,5"]),
    ] {
        same.iter().for_each(|text| assert_eq!(numbers::count(text, figure), 1, "{text}"));
        other.iter().for_each(|text| assert_eq!(numbers::count(text, figure), 0, "{text}"));
    }
}

#[test]
fn a_cut_prefers_a_clause_to_the_middle() {
    for (text, rest) in [
        ("the bus was late, and the rain did not stop for hours", "and the rain"),
        ("salt and pepper were missing because we had forgotten to buy any", "because we"),
    ] {
        let cut = clauses::cut(&LEXICON, text, 0..text.len(), text.len() / 2).unwrap();
        assert!(text[cut..].starts_with(rest), "{}", &text[cut..]);
    }
}

#[test]
fn a_loop_is_repetition_that_the_source_lacks() {
    let looping = [1, 2, 7, 8, 7, 8, 7, 8, 7, 8];
    assert_eq!(Expectation::new(&[1, 2, 3, 4, 5]).overrun(&looping), Some(4));
    assert_eq!(Expectation::new(&[3, 3, 3, 3, 3]).overrun(&looping), None);
}

#[test]
fn an_omission_is_a_reply_of_half_the_length() {
    let tokens: Vec<u32> = (0..30).collect();
    assert!(Expectation::new(&tokens).is_short(&tokens[..14]));
    assert!(!Expectation::new(&tokens).is_short(&tokens[..22]));
}
