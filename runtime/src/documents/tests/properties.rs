//! Random documents, and a model that says anything in any order.

use std::format;

use html5gum::{Token, Tokenizer};
use pulldown_cmark::{Event, Options, Parser, Tag};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::subtitles::srt;
use super::*;

const CASES: u64 = 2000;
const SYNTAX: &str = "a bé 字 1 . , ! ( ) [ ] * ** _ ` ~ # - + = > < & ; : | $ \\ \" --> <b> &lt;";

fn pick(list: &'static str, random: &mut SmallRng) -> &'static str {
    list.split(' ').collect::<Vec<_>>().choose(random).unwrap()
}

/// Keeps the placeholders, as the engine does.
fn babble(random: &mut SmallRng) -> impl FnMut(&[&str]) -> Vec<(String, usize)> {
    |old| {
        let mut words = Vec::new();
        for _ in 0..random.random_range(1..8) {
            let word = (0..random.random_range(1..4)).map(|_| pick(SYNTAX, random)).collect();
            words.push((word, random.random_range(0..old.len())));
        }
        for (at, word) in old.iter().enumerate() {
            let placeholders = crate::documents::passage::placeholders(word);
            words.extend(placeholders.map(|(bytes, _)| (word[bytes].into(), at)));
        }
        words.shuffle(random);
        words
    }
}

/// Words with well-nested `spans` around some, and `others` among them.
fn prose(random: &mut SmallRng, spans: &[(&str, &str)], others: &[&str]) -> String {
    let mut text = String::from("word");
    for _ in 0..random.random_range(0..4) {
        let at = random.random_range(0..spans.len() + 1);
        text += &match spans.get(at) {
            Some((open, close)) => {
                format!(" {open}{}{close} ", prose(random, &spans[at + 1..], others))
            }
            None => String::from(*others.choose(random).unwrap()),
        };
        text += "word";
    }
    text
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace() && *c != '…').collect()
}

/// The translation of `source`, and the characters that a reader should see in it.
fn babbled(source: &str, format: Format, random: &mut SmallRng) -> (String, String) {
    let document = Document::parse(source, format).unwrap();
    let said = translation(document.text(), babble(random));
    let visible = said.text.split(' ').flat_map(str::lines).filter(|word| !word.starts_with('{'));
    (document.render(&said).unwrap(), letters(&visible.collect::<String>()))
}

/// Each element with those around it, sorted, and the text.
#[derive(Default)]
struct Outline {
    open: Vec<String>,
    paths: Vec<String>,
    text: String,
}

impl Outline {
    fn start(&mut self, name: String) {
        self.open.push(name);
        self.paths.push(self.open.join("/"));
        self.paths.sort();
    }

    fn leaf(&mut self, name: String) {
        self.paths.push(name);
        self.paths.sort();
    }

    fn of_html(html: &str) -> Self {
        let mut outline = Self::default();
        for Ok(token) in Tokenizer::new(html) {
            match token {
                Token::StartTag(tag) if *tag.name == b"img" => outline.leaf("img".into()),
                Token::StartTag(tag) => outline.start(format!("{:?}", tag.name)),
                Token::EndTag(tag) => {
                    assert_eq!(outline.open.pop(), Some(format!("{:?}", tag.name)))
                }
                Token::String(text) => outline.text += str::from_utf8(&text).unwrap(),
                other => outline.leaf(format!("{other:?}")),
            }
        }
        outline
    }

    /// Of SRT, where any other `<` is text.
    fn of_tags(cues: &str) -> Self {
        let starts = cues.match_indices('<').map(|(at, _)| &cues[at..]);
        let tags = starts.filter_map(|rest| {
            ["<i>", "</i>", "<u>", "</u>"].into_iter().find(|tag| rest.starts_with(tag))
        });
        Self::of_html(&tags.collect::<String>())
    }

    fn of_markdown(markdown: &str) -> Self {
        let mut outline = Self::default();
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_FOOTNOTES
            | Options::ENABLE_MATH;
        for event in Parser::new_ext(markdown, options) {
            match event {
                Event::Start(Tag::Emphasis) => outline.start("<em>".into()),
                Event::Start(Tag::Strong) => outline.start("<strong>".into()),
                Event::Start(Tag::Strikethrough) => outline.start("<del>".into()),
                Event::Start(Tag::Link { dest_url, .. }) => outline.start(dest_url.into_string()),
                Event::Start(tag) => outline.start(format!("{tag:?}")),
                Event::InlineHtml(tag) if tag.starts_with("<!") => outline.leaf(tag.into_string()),
                Event::InlineHtml(tag) if tag.starts_with("</") => _ = outline.open.pop(),
                Event::InlineHtml(tag) => outline.start(tag.into_string()),
                Event::End(_) => _ = outline.open.pop(),
                Event::Text(text) => outline.text += &text,
                Event::SoftBreak => {}
                other => outline.leaf(format!("{other:?}")),
            }
        }
        outline
    }
}

