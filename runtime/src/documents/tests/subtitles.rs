use std::format;

use super::*;
use crate::documents::DocumentError;
use crate::documents::Format::{Srt, Vtt};

/// A cue for each of `texts`, with no pauses.
pub fn srt(texts: &[&str]) -> String {
    let time = |n: usize| format!("{:02}:{:02}:{:02},000", n / 3600, n / 60 % 60, n % 60);
    let cue = |(text, n)| format!("{n}\n{} --> {}\n{text}\n\n", time(n), time(n + 1));
    texts.iter().zip(1..).map(cue).collect()
}

#[test]
fn a_sentence_over_several_cues_is_translated_whole() {
    let source = srt(&["<i>When we\ncame home...</i>", "<i>...the door</i>", "was open.", "Odd."]);
    assert_eq!(text(&source, Srt), "When we came home the door was open.\nOdd.\n");
    let expected = ["<i>WHEN WE\nCAME HOME...</i>", "<i>...THE DOOR</i>", "WAS OPEN.", "ODD."];
    assert_eq!(translate(&source, Srt, shouted), srt(&expected));
}

#[test]
fn speakers_sounds_and_sentences_stay_apart() {
    for (cues, expected) in [
        (&["- Ready\n-Not yet", "[door slams]", "Go."][..], "Ready\nNot yet\n[door slams]\nGo.\n"),
        (&["\x1b[1mLook."], "\x1b[1mLook.\n"),
        (&["Wait", "ANN: no."], "Wait\nANN: no.\n"),
        (&["Ask Mr.", "Lee.", "I saw", "Tom."], "Ask Mr. Lee.\nI saw Tom.\n"),
        (&["First title", "Second title"], "First title\nSecond title\n"),
        (&["It is cold.\nVery cold.", "-5 degrees."], "It is cold.\nVery cold.\n-5 degrees.\n"),
    ] {
        assert_eq!(text(&srt(cues), Srt), expected);
    }
    let after_a_pause = srt(&["we came", "and went"]).replace("2\n00:00:02", "2\n00:00:09");
    assert_eq!(text(&after_a_pause, Srt), "we came\nand went\n");
}

#[test]
fn no_cue_is_left_empty() {
    let source = srt(&["<i>Thank</i>\n<i>you</i>", "very", "much."]);
    let translated = |reply| translate(&source, Srt, saying(reply));
    assert_eq!(translated("a b c"), srt(&["<i>a</i>", "b", "c"]));
    assert_eq!(translated("Danke."), srt(&["<i>Danke.</i>", "…", "…"]));
}

#[test]
fn webvtt_keeps_headers_notes_names_settings_and_tags() {
    let file = |one: &str, two: &str| {
        format!(
            "WEBVTT - title\nKind: captions\n\nSTYLE\n::cue {{ color: red }}\n\nNOTE a\nnote\n\n\
             first cue\n00:01.000 --> 00:02.000 align:left\n<v.loud Ann Lee>{one}\n\n\
             00:02.000 --> 00:03.000\n\n00:03.000 --> 00:04.000\n{two}\n"
        )
    };
    let source = file("you &amp; <c.red>me</c>", "Sing <00:03.500>along");
    let expected = file("YOU &amp; <c.red>ME</c>", "SING <00:03.500>ALONG");
    assert_eq!(translate(&source, Vtt, shouted), expected);
}

#[test]
fn srt_is_read_as_players_read_it() {
    let file = |[a, b, c, d]: [&str; 4]| {
        format!(
            "\n1 \n0:0:1.5-->0:0:2.5 X1:10 X2:20\n{{\\an8}}<FONT color=\"red\">{a}</font>\n\
             2\n00:00:03,000 --> 00:00:04,000\n{b}\n \n{c}\n\n\n00:00:05,000 --> 00:00:06,000\n{d}\n"
        )
    };
    let source = file(["One.", "Two < 3 & 4.", "More.", "1984"]);
    let expected = file(["ONE.", "TWO < 3 & 4.", "MORE.", "1984"]);
    let crlf = format!("\u{feff}{}", source.replace('\n', "\r\n"));
    for saved in [&source, &crlf, source.trim_end(), &source.replace('\n', "\r")] {
        assert_eq!(translate(saved, Srt, shouted), expected);
    }
}

#[test]
fn what_the_model_says_stays_text() {
    let reply = || saying("<b> --> {\\an8} &");
    assert_eq!(translate(&srt(&["a"]), Srt, reply()), srt(&["‹b› → (\\an8) &"]));
    let vtt = translate("WEBVTT\n\n00:01.000 --> 00:02.000\na", Vtt, reply());
    assert!(vtt.ends_with("\n&lt;b&gt; --&gt; {\\an8} &amp;\n"), "{vtt}");
}

#[test]
fn text_outside_the_cues_is_an_error() {
    let error = |source: &str| Document::parse(source, Srt).unwrap_err();
    assert_eq!(error("\nJust some prose."), DocumentError::NoCue(2));
    for (good, bad) in [("00:00:03,000", "soon"), ("2,000 --> 00:00:03", "2,000 -> 00:00:03")] {
        assert_eq!(error(&srt(&["a", "b"]).replace(good, bad)), DocumentError::NoCue(6));
    }
}

#[test]
fn captions_without_punctuation_are_taken_a_few_at_a_time() {
    let source = srt(&["and so on"; 10_000]);
    assert_eq!(text(&source, Srt).lines().count(), 10_000 / 8);
    assert_eq!(translate(&source, Srt, shouted), source.to_uppercase());
}
