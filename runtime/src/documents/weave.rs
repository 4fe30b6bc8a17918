//! Weaves a translation's words and the marks placed among them into one sequence.

use core::mem::take;
use core::ops::Range;
use std::string::String;
use std::vec::Vec;

use super::passage::{Mark, Role};
use super::place::Layout;

/// Stands where a cut has no words on one side, since a cue must not be empty.
const FILLER: &str = "…";

/// A part of the translated passage.
#[derive(Debug)]
pub enum Item<'p> {
    /// Not yet escaped.
    Text(String),
    Open(&'p str),
    Close(&'p str),
    /// Markup that ends a line.
    Break(&'p str),
    Markup(&'p str),
}

impl Item<'_> {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Open(raw) | Self::Close(raw) | Self::Break(raw) | Self::Markup(raw) => raw,
        }
    }
}

/// The words of `layout`, with the `marks` of their source among them.
pub fn items<'p>(marks: &'p [Mark], layout: &Layout<'p>) -> Vec<Item<'p>> {
    let mut writer = Writer { layout, items: Vec::new(), written: 0, space: "", has_words: false };
    writer.write(marks, 0, 0..layout.words.len());
    writer.fill();
    writer.items
}

struct Writer<'l, 'p> {
    layout: &'l Layout<'p>,
    items: Vec<Item<'p>>,
    /// How many of the layout's words are among the items.
    written: usize,
    /// What is due before the next word. Markup that closes goes before it.
    space: &'p str,
    /// Whether a word has come since the last cut.
    has_words: bool,
}

impl<'p> Writer<'_, 'p> {
    /// Writes the words `within`, and the `marks` of the source text that begins at `start`.
    fn write(&mut self, marks: &'p [Mark], start: usize, within: Range<usize>) {
        for (mark, words) in self.layout.place(marks, start, within.clone()) {
            self.write_words_until(words.start);
            match &mark.role {
                Role::Span { close, inner } => {
                    self.write_space();
                    self.items.push(Item::Open(&mark.markup));
                    self.write(inner, mark.text.start, words);
                    self.items.push(Item::Close(close));
                }
                Role::Object => self.write_point(mark, true, true),
                &Role::Point { space_before, space_after } => {
                    self.write_point(mark, space_before, space_after);
                }
                Role::Wrap | Role::Cut => {
                    self.fill();
                    (self.space, self.has_words) = ("", false);
                    self.items.push(Item::Break(&mark.markup));
                }
            }
        }
        self.write_words_until(within.end);
    }

    fn write_words_until(&mut self, gap: usize) {
        while self.written < gap {
            let word = &self.layout.words[self.written];
            self.write_space();
            match word.object {
                Some(markup) => self.items.push(Item::Markup(markup)),
                None => self.write_text(&self.layout.target[word.target.clone()]),
            }
            self.written += 1;
            (self.space, self.has_words) = (self.layout.space(self.written), true);
        }
    }

    fn write_point(&mut self, mark: &'p Mark, space_before: bool, space_after: bool) {
        let stands_apart = space_before && space_after;
        if stands_apart && self.has_words {
            self.space = " ";
        }
        if space_before {
            self.write_space();
        }
        self.items.push(Item::Markup(&mark.markup));
        if stands_apart {
            self.space = " ";
        }
    }

    fn fill(&mut self) {
        if !self.has_words {
            self.write_text(FILLER);
        }
    }

    fn write_space(&mut self) {
        let space = take(&mut self.space);
        self.write_text(space);
    }

    fn write_text(&mut self, text: &str) {
        match self.items.last_mut() {
            Some(Item::Text(earlier)) => earlier.push_str(text),
            _ if text.is_empty() => {}
            _ => self.items.push(Item::Text(text.into())),
        }
    }
}
