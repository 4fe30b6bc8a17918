//! A glossary of any size, from a spreadsheet or from pairs.

use std::collections::HashMap;
use std::io::Read;
use std::string::String;
use std::vec::Vec;

use super::HostError;
use crate::Glossary;

/// What the first row of a sheet may call its columns, besides the codes of languages.
const HEADINGS: &str = "source target term terms translation from to original text language lang \
    english german french spanish portuguese italian dutch romanian polish russian chinese japanese";

/// A [`Glossary`] that owns its terms. Collect it from pairs, or [`read`](Self::read) it.
#[derive(Clone, Debug, Default)]
pub struct Terms(HashMap<[char; 2], Vec<(String, String)>>);

impl Terms {
    /// What spreadsheets put between cells.
    pub const SEPARATORS: &[u8] = b"\t;,";

    /// Reads UTF-8 rows of a term and its translation. A term alone is left as it is. Headings,
    /// blank rows and further columns are ignored. Of `separators`, the one that gives the most
    /// rows a second cell is used.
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
        let readings = separators.iter().rev().map(|&separator| rows(text, separator));
        let rows = readings.max_by_key(|rows| rows.iter().filter(|row| row.len() > 1).count());
        let rows = rows.unwrap_or_default();
        let headings = usize::from(rows.first().is_some_and(|row| is_headings(row)));
        let cell = |row: &[String], index| row.get(index).cloned().unwrap_or_default();
        Ok(rows[headings..].iter().map(|row| (cell(row, 0), cell(row, 1))).collect())
    }

    /// The terms for the second engine of a pivot: it leaves alone what these have put in.
    pub fn settled(&self) -> Self {
        let pairs = self.0.values().flatten();
        pairs.map(|(term, new)| (if new.is_empty() { term } else { new }.as_str(), "")).collect()
    }
}

fn rows(text: &str, separator: u8) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true);
    // Text that is in memory, in rows of any length, has no errors.
    let records = reader.from_reader(text.as_bytes()).into_records().flatten();
    records.map(|record| record.iter().map(String::from).collect()).collect()
}

fn is_headings(row: &[String]) -> bool {
    let is_heading = |cell: &String| {
        let word = cell.trim().split([' ', '_', '-']).next().unwrap_or_default().to_lowercase();
        let is_code = word.len() == 2 && word.bytes().all(|byte| byte.is_ascii_lowercase());
        is_code && cell.len() <= 5 && cell.contains(['_', '-'])
            || HEADINGS.split_whitespace().chain(CODES.split(' ')).any(|heading| heading == word)
    };
    row.len() > 1 && row[..2].iter().all(is_heading)
}

const CODES: &str = "ar cs da de el en es fi fr he hi hu it ja ko nb nl pl pt ro ru sv tr uk vi zh";

fn key(start: [char; 2]) -> [char; 2] {
    start.map(|c| if c.is_alphanumeric() { c.to_lowercase().next().unwrap_or(c) } else { ' ' })
}

/// Space is tidied, line breaks included, and pairs with no term are dropped.
impl<S: AsRef<str>> FromIterator<(S, S)> for Terms {
    fn from_iter<I: IntoIterator<Item = (S, S)>>(pairs: I) -> Self {
        let tidy = |cell: S| cell.as_ref().split_whitespace().collect::<Vec<_>>().join(" ");
        let mut terms = Self::default();
        for (term, translation) in pairs {
            let (term, translation) = (tidy(term), tidy(translation));
            let mut chars = term.chars();
            if let Some(first) = chars.next() {
                let key = key([first, chars.next().unwrap_or(' ')]);
                terms.0.entry(key).or_default().push((term, translation));
            }
        }
        terms
    }
}

impl Glossary for Terms {
    fn candidates<'g>(&'g self, start: [char; 2], each: &mut dyn FnMut(&'g str, &'g str)) {
        let lists = [start, [start[0], ' ']].map(|start| self.0.get(&key(start)));
        lists
            .into_iter()
            .flatten()
            .flatten()
            .for_each(|(term, translation)| each(term, translation));
    }
}
