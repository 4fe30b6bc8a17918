//! SRT and WebVTT. Only the text under a timing line is touched, and the rest is never rewritten,
//! so numbers, positions, styles and notes stay in whatever dialect they came.

use core::mem::{replace, take};
use core::ops::Range;
use std::string::String;
use std::vec::Vec;

use super::pieces::{Kind, Piece, Reader, ends_sentence};
use super::{DocumentError, Format, html, line_at};

/// The longest pause within a sentence, in seconds.
const LONGEST_PAUSE: f64 = 5.0;
/// The same, where only the lack of a full stop suggests that the sentence goes on.
const SHORT_PAUSE: f64 = 1.0;
/// The most cues that are translated as one. Captions without punctuation would never end.
const MOST_CUES: usize = 8;

const ELLIPSES: [&str; 2] = ["...", "…"];
const DASHES: [&str; 4] = ["-", "–", "—", ">>"];
const TITLES: [&str; 8] = ["Mr.", "Mrs.", "Ms.", "Dr.", "Prof.", "St.", "Sr.", "Sra."];

struct Cue {
    seconds: Range<f64>,
    text: Range<usize>,
}

/// What one speaker says in one cue, without the markup around all of it.
struct Utterance {
    pieces: Vec<Piece>,
    /// Seconds since the cue before, if this may go on with that one's sentence.
    pause: Option<f64>,
}

pub fn read(reader: &mut Reader) -> Result<(), DocumentError> {
    let (mut utterances, mut last_end) = (Vec::new(), None);
    for cue in cues(reader.source, reader.format)? {
        let mut pause = last_end.replace(cue.seconds.end).map(|end| cue.seconds.start - end);
        push_cue_text(reader, cue.text);
        let mut pieces = take(&mut reader.pieces);
        // A line break ends an utterance if the speaker or the sentence changes there.
        for at in 0..pieces.len() {
            let (before, after) = (&pieces[..at], &pieces[at + 1..]);
            if pieces[at].kind == Kind::Wrap
                && (starts_turn(reader.source, after) || !goes_on(before, after, true))
            {
                pieces[at].kind = Kind::Line;
            }
        }
        for pieces in pieces.split_mut(|piece| piece.kind == Kind::Line) {
            let pause = pause.take().filter(|_| !starts_turn(reader.source, pieces));
            let mut pieces = join_equal_styles(reader.source, pieces);
            let mut pieces = reader.trim(&mut pieces)?.to_vec();
            strip_start(reader.source, &mut pieces, &DASHES);
            utterances.extend((!pieces.is_empty()).then_some(Utterance { pieces, pause }));
        }
    }
    join_cues(reader, utterances)
}

/// Hands the utterances to the reader, with a cut between those that share a sentence.
fn join_cues(reader: &mut Reader, utterances: Vec<Utterance>) -> Result<(), DocumentError> {
    let has_stop = |utterance: &&Utterance| ends_sentence(last_word(&utterance.pieces));
    // A missing full stop means something only in a file that usually has them.
    let is_punctuated = 4 * utterances.iter().filter(has_stop).count() >= utterances.len();
    let mut joined = 0;
    for Utterance { mut pieces, pause } in utterances {
        let within = |longest| pause.is_some_and(|pause| (-0.1..=longest).contains(&pause));
        let is_likely = is_punctuated && within(SHORT_PAUSE);
        if joined < MOST_CUES
            && within(LONGEST_PAUSE)
            && goes_on(&reader.pieces, &pieces, is_likely)
        {
            // These dots only say that the sentence goes on, so they stay where the cues meet.
            strip_end(reader.source, &mut reader.pieces, &ELLIPSES);
            strip_start(reader.source, &mut pieces, &ELLIPSES);
            if let (Some(last), Some(next)) = (reader.pieces.last(), pieces.first()) {
                reader.push(Kind::Cut, last.bytes.end..next.bytes.start);
            }
        } else {
            reader.end_block()?;
            joined = 0;
        }
        joined += 1;
        reader.pieces.append(&mut pieces);
    }
    Ok(())
}

