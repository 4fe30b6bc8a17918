//! Spans that are known by their shape: markup, placeholders, addresses, paths and identifiers.

use super::atoms::Found;
use super::atoms::Kind::{Break, Opaque, Ornament};
use super::capitals::is_all_capitals;
use super::scan::{Scan, is_alphabetic, is_alphanumeric, is_cased, is_lowercase, is_whitespace};

const BLOCK_TAGS: &str = "br hr p div li ul ol tr td th table title h1 h2 h3 h4 h5 h6";
const FACES: &str = r":-) :-( :-D :-P ;-) :'( :) :( :D :P :p :/ ;) =) <3 </3 ^^ ^_^ -_- ¯\_(ツ)_/¯";

/// The span that `text` starts with, if any. `before` is the character before it.
pub(super) fn find(before: char, text: &str) -> Option<Found> {
    let stands_free = !before.is_ascii_alphanumeric();
    let enclosed = match text.as_bytes() {
        [b'<', b'<', b'A'..=b'Z' | b'a'..=b'z', ..] => {
            balanced(text, 0).filter(|&len| !text.until(len).holds(' ')).map(|len| (Opaque, len))
        }
        [b'<', ..] => tag(text),
        [b'{', b'\\', ..] => balanced(text, 0).map(|len| (Ornament, len)),
        [b'{', ..] | [b'[', b'[', ..] => balanced(text, 0).map(|len| (Opaque, len)),
        [b'$' | b'#' | b'%' | b'@', b'{', ..] | [b'$', b'(', ..] => {
            balanced(text, 1).map(|len| (Opaque, len))
        }
        [b']', b'(', ..] => balanced(text, 1).map(|len| (Ornament, len)),
        [b'[', ..] => bracketed(text),
        [b'*', b'|', b'A'..=b'Z', b'A'..=b'Z' | b'_', ..] => {
            text.near().run(|c| c != ' ').seek("|*", 2).map(|end| (Opaque, end + 2))
        }
        [b'`', ..] => code(text),
        [b'%', ..] => percent(text),
        [b'&', ..] => named(text, b';').map(|len| (Opaque, len)),
        [b':', b'a'..=b'z', ..] if stands_free => match named(text, b':') {
            Some(len) => Some((Ornament, len)),
            None => Some(1 + text.after(1).run(is_name_part).len())
                .filter(|&len| len > 2 && before == ' ')
                .map(|len| (Opaque, len)),
        },
        [b'\\', b'n' | b'N' | b'r' | b't', ..] if !is_lowercase(text.after(2).first()) => {
            Some((Break, 2))
        }
        [0x1B, b'[', ..] => {
            Some((Ornament, 3 + text.after(2).run(|c| matches!(c, '0'..='?')).len()))
        }
        // A keycap.
        [b'0'..=b'9' | b'#' | b'*', ..] if text.after(1).starts_with("\u{FE0F}\u{20E3}") => {
            Some((Ornament, 7))
        }
        _ => None,
    };
    enclosed
        .or_else(|| face(text))
        .or_else(|| Some((Opaque, stands_free.then(|| address(before, text))??)))
}

fn face(text: &str) -> Option<Found> {
    if !matches!(text.first(), ':' | ';' | '=' | '<' | '^' | '-' | '¯') {
        return None;
    }
    let is_face = |face: &str| {
        let next = text.strip_prefix(face).map(Scan::first);
        next.is_some_and(|next| !is_alphanumeric(next) && next != '/')
    };
    FACES.find_word(&is_face).map(|face| (Ornament, face.len()))
}

fn tag(text: &str) -> Option<Found> {
    let inside = text.after(1).run(|c| c != '<' && c != '>');
    let name = inside.strip_prefix('/').unwrap_or(inside);
    let name = name.run(|c| c.is_ascii_alphanumeric());
    let opens = match inside.first() {
        '0'..='9' => !inside.holds(' '),
        first => first.is_ascii_alphabetic() || matches!(first, '/' | '!' | '?' | '%' | '|'),
    };
    let (len, rest) = (inside.len() + 2, text.after(1 + inside.len()).strip_prefix('>')?);
    // What is never closed, like `<name>`, stands for a noun.
    let is_markup = name.len() <= 2
        || inside.has(|c| c == '=' || c == '/') && inside.count("://") == 0
        || inside.holds('"')
        || rest.near().seek("</", 0).is_some();
    let is_block = BLOCK_TAGS.find_word(&|block| block.is_like(name)).is_some();
    let kind = if is_markup { Ornament } else { Opaque };
    opens.then_some((if is_block { Break } else { kind }, len))
}

