//! What each id decodes to, spacing included.

use pocketmt::tokenizer::layout::{Method, SPACE_MARK, SPELLINGS_PER_START, is_punctuation, tag};

use super::{Kind, Piece, Vocabulary};

#[derive(Default)]
pub struct Spellings {
    /// Each id's [`Spelling`], and then [`tag::END`].
    pub bytes: Vec<u8>,
    /// Where every [`SPELLINGS_PER_START`]th spelling begins.
    pub starts: Vec<u32>,
}

/// A [`tag`] that tells the decoder how to join the text, if it needs one, and the text.
type Spelling = (Option<u8>, String);

impl Spellings {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let mut spellings = Self::default();
        for group in vocabulary.pieces.chunks(SPELLINGS_PER_START) {
            spellings.starts.push(spellings.bytes.len() as u32);
            for piece in group {
                let (tag, text) = spell(vocabulary, piece);
                spellings.bytes.extend(tag.into_iter().chain(text.bytes()).chain([tag::END]));
            }
        }
        spellings
    }
}

fn spell(vocabulary: &Vocabulary, piece: &Piece) -> Spelling {
    let (scheme, text) = (&vocabulary.scheme, &piece.text);
    match (piece.kind, scheme.method) {
        _ if piece.kind == Kind::Silent || text.is_empty() => (None, String::new()),
        (Kind::Bytes, _) => (Some(tag::BYTE), piece.bytes().into_iter().map(char::from).collect()),
        (_, Method::Words) => spell_word(vocabulary, text),
        (_, Method::Spaces) => (None, format!(" {text}")),
        (Kind::Unknown, _) => (Some(tag::VERBATIM), scheme.unknown_surface.clone()),
        (_, Method::Characters | Method::ByteBpe) => (None, text.clone()),
        _ => (None, text.replace(SPACE_MARK, " ")),
    }
}

/// Whether the list's splitter cuts "well-known" in three, as spaCy's English one does.
fn splits_compounds(pieces: &[Piece]) -> bool {
    let is_compound = |piece: &&Piece| {
        let halves = piece.text.split_once('-');
        halves.is_some_and(|(head, tail)| head.len() > 2 && tail.starts_with(char::is_alphabetic))
    };
    pieces.iter().filter(is_compound).count() * 1000 <= pieces.len()
}

/// Puts a space before a word unless it leans on the one before, and marks those that lean on the
/// next.
fn spell_word(vocabulary: &Vocabulary, word: &str) -> Spelling {
    let knows = |word: &str| vocabulary.id(word).is_some();
    let only = |marks: &str| word.chars().all(|c| marks.contains(c));
    let lowercase = word.to_lowercase().replace('’', "'");
    let is_clitic =
        ["'", "'s", "'m", "'d", "'t", "'re", "'ve", "'ll", "n't"].contains(&&*lowercase);
    let is_elision = lowercase.ends_with('\'')
        && (lowercase.len() == 2 && !word.starts_with(is_punctuation)
            || lowercase.ends_with("qu'"));
    match word {
        "\"" | "“" | "”" | "„" => (Some(tag::QUOTE), format!(" {word}")),
        "``" => (Some(tag::OPENING), " \"".to_owned()),
        "''" => (None, "\"".to_owned()),
        "/" => (Some(tag::OPENING), word.to_owned()),
        "-" if splits_compounds(&vocabulary.pieces) => (Some(tag::OPENING), word.to_owned()),
        // The list's splitter cut "it’s" in three, so the apostrophe joins both ways.
        "'" | "’" if knows("s") && !knows(&format!("{word}s")) => {
            (Some(tag::OPENING), word.into())
        }
        // The splitters that cut off "n't" also cut "gonna" and "wanna" in two.
        "gon" | "wan" if knows("n't") => (Some(tag::OPENING), format!(" {word}")),
        _ if is_clitic || only(".,;:!?%)]}…،؛؟।") => (None, word.to_owned()),
        _ if is_elision || only("([{¿¡‘$£#") => (Some(tag::OPENING), format!(" {word}")),
        _ if word.chars().all(is_unspaced) => (Some(tag::OPENING), word.to_owned()),
        _ => (None, format!(" {word}")),
    }
}

/// Chinese and Japanese characters, with their punctuation.
fn is_unspaced(c: char) -> bool {
    matches!(c, '、'..='ヿ' | '㐀'..='鿿' | '！'..='ﾟ' | '\u{20000}'..='\u{3FFFF}')
}
