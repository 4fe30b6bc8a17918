//! Reads a glossary from a spreadsheet that was saved as CSV or TSV.

use std::io::Read;
use std::string::String;
use std::vec::Vec;

use super::{HostError, Terms};

/// What a sheet may call its columns.
const SOURCES: &str = "source term terms from original text";
const TARGETS: &str = "target translation to";
const LANGUAGES: &str = "english german french spanish portuguese italian dutch romanian polish \
    russian chinese japanese ar cs da de el en es fi fr he hi hu it ja ko nb nl pl pt ro ru sv tr uk vi zh";
/// How far down the headings may be, under a title and notes.
const HEADING_ROWS: usize = 8;

impl Terms {
    /// What spreadsheets put between cells.
    pub const SEPARATORS: &[u8] = b"\t;,";

    /// Reads UTF-8 rows of a term and its translation. A term alone is left as it is. Blank rows
    /// and further columns are ignored, and headings may say which column is which. Of
    /// `separators`, the one that gives the most rows a second cell is used.
    pub fn read(mut input: impl Read, separators: &[u8]) -> Result<Self, HostError> {
        let mut bytes = Vec::new();
        input.read_to_end(&mut bytes)?;
        let text = super::stream::decode(&bytes, 0)?;
        let text = text.trim_start_matches('\u{FEFF}');
        // Excel's way to name the separator.
        let (separators, text) = match text.as_bytes() {
            [b's', b'e', b'p', b'=', _, b'\r' | b'\n', ..] => (&text.as_bytes()[4..5], &text[5..]),
            _ => (separators, text),
        };
        // Reversed, since the last of equals wins, and the first separator should.
        let readings = separators.iter().rev().map(|&separator| rows(text, separator));
        let rows = readings.max_by_key(|rows| rows.iter().filter(|row| row.len() > 1).count());
        let mut rows = rows.unwrap_or_default();
        let [source, target] = take_headings(&mut rows)?.unwrap_or_else(|| {
            let starts = rows.iter().filter_map(|row| row.iter().position(|cell| !cell.is_empty()));
            let first = starts.min().unwrap_or(0);
            [first, first + 1]
        });
        let cell = |row: &[String], index| row.get(index).cloned().unwrap_or_default();
        Ok(rows.iter().map(|row| (cell(row, source), cell(row, target))).collect())
    }
}

fn rows(text: &str, separator: u8) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    // Text that is in memory, in rows of any length, has no errors.
    let records = reader.from_reader(text.as_bytes()).into_records().flatten();
    records.map(|record| record.iter().map(String::from).collect()).collect()
}

/// Removes the row of headings, if there is one, and gives the columns of terms and translations.
/// Rows above it stay: a title is harmless as a term, and a term must not be lost as a title.
fn take_headings(rows: &mut Vec<Vec<String>>) -> Result<Option<[usize; 2]>, HostError> {
    // Languages are headings only in the first row that has two cells. Further down, `it,es` is
    // a term and its translation.
    let first_pair = rows.iter().position(|row| row.iter().filter(|c| !c.is_empty()).count() > 1);
    for (index, row) in rows.iter().enumerate().take(HEADING_ROWS) {
        let columns = |names| (0..row.len()).filter(move |&at| is_heading(&row[at], names));
        let found = match (columns(SOURCES).next(), columns(TARGETS).next()) {
            (Some(source), Some(target)) => [source, target],
            _ if Some(index) != first_pair => continue,
            _ => match Vec::from_iter(columns(LANGUAGES))[..] {
                [from, to] if !row[from].trim().eq_ignore_ascii_case(row[to].trim()) => [from, to],
                [_, _, _, ..] => return Err(HostError::GlossaryColumns),
                _ => continue,
            },
        };
        rows.remove(index);
        return Ok(Some(found));
    }
    Ok(None)
}

/// Whether `cell` is one of `names`, perhaps as in `Source text`, `en-US` or `German (Austria)`.
fn is_heading(cell: &str, names: &str) -> bool {
    let cell = cell.trim().to_lowercase();
    let (word, rest) = cell.split_once([' ', '_', '-']).unwrap_or((&cell, ""));
    let is_region = rest.len() == 2 && !cell.contains(' ');
    let is_bare =
        matches!(rest, "" | "text" | "term" | "language" | "lang") || rest.starts_with('(');
    (is_bare || is_region && names == LANGUAGES)
        && names.split_whitespace().any(|name| name == word)
}

#[test]
fn entries_that_look_like_headings_are_kept() {
    for sheet in ["Wi-Fi,Wi-Fi", "hi-fi,Hi-Fi", "cart,Korb\nit,es", "en-US,de-AT\nit,es"] {
        let terms = Terms::read(sheet.as_bytes(), Terms::SEPARATORS).unwrap();
        let found: Vec<_> = terms.0.values().flatten().map(|(a, b)| [&**a, b].join(",")).collect();
        let entries = sheet.lines().filter(|&row| row != "en-US,de-AT");
        assert_eq!(found.len(), entries.clone().count(), "{sheet}");
        assert!(entries.into_iter().all(|row| found.iter().any(|pair| pair == row)), "{sheet}");
    }
}
