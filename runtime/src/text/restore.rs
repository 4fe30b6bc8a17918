//! From the model's reply to the translation: spans and capitals go back in.

use core::fmt::{self, Write};
use core::ops::Range;

use super::atoms::Kind;
use super::capitals::{self, Case, is_all_capitals};
use super::draft::{Attempt, Draft};
use super::framing::Framing;
use super::lexicon::Lexicon;
use super::scan::{Scan, is_alphanumeric, is_cased, is_lowercase, is_uppercase, is_whitespace};
use super::sentences::is_terminator;
use super::{glossary, numbers};
use crate::format::WordList;

/// Writes `reply`, which has passed its checks, as the translation of `attempt`. `trace` is told
/// how far into the trimmed reply each write starts.
pub(super) fn write(
    lexicon: &Lexicon,
    segment: &str,
    attempt: &Attempt,
    draft: &Draft,
    reply: &str,
    out: &mut dyn Write,
    trace: &mut dyn FnMut(usize),
) -> fmt::Result {
    let (reply, last_mark) = with_like_ending(
        &segment[attempt.range.clone()],
        reply.without_start(is_whitespace).without_end(is_whitespace),
    );
    let stand_in_at = |at| draft.stand_ins().get(draft.stand_in_at(reply, at)?);
    // A clause that was cut from its sentence does not start a new one.
    let opening = attempt.atoms(lexicon, segment).next().map_or("", |atom| atom.text);
    let continues = is_lowercase(opening.first()) && lexicon.lists(WordList::Conjunctions, opening);

    let (mut at, mut is_glued) = (0, false);
    while at < reply.len() {
        trace(at);
        let rest = reply.after(at);
        let space = rest.run(is_whitespace).len();
        if space > 0 {
            let (before, after) = (reply.until(at).last(), rest.after(space).first());
            let lacks = |spaced| draft.loosened && segment.seek(spaced, 0).is_none();
            let is_added =
                before == '(' && lacks(" ( ") || (before == '/' || after == '/') && lacks(" / ");
            at += space;
            if !is_glued && !is_added && !stand_in_at(at).is_some_and(|stand_in| stand_in.padded[0])
            {
                // A model's line breaks become spaces, so output lines always match input lines.
                out.write_char(if rest.first().is_control() { ' ' } else { rest.first() })?;
            }
        } else if let Some(stand_in) = stand_in_at(at) {
            copy(lexicon, segment, stand_in.range.clone(), true, out)?;
            (at, is_glued) = (at + stand_in.name.len(), stand_in.padded[1]);
        } else {
            let word = rest.until(rest.run(is_cased).len().max(rest.first().len_utf8()));
            let was_shouted = || {
                let mut words = attempt.atoms(lexicon, segment).map(|atom| atom.text);
                word.len() > 2 && words.any(|own| own.is_like(word) && is_all_capitals(own))
            };
            let is_framed_start = attempt.framing != Framing::Plain
                && is_uppercase(opening.first())
                && !reply.until(at).has(is_alphanumeric);
            match () {
                _ if attempt.shouted || draft.recased && was_shouted() => {
                    capitals::write(lexicon, word, Case::Upper, out)
                }
                _ if at == 0 && continues => capitals::write(lexicon, word, Case::Continued, out),
                _ if is_framed_start => capitals::write(lexicon, word, Case::Sentence, out),
                _ => out.write_str(word),
            }?;
            (at, is_glued) = (at + word.len(), false);
        }
    }
    out.write_str(last_mark)
}

/// `reply` without a period that `source` lacks, and the last mark of `source` if `reply` lacks it.
fn with_like_ending<'r, 's>(source: &'s str, reply: &'r str) -> (&'r str, &'s str) {
    let bare = reply.strip_suffix('.').filter(|bare| !bare.ends_with('.')).unwrap_or(reply);
    let end = source.last();
    let mark = source.after(source.floor_char_boundary(source.len().saturating_sub(1)));
    let is_open = |reply: &str| is_alphanumeric(reply.last()) || reply.last() == '%';
    match end {
        ',' | ':' if is_open(bare) => (bare, mark),
        '.' | '!' | '?' if is_open(reply) => (reply, mark),
        '.' if reply.last() == ')' && !reply.has(is_terminator) => (reply, mark),
        _ if is_alphanumeric(end) => (bare, ""),
        _ => (reply, ""),
    }
}

/// Writes `range` of `segment` as it is, but for the glossary. `in_sentence`, the words around
/// an ordinal have taken over from its ending.
pub(super) fn copy(
    lexicon: &Lexicon,
    segment: &str,
    range: Range<usize>,
    in_sentence: bool,
    out: &mut dyn Write,
) -> fmt::Result {
    lexicon.atoms_in(segment, range).try_for_each(|atom| match atom.kind {
        Kind::Term => match glossary::longest(lexicon, segment.after(atom.start)) {
            Some(found) if !found.translation.is_empty() => {
                let case = match () {
                    _ if is_all_capitals(atom.text) && !is_all_capitals(found.term) => Case::Upper,
                    _ if atom.first() != found.term.first() => Case::Sentence,
                    _ => return out.write_str(found.translation),
                };
                capitals::write(lexicon, found.translation, case, out)
            }
            _ => out.write_str(atom.text),
        },
        Kind::Number if in_sentence => out.write_str(
            numbers::ordinal(lexicon, atom.text).map_or(atom.text, |[figure, _]| figure),
        ),

        _ => out.write_str(atom.text),
    })
}
