//! The `pocketmt` command: arguments, progress and messages. The work is in the libraries.

/// As `eprintln!`, but a message that nobody can read is no reason to give up the work.
macro_rules! tell {
    ($($message:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(std::io::stderr(), $($message)*);
    }};
}

mod bench;
mod builtin;
mod convert;
mod emulate;
mod engine;
mod flash;
mod image;
mod input;
mod inspect;
mod json;
mod models;
mod progress;
mod translate;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// Translation on the device: one model file, no heap, the same bits on every chip.
#[derive(Parser)]
#[command(name = "pocketmt", version)]
enum Command {
    /// Translate text line for line, or subtitles, HTML or Markdown
    Translate(translate::Arguments),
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

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Translate(arguments) => translate::run(&arguments),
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
            tell!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Whoever read our output, such as `head`, has had enough.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
