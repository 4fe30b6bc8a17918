//! Numbers with their currencies and units, and codes that have digits.

use super::atoms::{Found, Kind};
use super::lexicon::Lexicon;
use super::scan::{Scan, is_alphabetic, is_alphanumeric, is_lowercase, is_numeric, is_whitespace};
use crate::format::{Role, WordList};

/// Models miscount the digits of longer numbers and codes, so those are never shown to them.
const LONGEST_SHOWN: usize = 6;

fn is_currency(c: char) -> bool {
    matches!(c, '$' | '¢'..='¥' | '֏' | '؋' | '৳' | '฿' | '៛' | '₠'..='⃀' | '﷼' | '￥')
}

fn digits(text: &str) -> usize {
    text.run(|c| c.is_ascii_digit()).len()
}

fn alphanumerics(text: &str) -> usize {
    text.run(|c| c.is_ascii_alphanumeric()).len()
}

fn digit_count(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

pub(super) fn find(lexicon: &Lexicon, before: char, text: &str) -> Option<Found> {
    let first = text.first();
    let is_signed =
        matches!(first, '-' | '−' | '+' | '±' | '#' | '.') && (before == ' ' || before == '(');
    let sign = match text.as_bytes() {
        [b'A'..=b'Z', b'$', ..] => 2,
        [b'A'..=b'Z', b'A'..=b'Z', b'$', ..] => 3,
        _ if is_signed || is_currency(first) => first.len_utf8(),
        _ => 0,
    };

    let grouped = grouped(text);
    let (kind, len) = match figure(text.after(sign)) {
        0 if grouped > 0 => (Kind::Opaque, grouped),
        0 => (Kind::Literal, code(text)?),
        figure if grouped > sign + figure => (Kind::Opaque, grouped),
        figure => {
            let (kind, len) = quantity(lexicon, text, sign, sign + figure);
            (if is_signed && kind == Kind::Number { Kind::Literal } else { kind }, len)
        }
    };
    let is_known = |c| is_whitespace(c) || lexicon.role(c) != Role::Unknown;
    let is_long = kind == Kind::Literal && len > 2 * LONGEST_SHOWN;
    Some((
        if is_long || text.until(len).run_with(&is_known).len() < len {
            Kind::Opaque
        } else {
            kind
        },
        len,
    ))
}

/// Digits, and the separators between them.
pub(super) fn figure(text: &str) -> usize {
    let mut len = digits(text);
    while len > 0 && matches!(text.after(len).first(), '.' | ',' | ':' | 'h') {
        match digits(text.after(len + 1)) {
            0 => break,
            // Hours and minutes, as in "9h30".
            more if text.after(len).starts_with('h') && (len > 2 || more != 2) => break,
            more => len += 1 + more,
        }
    }
    len
}

/// What follows the figure at `start..end`: a fraction, a unit, an ending or the rest of a code.
fn quantity(lexicon: &Lexicon, text: &str, start: usize, end: usize) -> Found {
    let (figure, rest) = (text.until(end).after(start), text.after(end));
    let gap = if matches!(rest.first(), ' ' | '\u{A0}' | '\u{202F}') {
        rest.first().len_utf8()
    } else {
        0
    };
    let fraction = rest
        .after(gap)
        .run(|c| matches!(c, '¼'..='¾' | '⅐'..='⅞' | '²' | '³' | '¹' | '⁰'..='⁻'))
        .len();
    let ending = rest.near().run(|c| c.is_ascii_alphanumeric() || c == 'º' || c == 'ª');
    let is_version =
        figure.count(".") > 1 && figure.split('.').skip(1).any(|part| digits(part) != 3);
    let kind = if is_version { Kind::Literal } else { Kind::Number };
    let kind = if digits(figure) > LONGEST_SHOWN { Kind::Opaque } else { kind };
    if fraction > 0 {
        return (Kind::Opaque, end + gap + fraction);
    }
    match unit(lexicon, rest.after(gap)) {
        0 if ending == "s" || lexicon.lists(WordList::Ordinals, ending) => {
            (kind, end + ending.len())
        }
        0 => {
            let joined = code(text.after(start)).map_or(0, |len| start + len);
            // A fraction, a date, or the seven digits of a telephone number.
            let tail = rest.get(1..).map_or(0, digits);
            let is_pair =
                rest.starts_with('/') || rest.starts_with('-') && (figure.len(), tail) == (3, 4);
            match joined.max(end + alphanumerics(rest)) {
                len if len > end => (Kind::Literal, len),
                _ if is_pair && tail > 0 => (Kind::Literal, end + 1 + tail),
                _ => (kind, end),
            }
        }
        unit => (kind, end + gap + unit),
    }
}

fn unit(lexicon: &Lexicon, text: &str) -> usize {
    let first = text.first();
    let symbol =
        |text: &str| text.near().run(|c| c.is_ascii_alphanumeric() || "µμΩ²³".holds(c)).len();
    let is_unit =
        |symbol: &str| lexicon.lists(WordList::Units, symbol.without_end(|c| c == '²' || c == '³'));
    let len = symbol(text);
    match first {
        '%' if text.after(1).first().is_ascii_alphabetic() => 0,
        '°' if symbol(text.after(2)) == 1 && text.after(2).first().is_ascii_uppercase() => 3,
        '%' | '‰' | '°' | '℃' | '℉' => first.len_utf8(),
        _ if is_currency(first) => match text.after(first.len_utf8()).first() {
            '0'..='9' | 'A'..='Z' | 'a'..='z' | '{' | '(' => 0,
            _ => first.len_utf8(),
        },
        // Without its last period, which may be the sentence's too.
        _ if text.get(..3).is_some_and(is_half_day) => 3,
        _ if is_half_day(text.until(len)) => len,
        _ if !is_unit(text.until(len)) || is_alphabetic(text.after(len).first()) => 0,
        _ => match text.after(len).strip_prefix('/').map(|per| per.until(symbol(per))) {
            Some(per) if per.len() == 1 || is_unit(per) => len + 1 + per.len(),
            _ => len,
        },
    }
}

/// Letters and digits, with the capitals and digits that hyphens join to them: `A320`, `AB-12-c4`.
fn code(text: &str) -> Option<usize> {
    let (mut at, mut len) = (0, 0);
    loop {
        // One long part is taken whole, but many are not searched for a digit without end.
        let part =
            text.after(at).until(alphanumerics(if at == 0 { text } else { text.after(at).near() }));
        let is_word = digit_count(part) == 0 && part.has(is_lowercase);
        if part.is_empty() || is_word || digit_count(part) == 0 && part.len() > 6 {
            break;
        }
        len = at + part.len();
        let joins = match text.after(len).first() {
            '.' => part.last().is_ascii_digit() && digits(text.after(len + 1)) > 0,
            joint => joint == '-',
        };
        if !joins || len > 100 {
            break;
        }
        at = len + 1;
    }
    let code = text.until(len);
    (digit_count(code) > 0 && code.has(is_alphabetic)).then_some(len)
}

/// An account, a telephone number or a date: three groups or more, with many digits in all.
fn grouped(text: &str) -> usize {
    let text = text.near();
    let mut at = text.run(|c| c == '+' || c == '(').len().min(2);
    let (mut groups, mut len, mut previous) = (usize::from(text.starts_with('+')), 0, 0);
    loop {
        let group = text.after(at).until(alphanumerics(text.after(at)));
        let has_digit = digit_count(group) > 0;
        // The bank's code in an IBAN has no digit.
        let is_bank =
            groups == 1 && previous == 4 && group.len() == 4 && is_alphabetic(text.first());
        let has_decimals = matches!(text.after(at + group.len()).first(), ',' | ':')
            && figure(text.after(at)) > group.len();
        if group.has(is_lowercase) || !has_digit && !is_bank || has_decimals {
            break;
        }
        (at, previous, groups) = (at + group.len(), group.len(), groups + 1);
        len = if has_digit { at } else { len };
        let joint = text.after(at).run(|c| " \u{A0}-/.()".holds(c));
        if !matches!(joint, " " | "\u{A0}" | "-" | "/" | "." | " (" | ") " | ")" | ")-") {
            break;
        }
        at += joint.len();
    }
    let span = text.until(len);
    let is_whole = span.count("(") == span.count(")");
    if groups >= 3 && is_whole && digit_count(span) > LONGEST_SHOWN { len } else { 0 }
}

/// A [`Kind::Number`] as its currency, its figure and its unit or ending.
pub(super) fn parts(number: &str) -> [&str; 3] {
    let (currency, rest) = number.cut(number.run(|c| !c.is_ascii_digit()).len());
    let (figure, unit) = rest.cut(figure(rest));
    [currency, figure, unit.without_start(is_whitespace)]
}

/// The figure and the ending of an ordinal such as `15th`.
pub(super) fn ordinal<'t>(lexicon: &Lexicon, number: &'t str) -> Option<[&'t str; 2]> {
    let (figure, ending) = number.cut(digits(number));
    (!figure.is_empty() && lexicon.lists(WordList::Ordinals, ending)).then_some([figure, ending])
}

