use std::format;

use super::*;
use crate::documents::Format::{Html, Markdown};
use crate::documents::{DocumentError, MAX_DEPTH};

#[test]
fn markup_follows_its_words() {
    for (format, source, expected) in [
        (Html, "<p>a <b class=x>red</b> car</p>", "<p>CAR <b class=x>RED</b> A</p>"),
        (
            Html,
            "<i>a <b>b c</b></i> d <a href='/'>e</a>",
            "<a href='/'>E</a> D <i><b>C B</b> A</i>",
        ),
        (
            Html,
            "run <code>ls -l</code> or <img alt=x> now",
            "NOW <img alt=x> OR <code>ls -l</code> RUN",
        ),
        (Markdown, "a **b _c_** [d](u \"t\")", "[D](u \"t\") **_C_ B** A"),
        (Markdown, "see [`x` y](u) ![z](v)", "![z](v) [Y `x`](u) SEE"),
        (Markdown, "a <kbd>Esc</kbd> <u>b</u>", "<u>B</u> <kbd>Esc</kbd> A"),
        (Markdown, "see (https://a.b/_c_d), x", "X (https://a.b/_c_d), SEE"),
    ] {
        assert_eq!(translate(source, format, reversed), format!("{expected}\n"));
    }
}

#[test]
fn a_page_keeps_all_but_its_prose() {
    let page = |[title, one, two, three, four]: [&str; 5]| {
        format!(
            "<!DOCTYPE html>\n<HTML lang=en><title>{title}</title>\n\
             <style>p > b {{ color: red }}</style><script>if (a<b) go('<p>text')</script>\n\
             <!-- a note --><ul>\n  <li title=\"a &gt; b\">{one}\n  <li translate=no>as is<li>{two}</ul>\n\
             <pre>keep <b>this</b></pre><div class='x notranslate'><div>and</div> this</div>\n\
             <svg><text>label</text></svg><textarea>draft</textarea><p>\n  {three}<br>\n  {four} </p>\n"
        )
    };
    let source = page(["a &amp; b", "caf&eacute;", "two\n  lines", "Main Street", "Oslo"]);
    let expected = page(["A &amp; B", "CAFÉ", "TWO\n  LINES", "MAIN STREET", "OSLO"]);
    assert_eq!(translate(&source, Html, shouted), expected);
}

#[test]
fn markdown_keeps_all_but_its_prose() {
    let source = "---\ntitle: as is\n---\n# one {#id}\n\ntwo\n===\n\n> [!NOTE]\n> three\n> four\n\n\
        1. five\n   - [x] six[^n]\n\n```rust\ncode\n```\n\n    more code\n\n\
        | seven | $x$ |\n|:--|--:|\n| \\*eight | 9 |\n\n[^n]: nine\n\n[r]: /url \"title\"\n\n\
        <details>\n<summary>ten &amp; <b>eleven</b></summary>\n\ntwelve  \nThirteen\n</details>\n";
    let numbers = "one two three four five six seven eight nine ten eleven twelve Thirteen";
    let shout = |text: String, word: &str| text.replace(word, &word.to_uppercase());
    let expected = numbers.split(' ').fold(source.into(), shout);
    assert_eq!(translate(source, Markdown, shouted), expected);
}

#[test]
fn sentences_reach_the_model_whole_and_apart() {
    for (format, source, expected) in [
        (Html, "<p>One\n  sen<b>tence</b>,<br>\nwrapped.<p>Two", "One sentence, wrapped.\nTwo\n"),
        (Html, "<a href=/>Home</a> | <a href=/b>About us</a>", "Home |\nAbout us\n"),
        (Html, "<span>Price</span><span>Size</span>", "Price\nSize\n"),
        (Html, "<b>See</b> <a href=/>this</a>", "See this\n"),
        (Html, "Use {0} in <code>f</code><!-- x -->.<sup>1</sup>", "Use {0} in {1}.\n"),
        (Html, "<td>12<td><img src=x><td>a&#10;b <a href=", "a b\n"),
        (Html, "one<script/>go(a<b)</script>two", "one\ntwo\n"),
        (Markdown, "a **b<br>C** d", "a b C d\n"),
        (Html, "今天\n天气", "今天天气\n"),
        (Markdown, "> - one\n>   two &amp; \\[3\\]\n\nfour", "one two & [3]\nfour\n"),
        (Markdown, "an open <code> tag\n\nnext", "an open\nnext\n"),
    ] {
        assert_eq!(text(source, format), expected);
    }
}

