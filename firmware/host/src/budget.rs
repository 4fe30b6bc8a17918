//! What a model takes of a board.

use std::fmt;

use anyhow::{Result, bail};
use pocketmt::{Error, Model, Options};
use pocketmt_firmware::fit;

use crate::Target;
use crate::remedy::{SMALLER_MODEL, flash_remedy, ram_remedy};

/// The flash and RAM that an image takes, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// The firmware's code and constants.
    pub code: usize,
    /// The model file.
    pub model: usize,
    /// The largest model file that the board holds.
    pub model_room: usize,
    /// The firmware's variables.
    pub statics: usize,
    /// What is set aside for the stack.
    pub stack: usize,
    /// The translator's buffer.
    pub buffer: usize,
    /// The largest buffer that the board has.
    pub buffer_room: usize,
    /// The tokens that then share one pass over the weights.
    pub rows: usize,
}

impl Budget {
    pub(crate) fn new(target: &Target, model: &Model) -> Result<Self> {
        let Target { board, firmware, room, .. } = target;
        let (bytes, buffer_room) = (model.bytes().len(), firmware.buffer.bytes);
        let mut shortages = Vec::new();
        if bytes > *room {
            let shortage =
                format!("it takes {} of flash and there is {}", Size(bytes), Size(*room));
            shortages.push((shortage, flash_remedy(target, model)));
        }
        match fit(model, Options::frugal(), buffer_room) {
            Ok(options) if shortages.is_empty() => {
                return Ok(Self {
                    code: firmware.code_bytes(),
                    model: bytes,
                    model_room: *room,
                    statics: firmware.static_bytes,
                    stack: firmware.stack.bytes,
                    buffer: model.buffer_size(&options)?,
                    buffer_room,
                    rows: options.rows,
                });
            }
            Ok(_) => {}
            Err(Error::ShortBuffer { needed, found }) => {
                let shortage =
                    format!("it needs {} of RAM and there is {}", Size(needed), Size(found));
                shortages.push((shortage, ram_remedy(model, found)));
            }
            Err(error) => return Err(error.into()),
        }
        // Curing one shortage is no use while another has no cure.
        if let Some(at) = shortages.iter().position(|(_, remedy)| remedy == SMALLER_MODEL) {
            shortages = vec![shortages.swap_remove(at)];
        }
        let advice = shortages.iter().map(|(shortage, remedy)| format!("{shortage}, so {remedy}"));
        bail!("the model does not fit on {}: {}", board.name, Vec::from_iter(advice).join("; and "))
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [code, model, room] = [self.code, self.model, self.model_room].map(Size);
        writeln!(f, "flash  model {model} of {room}, firmware {code}")?;
        let [buffer, room, stack, statics] =
            [self.buffer, self.buffer_room, self.stack, self.statics].map(Size);
        write!(f, "RAM    buffer {buffer} of {room}, stack {stack}, statics {statics}")?;
        write!(f, " (tokens a pass: {})", self.rows)
    }
}

/// Displays bytes as KB or MB.
pub struct Size(pub usize);

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 as f64 / 1024.0 {
            kilobytes @ ..1024.0 => write!(f, "{kilobytes:.1} KB"),
            kilobytes => write!(f, "{:.2} MB", kilobytes / 1024.0),
        }
    }
}