/// Whether `text` has `figure` in Roman numerals, as some languages write centuries.
pub(super) fn has_roman(text: &str, figure: &str) -> bool {
    const ONES: [&str; 10] = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"];
    let Ok(value @ 1..40) = figure.parse::<u32>() else { return false };
    let (tens, ones) = (&"XXX"[..value as usize / 10], ONES[value as usize % 10]);
    let is_numeral = |word: &str| word.run(is_alphabetic).strip_prefix(tens) == Some(ones);
    tens.len() + ones.len() > 1 && text.find_word(&is_numeral).is_some()
}

/// Whether `unit` says which half of the day an hour is in. Translations say that in words.
pub(super) fn is_half_day(unit: &str) -> bool {
    matches!(unit.as_bytes(), [b'a' | b'p' | b'A' | b'P', b'm' | b'M'] | [b'a' | b'p', b'.', b'm'])
}

/// Whether a span that is hidden from the model says how many there are of what `rest` names.
pub(super) fn is_count(span: &str, rest: &str) -> bool {
    let name = span.without_start(|c| !is_alphanumeric(c)).without_end(|c| !is_alphanumeric(c));
    let is_placeholder = match span.first() {
        '%' => span.ends_with('d'),
        '{' | '$' => {
            matches!(name, "n" | "num" | "count" | "total")
                || name.ends_with("_count")
                || name.ends_with("Count")
        }
        _ => false,
    };
    let is_figure =
        digit_count(span) <= LONGEST_SHOWN && !span.has(|c| !is_numeric(c) && !" .,/".holds(c));
    is_figure
        || is_placeholder && rest.strip_prefix(' ').is_some_and(|rest| is_lowercase(rest.first()))
}