/// Up to the bracket that closes the one at byte `open`.
fn balanced(text: &str, open: usize) -> Option<usize> {
    let bytes = text.near().as_bytes();
    let opener = *bytes.get(open)?;
    let closer = if opener == b'(' { b')' } else { opener + 2 };
    let mut depth = 0;
    let closes = |&byte: &u8| {
        depth += i32::from(byte == opener) - i32::from(byte == closer);
        depth == 0
    };
    Some(open + bytes[open..].iter().position(closes)? + 1)
}

/// Footnotes, check boxes, forum tags, `[FIRST_NAME]` and `[INFO]`, but not `[Music]`, nor `[MUSIC]`
/// with nothing after it.
fn bracketed(text: &str) -> Option<Found> {
    let len = balanced(text, 0)?;
    let inside = text.until(len - 1).after(1);
    let is_tag = inside.len() <= 1 || inside.starts_with('/') || inside.holds('=');
    if is_tag || !inside.has(is_alphabetic) {
        return Some((Ornament, len));
    }
    let is_label = is_all_capitals(inside) && len < text.len();
    ((is_label || inside.holds('_')) && !inside.holds(' ')).then_some((Opaque, len))
}

fn code(text: &str) -> Option<Found> {
    let fence = text.near().run(|c| c == '`').len();
    let inside = text.after(fence).near().seek("`", 0)?;
    let closing = text.after(fence + inside).near().run(|c| c == '`').len();
    Some((Opaque, fence + inside + closing))
}

/// `%s`, `%1$s`, `%.2f`, `%(name)s`, `%1` and `%PATH%`.
fn percent(text: &str) -> Option<Found> {
    let name = if text.after(1).starts_with('(') { balanced(text, 1)? } else { 1 };
    let flags =
        name + text.after(name).near().run(|c| c.is_ascii_digit() || "$.-+#*".holds(c)).len();
    let size = flags + text.after(flags).near().run(|c| matches!(c, 'l' | 'h' | 'z')).len();
    let converts = matches!(text.after(size).first(), 'a'..='z' | 'A'..='Z' | '@');
    let digits = text.after(1).run(|c| c.is_ascii_digit()).len();
    let len = named(text, b'%').filter(|&len| len > 4);
    let len = len.or(converts.then_some(size + 1)).or((digits > 0).then_some(1 + digits))?;
    Some((Opaque, len))
}

/// A sigil, a name and `closer`: `&amp;`, `:smile:`.
fn named(text: &str, closer: u8) -> Option<usize> {
    let end =
        1 + text.after(1).near().run(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '#')).len();
    (end > 2 && text.as_bytes().get(end) == Some(&closer)).then_some(end + 1)
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_digit() || is_cased(c) || c == '_'
}

