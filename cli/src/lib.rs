//! The `pocketmt` command: arguments, progress and messages. The work is in the libraries.
//!
//! It is a library too, so that the Python package can run it and can take the same options.
#![deny(missing_docs)]

/// As `eprintln!`, but a message that nobody can read is no reason to give up the work. Names from
/// a stranger's model may be in it, and must not send commands to the terminal.
macro_rules! tell {
    ($($message:tt)*) => {{
        use std::io::Write as _;
        let message = format!($($message)*).replace(|c: char| c.is_control() && c != '\n', " ");
        _ = writeln!(std::io::stderr(), "{message}");
    }};
}

mod bench;
mod builtin;
mod convert;
mod decode;
mod emulate;
mod engine;
mod flash;
mod generate;
mod image;
mod input;
mod inspect;
mod json;
mod models;
mod progress;
mod report;
mod translate;

use std::ffi::OsString;
use std::io;

pub use builtin::open as built_in_model;
use clap::Parser;
pub use convert::Arguments as ConvertFlags;
pub use engine::Arguments as EngineFlags;
pub use generate::Answering as AnswerFlags;

/// Translation on the device: one model file, no heap, the same bits on every chip.
#[derive(Parser)]
#[command(name = "pocketmt", version)]
enum Command {
    /// Translate text line for line, or subtitles, HTML or Markdown
    Translate(translate::Arguments),
    /// Answer a prompt, or summarise a text, with a model such as Flan-T5 or BART
    Generate(generate::Arguments),
    /// Turn a trained model into a .pmt file
    Convert(Box<convert::Arguments>),
    /// Describe a .pmt file and the memory that it needs
    Inspect(inspect::Arguments),
    /// Measure how fast a model runs on this machine
    Bench(bench::Arguments),
    /// Write a board's firmware and a model to one file
    Image(image::Arguments),
    /// Put the firmware and a model on a board
    Flash(flash::Arguments),
    /// Translate on a board that QEMU emulates
    Emulate(emulate::Arguments),
    /// List the models that are cached and those that can be downloaded
    Models,
}

/// Runs the command whose name and arguments are `words`, and gives its exit status.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let result = match Command::parse_from(words) {
        Command::Translate(arguments) => translate::run(&arguments),
        Command::Generate(arguments) => generate::run(&arguments),
        Command::Convert(arguments) => convert::run(*arguments),
        Command::Inspect(arguments) => inspect::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Image(arguments) => image::run(&arguments),
        Command::Flash(arguments) => flash::run(&arguments),
        Command::Emulate(arguments) => emulate::run(&arguments),
        Command::Models => models::run(),
    };
    match result {
        Err(error) if !is_closed_pipe(&error) => {
            tell!("error: {}", format!("{error:#}").replace('\n', " "));
            1
        }
        _ => 0,
    }
}

/// Whoever read our output, such as `head`, has had enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
