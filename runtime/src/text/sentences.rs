//! Where a sentence ends. Models learn from single sentences, and drop text when given several.

const OPENERS: [char; 9] = ['"', '\'', '“', '‘', '„', '«', '(', '¿', '¡'];
const CLOSERS: [char; 9] = ['"', '\'', '”', '’', '“', '»', ')', '」', '）'];
/// Titles that are too long to be told from words by their shape.
const TITLES: [&str; 8] = ["Prof", "Profa", "Capt", "Corp", "Dept", "Gral", "Mlle", "Srta"];

/// The first sentence of `text`. In doubt it goes on: a wrong cut does more harm than a missed one.
pub(super) fn first(text: &str) -> &str {
    for (at, mark) in text.match_indices(['.', '!', '?', '。', '！', '？']) {
        let after = text[at + mark.len()..].trim_start_matches(CLOSERS);
        let next = after.trim_start();
        let ends = if mark.is_ascii() {
            next.len() < after.len()
                && next.trim_start_matches(OPENERS).starts_with(char::is_uppercase)
                && !(mark == "." && is_abbreviation(&text[..at]))
        } else {
            next.starts_with(char::is_alphanumeric)
        };
        if ends {
            return &text[..text.len() - after.len()];
        }
    }
    text
}

/// Whether the last word of `before` looks like "Dr", "U.S", "J" or the ordinal "3".
fn is_abbreviation(before: &str) -> bool {
    let last_word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
    let word = last_word.trim_start_matches(OPENERS);
    match word.chars().count() {
        0..=1 => true,
        2 if word.starts_with(|c: char| c.is_ascii_digit()) || word == "vs" => true,
        2..=3 if word.starts_with(char::is_uppercase) => true,
        _ => word.contains('.') || TITLES.contains(&word),
    }
}

#[cfg(test)]
mod tests {
    use super::first;

    #[test]
    fn cuts_after_a_sentence() {
        assert_eq!(first("It is closed. Take the ferry."), "It is closed.");
        assert_eq!(first("\"Really?\" \"Yes.\""), "\"Really?\"");
        assert_eq!(first("桥关了。坐船吧。"), "桥关了。");
    }

    #[test]
    fn goes_on_after_abbreviations_and_numbers() {
        for sentence in ["Dr. Ur met Prof. J. Smith of the U.S. Navy.", "Am 3. Mai um 2.30 Uhr."] {
            assert_eq!(first(sentence), sentence);
        }
    }
}