/// How often `text` has `figure`. Its separators may be others, and those of thousands may be gone.
pub(super) fn count(text: &str, figure: &str) -> usize {
    let is_at = |at: usize| {
        let mut rest = text.after(at);
        if let [.., b'0'..=b'9'] | [.., b'0'..=b'9', b'.' | b','] = text.as_bytes()[..at] {
            return None;
        }
        let (mut wanted, mut previous) = (figure, None);
        loop {
            let group;
            (group, wanted) = wanted.cut(digits(wanted));
            rest = rest.strip_prefix(group)?;
            let Some(own) = wanted.bytes().next() else { break };
            wanted = wanted.after(1);
            let is_thousands = digits(wanted) == 3 && !figure.starts_with('0');
            let found = match rest.first() {
                found @ ('.' | ',' | ':' | 'h') => Some(found),
                found @ (' ' | '\'' | '\u{A0}' | '\u{202F}') if is_thousands => Some(found),
                _ if is_thousands => None,
                _ => return None,
            };
            rest = rest.after(found.map_or(0, char::len_utf8));
            // Like separators stay alike, and unlike ones unlike.
            if previous
                .replace((own, found))
                .is_some_and(|last| (last.0 == own) != (last.1 == found))
            {
                return None;
            }
        }
        (!matches!(rest.as_bytes(), [b'0'..=b'9', ..] | [b'.' | b',', b'0'..=b'9', ..]))
            .then_some(())
    };
    text.bytes()
        .enumerate()
        .filter(|&(at, byte)| byte.is_ascii_digit() && is_at(at).is_some())
        .count()
}
