//! Writes a vocabulary as the runtime's tokenizer blob.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use pocketmt::tokenizer::Tokenizer;
use pocketmt::tokenizer::layout::{
    ClassRun, Header, LONGEST_KEY, LOOKUP_ONLY, Method, Node, SPACE_MARK, Tables, UNMERGEABLE,
};

use super::spelling::Spellings;
use super::{Kind, Piece, Role, Rules, Scheme, Vocabulary, merges, trie};

/// The tables that turn text into ids.
#[derive(Default)]
struct Encoding {
    protected: Vec<Node>,
    rules: Rules,
    pieces: Vec<Node>,
    longest_piece: usize,
    scores: Vec<f32>,
    byte_ids: Vec<u32>,
    classes: Vec<ClassRun>,
}

impl Vocabulary {
    /// The blob that [`Tokenizer::from_bytes`] reads.
    pub fn to_bytes(&self, role: Role) -> Result<Vec<u8>> {
        let scheme = &self.scheme;
        ensure!(
            role == Role::Source || !scheme.has_denormalizer,
            "the SentencePiece model has denormalisation rules, which are not supported; clear its \
             denormalizer_spec and apply them to the translations"
        );
        let encoding = if role == Role::Target { Encoding::default() } else { self.encoding()? };
        let spellings =
            if role == Role::Source { Spellings::default() } else { Spellings::new(self) };
        let tables = Tables {
            header: Header {
                method: scheme.method,
                added_space: scheme.added_space,
                collapse_spaces: scheme.collapse_spaces,
                longest_piece: encoding.longest_piece.min(LONGEST_KEY) as u8,
                id_count: self.len() as u32,
                unknown: self.unknown,
                unknown_score: scheme.unknown_score,
            },
            protected: &encoding.protected,
            rules: &encoding.rules.trie,
            replacements: &encoding.rules.replacements,
            pieces: &encoding.pieces,
            scores: &encoding.scores,
            byte_ids: &encoding.byte_ids,
            classes: &encoding.classes,
            spellings: &spellings.bytes,
            spelling_starts: &spellings.starts,
        };
        let mut blob = Vec::new();
        tables.write(|part| blob.extend(part));
        Ok(blob)
    }

    /// Runs `job` on the runtime's tokenizer for this vocabulary.
    pub fn with_tokenizer<T>(&self, role: Role, job: impl FnOnce(Tokenizer) -> T) -> Result<T> {
        // The tokenizer needs its bytes aligned.
        let blob: Vec<u32> = bytemuck::pod_collect_to_vec(&self.to_bytes(role)?);
        Ok(job(Tokenizer::from_bytes(bytemuck::cast_slice(&blob))?))
    }

    /// The ids of `texts`, one after another.
    pub fn encode<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> Result<Vec<u32>> {
        self.with_tokenizer(Role::Source, |tokenizer| {
            let (mut tokens, mut scratch) = ([0; 1024], vec![0; tokenizer.scratch_len()]);
            let mut ids = Vec::new();
            for mut rest in texts {
                while !rest.is_empty() {
                    let encoded = tokenizer.encode(rest, &mut tokens, &mut scratch);
                    ids.extend(&tokens[..encoded.tokens]);
                    rest = &rest[encoded.bytes..];
                }
            }
            ids
        })
    }

    fn all_pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().chain(&self.pieces_without_id)
    }

    fn encoding(&self) -> Result<Encoding> {
        let user_defined = self.all_pieces().filter(|piece| piece.kind == Kind::UserDefined);
        let keys = self.keys();
        let method = self.scheme.method;
        Ok(Encoding {
            protected: trie::build(user_defined.map(|piece| (piece.bytes(), 0)).collect())?,
            rules: self.rules(),
            longest_piece: keys.iter().map(|(key, _)| key.len()).max().unwrap_or(0),
            pieces: trie::build(keys)?,
            scores: self
                .all_pieces()
                .filter(|_| method.is_scored())
                .map(|p| self.score(p))
                .collect(),
            byte_ids: if self.scheme.byte_fallback { self.byte_ids() } else { Vec::new() },
            classes: if method == Method::ByteBpe { merges::classes() } else { Vec::new() },
        })
    }

    /// The normalisation rules, with one stand-in for all the characters that no piece has. They
    /// all become the unknown token anyway, and the usual rules shrink to a tenth. That does not
    /// hold where unknown characters are spelled in bytes, or are part of a word to look up.
    fn rules(&self) -> Rules {
        const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
        let Scheme { rules, method, byte_fallback, .. } = &self.scheme;
        let known: HashSet<char> = self.all_pieces().flat_map(|piece| piece.text.chars()).collect();
        let keeps_all = *byte_fallback || !method.is_sentencepiece() || known.contains(&UNKNOWN);
        let is_space = |c| c == ' ' || SPACE_MARK.contains(c);
        rules
            .respelled(|c| if keeps_all || is_space(c) || known.contains(&c) { c } else { UNKNOWN })
    }

    /// The pieces that normalised text can match, as it spells them, with their numbers.
    fn keys(&self) -> Vec<(Vec<u8>, u32)> {
        let is_listed = |piece: &Piece| matches!(piece.kind, Kind::Normal | Kind::UserDefined);
        let listed_characters: HashSet<char> = (self.all_pieces())
            .filter(|piece| is_listed(piece))
            .filter_map(|piece| piece.text.parse().ok())
            .collect();
        let key = |piece: &Piece| {
            let can_match = match piece.kind {
                // SentencePiece gives such a piece only as a run of characters that it does not know.
                Kind::Unlisted => !piece.text.contains(|c| listed_characters.contains(&c)),
                Kind::Bytes => self.scheme.method == Method::ByteBpe,
                _ => is_listed(piece),
            };
            if !self.scheme.method.is_sentencepiece() {
                return can_match.then(|| piece.bytes());
            }
            // SentencePiece never sees a plain space.
            (can_match && !piece.text.contains(' '))
                .then(|| piece.text.replace(SPACE_MARK, " ").into())
        };
        let numbered = self.all_pieces().zip(0..);
        numbered.filter_map(|(piece, number)| Some((key(piece)?, number))).collect()
    }

    fn score(&self, piece: &Piece) -> f32 {
        match (piece.kind, self.scheme.method) {
            (Kind::Normal, _) | (Kind::Bytes, Method::ByteBpe) => piece.score,
            (Kind::UserDefined, Method::Bpe | Method::ByteBpe) => UNMERGEABLE,
            // SentencePiece's bonus, which favours the longer of two.
            (Kind::UserDefined, _) => (0.1 * (piece.text.len() as f64 - 1.0)) as f32,
            _ => LOOKUP_ONLY,
        }
    }

    fn byte_ids(&self) -> Vec<u32> {
        let mut ids = vec![self.unknown; 256];
        for (piece, id) in self.pieces.iter().zip(0..) {
            if (piece.kind == Kind::Bytes || self.scheme.method == Method::ByteBpe)
                && let [byte] = piece.bytes()[..]
            {
                ids[usize::from(byte)] = id;
            }
        }
        ids
    }
}
