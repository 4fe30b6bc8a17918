//! Spans that are known by their shape: markup, placeholders, addresses, paths and identifiers.

use super::atoms::Kind::{Break, Opaque, Ornament};
use super::atoms::{Found, first_char, last_char, near, run};
use super::words::is_cased;

const BLOCK_TAGS: &str = "br hr p div li ul ol tr td th table title h1 h2 h3 h4 h5 h6";
const FACES: &str = r":-) :-( :-D :-P ;-) :'( :) :( :D :P :p :/ ;) =) <3 </3 ^^ ^_^ -_- ¯\_(ツ)_/¯";

/// The span that `text` starts with, if any. `before` is the character before it.
pub(super) fn find(before: char, text: &str) -> Option<Found> {
    let stands_free = !before.is_ascii_alphanumeric();
    let enclosed = match text.as_bytes() {
        [b'<', ..] => tag(text),
        [b'{', b'\\', ..] => balanced(text, 0).map(|len| (Ornament, len)),
        [b'{', ..] | [b'[', b'[', ..] => balanced(text, 0).map(|len| (Opaque, len)),
        [b'$' | b'#' | b'%' | b'@', b'{', ..] | [b'$', b'(', ..] => {
            balanced(text, 1).map(|len| (Opaque, len))
        }
        [b']', b'(', ..] => balanced(text, 1).map(|len| (Ornament, len)),
        [b'[', ..] => bracketed(text),
        [b'`', ..] => code(text),
        [b'%', ..] => percent(text),
        [b'&', ..] => named(text, b';').map(|len| (Opaque, len)),
        [b':', b'a'..=b'z', ..] if stands_free => named(text, b':').map(|len| (Ornament, len)),
        [b'\\', b'n' | b'N' | b'r' | b't', ..] if !text[2..].starts_with(char::is_lowercase) => {
            Some((Break, 2))
        }
        [0x1B, b'[', ..] => Some((Ornament, 3 + run(&text[2..], |c| matches!(c, '0'..='?')))),
        // A keycap.
        [b'0'..=b'9' | b'#' | b'*', ..] if text[1..].starts_with("\u{FE0F}\u{20E3}") => {
            Some((Ornament, 7))
        }
        _ => None,
    };
    enclosed
        .or_else(|| face(text))
        .or_else(|| Some((Opaque, stands_free.then(|| address(before, text))??)))
}

fn face(text: &str) -> Option<Found> {
    if !matches!(first_char(text), ':' | ';' | '=' | '<' | '^' | '-' | '¯') {
        return None;
    }
    let is_face = |face: &&str| {
        let next = text.strip_prefix(face).map(first_char);
        next.is_some_and(|next| !next.is_alphanumeric() && next != '/')
    };
    FACES.split(' ').find(is_face).map(|face| (Ornament, face.len()))
}

fn tag(text: &str) -> Option<Found> {
    let inside = &text[1..][..run(&text[1..], |c| c != '<' && c != '>')];
    let name = inside.strip_prefix('/').unwrap_or(inside);
    let name = &name[..run(name, |c| c.is_ascii_alphanumeric())];
    let opens = match first_char(inside) {
        '0'..='9' => !inside.contains(' '),
        first => first.is_ascii_alphabetic() || matches!(first, '/' | '!' | '?' | '%' | '|'),
    };
    let (len, rest) = (inside.len() + 2, text[1 + inside.len()..].strip_prefix('>')?);
    // What is never closed, like `<name>`, stands for a noun.
    let is_markup = name.len() <= 2
        || inside.contains(['=', '/']) && !inside.contains("://")
        || inside.contains('"')
        || near(rest).contains("</");
    let is_block = BLOCK_TAGS.split(' ').any(|block| block.eq_ignore_ascii_case(name));
    opens.then_some((
        if is_block {
            Break
        } else if is_markup {
            Ornament
        } else {
            Opaque
        },
        len,
    ))
}

/// Up to the bracket that closes the one at byte `open`.
fn balanced(text: &str, open: usize) -> Option<usize> {
    let bytes = near(text).as_bytes();
    let opener = *bytes.get(open)?;
    let closer = if opener == b'(' { b')' } else { opener + 2 };
    let mut depth = 0;
    let closes = |&byte: &u8| {
        depth += i32::from(byte == opener) - i32::from(byte == closer);
        depth == 0
    };
    Some(open + bytes[open..].iter().position(closes)? + 1)
}

/// Footnotes, check boxes, forum tags and `[FIRST_NAME]`, but not `[Music]`.
fn bracketed(text: &str) -> Option<Found> {
    let len = balanced(text, 0)?;
    let inside = &text[1..len - 1];
    let is_tag = inside.len() <= 1 || inside.starts_with('/') || inside.contains('=');
    if is_tag || !inside.contains(char::is_alphabetic) {
        return Some((Ornament, len));
    }
    (inside.contains('_') && !inside.contains(' ')).then_some((Opaque, len))
}

fn code(text: &str) -> Option<Found> {
    let fence = run(near(text), |c| c == '`');
    let inside = near(&text[fence..]).find('`')?;
    let closing = run(near(&text[fence + inside..]), |c| c == '`');
    Some((Opaque, fence + inside + closing))
}

