//! A prompt's way to the model, which has no text handling.

use super::{Desk, Source};
use crate::Error;

impl Desk<'_> {
    /// All that the encoder reads for `prompt`.
    pub fn prompt(&mut self, prompt: &str) -> Result<&[u32], Error> {
        let mut source = Source { direction: self.source.direction, tokens: self.source.tokens };
        if self.model.prompts_name_tasks() {
            source.direction.source_prefix = &[];
        }
        let (most, room) = (source.tokens.len(), source.room().len());
        let (mut rest, mut found, mut parts) = (prompt, most - room, 0);
        while !rest.is_empty() {
            let encoded = self.draft.speller.encode(rest, source.room());
            (rest, found, parts) = (&rest[encoded.bytes..], found + encoded.tokens, parts + 1);
        }
        if parts > 1 {
            return Err(Error::LongPrompt { most, found: found.max(most + 1) });
        }
        source.around(found + room - most);
        Ok(&self.source.tokens[..found])
    }
}
