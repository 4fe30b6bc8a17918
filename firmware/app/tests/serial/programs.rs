//! The protocol of `docs/serial-protocol.md`.

use pocketmt::Options;
use pocketmt_firmware::protocol::MAX_LINE_BYTES;

use crate::bench::*;

fn ok(text: &str) -> String {
    format!("ok {}", direct(&MARIAN.model(), Options::default(), text))
}

#[test]
fn text_reaches_the_model_as_it_is() {
    let texts = ["The sea is wide. The ship is small.", "", "  /a\tb\x08\x1b[A\rc ", "/help"];
    for text in texts {
        let reply = replies(MARIAN.as_bytes(), AMPLE_RAM, &[&format!("translate {text}")]);
        assert_eq!(reply, [ok(text)]);
    }
}

#[test]
fn a_request_may_end_with_crlf_and_may_interrupt_a_person() {
    let output = converse(MARIAN.as_bytes(), AMPLE_RAM, b"ab\x1b\x02translate the sea\r\n").1;
    assert_eq!(output, format!("ab\x02{}\n", ok("the sea")));
}

#[test]
fn languages_and_beam_are_kept() {
    let text = "translate the sea";
    let commands = [text, "languages en fr", text, "beam 1", "languages EN de", text, "info"];
    let replies = replies(T5.as_bytes(), AMPLE_RAM, &commands);
    let expected = |to, beam| {
        let options = Options { to: Some(to), beam, ..Options::default() };
        format!("ok {}", direct(&T5.model(), options, "the sea"))
    };
    assert!(replies[0].starts_with("error the model translates between several languages"));
    assert_eq!(
        replies[1..6],
        ["ok ", &expected("fr", None), "ok ", "ok ", &expected("de", Some(1))]
    );
    assert!(replies[6].ends_with("; beam 1; pairs 2; en to de; en to fr"), "{}", replies[6]);
}

#[test]
fn a_refused_setting_changes_nothing() {
    let refused = ["beam 0", "beam 65", "beam two", "languages en", "languages en ja", "dance"];
    let commands = [&["languages en de"], &refused[..], &["translate the sea"]].concat();
    let all = replies(T5.as_bytes(), AMPLE_RAM, &commands);
    assert!(all[1..=refused.len()].iter().all(|reply| reply.starts_with("error ")), "{all:?}");
    let plain = replies(T5.as_bytes(), AMPLE_RAM, &["languages en de", "translate the sea"]);
    assert_eq!(all.last(), plain.last());
}

#[test]
fn stats_describe_the_last_translation() {
    let commands =
        ["translate The sea is wide. The ship is small.", "stats", "translate ", "stats"];
    let replies = replies(MARIAN.as_bytes(), AMPLE_RAM, &commands);
    let bytes = MARIAN.model().buffer_size(&Options { rows: 32, ..Options::frugal() }).unwrap();
    assert!(replies[1].contains(" cut_segments=2 "), "{}", replies[1]);
    let idle = "ok output_tokens=0 cut_segments=0 nanoseconds=0";
    assert_eq!(replies[3], format!("{idle} buffer_bytes={bytes} stack_bytes=0"));
}

#[test]
fn the_longest_line_is_taken_and_one_byte_more_is_not() {
    let longest = format!("{:MAX_LINE_BYTES$}", "translate the sea");
    let commands = [&longest, &format!("{longest} "), "translate the sea"];
    let replies = replies(MARIAN.as_bytes(), AMPLE_RAM, &commands);
    assert_eq!(replies[0].trim_end(), ok("the sea").trim_end());
    assert_eq!(replies[1], "error the line is longer than 1024 bytes; send it in parts");
    assert_eq!(replies[2], ok("the sea"));
}

#[test]
fn info_counts_pairs_that_are_too_many_to_list() {
    let nllb = fixture("nllb");
    let info = replies(nllb.as_bytes(), AMPLE_RAM, &["info"]).remove(0);
    let pairs = nllb.model().directions().count();
    assert!(pairs > 100 && info.contains(&format!("; pairs {pairs}; ")), "{info}");
    assert_eq!(info.matches(" to ").count(), 8, "{info}");
}
