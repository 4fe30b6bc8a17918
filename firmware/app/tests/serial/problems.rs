//! Whatever is wrong, the board says so and goes on.

use bytemuck::{cast_slice, cast_slice_mut};
use pocketmt::Options;

use crate::bench::*;

/// Checks that the board has the `message` at the start and for each line, and still answers.
fn assert_refuses(model: &[u8], ram: usize, message: &str) {
    let (greeting, rest) = converse(model, ram, b"one\rtwo\r/help\r");
    assert!(greeting.contains(&format!("\r\nerror: {message}")), "{greeting}");
    assert_eq!(rest.matches(&format!("\r\nerror: {message}")).count(), 2, "{rest}");
    assert!(rest.contains("Type a line"), "{rest}");
}

#[test]
fn no_model() {
    for flash in [&[][..], &[0xff; 4096], &[0; 4096]] {
        assert_refuses(flash, AMPLE_RAM, "there is no model on this board");
    }
}

#[test]
fn a_damaged_model() {
    let mut words: Vec<u32> = cast_slice(MARIAN.as_bytes()).to_vec();
    assert_refuses(cast_slice(&words[..words.len() / 2]), AMPLE_RAM, "the model is cut short");
    let weights = MARIAN.model().header().output.runs.line as usize * 64;
    cast_slice_mut::<_, u8>(&mut words)[weights] ^= 1;
    assert_refuses(cast_slice(&words), AMPLE_RAM, "the model is damaged");
}

#[test]
fn ram_may_be_as_small_as_one_row_needs() {
    let least = MARIAN.model().buffer_size(&Options { rows: 1, ..Options::frugal() }).unwrap();
    let reply = |ram| replies(MARIAN.as_bytes(), ram, &["translate the sea is wide"]);
    assert_eq!(reply(least), reply(AMPLE_RAM));
    let message = format!("the model needs {least} bytes of RAM and this board has {}", least - 1);
    assert_refuses(MARIAN.as_bytes(), least - 1, &message);
}

#[test]
fn a_smaller_beam_rescues_a_model() {
    let greedy = Options { beam: Some(1), rows: 1, ..Options::frugal() };
    let commands = ["languages en de", "translate sea", "beam 2", "beam 1", "translate sea"];
    let replies = replies(T5.as_bytes(), T5.model().buffer_size(&greedy).unwrap(), &commands);
    let words: Vec<_> = replies.iter().map(|reply| reply.split(' ').next().unwrap()).collect();
    assert_eq!(words, ["ok", "error", "error", "ok", "ok"]);
}

#[test]
fn a_bad_line_spoils_only_itself() {
    let good = converse(MARIAN.as_bytes(), AMPLE_RAM, b"the sea\r").1;
    let lines: [(&[u8], _); 4] = [
        (b"caf\xe9", "the line is not UTF-8 text"),
        (&"桥".as_bytes()[..2], "the line is not UTF-8 text"),
        (&[b'a', GARBLED, b'c'], "some bytes were lost"),
        (&[b'a'; 5000], "the line is longer than 1024 bytes"),
    ];
    for (line, message) in lines {
        let output = converse(MARIAN.as_bytes(), AMPLE_RAM, &[line, b"\rthe sea\r"].concat()).1;
        let (bad, after) = output.split_once("\r\n> ").unwrap();
        assert!(bad.contains(&format!("\r\nerror: {message}")), "{bad}");
        assert_eq!(after, good);
    }
}