/// A URL, a mail address, a path, a handle, a flag or an identifier.
fn address(before: char, text: &str) -> Option<usize> {
    let is_part =
        |c| is_name_part(c) || matches!(c, '.' | '-' | '+' | '/' | '\\' | '@' | ':' | '=' | '~');
    let starts_word = |text: &str| is_alphabetic(text.first()) || text.starts_with('_');
    let after_gap = is_whitespace(before) || "([\"'“‘".holds(before);
    match text.as_bytes() {
        [b'#' | b'@' | b'$', ..] if starts_word(text.after(1)) => {
            let len = 1 + text
                .after(1)
                .run_with(&|c| is_part(c) || is_alphabetic(c) && text.starts_with('#'))
                .len();
            return Some(text.until(len).without_end(is_trailing).len());
        }
        [b'-', b'-', b'a'..=b'z', ..]
        | [b'.' | b'/', b'a'..=b'z', ..]
        | [b'*', b'.', b'a'..=b'z', ..]
        | [b'~' | b'.', b'/', ..]
        | [b'.', b'.', b'/', ..]
        | [b'/', b'A'..=b'Z' | b'.', ..]
        | [b'\\', b'\\', ..]
        | [b'.', b'A'..=b'Z', b'A'..=b'Z', ..]
            if after_gap =>
        {
            return Some(extent(text));
        }
        // After a word, as a dash that opens a line of dialogue never is.
        [b'-', b'a'..=b'z', ..] if after_gap && text.after(1).run(is_name_part).len() == 1 => {
            return Some(2);
        }
        [b'_', b'_', ..] => {}
        _ if text.starts_with('_') || !is_name_part(text.first()) => return None,
        _ => {}
    }
    let chunk = text.near().run(is_part);
    let chunk = chunk.without_end(|c| ".-:+=~/@".holds(c));
    let bytes = chunk.as_bytes();
    let joins = |three: &[u8]| match *three {
        [b':', b'/', b'/'] | [b':', b':', _] => true,
        [left, b'@' | b'_' | b'=', right] => left != b'_' && right != b'_' || bytes[0] != b'_',
        [_, b'\\', right] => right != b'n' || bytes.get(1) == Some(&b':'),
        _ => false,
    };
    let is_dunder = chunk.len() > 4 && chunk.starts_with("__") && chunk.ends_with("__");
    let is_call = text.after(chunk.len()).starts_with("()") && !chunk.is_empty();
    let has_letters = chunk.has(is_alphanumeric);
    let is_endless = chunk.len() > 150;
    let is_code =
        is_dunder || is_call || is_endless || bytes.windows(3).any(joins) || has_extension(chunk);
    (is_code && has_letters).then(|| extent(text))
}

/// Like `notes.txt` and `example.org`, and unlike `e.g`, `Ph.D`, `3.5kg` and `end.Start`.
fn has_extension(chunk: &str) -> bool {
    let mut parts = chunk.split('.');
    let mut stem = parts.next().unwrap_or_default();
    parts.any(|part| {
        let ending = part.run(|c| c.is_ascii_alphanumeric());
        let is_small = ending.first().is_ascii_lowercase();
        let is_shouted = ending.len() == 3 && ending.bytes().all(|byte| byte.is_ascii_uppercase());
        let is_long = stem.len() > 2 || ending.len() > 1;
        let found = !stem.is_empty() && is_long && (is_small || is_shouted && stem.len() > 2);
        stem = part;
        found
    })
}

/// How far an address goes: to the next space, but a Windows path may go on after one.
fn extent(text: &str) -> usize {
    let is_windows = text.as_bytes().get(1..3) == Some(b":\\");
    let (mut depth, mut len, mut in_path) = (0u32, 0, false);
    for (at, c) in text.char_indices() {
        let goes_on = match c {
            '<' | '>' | '"' | '|' | '`' => false,
            // A bracket that it did not open is the sentence's.
            ')' | ']' | '}' => depth.checked_sub(1).map(|less| depth = less).is_some(),
            ' ' => is_windows && len == at && is_folder(text.after(at + 1)),
            '\u{300}'..='\u{36F}' => true,
            _ => c.is_ascii_graphic() || is_cased(c) || in_path && is_alphabetic(c),
        };
        if !goes_on {
            break;
        }
        depth += u32::from(matches!(c, '(' | '[' | '{'));
        in_path = c == '/' || in_path && !c.is_ascii();
        len = if is_trailing(c) { len } else { at + c.len_utf8() };
    }
    text.until(len).strip_suffix("'s").map_or(len, str::len)
}

/// Whether `text` starts with the rest of a folder's name, and a backslash.
fn is_folder(text: &str) -> bool {
    let name = text.near().run(|c| is_alphanumeric(c) || " ()".holds(c));
    text.after(name.len()).starts_with('\\') && name.count(" ") <= 2
}

/// Whether `c`, at the end of an address, is the sentence's own punctuation.
fn is_trailing(c: char) -> bool {
    ".,;:!?'*(".holds(c)
}
