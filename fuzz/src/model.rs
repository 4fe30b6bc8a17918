//! A `.pmt` file made to deceive has a good checksum, so whatever opens is translated with.

use pocketmt::format::{ALIGNMENT, CacheKind, Header, Preamble, WeightKind};
use pocketmt::{Kernels, Model, Options, TextHandling, Translator};
use pocketmt_converter::{Chip, Settings, convert, repack};

use crate::fixtures::{self, Fixture};
use crate::{Target, split_text, with_text};

pub const MODEL: Target = Target { name: "model", seeds, landmarks, run };

/// Its first two bytes choose the options.
const TEXT: &str = "\0\0Dr. Ng paid $1,250.50. THE SEA, at a.org 😀";
/// A caller may refuse any buffer, and this one does above this size.
const MOST_BUFFER_BYTES: usize = 16 << 20;

/// Between them: every kind of weight, cache, layout, sublayer and position, and a screen.
fn seeds() -> Vec<Vec<u8>> {
    let read = |name| Fixture::named(name).read();
    let models = [
        (read("firefox"), WeightKind::Int4, CacheKind::Int8, Chip::CortexM4),
        (read("t5-gated"), WeightKind::Int8, CacheKind::F16, Chip::Any),
        (read("opus-mt"), WeightKind::Int4, CacheKind::Int8, Chip::Any),
        (read("torch-tutorial"), WeightKind::F16, CacheKind::F32, Chip::Any),
        (read("ct2-argos"), WeightKind::Int8, CacheKind::Int8, Chip::CortexM55),
        (read("bart"), WeightKind::Int8, CacheKind::Int8, Chip::Any),
        (read("nllb"), WeightKind::Int8, CacheKind::Int8, Chip::Any),
        (fixtures::with_large_vocabulary(), WeightKind::Int8, CacheKind::Int8, Chip::Any),
    ];
    let seed = |(checkpoint, weights, cache, chip)| {
        let (cache, max_tokens) = (Some(cache), Some(16));
        let settings = Settings { weights, cache, max_tokens, ..Settings::default() };
        let file = convert(checkpoint, &settings, &|_| ()).unwrap().file;
        with_text(repack(&file.model(), chip).unwrap().as_bytes(), TEXT)
    };
    models.map(seed).into()
}

/// Each word of the header, each section that such a word may point to, and the text.
fn landmarks(input: &[u8]) -> Vec<usize> {
    let header = &input[..input.len().min(size_of::<Preamble>() + size_of::<Header>())];
    let words = header.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word) as usize);
    let sections = words.map(|line| line * ALIGNMENT).filter(|at| (1..input.len()).contains(at));
    let text = [input.len().saturating_sub(TEXT.len() + 1); 20];
    (0..header.len()).step_by(4).chain(sections).chain(text).collect()
}

fn run(input: &[u8]) -> bool {
    let (file, text) = split_text(input);
    let (Ok(model), [first, second, text @ ..]) = (Model::from_bytes(&file), text) else {
        return false;
    };
    let pair = model.directions().next().unwrap();
    let kernels = Vec::from_iter(Kernels::available());
    let options = Options {
        from: Some(pair.from),
        to: Some(pair.to),
        max_output_tokens: Some(3),
        kernels: kernels[kernels.len() - 1 - usize::from(*second) % kernels.len()],
        sampling: (second & 0x20 != 0).then(Default::default),
        ..chosen(*first)
    };
    // As `pocketmt image` does.
    if second & 0x80 != 0 {
        _ = repack(&model, Chip::CortexM4);
    }
    let Ok(size @ ..MOST_BUFFER_BYTES) = model.buffer_size(&options) else { return false };
    let mut buffer = vec![0xff; size];
    let Ok(mut translator) = Translator::new(&model, &mut buffer, options) else { return false };
    let (text, out) = (String::from_utf8_lossy(text), &mut String::new());
    match second & 0x40 {
        0 => translator.translate(&text, out).is_ok(),
        _ => translator.generate(&text[..text.floor_char_boundary(8)], out, &mut ()).is_ok(),
    }
}

/// The options that the bits of `choice` stand for.
pub fn chosen(choice: u8) -> Options<'static> {
    let bits = |shift: u8, mask: u8| usize::from(choice >> shift & mask);
    let (sentences, lines) = (TextHandling::Sentences, TextHandling::Lines);
    Options {
        text: [sentences, sentences, lines, TextHandling::Raw][bits(0, 3)],
        beam: [Some(1), Some(2), Some(3), None][bits(2, 3)],
        batch: [1, 3][bits(4, 1)],
        rows: [72, 1][bits(5, 1)],
        alignments: bits(6, 1) == 1,
        full_vocabulary: bits(7, 1) == 1,
        ..Options::default()
    }
}
