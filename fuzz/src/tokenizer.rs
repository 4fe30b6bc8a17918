//! A SentencePiece file, or the blob that the converter makes of one, splits a text.

use std::fs;
use std::sync::Arc;

use pocketmt::tokenizer::Tokenizer;
use pocketmt_converter::vocabulary::{Role, Splitting, Vocabulary};

use crate::fixtures::{self, Fixture};
use crate::{Target, split_text, with_text};

pub const TOKENIZER: Target = Target { name: "tokenizer", seeds, landmarks, run };

const TEXT: &str = "The ferry don't stop at 7:45, \"tea.\"  Brücke ﬁ 桥今天\u{3000}😀 <b>s";

fn seeds() -> Vec<Vec<u8>> {
    let folder = fixtures::workspace().join("converter/tests/vocabulary/fixtures");
    let names = ["unigram", "unigram-bytes", "unigram-suffix", "bpe", "bpe-bytes", "char", "word"];
    let files = names.map(|name| fs::read(folder.join(format!("{name}.spm"))).unwrap());
    let pieces = files.iter().map(|file| Vocabulary::from_sentencepiece(file).unwrap());
    let words = [Splitting::Words, Splitting::Spaces, Splitting::Characters].map(|splitting| {
        let words = ["<unk>", "the", "do", "n't", ",", "e", "桥"].map(String::from);
        Vocabulary::from_words(words.into(), splitting, true, 0).unwrap()
    });
    let merges = Arc::unwrap_or_clone(Fixture::named("bart").read().source_vocabulary);
    let blobs = Vec::from_iter(
        pieces.chain(words).chain([merges]).map(|it| it.to_bytes(Role::Both).unwrap()),
    );
    files.iter().chain(&blobs).map(|file| with_text(file, TEXT)).collect()
}

/// The header and the text get as much attention as all that lies between.
fn landmarks(input: &[u8]) -> Vec<usize> {
    let text = input.len().saturating_sub(TEXT.len() + 1);
    (0..16)
        .flat_map(|step| [4 * step, text, text * step / 16, text * (2 * step + 1) / 32])
        .collect()
}

fn run(input: &[u8]) -> bool {
    let (mut blob, text) = split_text(input);
    if let Ok(vocabulary) = Vocabulary::from_sentencepiece(&blob) {
        assert!(vocabulary.frequencies().iter().all(|weight| weight.is_finite()));
        blob = vocabulary.to_bytes(Role::Both).unwrap_or_default();
    }
    let Ok(tokenizer) = Tokenizer::from_bytes(&blob) else { return false };

    // Often longer than the tokenizer's window, and than the room for its tokens.
    let choice = usize::from(text.first().copied().unwrap_or_default());
    let text = String::from_utf8_lossy(text).repeat(1 + choice % 8);
    let (mut ids, mut scratch) = (vec![0; choice], vec![u32::MAX; tokenizer.scratch_len()]);
    let (mut rest, mut decoder, mut decoded) = (&*text, tokenizer.decoder(), String::new());
    while !rest.is_empty() {
        let encoded = tokenizer.encode(rest, &mut ids, &mut scratch);
        assert!(encoded.bytes > 0, "no progress");
        for &id in &ids[..encoded.tokens] {
            assert!((id as usize) < tokenizer.id_count());
            decoder.push(id, &mut decoded).unwrap();
        }
        rest = &rest[encoded.bytes..];
    }
    (0..500).chain([u32::MAX]).for_each(|id| decoder.push(id, &mut decoded).unwrap());
    decoder.finish(&mut decoded).unwrap();
    true
}
