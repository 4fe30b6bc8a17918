//! The codes by which people know the languages that a model calls `pt` or `por_Latn`.

use std::collections::HashSet;

use isolang::Language;

/// Standard varieties, which go by the two-letter code of their whole group.
const STANDARDS: &str = "als:sq arb:ar ayr:ay azj:az fuv:ff gaz:om khk:mn kmr:ku knc:kr lvs:lv \
    npi:ne ory:or pbt:ps pes:fa plt:mg quy:qu swh:sw uzn:uz ydd:yi zsm:ms";
/// Each is a usual code, and another that people use for the same language.
const SYNONYMS: &str = "zh:zh-Hans zh-Hant:zh-TW zh-Hant:zh-HK zh-Hant:zh-MO nb:no no:nb tl:fil \
    ns:nso prs:fa-AF";

/// The code that people type: `zho` gives `zh`. Empty for a group of languages, such as `ROMANCE`,
/// `gmw` or `de+nl`, so that any code is accepted.
pub fn common_code(code: &str) -> String {
    match code {
        "cmn" | "cmn_Hans" | "zho_Hans" => "zh",
        "cmn_Hant" | "zho_Hant" => "zh-Hant",
        "mul" => "",
        _ => iso(code).map_or("", |language| language.to_639_1().unwrap_or(language.to_639_3())),
    }
    .to_owned()
}

/// Whether `name` is a language and a script, as `por_Latn` is.
pub fn has_script(name: &str) -> bool {
    let shape = |c: char| if c.is_ascii_alphabetic() { 'a' } else { c };
    name.chars().map(shape).eq("aaa_aaaa".chars())
}

/// The codes of each of a model's languages, the usual one first. No two languages share one.
pub fn for_each(names: &[String]) -> Vec<String> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let mut codes_of = |name: &String| {
        let (language, script) = name.split_once('_').unwrap_or((name, ""));
        let iso = iso(language);
        let short = meanings(STANDARDS, language).next().or(iso.and_then(|iso| iso.to_639_1()));
        let short = short.unwrap_or(language);

        // If a language comes in several scripts, its bare code means the Latin or Simplified one.
        let is_outdone_by =
            |usual| script != usual && names.contains(&format!("{language}_{usual}"));
        let mut codes = Vec::new();
        if !is_outdone_by("Latn") && !is_outdone_by("Hans") {
            codes.extend([short, iso.map_or(language, |iso| iso.to_639_3())].map(String::from));
        }
        codes.extend((!script.is_empty()).then(|| format!("{short}-{script}")));
        codes.push(name.clone());
        codes.retain(|code| code == name || taken.insert(code.clone()));
        let synonyms = meanings(SYNONYMS, &codes[0]).map(String::from).collect::<Vec<_>>();
        codes.extend(synonyms.into_iter().filter(|code| taken.insert(code.clone())));
        codes.dedup();
        codes.join(" ")
    };
    names.iter().map(&mut codes_of).collect()
}

fn iso(code: &str) -> Option<Language> {
    Language::from_639_1(code).or_else(|| Language::from_639_3(code))
}

/// What follows `key:` in a table of `key:value` entries.
fn meanings(table: &'static str, key: &str) -> impl Iterator<Item = &'static str> {
    table.split(' ').filter_map(move |entry| entry.strip_prefix(key)?.strip_prefix(':'))
}
