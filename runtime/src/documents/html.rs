//! HTML, as cut into tokens by `html5gum`.

use core::fmt::Write;
use core::ops::Range;
use std::collections::HashMap;
use std::string::String;

use html5gum::{DefaultEmitter, Error, StartTag, State, Token, Tokenizer, naive_next_state};

use super::DocumentError;
use super::pieces::{Kind, Reader};

/// Elements that no sentence runs into or out of.
const BLOCKS: &str = "address article aside base blockquote body button caption center col \
    colgroup datalist dd details dialog dir div dl dt fieldset figcaption figure footer form frame \
    frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html label legend li link listing main menu \
    meta nav noembed noframes noscript ol optgroup option p plaintext pre script search section \
    select source style summary table tbody td template tfoot th thead title tr track ul xmp";
/// Elements whose content is not prose.
const VERBATIM: &str = "code iframe kbd listing math noembed noframes noscript plaintext pre rp rt \
    samp script style sub sup svg textarea tt var xmp";
/// Elements that have no end tag.
const VOID: &str = "area base br col embed frame hr img input link meta param source track wbr";
/// Inline elements that are no word of the sentence.
const ASIDES: &str = "rp rt sub sup";
/// Elements that the next of their kind ends.
const SELF_ENDING: &str = "dd dt li option p rp rt td th tr";