fn check_outline(format: Format, outline: fn(&str) -> Outline, make: fn(&mut SmallRng) -> String) {
    for seed in 0..CASES {
        let random = &mut SmallRng::seed_from_u64(seed);
        let source = make(random);
        let (translated, visible) = babbled(&source, format, random);
        let after = outline(&translated);
        assert_eq!(after.paths, outline(&source).paths, "\n{source}\n{translated}");
        assert_eq!(letters(&after.text), visible, "\n{source}\n{translated}");
    }
}

#[test]
fn html_keeps_its_tree_and_shows_just_what_the_model_said() {
    check_outline(Format::Html, Outline::of_html, |random| {
        let spans = [("<a href='?a&b'>", "</a>"), ("<b>", "</b>"), ("<i>", "</i>")];
        format!("<p>{}</p>", prose(random, &spans, &[" ", "\n", " <img> ", "<!--c-->"]))
    });
}

#[test]
fn markdown_keeps_its_tree_and_shows_just_what_the_model_said() {
    check_outline(Format::Markdown, Outline::of_markdown, |random| {
        let spans = [("[", "](u)"), ("**", "**"), ("_", "_"), ("*", "*"), ("~~", "~~")];
        let blocks =
            [("", "\n", ""), ("> - ", "\n>   ", ""), ("## ", " ", ""), ("| ", " ", " |\n|-|")];
        let (start, wrap, end) = blocks.choose(random).unwrap();
        let text = prose(random, &spans, &[wrap, wrap, " `c` ", "[^n] ", "<!--c--> ", " $x$ "]);
        format!("{start}{text}{end}\n\n[^n]: `note`\n")
    });
}

#[test]
fn subtitles_keep_their_cues() {
    for seed in 0..CASES {
        let random = &mut SmallRng::seed_from_u64(seed);
        let spans = [("<i>", "</i>"), ("<u>", "</u>")];
        let cues: Vec<_> = (0..4).map(|_| prose(random, &spans, &[" ", "\n", ". "])).collect();
        let source = srt(&cues.iter().map(String::as_str).collect::<Vec<_>>());
        let (translated, _) = babbled(&source, Format::Srt, random);
        assert_eq!(translated.matches("\n\n").count(), cues.len(), "\n{source}\n{translated}");
        for (before, after) in source.split_terminator("\n\n").zip(translated.split("\n\n")) {
            assert!(before.lines().take(2).eq(after.lines().take(2)) && after.lines().count() > 2);
            assert_eq!(after.matches("-->").count(), 1, "{after}");
            assert!(Outline::of_tags(after).open.is_empty(), "{after}");
        }
        assert_eq!(
            Outline::of_tags(&translated).paths.len(),
            Outline::of_tags(&source).paths.len()
        );
    }
}

#[test]
fn no_soup_causes_a_panic() {
    const SOUP: &str = "a é Word <b> </b> <p> <br> <code> </code> <a <!-- --> <? </ <title> &amp &#0; \
        * ** _ ` ``` [ ] [] [a] [[ ]] ![ ](u) [^a] : \\ $ | |-| > - # {#a} {0} ... … {\\b} <v www.a \
        \n \n \n\n \t \r \u{301} \u{a0} \n00:01.0-->00:02.0\n \n\n[a]:u\n\n";
    for seed in 0..5 * CASES {
        let random = &mut SmallRng::seed_from_u64(seed);
        let mut source = String::from(["", "0:1-->0:1\n"][seed as usize % 2]);
        for _ in 0..random.random_range(0..24) {
            source.extend([pick(SOUP, random), if random.random_bool(0.3) { " " } else { "" }]);
        }
        for format in [Format::Srt, Format::Vtt, Format::Html, Format::Markdown] {
            let work = || {
                let Ok(document) = Document::parse(&source, format) else { return };
                assert_eq!(document.lines().count(), document.text().lines().count());
                let random = &mut SmallRng::seed_from_u64(seed);
                document.render(&translation(document.text(), babble(random))).unwrap();
                document.render(&translation(document.text(), reversed)).unwrap();
            };
            assert!(std::panic::catch_unwind(work).is_ok(), "{format:?}: {source:?}");
        }
    }
}