#[test]
fn what_the_model_says_stays_text() {
    for (format, reply, expected) in [
        (Html, "<script>a && b</script>", "&lt;script&gt;a &amp;&amp; b&lt;/script&gt;"),
        (Markdown, "# *a* [b](c) <i> `d` &lt;", r"\# \*a\* \[b\](c) \<i> \`d\` \&lt;"),
        (Markdown, "1. a_b 2 * 3 & 4 < 5", r"1\. a_b 2 * 3 & 4 < 5"),
    ] {
        assert_eq!(translate("words", format, saying(reply)), format!("{expected}\n"));
    }
    let legacy = translate("<meta charset=latin1>one", Html, saying("é"));
    assert_eq!(legacy, "<meta charset=latin1>&#233;\n");
}

#[test]
fn links_keep_their_labels_and_emphasis_its_force() {
    let source = "[one], [two][] and ![three][]\n\n[one]: /1\n[two]: /2\n[three]: /3\n";
    let translated = translate(source, Markdown, shouted);
    assert!(translated.starts_with("[ONE][one], [TWO][two] AND ![three][]\n\n"), "{translated}");

    let document = Document::parse("a _b_ c", Markdown).unwrap();
    let mut chinese = translation(document.text(), saying("一二三"));
    let word = |at: usize| Alignment { source: 2 * at..2 * at + 1, target: 3 * at..3 * at + 3 };
    chinese.alignments = (0..3).map(word).collect();
    assert_eq!(document.render(&chinese).unwrap(), "一<em>二</em>三\n");
}

#[test]
fn markup_within_a_word_stays_there_if_the_word_does() {
    assert_eq!(translate("some H<sub>2</sub>O", Html, reversed), "H<sub>2</sub>O SOME\n");
    assert_eq!(translate("<b>F</b>ile it", Html, reversed), "IT <b>FILE</b>\n");
}

#[test]
fn nothing_is_lost_or_doubled_when_the_model_loses_or_doubles_it() {
    let source = "a <code>b</code> c <a href=d>e</a>";
    assert_eq!(translate(source, Html, saying("x y")), "x <code>b</code> <a href=d>y</a>\n");
    let doubled = translate(source, Html, saying("x {0} {0} y"));
    assert_eq!(doubled, "x <code>b</code>  <a href=d>y</a>\n");
}

#[test]
fn without_alignments_markup_keeps_its_place() {
    let document = Document::parse("one <b>two</b> six", Html).unwrap();
    let mut translation = translation(document.text(), saying("eins zwei sechs"));
    translation.alignments.clear();
    assert_eq!(document.render(&translation).unwrap(), "eins <b>zwei</b> sechs\n");
    assert_eq!(document.render(&Translation::default()), Err(DocumentError::Mismatch));
}

#[test]
fn only_inline_nesting_has_a_limit() {
    let nested = |tag: &str, depth| format!("<p>\n{}", format!("<{tag}>a ").repeat(depth));
    let deepest = nested("b", MAX_DEPTH) + &"</b> a".repeat(MAX_DEPTH);
    assert_eq!(translate(&deepest, Html, reversed).matches("</b>").count(), MAX_DEPTH);
    let error = Document::parse(&nested("b", MAX_DEPTH + 1), Html).unwrap_err();
    assert_eq!(error, DocumentError::TooDeep(2));
    assert_eq!(text(&nested("div", 20_000), Html).len(), 40_000);
    assert_eq!(text(&(">".repeat(20_000) + " a"), Markdown), "a\n");
}

#[test]
fn passages_know_their_lines() {
    let document = Document::parse("# a\n\nb\nc\n\n- d", Markdown).unwrap();
    assert_eq!(document.lines().collect::<Vec<_>>(), [1, 3, 6]);
}
