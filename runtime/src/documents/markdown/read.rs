//! Cuts Markdown into pieces, by the events of `pulldown-cmark`.

use core::ops::Range;
use std::format;
use std::string::String;
use std::vec::Vec;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::documents::html::Page;
use crate::documents::pieces::{Kind, Piece, Reader};
use crate::documents::{DocumentError, Format};

const EXTENSIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_HEADING_ATTRIBUTES)
    .union(Options::ENABLE_YAML_STYLE_METADATA_BLOCKS)
    .union(Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS)
    .union(Options::ENABLE_MATH)
    .union(Options::ENABLE_GFM)
    .union(Options::ENABLE_WIKILINKS);

pub fn read(reader: &mut Reader, page: &mut Page) -> Result<(), DocumentError> {
    let source = reader.source;
    let mut events = Parser::new_ext(source, EXTENSIONS).into_offset_iter();
    // For each open span: whether its text is also the label of a link, and where that starts.
    let mut spans: Vec<Option<usize>> = Vec::new();
    // The parser skips delimiters and the `>` that continues a quote. They lie after this byte.
    let mut done = 0;
    // Whether the last piece, an opening delimiter or a line break, takes in those skipped bytes.
    let mut reaches_next = false;
    while let Some((event, mut bytes)) = events.next() {
        if let Event::Start(tag) = &event
            && is_verbatim(tag)
        {
            skip_element(&mut events);
            bytes.end += if source[bytes.end..].starts_with("[]") { collapsed_len(tag) } else { 0 };
        }
        // It also skips the backslash of an escape, which belongs to the text.
        if matches!(event, Event::Text(_)) && bytes.start > done {
            bytes.start -= usize::from(source[..bytes.start].ends_with('\\'));
        }
        if let Some(last) = reader.pieces.last_mut().filter(|_| reaches_next) {
            if !matches!(event, Event::End(_)) {
                last.bytes.end = bytes.start;
            } else if last.kind.is_gap() {
                done = last.bytes.start;
                reader.pieces.pop();
            }
        }
        let is_break = matches!(event, Event::SoftBreak | Event::HardBreak);
        let (start, opens) = (bytes.start, matches!(&event, Event::Start(tag) if is_span(tag)));
        reaches_next = (opens || is_break) && !page.is_skipping();
        let mut end = bytes.end;
        let kind = match event {
            Event::Start(tag) if opens => {
                let is_label = matches!(
                    tag,
                    Tag::Link { link_type: LinkType::Shortcut | LinkType::Collapsed, .. }
                );
                end = start + 1;
                spans.push(is_label.then_some(end));
                Some(Kind::Open(span_name(tag.to_end())))
            }
            Event::End(tag @ (TagEnd::Emphasis | TagEnd::Strong))
            | Event::End(tag @ (TagEnd::Strikethrough | TagEnd::Link)) => {
                let label = spans.pop().flatten().map(|start| &source[start..done]);
                if label.is_some() && source[done..].starts_with("][]") {
                    end = done + "][]".len();
                }
                bytes.start = done;
                // `[label]` would lose its target once translated, so it becomes `[new][label]`.
                let rewritten = label.map(|label| format!("][{label}]"));
                Some(Kind::Close { name: span_name(tag), rewritten })
            }
            Event::Start(Tag::Link { .. } | Tag::Image { .. })
            | Event::Code(_)
            | Event::InlineMath(_)
            | Event::DisplayMath(_) => Some(Kind::Object),
            Event::FootnoteReference(_) => Some(Kind::Point),
            Event::SoftBreak => Some(Kind::Wrap),
            Event::HardBreak => Some(Kind::Line),
            // A character reference, such as `&amp;`, is one piece.
            Event::Text(text) if *text != source[bytes.clone()] && text.chars().count() <= 2 => {
                Some(Kind::Text(text.into_string()))
            }
            Event::Text(text) => {
                if !page.is_skipping() {
                    push_text(reader, &text, bytes.clone());
                }
                None
            }
            Event::InlineHtml(_) => {
                page.read(reader, bytes.clone())?;
                None
            }
            event => {
                page.end_inline();
                end_block(reader)?;
                if event == Event::Start(Tag::HtmlBlock) {
                    read_html_block(reader, page, &mut events)?;
                }
                end = start;
                None
            }
        };
        if let Some(kind) = kind.filter(|_| !page.is_skipping()) {
            reader.push(kind, bytes.start..end);
        }
        // Delimiters are only safe to move in pairs, so no passage ends between them.
        if let Some(last) = reader.pieces.last_mut().filter(|last| last.kind == Kind::Line)
            && !spans.is_empty()
        {
            last.kind = Kind::Cut;
        }
        done = end;
    }
    Ok(())
}

