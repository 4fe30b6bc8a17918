//! Whole translations.

use core::fmt::{self, Write};

use pocketmt::{Listener, Model, Options, TextHandling, Translator};
use semihosting::{print, println};

use crate::{Digest, meter};

struct Console;

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        print!("{text}");
        Ok(())
    }
}

#[derive(Default)]
struct Tally {
    tokens: u32,
    digest: Digest,
}

impl Listener for Tally {
    fn token(&mut self, _: usize, _: u32) {
        self.tokens += 1;
    }

    fn logits(&mut self, _: usize, _: &[u32], _: &[u32], logits: &[f32]) {
        self.digest.add(logits);
    }
}

/// The first line of `text` holds the beam and the rows.
pub fn run(model: &Model, text: &str, memory: &mut [u8]) {
    let mut lines = text.lines();
    let mut settings = lines.next().unwrap().split(' ');
    let [beam, rows] = [(); 2].map(|()| settings.next().unwrap().parse().unwrap());
    let pair = model.directions().next().unwrap();
    let (from, to) = (Some(pair.from), Some(pair.to));
    let options =
        Options { from, to, beam: Some(beam), rows, text: TextHandling::Raw, ..Options::default() };
    let buffer = &mut memory[..model.buffer_size(&options).unwrap()];
    println!("buffer {}", buffer.len());

    let mut translator = Translator::new(model, buffer, options).unwrap();
    let mut tally = Tally::default();
    let instructions = meter::instructions(|| {
        for line in lines {
            print!("text ");
            translator.translate_with(line, &mut Console, &mut tally).unwrap();
            println!();
        }
    });
    println!("instructions {instructions}\ntokens {}\ndigest {}", tally.tokens, tally.digest);
    println!("stack {}", meter::stack_bytes());
}
