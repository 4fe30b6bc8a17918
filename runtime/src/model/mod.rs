//! A model file, checked once and then read in place.

mod direction;
pub(crate) mod parts;

use core::fmt;

pub use direction::{Direction, Languages};
use parts::{File, Screen, Stack, Table};

use crate::ModelError::{self, Malformed};
use crate::format::*;
use crate::text::Lexicon;
use crate::tokenizer::Tokenizer;
use crate::{Error, Options, Sampling, Translator};

/// A view of a `.pmt` file. It copies nothing, and no content of the file can make it panic.
#[derive(Clone, Copy)]
pub struct Model<'m> {
    file: File<'m>,
    checksum: u64,
    header: &'m Header,
    languages: Languages<'m>,
    source_tokenizer: Tokenizer<'m>,
    target_tokenizer: Tokenizer<'m>,
    pub(crate) lexicon: Lexicon<'m>,
    pub(crate) encoder: Stack<'m>,
    pub(crate) decoder: Stack<'m>,
    pub(crate) output: Table<'m>,
    pub(crate) output_bias: &'m [f32],
    pub(crate) screen: Option<Screen<'m>>,
}

impl<'m> Model<'m> {
    /// Checks every offset, size and shape, but not the weights: that is [`verify`](Self::verify).
    /// Bytes after the model's end, such as the rest of a flash region, are ignored.
    pub fn from_bytes(bytes: &'m [u8]) -> Result<Self, ModelError> {
        let (preamble, file) = locate(bytes)?;
        let header = &file.0[size_of::<Preamble>()..][..size_of::<Header>()];
        let header: &Header =
            bytemuck::checked::try_from_bytes(header).map_err(|_| Malformed("header"))?;
        let shape = &header.architecture;
        ensure(is_sound(shape), "architecture")?;

        let width = shape.padded_width();
        let output = Table::new(file, &header.output, width).ok_or(Malformed("output layer"))?;
        let screen = (header.screen.preview.inputs != 0).then(|| {
            Screen::new(file, &header.screen, width, output.rows).ok_or(Malformed("screen"))
        });
        let tokenizer = |span| Tokenizer::from_bytes(file.slice(span).unwrap_or_default());
        let languages = Languages {
            file,
            directions: file.slice(header.directions).unwrap_or_default(),
            targets: file.slice(header.targets).ok_or(Malformed("list of languages"))?,
        };
        let model = Self {
            file,
            checksum: preamble.checksum,
            header,
            languages,
            source_tokenizer: tokenizer(header.source_tokenizer)?,
            target_tokenizer: tokenizer(header.target_tokenizer)?,
            lexicon: Lexicon::new(file, &header.lexicon).ok_or(Malformed("lexicon"))?,
            encoder: Stack::new(file, &header.encoder, shape)?,
            decoder: Stack::new(file, &header.decoder, shape)?,
            output,
            output_bias: file
                .exactly(header.output_bias, output.rows)
                .ok_or(Malformed("output bias"))?,
            screen: screen.transpose()?,
        };
        model.check_agreement()?;
        Ok(model)
    }

    /// What no single part can check alone.
    fn check_agreement(&self) -> Result<(), ModelError> {
        use SublayerKind::{CrossAttention, Ssru};
        ensure(self.encoder.count(CrossAttention) + self.encoder.count(Ssru) == 0, "encoder")?;
        ensure(self.decoder.count(CrossAttention) > 0, "decoder")?;
        let tokens = self.output.rows;
        ensure(self.decoder.embeddings.rows == tokens, "output layer")?;

        for generation in [&self.header.generation, &self.header.prompting.generation] {
            let Generation { start_token, end_token, first_token, last_token, .. } = *generation;
            let optional = |token| (token as usize) < tokens || token == NO_TOKEN;
            ensure(optional(start_token), "start token")?;
            ensure((end_token as usize) < tokens, "end token")?;
            ensure(optional(first_token) && optional(last_token), "forced token")?;
            ensure((1..=MAX_BEAM).contains(&(generation.beam as usize)), "beam")?;
        }
        ensure(self.sampling().is_none_or(|sampling| sampling.check().is_ok()), "sampling")?;

        let is_usable = |Direction { source_prefix, source_suffix, first_token, .. }: Direction| {
            source_prefix.len() + source_suffix.len() < self.encoder.max_tokens
                && first_token.is_none_or(|token| (token as usize) < tokens)
        };
        ensure(self.languages.all(is_usable), "list of languages")
    }

