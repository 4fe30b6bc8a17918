//! Translates standard input: `cargo run --features std --example translate MODEL.pmt [LANGUAGE]`

use std::error::Error;
use std::{env, io, thread};

use pocketmt::{Engine, ModelFile, Options};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let file = ModelFile::open(arguments.next().ok_or("name a .pmt file")?)?;
    let (model, language) = (file.model(), arguments.next());

    let mut options = Options { to: language.as_deref(), ..Options::default() };
    options.batch = Engine::best_batch(&model, &options);
    let engine = Engine::new(model, options, thread::available_parallelism()?)?;
    println!("{}", engine.translate(&io::read_to_string(io::stdin())?)?.text);
    Ok(())
}
