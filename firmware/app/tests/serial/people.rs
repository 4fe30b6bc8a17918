//! What somebody at a terminal sees.

use pocketmt::Options;

use crate::bench::*;

fn typed(keys: &str) -> String {
    converse(MARIAN.as_bytes(), AMPLE_RAM, keys.as_bytes()).1
}

/// What follows the echo of the first line.
fn answer(keys: &str) -> String {
    typed(keys).split_once("\r\n").unwrap().1.into()
}

fn translated(text: &str) -> String {
    direct(&MARIAN.model(), Options::default(), text)
}

#[test]
fn a_line_is_echoed_and_translated() {
    // A model with random weights never finishes.
    let expected = format!("the café\r\n{} [cut short]\r\n> ", translated("the café"));
    assert_eq!(typed("the café\r"), expected);
}

#[test]
fn every_line_ending_ends_one_line() {
    let expected = typed("one\ntwo\n");
    assert_eq!(expected.matches("> ").count(), 2);
    for keys in ["one\rtwo\r", "one\r\ntwo\r\n", "one\r\0two\r\0", "one\r\ntwo\n"] {
        assert_eq!(typed(keys), expected, "{keys:?}");
    }
    assert_eq!(typed("\r\r\n\n"), "\r\n> ".repeat(3));
}

#[test]
fn backspace_takes_back_a_whole_character() {
    assert_eq!(typed("\x7faé\x08桥\x7f🙂\x7f"), "aé\x08 \x08桥\x08 \x08🙂\x08 \x08");
    assert_eq!(answer("the café桥🙂\x7f\x08\x7fe\r"), answer("the cafe\r"));
    assert_ne!(answer("the cafe and more\r"), answer("the cafe\r"));
}

#[test]
fn backspace_takes_back_a_stray_byte_alone() {
    let output = converse(MARIAN.as_bytes(), AMPLE_RAM, b"/help\xa9\x7f\r").1;
    assert!(output.contains("Type a line"), "{output}");
}

#[test]
fn arrows_and_other_controls_are_ignored() {
    assert_eq!(typed("t\x1b[Ah\x1b[1;5Ce\x1bOP\x1b[3~\x07 sea\r"), typed("the sea\r"));
    assert_eq!(answer("\u{feff}/help\r"), answer("/help\r"));
}

#[test]
fn ctrl_c_drops_the_line() {
    assert_eq!(typed("wrong\x03the sea\r"), format!("wrong^C\r\n> {}", typed("the sea\r")));
}

#[test]
fn text_may_start_with_a_slash() {
    assert!(answer("/translate /the sea\r").starts_with(&translated("/the sea")));
    assert_eq!(answer("/the sea\r"), "error: no such command; /help lists them\r\n> ");
}

#[test]
fn the_led_is_on_while_the_model_is_checked_and_while_it_translates() {
    let output = trace(MARIAN.as_bytes(), AMPLE_RAM, b"the sea\rand");
    assert!(output.starts_with(&format!("{LED_ON}{LED_OFF}pocketmt")), "{output}");
    let busy = format!("{LED_ON}{} [cut short]\r\n> {LED_OFF}", translated("the sea"));
    assert!(output.ends_with(&format!("> the sea\r\n{busy}and")), "{output}");
}
