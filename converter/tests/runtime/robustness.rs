//! Buffers of the wrong size, and files that are damaged or lie.

use pocketmt::format::{Header, Preamble, WeightKind};
use pocketmt::{Error, Model, ModelError, Options, Translator};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::common::Fixture;
use crate::conversion::with_large_vocabulary;
use crate::{convert, converted, options};

fn aligned(bytes: &[u8]) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(bytes)
}

#[test]
fn the_stated_buffer_suffices_at_any_address_and_one_byte_less_is_refused() {
    let fixture = Fixture::named("opus-mt");
    let file = converted(&fixture, WeightKind::Int8);
    let model = file.model();
    let text = format!("{} ", fixture.cases[0].text.trim_end_matches(['.', '?', '!'])).repeat(40);
    for (beam, batch) in [(1, 1), (3, 2)] {
        let options = Options { beam: Some(beam), batch, ..options(&model) };
        let needed = model.buffer_size(&options).unwrap();
        let mut memory = vec![0; needed + 64];
        let translations = [0, 1, 17, 63].map(|start| {
            let short = Translator::new(&model, &mut memory[start..][..needed - 1], options);
            assert_eq!(short.err(), Some(Error::ShortBuffer { needed, found: needed - 1 }));
            let mut translator =
                Translator::new(&model, &mut memory[start..][..needed], options).unwrap();
            let mut translation = String::new();
            translator.translate(&text, &mut translation).unwrap();
            translation
        });
        assert!(translations.iter().all(|text| !text.is_empty() && *text == translations[0]));
    }
}

#[test]
fn each_kind_of_wrong_file_has_its_error() {
    let file = converted(&Fixture::named("t5"), WeightKind::Int8);
    let (words, len) = (aligned(file.as_bytes()), file.as_bytes().len());
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    let error = |bytes: &[u8]| Model::from_bytes(bytes).unwrap_err();

    assert_eq!(error(&[]), ModelError::Empty);
    assert_eq!(error(b"PK\x03\x04 and so on"), ModelError::Foreign);
    assert_eq!(
        error(&bytes[..len - 1]),
        ModelError::Truncated { needed: len as u64, found: len - 1 }
    );
    assert!((1..2000).all(|len| matches!(error(&bytes[..len]), ModelError::Truncated { .. })));
    assert_eq!(error(&[&[0], bytes].concat()[1..]), ModelError::Misaligned);
    let mut newer = words.clone();
    newer[1] = 7;
    assert_eq!(error(bytemuck::cast_slice(&newer)), ModelError::Version(7));

    let model = file.model();
    assert_eq!(model.direction(Some("en"), Some("xx")), Err(Error::UnknownLanguage));
    let zero = model.buffer_size(&Options { beam: Some(0), ..Options::default() });
    assert_eq!(zero, Err(Error::Option { name: "beam", most: 64, found: 0 }));
}

/// The checksum catches accidents. A file made to deceive has a good one, so it must be harmless.
#[test]
fn damage_is_reported_and_never_panics_even_if_ignored() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let files = [
        converted(&Fixture::named("firefox"), WeightKind::Int4),
        converted(&Fixture::named("t5-gated"), WeightKind::Int8),
        convert(with_large_vocabulary(), &Default::default()).file,
    ];
    let mut translated = 0;
    for file in files.iter().cycle().take(1500) {
        let mut words = aligned(file.as_bytes());
        let in_header = random.random_bool(0.6);
        let end =
            if in_header { (size_of::<Preamble>() + size_of::<Header>()) / 4 } else { words.len() };
        let word = &mut words[random.random_range(0..end)];
        *word ^=
            [1 << random.random_range(0..32), 0x7f80_0000, u32::MAX][random.random_range(0..3)];

        let Ok(model) = Model::from_bytes(bytemuck::cast_slice(&words)) else { continue };
        assert_eq!(model.verify(), Err(ModelError::Damaged));
        let options = Options { beam: Some(2), max_output_tokens: Some(4), ..options(&model) };
        let Ok(size @ ..100_000_000) = model.buffer_size(&options) else { continue };
        if let Ok(mut translator) = Translator::new(&model, &mut vec![0; size], options) {
            translated += usize::from(translator.translate("the cat", &mut String::new()).is_ok());
        }
    }
    assert!(translated > 300, "{translated}");
}
