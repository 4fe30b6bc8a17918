//! The rules that need no model. `converter/tests/text.rs` has those that do.

use core::fmt::Write;
use std::string::String;
use std::vec::Vec;

use super::atoms::Kind;
use super::doubt::{self, Doubt};
use super::expectation::Expectation;
use super::framing::Framing;
use super::{Buffer, Lexicon, clauses, numbers, shorthand, spelling};
use crate::format::{Character, Role};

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
        "<<name>>",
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
fn a_word_in_brackets_is_a_label_unless_it_is_a_sound() {
    assert_eq!(
        spans("[WARN] put [CLS] first"),
        [(Kind::Opaque, "[WARN]"), (Kind::Opaque, "[CLS]")]
    );
    assert!(LEXICON.atoms("[THUNDER]").any(|atom| atom.is_wordy()));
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

/// What `change` makes of a reply, if it succeeds.
fn changed(reply: &str, change: impl FnOnce(&mut Buffer) -> bool) -> Option<String> {
    let mut bytes = [0; 64];
    let mut buffer = Buffer::new(&mut bytes);
    buffer.write_str(reply).unwrap();
    change(&mut buffer).then(|| buffer.as_str().trim().into())
}

#[test]
fn a_letter_with_no_token_is_told_by_the_rest_of_its_word() {
    let ascii = Vec::from_iter(('\0'..='\x7F').map(|c| Character::new(c, Role::Letter, c)));
    let words = "\n".repeat(10) + "xx:Âpfel de:Ä de:Älte de:Öl de:Öster de:ï de:oël de:⁇";
    let lexicon = Lexicon { characters: &ascii, words: &words, ..LEXICON };
    for (reply, mended) in [
        ("⁇ l und  ⁇ pfel", Some("Öl und Äpfel")),
        ("Der  ⁇ lteste ( ⁇ sterreich)", Some("Der Älteste (Österreich)")),
        ("No ⁇ l na ⁇ f", Some("Noël naïf")),
        ("5  ⁇  6", None),
    ] {
        assert_eq!(
            changed(reply, |reply| spelling::mend(&lexicon, "de", reply)).as_deref(),
            mended
        );
    }
}

#[test]
fn a_framing_leaves_no_trace() {
    for (framing, source, reply, bare) in [
        (Framing::Dash, "It is cold.", "– Es ist kalt.", Some("Es ist kalt.")),
        (Framing::Dash, "A well-known fact", "Ein - Fakt", Some("Ein - Fakt")),
        (Framing::Quotes, "It is cold.", "„Es ist kalt.“", Some("Es ist kalt.")),
        (Framing::Quotes, "Is it cold?", "« Il fait froid »?", Some("Il fait froid")),
        (Framing::Quotes, "It is cold.", "\"Kalt\" ist es.", None),
        (Framing::Quotes, "\"Cold\"", "\"\"Kalt\"\"", None),
    ] {
        assert_eq!(changed(reply, |reply| framing.remove(source, reply)).as_deref(), bare);
    }
}

#[test]
fn framings_are_tried_until_one_is_good_and_then_the_best_is_taken() {
    use Framing::{Dash, Plain, Quotes, Small};
    for (merits, asked, remains) in [
        (&[0.3, 0.8][..], &[Dash, Dash][..], false),
        (&[0.5, 0.2], &[Dash, Plain], false),
        (&[0.2, 0.3, 0.35, 0.1], &[Dash, Quotes, Small, Quotes], true),
    ] {
        let (mut doubt, mut framing) = (Doubt::default(), Plain);
        for (&merit, &next) in merits.iter().zip(asked) {
            assert!(!doubt.is_settled);
            framing = doubt.weigh(framing, merit);
            assert_eq!(framing, next);
        }
        assert_eq!((doubt.is_settled, doubt.remains()), (true, remains));
    }
}

#[test]
fn a_copy_is_in_doubt_but_names_and_loans_are_not() {
    assert!(doubt::translatedness("Sold my old bike.", "Sold my old bike.", |_| false) < 0.5);
    assert!(doubt::translatedness("Flour", "flour", |_| true) < 0.8);
    assert!(
        doubt::translatedness("Ana Lima is at the hotel.", "Ana Lima está no hotel.", |_| false)
            > 0.9
    );
}

#[test]
fn every_shorthand_is_found_and_nothing_else() {
    let list = "cant=can't im=I'm u=you ur=your w/=with w/o=without";
    for (word, meaning) in list.split(' ').filter_map(|pair| pair.split_once('=')) {
        assert_eq!(shorthand::meaning(list, &word.to_uppercase()), Some(meaning));
    }
    for word in ["a", "can", "canto", "w", "zé"] {
        assert_eq!(shorthand::meaning(list, word), None);
    }
}

#[test]
fn a_script_without_spaces_is_never_out_of_proportion() {
    assert_eq!(
        doubt::proportion("We will meet at the station after the long lunch", "我们午饭后在车站见"),
        1.0
    );
    assert!(doubt::proportion("We will meet at the station after the long lunch", "Ja") < 0.4);
}
