//! Writes Markdown that parses as it is meant to.

use std::string::String;
use std::vec;
use std::vec::Vec;

use crate::documents::weave::Item;

pub fn write(items: &[Item], out: &mut String) {
    let tags = replacement_tags(items);
    for (at, item) in items.iter().enumerate() {
        let starts_line = at == 0 || matches!(items[at - 1], Item::Break(_));
        match (item, tags[at]) {
            (Item::Text(text), _) => escape(text, starts_line, out),
            (Item::Open(_), Some(name)) => out.extend(["<", name, ">"]),
            (Item::Close(_), Some(name)) => out.extend(["</", name, ">"]),
            (markup, _) => {
                // A bracket would make an image of `!`, and a label of a footnote's mark.
                match items[..at].last().filter(|_| markup.as_str().starts_with('[')) {
                    Some(Item::Text(text)) if text.ends_with('!') => {
                        out.insert(out.len() - 1, '\\')
                    }
                    Some(Item::Markup(mark)) if mark.ends_with(']') => out.push(' '),
                    _ => {}
                }
                out.push_str(markup.as_str());
            }
        }
    }
}

/// Delimiters such as `**` count only beside the right characters. Where a span has moved among
/// others, this names the HTML element to write for both of its ends.
fn replacement_tags(items: &[Item]) -> Vec<Option<&'static str>> {
    let (mut tags, mut open) = (vec![None; items.len()], Vec::new());
    for (end, item) in items.iter().enumerate() {
        match item {
            Item::Open(_) => open.push(end),
            Item::Close(delimiter) => {
                let start = open.pop().expect("spans are well nested");
                let name = match *delimiter {
                    "*" | "_" => "em",
                    "**" | "__" => "strong",
                    "~" | "~~" => "del",
                    _ => continue,
                };
                if !delimiters_hold(items, start, end, &open) {
                    (tags[start], tags[end]) = (Some(name), Some(name));
                }
            }
            _ => {}
        }
    }
    tags
}

/// Whether the items at `start` and `end` surely pair up, within the spans that are `open`.
fn delimiters_hold(items: &[Item], start: usize, end: usize, open: &[usize]) -> bool {
    let text = |at: usize| items.get(at).map_or(" ", Item::as_str);
    let first = |at| text(at).chars().next().unwrap_or(' ');
    let last = |at| text(at).chars().next_back().unwrap_or(' ');
    let (delimiter, sign, before) = (text(start), first(start), start.wrapping_sub(1));
    let binds = |outside: char, inside: char| {
        let is_clear = outside.is_whitespace() || is_punctuation(outside);
        !inside.is_whitespace() && (is_clear || sign == '*' && inside.is_alphanumeric())
    };
    let is_akin = |at: usize| matches!(items.get(at), Some(Item::Open(_))) && first(at) == sign;
    // Within a span of the same sign, delimiters run together or pair with the wrong one. Only
    // `*a **b** c*` and `***a***` are safe.
    let is_set_off = last(before) == ' ' && !matches!(items.get(end + 1), Some(Item::Close(_)));
    let fills_emphasis = delimiter.len() == 2
        && is_akin(before)
        && text(before).len() == 1
        && matches!(items.get(end + 1), Some(Item::Close(_)));
    let akin = open.iter().filter(|&&outer| is_akin(outer)).count();
    (akin == 0 || is_set_off || akin == 1 && fills_emphasis)
        && end > start + 1
        && !is_akin(end + 1)
        && binds(last(before), first(start + 1))
        && binds(first(end + 1), last(end - 1))
}

/// Beyond ASCII, only the commonest.
fn is_punctuation(c: char) -> bool {
    c.is_ascii_punctuation()
        || matches!(c, '¡' | '¿' | '«' | '»' | '\u{2010}'..='\u{2027}' | '、' | '。' | '，')
}

/// Puts a backslash before each character that might be syntax where it stands.
fn escape(text: &str, starts_line: bool, out: &mut String) {
    let after_digits = text.len() - text.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    for (at, c) in text.char_indices() {
        let (before, rest) = (text[..at].chars().next_back(), &text[at + c.len_utf8()..]);
        let after = rest.chars().next();
        let both = |test: fn(char) -> bool| before.is_some_and(test) && after.is_some_and(test);
        let is_syntax = match c {
            '`' | '[' | ']' | '|' => true,
            '#' | '+' | '-' | '=' | '>' | ':' if starts_line && at == 0 => true,
            '.' | ')' => {
                starts_line && at > 0 && at == after_digits && after.is_none_or(|c| c == ' ')
            }
            '*' | '~' | '$' => !both(|c| c == ' '),
            '_' => !both(char::is_alphanumeric),
            '\\' => after.is_none_or(|c| c.is_ascii_punctuation()),
            '<' => after != Some(' '),
            '&' => {
                rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '#').starts_with(';')
            }
            '#' => before == Some(' ') && rest.trim_start_matches('#').is_empty(),
            '(' | ':' => at == 0 && out.ends_with(']'),
            _ => false,
        };
        out.extend(is_syntax.then_some('\\'));
        out.push(c);
    }
}
