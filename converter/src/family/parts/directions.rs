//! The directions that a model offers, and those of them that the user asks for.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use pocketmt::format::best_fits;

use super::language_codes::common_code;
use crate::checkpoint::{Direction, Target};
use crate::family::Hints;
use crate::flag_error::flag_error;
use crate::vocabulary::Vocabulary;

/// A multi-target Marian model has a direction for each `>>tag<<` in its vocabulary, under the
/// tag's own spelling and under its common code. Any other model has only `plain`.
pub fn with_target_tags(plain: Direction, vocabulary: &Vocabulary) -> Vec<Direction> {
    let tags = (0..vocabulary.len() as u32).filter_map(|id| {
        let tag = vocabulary.piece(id)?.strip_prefix(">>")?.strip_suffix("<<")?;
        (!tag.is_empty()).then(|| (tag.to_owned(), id))
    });
    let mut tags: Vec<_> = tags.collect();
    let mut taken: HashSet<_> = tags.iter().map(|(tag, _)| tag.clone()).collect();
    for (tag, id) in tags.clone() {
        let code = common_code(&tag);
        if !code.is_empty() && taken.insert(code.clone()) {
            tags.push((code, id));
        }
    }
    if tags.is_empty() {
        return vec![plain];
    }
    let tagged = |(to, id)| {
        let source_prefix = [&plain.source_prefix[..], &[id]].concat();
        Direction { to, source_prefix, ..plain.clone() }
    };
    tags.into_iter().map(tagged).collect()
}

/// Keeps the languages that `--from` and `--to` ask for, of a model that combines them freely.
pub fn select_languages(
    sources: &[Direction],
    targets: &[Target],
    hints: &Hints,
) -> Result<(Vec<Direction>, Vec<Target>)> {
    let unknown = |flag, count| {
        flag_error!(
            "{flag} names none of the model's {count} languages; give a code such as en or pt-BR"
        )
    };
    let from = fitting(sources, |source| [&source.from, ""], hints);
    ensure!(!from.is_empty(), unknown("--from", sources.len()));
    let to = fitting(targets, |target| ["", &target.codes], hints);
    ensure!(!to.is_empty(), unknown("--to", targets.len()));
    Ok((from, to))
}

/// Keeps the pairs that `--from` and `--to` ask for. The flags also name what the files do not.
pub fn select_pairs(pairs: &[Direction], hints: &Hints) -> Result<Vec<Direction>> {
    let name = |own: &String, asked: &Option<String>| {
        // A file's name gives `zh` where its user may know `zh-Hant`.
        let is_narrower = |asked: &str| pairs.len() == 1 && asked.starts_with(&format!("{own}-"));
        asked.as_ref().filter(|asked| own.is_empty() || is_narrower(asked)).unwrap_or(own).clone()
    };
    let named = Vec::from_iter(pairs.iter().map(|pair| Direction {
        from: name(&pair.from, &hints.from),
        to: name(&pair.to, &hints.to),
        ..pair.clone()
    }));
    let kept = fitting(&named, |pair| [&pair.from, &pair.to], hints);

    let or_any = |code: &str| if code.is_empty() { "any" } else { code }.to_owned();
    let describe = |pair: &Direction| format!("{} to {}", or_any(&pair.from), or_any(&pair.to));
    ensure!(
        !kept.is_empty(),
        flag_error!(
            "--from and --to match none of the model's directions, which are {}; pick one",
            Vec::from_iter(pairs.iter().map(describe)).join(", ")
        )
    );
    Ok(kept)
}

/// The `items` that the runtime would pick for the same flags. `codes` gives each one's source and
/// target language.
fn fitting<T: Clone>(items: &[T], codes: fn(&T) -> [&str; 2], hints: &Hints) -> Vec<T> {
    // The files may have said `eng`, which was shortened to `en` when they were read.
    fn side<'c>(own: &'c str, asked: &'c Option<String>) -> (&'c str, Option<&'c str>) {
        (own, asked.as_deref().map(|asked| if common_code(asked) == own { own } else { asked }))
    }
    let sides = |item| {
        let [from, to] = codes(item);
        [side(from, &hints.from), side(to, &hints.to)]
    };
    best_fits(items, sides).cloned().collect()
}