/// Whether one sentence runs from `before` into `after`. `in_doubt` is the answer where neither
/// punctuation nor case tells.
fn goes_on(before: &[Piece], after: &[Piece], in_doubt: bool) -> bool {
    let (last, next) = (last_word(before), first_word(after));
    let next = next.trim_start_matches(['.', '…', '"', '\'', '“', '¿', '¡']);
    let trails_off = ELLIPSES.iter().any(|dots| last.ends_with(dots));
    if !last.contains(char::is_alphanumeric) || !next.contains(char::is_alphanumeric) {
        false
    } else if TITLES.contains(&last) || last.ends_with([',', '，', '、', '،']) {
        true
    } else if next.starts_with(char::is_lowercase) {
        trails_off || !ends_sentence(last)
    } else {
        in_doubt && last.ends_with(char::is_alphanumeric)
    }
}

fn first_word(pieces: &[Piece]) -> &str {
    pieces.iter().find_map(|piece| piece.kind.text()).unwrap_or_default()
}

fn last_word(pieces: &[Piece]) -> &str {
    pieces.iter().rev().find_map(|piece| piece.kind.text()).unwrap_or_default()
}

/// Whether a new speaker, or a sound, starts here.
fn starts_turn(source: &str, pieces: &[Piece]) -> bool {
    let word = first_word(pieces);
    let mut markup = pieces.iter().take_while(|piece| piece.kind.text().is_none());
    DASHES.iter().chain(&["[", "(", "♪", "#"]).any(|mark| word.starts_with(mark))
        || word.ends_with(':') && !word.contains(char::is_lowercase)
        || markup.any(|piece| source[piece.bytes.clone()].starts_with("<v"))
}

/// Takes one of `marks` off the start of the first word.
fn strip_start(source: &str, pieces: &mut Vec<Piece>, marks: &[&str]) {
    if let Some(Piece { kind: Kind::Text(word), bytes }) = pieces.first_mut()
        && let Some(mark) = marks.iter().find(|mark| source[bytes.clone()].starts_with(**mark))
        && !word[mark.len()..].starts_with(|c: char| c.is_ascii_digit())
    {
        bytes.start += word.drain(..mark.len()).as_str().len();
        let blank = pieces.iter().take_while(|piece| is_blank(piece)).count();
        pieces.drain(..blank);
    }
}

/// Takes one of `marks` off the end of the last word.
fn strip_end(source: &str, pieces: &mut [Piece], marks: &[&str]) {
    if let Some(Piece { kind: Kind::Text(word), bytes }) = pieces.last_mut()
        && let Some(mark) = marks.iter().find(|mark| source[bytes.clone()].ends_with(**mark))
    {
        word.truncate(word.len() - mark.len());
        bytes.end -= mark.len();
    }
}

fn is_blank(piece: &Piece) -> bool {
    piece.kind.is_gap() || piece.kind.text() == Some("")
}

/// Makes one span of `<i>two</i>⏎<i>lines</i>`, with the inner tags as part of its line break.
fn join_equal_styles(source: &str, pieces: &[Piece]) -> Vec<Piece> {
    let (mut joined, mut last_tag) = (Vec::<Piece>::new(), "");
    for piece in pieces {
        let markup = &source[piece.bytes.clone()];
        if let (Kind::Open(name), [.., close, wrap]) = (&piece.kind, &joined[..])
            && (close.kind == Kind::close(name) && wrap.kind == Kind::Wrap && markup == last_tag)
        {
            let bytes = close.bytes.start..piece.bytes.end;
            joined.splice(joined.len() - 2.., [Piece { kind: Kind::Wrap, bytes }]);
            continue;
        }
        if matches!(piece.kind, Kind::Open(_)) {
            last_tag = markup;
        }
        joined.push(piece.clone());
    }
    joined
}