    /// Reads every byte and compares the checksum.
    pub fn verify(&self) -> Result<(), ModelError> {
        if checksum(self.file.0) == self.checksum { Ok(()) } else { Err(ModelError::Damaged) }
    }

    /// The exact size of the buffer that [`Translator::new`] needs for these options.
    pub fn buffer_size(&self, options: &Options) -> Result<usize, Error> {
        Translator::buffer_size(self, options)
    }

    /// What it translates, in a form that stays short even with hundreds of languages.
    pub fn languages(&self) -> Languages<'m> {
        self.languages
    }

    /// Every language pair. NLLB has over 40,000.
    pub fn directions(&self) -> impl Iterator<Item = Direction<'m>> + use<'m> {
        self.languages.pairs()
    }

    /// The one direction with these languages. A model with a single pair needs neither.
    pub fn direction(&self, from: Option<&str>, to: Option<&str>) -> Result<Direction<'m>, Error> {
        self.languages.pick(from, to)
    }

    /// How the model's authors sample the answer to a prompt, if they do. The seed is 0.
    pub fn sampling(&self) -> Option<Sampling> {
        let Prompting { temperature, top_k, top_p, .. } = self.header.prompting;
        (temperature != 0.0).then_some(Sampling {
            temperature,
            top_k: top_k as usize,
            top_p,
            seed: 0,
        })
    }

    /// Whether a prompt needs no languages, since it names its task itself, as T5's do.
    pub fn prompts_name_tasks(&self) -> bool {
        self.header.prompting.prefixes_are_tasks != 0
    }

    /// The whole file.
    pub fn bytes(&self) -> &'m [u8] {
        self.file.0
    }

    /// The architecture, the decoding defaults and the directory of sections.
    #[doc(hidden)]
    pub fn header(&self) -> &'m Header {
        self.header
    }

    /// The encoder's sublayers, then the decoder's.
    #[doc(hidden)]
    pub fn sublayers(&self) -> [&'m [SublayerRecord]; 2] {
        [self.encoder.records, self.decoder.records]
    }

    /// The family and name of the checkpoint.
    pub fn origin(&self) -> &'m str {
        self.file.text(self.header.origin).unwrap_or_default()
    }

    /// The checkpoint's licence; empty if it did not say.
    pub fn licence(&self) -> &'m str {
        self.file.text(self.header.licence).unwrap_or_default()
    }

    /// Turns source text into tokens.
    pub fn source_tokenizer(&self) -> Tokenizer<'m> {
        self.source_tokenizer
    }

    /// Turns target tokens into text.
    pub fn target_tokenizer(&self) -> Tokenizer<'m> {
        self.target_tokenizer
    }
}

impl fmt::Debug for Model<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("origin", &self.origin()).finish_non_exhaustive()
    }
}

/// Finds the model within `bytes`. The result is aligned and holds at least a header.
fn locate(bytes: &[u8]) -> Result<(Preamble, File<'_>), ModelError> {
    const LEAST: usize = size_of::<Preamble>() + size_of::<Header>();
    let truncated = |needed| ModelError::Truncated { needed, found: bytes.len() };
    if bytes.is_empty() {
        return Err(ModelError::Empty);
    }
    if !bytes.starts_with(&MAGIC) && !MAGIC.starts_with(bytes) {
        return Err(ModelError::Foreign);
    }
    let preamble = bytes.get(..size_of::<Preamble>()).ok_or(truncated(LEAST as u64))?;
    let preamble: Preamble = bytemuck::pod_read_unaligned(preamble);
    if preamble.version != VERSION {
        return Err(ModelError::Version(preamble.version));
    }
    ensure(preamble.bytes >= LEAST as u64, "size")?;
    let file = usize::try_from(preamble.bytes).ok().and_then(|len| bytes.get(..len));
    let file = file.ok_or(truncated(preamble.bytes))?;
    if !file.as_ptr().cast::<u32>().is_aligned() {
        return Err(ModelError::Misaligned);
    }
    Ok((preamble, File(file)))
}

fn is_sound(shape: &Architecture) -> bool {
    let fits = |channels: u32| (1..=MAX_WIDTH).contains(&(channels as usize));
    fits(shape.width)
        && shape.heads.checked_mul(shape.head_width).is_some_and(fits)
        && (shape.head_width as usize).is_multiple_of(LANES)
}

fn ensure(holds: bool, part: &'static str) -> Result<(), ModelError> {
    if holds { Ok(()) } else { Err(Malformed(part)) }
}
