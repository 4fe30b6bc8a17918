//! A vocabulary with only some of another's pieces.

use std::collections::HashSet;

use pocketmt::tokenizer::layout::Method;

use super::{Kind, Piece, Vocabulary};

impl Vocabulary {
    /// The pieces of `ids`, numbered by their place there. The unknown piece must be among them.
    pub(crate) fn select(&self, ids: &[usize]) -> Self {
        // A table may have rows beyond the last piece.
        let nameless = Piece { text: String::new(), kind: Kind::Silent, score: 0.0 };
        let pieces = ids.iter().map(|&id| self.pieces.get(id).unwrap_or(&nameless).clone());
        let unknown = ids.iter().position(|&id| id == self.unknown as usize).unwrap_or_default();
        let mut selection = Self::new(pieces.collect(), unknown as u32, self.scheme.clone());

        // Of the pieces without an id, only those that BPE passes through stay. With their rivals
        // gone, the others would be chosen more often, and they come out as unknown.
        let needed: HashSet<String> = ids.iter().flat_map(|&id| self.parts(id as u32)).collect();
        let without_id = self.pieces_without_id.iter();
        selection.pieces_without_id =
            without_id.filter(|piece| needed.contains(&piece.text)).cloned().collect();
        selection
    }

    /// The ids that BPE may pass through on its way to `id`. Other methods have none.
    pub(crate) fn merged_from(&self, id: u32) -> impl Iterator<Item = u32> {
        self.parts(id).filter_map(|part| self.id(&part))
    }

    /// Every stretch of a BPE piece's bytes, each named as a piece would be.
    fn parts(&self, id: u32) -> impl Iterator<Item = String> {
        let is_merged = matches!(self.scheme.method, Method::Bpe | Method::ByteBpe);
        let piece = self.pieces.get(id as usize).filter(|_| is_merged);
        let piece = piece.filter(|piece| matches!(piece.kind, Kind::Normal | Kind::Bytes));
        let bytes = piece.map(Piece::bytes).unwrap_or_default();
        let stretches = (1..=bytes.len()).flat_map(|len| bytes.windows(len));
        Vec::from_iter(stretches.map(Piece::name_of)).into_iter()
    }
}
