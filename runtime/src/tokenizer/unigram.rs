//! Unigram splitting: the path of pieces with the highest total score (Viterbi's algorithm).

use super::char_len;
use super::layout::Tables;
use super::output::{Full, Output};
use super::trie::Trie;
use super::window::{Cell, Edge, Window, write_edges};

/// Past this, an `f32` total is too coarse to tell paths apart, and starts again from zero.
const LARGEST_TOTAL: f32 = 100_000.0;

/// `total` is the score of the text before the window. It is carried along because its rounding
/// decides ties, which must fall as they do in SentencePiece.
pub fn split(
    tables: &Tables,
    window: &Window,
    cells: &mut [Cell],
    total: &mut f32,
    output: &mut Output,
) -> Result<(), Full> {
    let cells = &mut cells[..=window.text.len()];
    cells.fill(Cell { score: f32::NEG_INFINITY, edge: Edge::new(None, 1) });
    cells[0].score = if total.abs() < LARGEST_TOTAL { *total } else { 0.0 };
    let end = find_best_paths(tables, window, cells);
    *total = cells[end].score;
    turn_around(cells, end);
    write_edges(&window.text[..end], cells, output)
}

/// Gives each cell the score and last edge of the best path that ends there. Returns the last
/// position that every path passes through.
fn find_best_paths(tables: &Tables, window: &Window, cells: &mut [Cell]) -> usize {
    let (mut start, mut furthest, mut settled) = (0, 0, 0);
    while start < window.limit {
        let (text, cells) = (&window.text[start..], &mut cells[start..]);
        let so_far = cells[0].score;
        let mut offer = |piece, len: usize, score: f32| {
            let candidate = Cell { score: so_far + score, edge: Edge::new(piece, len) };
            let cell = &mut cells[len];
            *cell =
                core::hint::select_unpredictable(candidate.score > cell.score, candidate, *cell);
        };
        for piece in Trie(tables.pieces).prefixes(text) {
            offer(Some(piece.value), piece.len, tables.score(piece.value));
            furthest = furthest.max(start + piece.len);
        }
        // This scores below every piece, so it wins only where the character has none.
        offer(None, char_len(text), tables.header.unknown_score);
        start += char_len(text);
        if furthest <= start {
            settled = start;
        }
    }
    if settled > 0 { settled } else { start }
}

/// Moves each edge of the best path from the cell where it ends to the cell where it starts.
fn turn_around(cells: &mut [Cell], mut end: usize) {
    let mut edge = cells[end].edge;
    while end > 0 {
        end -= edge.len();
        edge = core::mem::replace(&mut cells[end].edge, edge);
    }
}