/// `%s`, `%1$s`, `%.2f`, `%(name)s`, `%1` and `%PATH%`.
fn percent(text: &str) -> Option<Found> {
    let name = if text[1..].starts_with('(') { balanced(text, 1)? } else { 1 };
    let flags = name + run(near(&text[name..]), |c| c.is_ascii_digit() || "$.-+#*".contains(c));
    let size = flags + run(near(&text[flags..]), |c| matches!(c, 'l' | 'h' | 'z'));
    let converts = matches!(first_char(&text[size..]), 'a'..='z' | 'A'..='Z' | '@');
    let digits = run(&text[1..], |c| c.is_ascii_digit());
    let len = named(text, b'%').filter(|&len| len > 4);
    let len = len.or(converts.then_some(size + 1)).or((digits > 0).then_some(1 + digits))?;
    Some((Opaque, len))
}

/// A sigil, a name and `closer`: `&amp;`, `:smile:`.
fn named(text: &str, closer: u8) -> Option<usize> {
    let end = 1 + run(near(&text[1..]), |c| c.is_ascii_alphanumeric() || matches!(c, '_' | '#'));
    (end > 2 && text.as_bytes().get(end) == Some(&closer)).then_some(end + 1)
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_digit() || is_cased(c) || c == '_'
}

/// A URL, a mail address, a path, a handle, a flag or an identifier.
fn address(before: char, text: &str) -> Option<usize> {
    let is_part =
        |c| is_name_part(c) || matches!(c, '.' | '-' | '+' | '/' | '\\' | '@' | ':' | '=' | '~');
    let starts_word = |text: &str| first_char(text).is_alphabetic() || text.starts_with('_');
    let after_gap = before.is_whitespace() || "([\"'“‘".contains(before);
    match text.as_bytes() {
        [b'#' | b'@' | b'$', ..] if starts_word(&text[1..]) => {
            let len =
                1 + run(&text[1..], |c| is_part(c) || c.is_alphabetic() && text.starts_with('#'));
            return Some(without_punctuation(&text[..len]));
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
        [b'-', b'a'..=b'z', ..] if after_gap && run(&text[1..], is_name_part) == 1 => {
            return Some(2);
        }
        [b'_', b'_', ..] => {}
        _ if text.starts_with('_') || !is_name_part(first_char(text)) => return None,
        _ => {}
    }
    let chunk = &text[..run(near(text), is_part)];
    let chunk = chunk.trim_end_matches(['.', '-', ':', '+', '=', '~', '/', '@']);
    let bytes = chunk.as_bytes();
    let joins = |three: &[u8]| match *three {
        [b':', b'/', b'/'] | [b':', b':', _] => true,
        [left, b'@' | b'_' | b'=', right] => left != b'_' && right != b'_' || bytes[0] != b'_',
        [_, b'\\', right] => right != b'n' || bytes.get(1) == Some(&b':'),
        _ => false,
    };
    let is_dunder = chunk.len() > 4 && chunk.starts_with("__") && chunk.ends_with("__");
    let is_call = text[chunk.len()..].starts_with("()") && !chunk.is_empty();
    let has_letters = chunk.contains(char::is_alphanumeric);
    let is_code = is_dunder || is_call || bytes.windows(3).any(joins) || has_extension(chunk);
    (is_code && has_letters).then(|| extent(text))
}

/// Like `notes.txt` and `example.org`, and unlike `e.g`, `Ph.D`, `3.5kg` and `end.Start`.
fn has_extension(chunk: &str) -> bool {
    let mut parts = chunk.split('.');
    let mut stem = parts.next().unwrap_or_default();
    parts.any(|part| {
        let ending = &part[..run(part, |c| c.is_ascii_alphanumeric())];
        let is_small = first_char(ending).is_ascii_lowercase();
        let is_shouted = ending.len() == 3 && ending.bytes().all(|byte| byte.is_ascii_uppercase());
        let is_long = stem.len() > 2 || ending.len() > 1;
        let found = !stem.is_empty() && is_long && (is_small || is_shouted && stem.len() > 2);
        stem = part;
        found
    })
}

/// How far an address goes: to the next space, but a Windows path may go on after one.
fn extent(text: &str) -> usize {
    let is_part = |c: char| match c.is_ascii() {
        true => c.is_ascii_graphic() && !matches!(c, '<' | '>' | '"' | '|' | '`'),
        false => is_cased(c) || matches!(c, '\u{300}'..='\u{36F}'),
    };
    let mut len = run(text, is_part);
    // In a URL's path, any script may follow.
    if last_char(&text[..len]) == '/' {
        len += run(&text[len..], |c| is_part(c) || c.is_alphabetic());
    }
    while text.as_bytes().get(1..3) == Some(b":\\") && text[len..].starts_with(' ') {
        let folder = &text[len + 1..];
        let folder = &folder[..run(near(folder), |c| c.is_alphanumeric() || " ()".contains(c))];
        let goes_on = text[len + 1 + folder.len()..].starts_with('\\');
        if !goes_on || folder.split(' ').count() > 3 {
            break;
        }
        len += 1 + folder.len();
        len += run(&text[len..], is_part);
    }
    without_punctuation(&text[..len])
}

/// The length of `span` without the sentence's own punctuation after it.
fn without_punctuation(span: &str) -> usize {
    let (mut depth, mut len) = (0usize, 0);
    for (at, c) in span.char_indices() {
        match c {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth == 0 => break,
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
        if !matches!(c, '.' | ',' | ';' | ':' | '!' | '?' | '\'' | '*' | '(') {
            len = at + c.len_utf8();
        }
    }
    span[..len].strip_suffix("'s").map_or(len, str::len)
}
