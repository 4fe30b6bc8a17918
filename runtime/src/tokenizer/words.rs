//! Splitting for vocabularies of whole words and of single characters.

use super::char_len;
use super::layout::{Method, Tables};
use super::output::{Full, Output};
use super::trie::Trie;
use super::window::Window;

pub fn split(tables: &Tables, window: &Window, output: &mut Output) -> Result<(), Full> {
    let (pieces, method) = (Trie(tables.pieces), tables.header.method);
    let mut start = 0;
    while start < window.limit {
        let rest = &window.text[start..];
        let len = match method {
            Method::Characters => Some(char_len(rest)),
            Method::Words | Method::Spaces if rest[0] == b' ' => Some(1),
            _ => rest[1..].iter().position(|&byte| byte == b' ').map(|space| space + 1),
        };
        let text = match len {
            Some(len) => &rest[..len],
            None if window.is_last() => rest,
            None if start > 0 => break,
            // A word that fills the window has no piece. Cut it between characters.
            None => &rest[..window.limit + continuation_bytes(&rest[window.limit..])],
        };
        start += text.len();
        match (method, pieces.get(text)) {
            (Method::MarkedWords, piece) => output.subword(piece, text)?,
            (Method::Characters, piece @ Some(_)) => output.token(piece, text.len())?,
            _ if text == b" " => output.skip(1),
            (Method::Words, _) => match str::from_utf8(text) {
                Ok(text) => {
                    let ends_text = window.is_last() && start == window.limit;
                    Chunk { pieces, text, ends_text }.split(output)?;
                }
                Err(_) => output.token(None, text.len())?,
            },
            (_, piece) => output.token(piece, text.len())?,
        }
    }
    Ok(())
}

fn continuation_bytes(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.leading_ones() == 1).count()
}

/// Punctuation and symbols, by ranges that spare firmware the Unicode tables.
pub fn is_punctuation(c: char) -> bool {
    matches!(c,
        '!'..='/' | ':'..='@' | '['..='^' | '`' | '{'..='~'
        | '¡'..='©' | '«' | '¬' | '®'..='±' | '´' | '¶'..='¸' | '»' | '¿' | '×' | '÷'
        | '،' | '؛' | '؟' | '।' | '॥'
        | '‐'..='‧' | '‰'..='⁞' | '₠'..='₿' | '←'..='➿'
        | '、'..='〃' | '〈'..='〟' | '！'..='／' | '：'..='＠' | '［'..='｀' | '｛'..='･'
        | '🌀'..='🫿')
}

/// Text between two spaces.
///
/// spaCy and NLTK split it by long lists of rules, and differently. The vocabulary shows what its
/// own splitter did, so each token is the longest entry that ends where either of them might cut.
struct Chunk<'a> {
    pieces: Trie<'a>,
    text: &'a str,
    ends_text: bool,
}

impl Chunk<'_> {
    fn split(&self, output: &mut Output) -> Result<(), Full> {
        let mut start = 0;
        while start < self.text.len() {
            let entries = self.pieces.prefixes(&self.text.as_bytes()[start..]);
            let entry = entries.filter(|entry| self.is_token(start, start + entry.len)).last();
            let (piece, len) = match entry {
                Some(entry) => (Some(entry.value), entry.len),
                None => {
                    let end = (start + 1..self.text.len()).find(|&end| self.may_cut(end));
                    (self.nltk_quote(start), end.unwrap_or(self.text.len()) - start)
                }
            };
            output.token(piece, len)?;
            start += len;
        }
        Ok(())
    }

    fn knows(&self, word: &str) -> bool {
        self.pieces.get(word.as_bytes()).is_some()
    }

    fn is_token(&self, start: usize, end: usize) -> bool {
        if !self.may_cut(end) {
            return false;
        }
        // "no." may be listed as an abbreviation, but not at the end of a sentence.
        let ends_sentence = self.ends_text && self.text[end..].chars().all(is_punctuation);
        let stem = self.text[start..end].strip_suffix('.').filter(|stem| !stem.contains('.'));
        !(ends_sentence && stem.is_some_and(|stem| self.knows(stem)))
    }

    fn may_cut(&self, at: usize) -> bool {
        let Some((before, after)) = self.text.split_at_checked(at) else { return false };
        let (mut back, mut ahead) = (before.chars().rev(), after.chars());
        let (Some(left), Some(right)) = (back.next(), ahead.next()) else { return true };
        if is_inner_mark(back.next(), left, Some(right)) {
            // An elision, as in French "l'eau".
            let mark = at - left.len_utf8();
            let head = before[..mark].rsplit(is_punctuation).next().unwrap_or_default();
            let elision = self.knows(&before[mark - head.len()..]);
            return is_apostrophe(left) && (elision || self.may_stand_alone(mark, at));
        }
        if is_inner_mark(Some(left), right, ahead.next()) {
            let negation = left.is_ascii() && self.is_negation(&self.text[at - 1..]);
            let clitic = self.knows(first_word(after));
            let alone = self.may_stand_alone(at, at + right.len_utf8());
            return is_apostrophe(right) && !negation && (clitic || alone);
        }
        let fused = [("can", "not"), ("Can", "not"), ("gon", "na"), ("wan", "na"), ("got", "ta")];
        is_punctuation(left)
            || is_punctuation(right)
            || self.is_negation(after)
            || fused.contains(&(before.trim_start_matches(is_punctuation), first_word(after)))
    }

    /// Whether `text` starts with "n't", and that is a token.
    fn is_negation(&self, text: &str) -> bool {
        ["n't", "n’t", "N'T"].iter().any(|&word| text.starts_with(word) && self.knows(word))
    }

    /// Whether the mark at `start..end` and the word after it are both tokens, as in "it ’ s".
    fn may_stand_alone(&self, start: usize, end: usize) -> bool {
        self.knows(&self.text[start..end]) && self.knows(first_word(&self.text[end..]))
    }

    /// NLTK spells a straight double quote as two opening or two closing single ones.
    fn nltk_quote(&self, start: usize) -> Option<u32> {
        let (before, after) = self.text.split_at(start);
        let opens = before.is_empty() || before.ends_with(['(', '[', '{', '<']);
        after.starts_with('"').then(|| self.pieces.get(if opens { b"``" } else { b"''" }))?
    }
}

fn is_apostrophe(c: char) -> bool {
    matches!(c, '\'' | '’')
}

/// Whether `mark` stands inside a word or number, as in "O'Brien", "example.org" and "3,000".
fn is_inner_mark(before: Option<char>, mark: char, after: Option<char>) -> bool {
    let between = |test: fn(char) -> bool| before.is_some_and(test) && after.is_some_and(test);
    match mark {
        '.' | '\'' | '’' => between(|c| !is_punctuation(c)),
        ',' | ':' => between(|c| c.is_ascii_digit()),
        _ => false,
    }
}

/// The first character of `text` and all that follow it up to any punctuation.
fn first_word(text: &str) -> &str {
    let end = text.char_indices().skip(1).find(|&(_, c)| is_punctuation(c));
    end.map_or(text, |(end, _)| &text[..end])
}
