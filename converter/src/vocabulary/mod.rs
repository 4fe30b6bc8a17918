//! A model's vocabulary, from the files that name its pieces to the runtime's tokenizer blob.

mod blob;
mod merges;
mod plain;
mod rules;
mod selection;
mod sentencepiece;
mod spelling;
mod tokenizer_json;
mod trie;

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result, ensure};
use pocketmt::tokenizer::layout::{AddedSpace, Method};

pub use plain::Splitting;
use rules::Rules;

/// What a tokenizer is used for. Its blob leaves out the half that it does not need.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Text into ids.
    Source,
    /// Ids into text.
    Target,
    Both,
}

/// The pieces that a model's ids stand for, and the rules that split text into them.
#[derive(Clone)]
pub struct Vocabulary {
    /// By id.
    pieces: Vec<Piece>,
    /// Pieces that take part in splitting but have no id, and so come out as unknown.
    pieces_without_id: Vec<Piece>,
    ids: HashMap<String, u32>,
    unknown: u32,
    scheme: Scheme,
}

#[derive(Clone, Debug)]
struct Piece {
    text: String,
    kind: Kind,
    score: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Normal,
    /// Kept whole, and safe from normalisation.
    UserDefined,
    /// Has an id in a separate list, but is not in the SentencePiece model.
    Unlisted,
    /// Never matched, but decoded.
    Unused,
    Unknown,
    /// Never matched, and decodes to nothing.
    Silent,
    /// Is spelled `<0xE2><0x80>`, and need not be whole characters.
    Bytes,
}

impl Piece {
    fn normal(text: String) -> Self {
        Self { text, kind: Kind::Normal, score: 0.0 }
    }

    /// The text of the byte-level piece that has these bytes.
    fn name_of(bytes: &[u8]) -> String {
        let in_hex = |_| bytes.iter().map(|byte| format!("<0x{byte:02X}>")).collect();
        str::from_utf8(bytes).map_or_else(in_hex, String::from)
    }

    fn bytes(&self) -> Vec<u8> {
        let byte = |hex: &str| u8::from_str_radix(hex.strip_prefix("<0x")?, 16).ok();
        match self.kind {
            Kind::Bytes => self.text.split('>').filter_map(byte).collect(),
            _ => self.text.clone().into_bytes(),
        }
    }
}

/// How text is normalised and split, whatever the pieces and their ids.
#[derive(Clone)]
struct Scheme {
    method: Method,
    rules: Rules,
    added_space: AddedSpace,
    collapse_spaces: bool,
    /// Whether an unknown character is spelled in bytes.
    byte_fallback: bool,
    unknown_score: f32,
    /// What the unknown id decodes to.
    unknown_surface: String,
    /// Whether it has rules to rewrite decoded text, which the runtime cannot apply.
    has_denormalizer: bool,
}

impl Vocabulary {
    fn new(pieces: Vec<Piece>, unknown: u32, scheme: Scheme) -> Self {
        // Backwards, so that the first of two equal pieces wins.
        let numbered = pieces.iter().enumerate().rev();
        let ids = numbered.map(|(id, piece)| (piece.text.clone(), id as u32)).collect();
        Self { pieces, pieces_without_id: Vec::new(), ids, unknown, scheme }
    }

    /// As `new`, with the unknown piece given by its text.
    fn with_unknown(mut pieces: Vec<Piece>, unknown: &str, scheme: Scheme) -> Result<Self> {
        let id = pieces.iter().position(|piece| piece.text == unknown);
        let id = id.context("the vocabulary has no unknown token")?;
        pieces[id].kind = Kind::Unknown;
        Ok(Self::new(pieces, id as u32, scheme))
    }

    /// Drops special tokens from the end, until `len` ids remain. BART's `<mask>` has no embedding.
    pub fn shed_special_tokens(&mut self, len: usize) {
        while self.len() > len
            && let Some(last) = self.pieces.pop_if(|last| last.kind == Kind::Silent)
        {
            self.ids.remove(&last.text);
        }
    }

    /// Splits text as before, but a token's id is its index in `pieces`, or that of `<unk>`.
    pub fn with_ids(self, pieces: Vec<String>) -> Result<Self> {
        ensure!(
            self.scheme.method.is_sentencepiece(),
            "only SentencePiece pieces can be given new ids"
        );
        let unknown_text = &self.pieces[self.unknown as usize].text;
        let unknown = (pieces.iter().position(|text| text == unknown_text))
            .or_else(|| pieces.iter().position(|text| text == "<unk>"))
            .context("the vocabulary has no <unk>; check that it belongs to this model")?;

        let listed = || self.pieces.iter().chain(&self.pieces_without_id);
        let by_text: HashMap<&str, &Piece> = listed().map(|piece| (&*piece.text, piece)).collect();
        let renumber = |(id, text): (usize, String)| match by_text.get(&*text) {
            _ if id == unknown => Piece { text, kind: Kind::Unknown, score: 0.0 },
            Some(&piece) => piece.clone(),
            None => Piece { text, kind: Kind::Unlisted, score: 0.0 },
        };
        let pieces = pieces.into_iter().enumerate().map(renumber).collect();
        let mut renumbered = Self::new(pieces, unknown as u32, self.scheme.clone());
        renumbered.pieces_without_id =
            listed().filter(|piece| renumbered.id(&piece.text).is_none()).cloned().collect();
        Ok(renumbered)
    }

    /// Makes special ids (start, end, pad) never match text, and decode to nothing.
    pub fn silence(&mut self, ids: &[u32]) {
        for &id in ids {
            if let Some(piece) = self.pieces.get_mut(id as usize) {
                piece.kind = Kind::Silent;
            }
        }
    }

    pub fn id(&self, piece: &str) -> Option<u32> {
        self.ids.get(piece).copied()
    }

    /// The piece `id`, if it is text rather than a byte or a special token.
    pub fn text(&self, id: u32) -> Option<&str> {
        let piece = self.pieces.get(id as usize)?;
        matches!(piece.kind, Kind::Normal | Kind::UserDefined).then_some(&*piece.text)
    }

    pub fn piece(&self, id: u32) -> Option<&str> {
        self.pieces.get(id as usize).map(|piece| &*piece.text)
    }

    /// The number of ids.
    #[expect(clippy::len_without_is_empty, reason = "there is always the unknown piece")]
    pub fn len(&self) -> usize {
        self.pieces.len()
    }

    pub fn unknown(&self) -> u32 {
        self.unknown
    }

    /// A relative weight per id, for drawing plausible random text. Ids that ordinary text does
    /// not produce weigh nothing.
    pub fn frequencies(&self) -> Vec<f32> {
        let mut ranked: Vec<_> = self.pieces.iter().enumerate().collect();
        ranked.retain(|(_, piece)| piece.kind == Kind::Normal && !piece.text.is_empty());
        // Word lists have no scores, but usually start with the commonest words.
        ranked.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));

        let mut weights = vec![0.0; self.len()];
        for (rank, (id, piece)) in ranked.into_iter().enumerate() {
            weights[id] = match self.scheme.method {
                // The platform's own `exp` would make conversion differ between machines.
                Method::Unigram => libm::expf(piece.score.min(0.0)),
                // Zipf's law.
                _ => 1.0 / (rank as f32 + 3.0),
            };
        }
        weights
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Vocabulary({:?}, {} ids)", self.scheme.method, self.len())
    }
}
