//! The commands, and the settings that they keep.

use core::fmt::Write;

use pocketmt::{Direction, Listener, Model, Options, Segment, Translator};

use crate::editor::Caller;
use crate::problem::Problem;
use crate::{Meter, fit};

const HELP: &str = "Type a line to translate it, or one of: \
                    /languages FROM TO, /beam N, /translate TEXT, /info, /stats";
/// The most pairs of languages that `info` lists. NLLB has 40,000.
const LISTED_PAIRS: usize = 8;

pub struct Session<'a> {
    model: Result<Model<'a>, Problem>,
    buffer: &'a mut [u8],
    meter: &'a mut dyn Meter,
    direction: Option<Direction<'a>>,
    beam: Option<usize>,
    last: Tally,
}

/// What a translation took.
#[derive(Default)]
struct Tally {
    output_tokens: usize,
    cut_segments: usize,
    nanoseconds: u64,
    buffer_bytes: usize,
}

impl Listener for Tally {
    fn segment(&mut self, segment: &Segment) {
        self.output_tokens += segment.tokens;
        self.cut_segments += usize::from(!segment.complete);
    }
}

impl<'a> Session<'a> {
    pub fn new(region: &'a [u8], buffer: &'a mut [u8], meter: &'a mut dyn Meter) -> Self {
        log!(info, "checking the model at {=usize:#x}", region.as_ptr().addr());
        let model = Model::from_bytes(region).and_then(|model| model.verify().map(|()| model));
        let model = model.map_err(Problem::from);
        Self { model, buffer, meter, direction: None, beam: None, last: Tally::default() }
    }

    pub fn greet(&self, out: &mut dyn Write) -> Result<(), Problem> {
        out.write_str(concat!("pocketmt ", env!("CARGO_PKG_VERSION"), ". "))?;
        self.options(self.beam)?;
        Ok(out.write_str(HELP)?)
    }

    pub fn answer(
        &mut self,
        caller: Caller,
        line: &str,
        out: &mut dyn Write,
    ) -> Result<(), Problem> {
        let command = match (caller, line.strip_prefix('/')) {
            (Caller::Program, _) => line,
            (Caller::Person, Some(command)) => command,
            (Caller::Person, None) if line.is_empty() => return Ok(()),
            (Caller::Person, None) => return self.translate_for_person(line, out),
        };
        let (name, rest) = command.split_once(' ').unwrap_or((command, ""));
        match name {
            "translate" if caller == Caller::Person => self.translate_for_person(rest, out),
            "translate" => self.translate(rest, out),
            "languages" => self.set_languages(rest),
            "beam" => self.set_beam(rest),
            "info" => self.info(out),
            "stats" => self.stats(out),
            "help" => Ok(out.write_str(HELP)?),
            _ => Err(Problem::UnknownCommand),
        }
    }

    fn model(&self) -> Result<&Model<'a>, Problem> {
        self.model.as_ref().map_err(|&problem| problem)
    }

    fn options(&self, beam: Option<usize>) -> Result<Options<'a>, Problem> {
        let (from, to) = self.direction.map(|pair| (pair.from, pair.to)).unzip();
        Ok(fit(self.model()?, Options { from, to, beam, ..Options::frugal() }, self.buffer.len())?)
    }

    fn translate(&mut self, text: &str, out: &mut dyn Write) -> Result<(), Problem> {
        let options = self.options(self.beam)?;
        let model = self.model.as_ref().map_err(|&problem| problem)?;
        let mut translator = Translator::new(model, self.buffer, options)?;
        self.last = Tally { buffer_bytes: model.buffer_size(&options)?, ..Tally::default() };
        self.meter.start();
        let result = translator.translate_with(text, out, &mut self.last);
        self.last.nanoseconds = self.meter.stop();
        log!(info, "{=usize} tokens in {=u64} ns", self.last.output_tokens, self.last.nanoseconds);
        Ok(result?)
    }

    /// A program learns of a cut from `stats`.
    fn translate_for_person(&mut self, text: &str, out: &mut dyn Write) -> Result<(), Problem> {
        self.translate(text, out)?;
        if self.last.cut_segments > 0 {
            out.write_str(" [cut short]")?;
        }
        Ok(())
    }

    fn set_languages(&mut self, pair: &str) -> Result<(), Problem> {
        let mut codes = pair.split_ascii_whitespace();
        let (Some(from), Some(to), None) = (codes.next(), codes.next(), codes.next()) else {
            return Err(Problem::Usage("two languages, as in /languages en de"));
        };
        self.direction = Some(self.model()?.direction(Some(from), Some(to))?);
        Ok(())
    }

    fn set_beam(&mut self, beam: &str) -> Result<(), Problem> {
        let beam =
            beam.trim_ascii().parse().map_err(|_| Problem::Usage("a number, as in /beam 2"))?;
        self.beam = self.options(Some(beam))?.beam;
        Ok(())
    }

    fn info(&self, out: &mut dyn Write) -> Result<(), Problem> {
        let model = self.model()?;
        let beam = self.beam.unwrap_or(model.header().generation.beam as usize);
        let (kernels, pairs) = (Options::frugal().kernels.name(), model.languages().pair_count());
        write!(
            out,
            "pocketmt {}; {kernels} kernels; {}; beam {beam}; pairs {pairs}",
            env!("CARGO_PKG_VERSION"),
            model.origin()
        )?;
        Ok(model.directions().take(LISTED_PAIRS).try_for_each(|pair| write!(out, "; {pair}"))?)
    }

    fn stats(&self, out: &mut dyn Write) -> Result<(), Problem> {
        let Tally { output_tokens, cut_segments, nanoseconds, buffer_bytes } = self.last;
        Ok(write!(
            out,
            "output_tokens={output_tokens} cut_segments={cut_segments} nanoseconds={nanoseconds} \
             buffer_bytes={buffer_bytes} stack_bytes={}",
            self.meter.stack_bytes()
        )?)
    }
}