fn is_span(tag: &Tag) -> bool {
    matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. })
        && !is_verbatim(tag)
}

fn is_verbatim(tag: &Tag) -> bool {
    use LinkType::{Autolink, Email, WikiLink};
    matches!(
        tag,
        Tag::CodeBlock(_)
            | Tag::MetadataBlock(_)
            | Tag::Image { .. }
            | Tag::Link { link_type: Autolink | Email | WikiLink { .. }, .. }
    )
}

/// The parser leaves the `[]` of `![label][]` out of the image's bytes.
fn collapsed_len(tag: &Tag) -> usize {
    if matches!(tag, Tag::Image { link_type: LinkType::Collapsed, .. }) { "[]".len() } else { 0 }
}

/// A link is named as in HTML, so that menus are found alike. The others get a name that no HTML
/// tag could close.
fn span_name(tag: TagEnd) -> String {
    if tag == TagEnd::Link { "a" } else { "*" }.into()
}

fn skip_element<'s>(events: &mut impl Iterator<Item = (Event<'s>, Range<usize>)>) {
    let mut depth = 1;
    while depth > 0 {
        match events.next() {
            Some((Event::Start(_), _)) => depth += 1,
            Some((Event::End(_), _)) | None => depth -= 1,
            _ => {}
        }
    }
}

/// Text may start with an escaped character, whose backslash is among its `bytes`.
fn push_text(reader: &mut Reader, text: &str, mut bytes: Range<usize>) {
    if reader.source[bytes.clone()].strip_prefix('\\') == Some(text) {
        let first = text.ceil_char_boundary(1);
        reader.push(Kind::Text(text[..first].into()), bytes.start..bytes.start + 1 + first);
        bytes.start += 1 + first;
    }
    reader.push_text(bytes, |word| word.into());
}

/// As [`Reader::end_block`], once bare web addresses have been made objects.
fn end_block(reader: &mut Reader) -> Result<(), DocumentError> {
    let mut pieces = Vec::with_capacity(reader.pieces.len());
    let is_one_word = |a: &Piece, b: &Piece| a.kind.text().and(b.kind.text()).is_some();
    for word in reader.pieces.chunk_by(is_one_word) {
        let bytes = word[0].bytes.start..word[word.len() - 1].bytes.end;
        match word[0].kind.text().and(bare_address(&reader.source[bytes.clone()])) {
            // Renderers make links of these, and would take an escape as part of the address.
            Some(address) => {
                let [start, end] = [address.start, address.end].map(|at| bytes.start + at);
                let text = |bytes: Range<usize>| {
                    let kind = Kind::Text(reader.source[bytes.clone()].into());
                    (!bytes.is_empty()).then_some(Piece { kind, bytes })
                };
                pieces.extend(text(bytes.start..start));
                pieces.push(Piece { kind: Kind::Object, bytes: start..end });
                pieces.extend(text(end..bytes.end));
            }
            None => pieces.extend_from_slice(word),
        }
    }
    reader.pieces = pieces;
    reader.end_block()
}

/// The web address in `word`, without the punctuation around it.
fn bare_address(word: &str) -> Option<Range<usize>> {
    let address = word.trim_start_matches(['(', '"', '“']);
    let start = word.len() - address.len();
    let is_address = ["http://", "https://", "www."].iter().any(|head| address.starts_with(head));
    is_address
        .then(|| start..word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '"', '”']).len())
}

fn read_html_block<'s>(
    reader: &mut Reader,
    page: &mut Page,
    events: &mut impl Iterator<Item = (Event<'s>, Range<usize>)>,
) -> Result<(), DocumentError> {
    let lines = events.take_while(|(event, _)| *event != Event::End(TagEnd::HtmlBlock));
    let lines: Vec<_> = lines.map(|(_, bytes)| bytes).collect();
    let is_blank = |bytes| reader.source.get(bytes).is_some_and(|gap: &str| gap.trim().is_empty());
    // Several lines within a quote have its `>` among them, and stay as they are.
    if let (Some(first), Some(last)) = (lines.first(), lines.last())
        && lines.windows(2).all(|pair| is_blank(pair[0].end..pair[1].start))
    {
        reader.format = Format::Html;
        page.read(reader, first.start..last.end)?;
        reader.end_block()?;
        reader.format = Format::Markdown;
    }
    Ok(())
}