/// Finds each cue's times and text, and passes over numbers, names, headers and notes.
fn cues(source: &str, format: Format) -> Result<Vec<Cue>, DocumentError> {
    let mut lines = source.split_inclusive('\n').peekable();
    let (mut cues, mut end) = (Vec::<Cue>::new(), 0);
    let (mut in_cue, mut in_header, mut after_number) = (false, false, false);
    while let Some(line) = lines.next() {
        let (start, text) = (end, line.trim());
        end += line.len();
        let precedes_timing = lines.peek().is_some_and(|next| timing(next).is_some());
        let is_number = text.trim_start_matches('\u{feff}').bytes().all(|c| c.is_ascii_digit());
        // If such a line is no timing, it was meant for one, and must not be taken for text.
        let is_broken_timing =
            replace(&mut after_number, is_number && !text.is_empty()) || text.contains("-->");
        if let Some(seconds) = timing(line) {
            cues.push(Cue { seconds, text: end..end });
            (in_cue, in_header) = (true, false);
        } else if text.is_empty() {
            (in_cue, in_header) = (false, false);
        } else if precedes_timing && (is_number || !in_cue) || in_header {
            // A cue's name or number, or more of a header.
        } else if !in_cue
            && ["WEBVTT", "NOTE", "STYLE", "REGION"].iter().any(|h| text.starts_with(h))
            && (format == Format::Vtt || cues.is_empty())
        {
            in_header = true;
        } else if let Some(cue) = cues.last_mut().filter(|_| in_cue) {
            cue.text.end = end;
        } else if let Some(last) = cues.last().filter(|_| !is_number && !is_broken_timing) {
            // Text after a blank line, which SRT players show with the cue above it.
            cues.push(Cue { seconds: last.seconds.clone(), text: start..end });
            in_cue = true;
        } else if !is_number {
            return Err(DocumentError::NoCue(line_at(source, start)));
        }
    }
    Ok(cues)
}

/// The seconds of a line such as `00:01:02,500 --> 00:01:04,000 align:left`.
fn timing(line: &str) -> Option<Range<f64>> {
    let seconds = |time: &str| {
        let mut fields = time.split(':').map(|field| field.replace(',', ".").parse::<f64>().ok());
        fields.try_fold(0.0, |sum, field| Some(60.0 * sum + field?)).filter(|_| time.contains(':'))
    };
    let (start, rest) = line.split_once("-->")?;
    Some(seconds(start.trim())?..seconds(rest.split_whitespace().next()?)?)
}

fn push_cue_text(reader: &mut Reader, bytes: Range<usize>) {
    let decode =
        if reader.format == Format::Vtt { html::unescape } else { |word: &str| word.into() };
    let (source, mut done) = (reader.source, bytes.start);
    for tag in tags(&source[bytes.clone()]) {
        let tag = bytes.start + tag.start..bytes.start + tag.end;
        reader.push_text(done..tag.start, decode);
        done = tag.end;
        let markup = &source[tag.clone()];
        let name = markup.trim_start_matches(['<', '/']).split(|c: char| !c.is_ascii_alphabetic());
        let kind = match name.take(1).collect::<String>().to_ascii_lowercase() {
            name if name.is_empty() => Kind::Point,
            name if markup.starts_with("</") => Kind::close(name),
            name => Kind::Open(name),
        };
        reader.push(kind, tag);
    }
    reader.push_text(done..bytes.end, decode);
}

/// Where `text` has tags: `<i>`, `</i>`, `<00:01.500>`, and `{\an8}` from SubStation.
fn tags(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(['<', '{']).filter_map(|(start, bracket)| {
        let rest = &text[start + 1..];
        let len = rest.find(['<', '>', '{', '}', '\n'])?;
        let is_tag = match (bracket, &rest[len..=len]) {
            ("<", ">") => rest.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/'),
            ("{", "}") => rest.starts_with('\\'),
            _ => false,
        };
        is_tag.then_some(start..start + len + 2)
    })
}

/// SRT has no escapes, so what a player would take for a tag or a timing gets look-alikes.
pub fn escape_srt(text: &str, out: &mut String) {
    let (text, mut done) = (text.replace("-->", "→"), 0);
    for tag in tags(&text) {
        let [open, close] =
            if text[tag.start..].starts_with('<') { ["‹", "›"] } else { ["(", ")"] };
        out.extend([&text[done..tag.start], open, &text[tag.start + 1..tag.end - 1], close]);
        done = tag.end;
    }
    out.push_str(&text[done..]);
}