fn lists(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

/// What a page's tags have said so far. Markdown gives them a few at a time.
#[derive(Default)]
pub struct Page {
    /// Whether a `<meta>` has declared an encoding other than UTF-8.
    pub has_legacy_charset: bool,
    skipped: Option<Skipped>,
}

/// An element that stays as it is, and whose end is yet to come.
struct Skipped {
    name: String,
    start: usize,
    /// How many elements of each name are open inside it.
    open: HashMap<String, usize>,
}

impl Page {
    pub fn read(&mut self, reader: &mut Reader, bytes: Range<usize>) -> Result<(), DocumentError> {
        let mut emitter = DefaultEmitter::<usize>::new_with_span();
        emitter.naively_switch_states(true);
        let (source, mut done, mut end) = (reader.source, bytes.start, bytes.end);
        for Ok(token) in Tokenizer::new_with_emitter(&source[bytes.clone()], emitter) {
            let span = match &token {
                Token::StartTag(tag) => tag.span,
                Token::EndTag(tag) => tag.span,
                Token::Comment(comment) => comment.span,
                Token::Doctype(doctype) => doctype.span,
                Token::ProcessingInstruction(instruction) => instruction.span,
                // A last tag that is never finished is no text, and stays as it is.
                Token::Error(error) if error.value == Error::EofInTag => {
                    end = source[done..end].find('<').map_or(end, |at| done + at);
                    continue;
                }
                Token::String(_) | Token::Error(_) => continue,
            };
            let markup = (bytes.start + span.start).max(done)..bytes.start + span.end;
            self.text(reader, done..markup.start);
            done = markup.end;
            match token {
                Token::StartTag(tag) => self.start_tag(reader, &tag, markup)?,
                Token::EndTag(tag) => self.end_tag(reader, lossy(&tag.name), markup)?,
                _ if self.is_skipping() => {}
                _ => reader.push(Kind::Point, markup),
            }
        }
        self.text(reader, done..end.max(done));
        Ok(())
    }

    pub fn is_skipping(&self) -> bool {
        self.skipped.is_some()
    }

    /// Gives up on the end of an inline element, which Markdown's block has ended without.
    pub fn end_inline(&mut self) {
        self.skipped.take_if(|skipped| !lists(BLOCKS, &skipped.name));
    }

    fn text(&self, reader: &mut Reader, bytes: Range<usize>) {
        if !self.is_skipping() {
            reader.push_text(bytes, unescape);
        }
    }

    fn start_tag(
        &mut self,
        reader: &mut Reader,
        tag: &StartTag<usize>,
        bytes: Range<usize>,
    ) -> Result<(), DocumentError> {
        let name = lossy(&tag.name);
        // As in a browser, `<script/>` does not end the script.
        let is_raw = naive_next_state(&tag.name).is_some();
        let is_empty = tag.self_closing && !is_raw || lists(VOID, &name);
        if let Some(Skipped { name: skipped, open, .. }) = &mut self.skipped {
            // Only a tag such as the next `<li>` of the same list ends a skipped element.
            let is_nested = ["dl", "ol", "table", "ul"].iter().any(|list| open.contains_key(*list));
            if *skipped != name || !lists(SELF_ENDING, &name) || is_nested {
                if !is_empty {
                    *open.entry(name).or_default() += 1;
                }
                return Ok(());
            }
            self.stop_skipping(reader, bytes.start);
        }
        let attribute = |key: &str| {
            let value = tag.attributes.get(key.as_bytes());
            value.map(|value| lossy(value).to_ascii_lowercase()).unwrap_or_default()
        };
        if name == "meta" {
            let content = attribute("content");
            let charset = attribute("charset") + content.split("charset=").nth(1).unwrap_or("");
            self.has_legacy_charset |= !charset.is_empty() && !charset.contains("utf");
        }
        let is_block = lists(BLOCKS, &name);
        if is_block {
            reader.end_block()?;
        }
        let is_verbatim = lists(VERBATIM, &name)
            || is_raw && tag.self_closing
            || attribute("translate") == "no"
            || attribute("class").split_whitespace().any(|class| class == "notranslate");
        match name.as_str() {
            _ if is_verbatim && !is_empty => {
                self.skipped = Some(Skipped { name, start: bytes.start, open: HashMap::new() });
            }
            _ if is_block => {}
            "br" => reader.push(Kind::Line, bytes),
            "img" | "input" | "svg" => reader.push(Kind::Object, bytes),
            _ if is_empty => reader.push(Kind::Point, bytes),
            _ => reader.push(Kind::Open(name), bytes),
        }
        Ok(())
    }

    fn end_tag(
        &mut self,
        reader: &mut Reader,
        name: String,
        bytes: Range<usize>,
    ) -> Result<(), DocumentError> {
        if let Some(Skipped { name: skipped, open, .. }) = &mut self.skipped {
            if let Some(count) = open.remove(&name) {
                open.extend((count > 1).then(|| (name, count - 1)));
                return Ok(());
            }
            if *skipped == name {
                self.stop_skipping(reader, bytes.end);
                return Ok(());
            }
            // The end of the block around it ends it too. Any other end tag is a stray one.
            let needs_end_tag = lists(BLOCKS, skipped) && !lists(SELF_ENDING, skipped);
            if needs_end_tag || !lists(BLOCKS, &name) {
                return Ok(());
            }
            self.stop_skipping(reader, bytes.start);
        }
        if lists(BLOCKS, &name) {
            return reader.end_block();
        }
        reader.push(Kind::close(name), bytes);
        Ok(())
    }

    fn stop_skipping(&mut self, reader: &mut Reader, end: usize) {
        match self.skipped.take() {
            Some(Skipped { name, start, .. }) if !lists(BLOCKS, &name) => {
                let kind = if lists(ASIDES, &name) { Kind::Point } else { Kind::Object };
                reader.push(kind, start..end);
            }
            _ => {}
        }
    }
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Resolves character references.
pub fn unescape(word: &str) -> String {
    if !word.contains('&') {
        return word.into();
    }
    let mut tokenizer = Tokenizer::new(word);
    tokenizer.set_state(State::RcData);
    let texts = tokenizer.filter_map(|Ok(token)| match token {
        Token::String(text) => Some(lossy(&text)),
        _ => None,
    });
    texts.collect()
}

/// Escapes text for HTML or WebVTT.
pub fn escape(text: &str, ascii_only: bool, out: &mut String) {
    for c in text.chars() {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '\u{a0}' => out.push_str("&nbsp;"),
            _ if ascii_only && !c.is_ascii() => _ = write!(out, "&#{};", u32::from(c)),
            _ => out.push(c),
        }
    }
}
