//! Takes whole documents through an engine.

use core::ops::ControlFlow;
use std::vec::Vec;

use super::{Document, Format};
use crate::{Engine, HostError, Translation};

impl Engine {
    /// As [`translate_with`](Self::translate_with), for documents of one `format`. Each result's
    /// `text` is the whole new document, and its `cut_lines` are lines of the old one. It has no
    /// segments or alignments.
    ///
    /// Set [`alignments`](crate::EngineOptions::alignments), so that markup follows its words.
    pub fn translate_documents(
        &self,
        sources: &[impl AsRef<str>],
        format: Format,
        progress: impl FnMut(f32) -> ControlFlow<()>,
    ) -> Result<Vec<Translation>, HostError> {
        let documents = sources.iter().map(|source| Document::parse(source.as_ref(), format));
        let documents = documents.collect::<Result<Vec<_>, _>>()?;
        let texts = Vec::from_iter(documents.iter().map(Document::text));
        let translations = self.translate_with(&texts, progress)?;
        let rendered = documents.iter().zip(translations).map(|(document, plain)| {
            let lines = Vec::from_iter(document.lines());
            let mut cut_lines = Vec::from_iter(plain.cut_lines.iter().map(|line| lines[line - 1]));
            cut_lines.dedup();
            let text = document.render(&plain)?;
            Ok(Translation {
                text,
                cut_lines,
                segments: Vec::new(),
                alignments: Vec::new(),
                ..plain
            })
        });
        rendered.collect()
    }
}

#[test]
fn a_cut_is_reported_at_its_line_of_the_document() {
    let engine = Engine::open("../cli/assets/en-de.int8.pmt").unwrap();
    let engine = engine.with(|options| options.max_output_tokens = Some(2)).unwrap();
    let page = "<html>\n<body>\n<p>Where is the train station?</p>\n";
    let done = engine.translate_documents(&[page], Format::Html, |_| ControlFlow::Continue(()));
    let Translation { text, cut_lines, .. } = done.unwrap().remove(0);
    assert!(text.starts_with("<html>\n<body>\n<p>W") && text.ends_with("</p>\n"), "{text}");
    assert_eq!(cut_lines, [3]);
}
