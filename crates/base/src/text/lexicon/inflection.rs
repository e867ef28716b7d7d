//! Stems English words, and finds a word in any of its forms. All text here is in lower case.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};

use super::is_cjk;

/// A word that starts with one of these has it as its stem. The algorithm would cut further, and
/// join words of unrelated meaning: "production" with "product", "important" with "import".
const WHOLE_STEMS: &[&str] = &[
    "accessib",
    "authoriz",
    "container",
    "customer",
    "dependenc",
    "exception",
    "importan",
    "indicat",
    "localiz",
    "performanc",
    "production",
    "restful",
    "serializ",
];
/// These endings make a noun from a verb. The algorithm leaves them on a short word.
const NOUN_ENDINGS: &[&str] = &["er", "ers", "or", "ors", "ure", "ures"];

/// Returns what all forms of `word` have in common, by the Snowball algorithm for English. Anything
/// but a word of plain letters is its own stem.
pub fn stem(word: &str) -> Cow<'_, str> {
    if !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return Cow::Borrowed(word);
    }
    match exceptional_stem(word) {
        Some(stem) => Cow::Borrowed(stem),
        None => Stemmer::create(Algorithm::English).stem(word),
    }
}

/// Returns the stem of a technical word that the algorithm gets wrong.
fn exceptional_stem(word: &str) -> Option<&str> {
    let is_abbreviation = || !word.contains(['a', 'e', 'i', 'o', 'u', 'y']);
    match word {
        "aws" | "ios" => Some(word),
        "added" | "adding" => Some("add"),
        "delivery" | "deliveries" => Some("deliv"),
        "embed" | "embeds" => Some("embed"),
        "flaky" | "flakiness" => Some("flake"),
        "freed" => Some("free"),
        "movement" | "movements" => Some("move"),
        "queued" | "queuing" => Some("queue"),
        "shipment" | "shipments" => Some("ship"),
        // "PNGs" is a plural, and "DNS" is none.
        _ if word.len() > 3 && word.ends_with('s') && is_abbreviation() => word.strip_suffix('s'),
        _ => WHOLE_STEMS.iter().copied().find(|whole| word.starts_with(whole)),
    }
}

/// Returns the start of `name` that all its forms share, which is what to look for in a text. It
/// can be shorter than the stem, which is "retri" for "retry". An identifier or path is its own
/// root.
pub fn root(name: &str) -> &str {
    if !name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b' ') {
        return name;
    }
    let (before, last_word) = split_last_word(name);
    let stem = stem(last_word);
    // The algorithm may write these letters where a form has others: retry, caching, capability.
    let mut shared: &str = &stem;
    if shared.len() > 2 {
        shared = shared.strip_suffix(['i', 'e']).unwrap_or(shared);
    }
    if shared.ends_with("bl") {
        shared = &shared[..shared.len() - 1];
    }
    let length = shared.bytes().zip(last_word.bytes()).take_while(|(one, other)| one == other);
    &name[..before.len() + length.count()]
}

/// Returns whether `name` stands at `start` as a word of its own, in any form or as the noun that
/// is made from it. Of several words, only the last is inflected.
pub fn stands_at(name: &str, text: &[u8], start: usize) -> bool {
    let (before, last_word) = split_last_word(name);
    let Some(rest) = text[start..].strip_prefix(before.as_bytes()) else { return false };
    if name.ends_with(is_cjk) || name.ends_with(super::korean::is_hangul) {
        return true;
    }
    if !starts_word(text, start) {
        return false;
    }
    let found = leading_letters(rest);
    // The algorithm knows no plural of a number or a short abbreviation: 429s, VMs.
    if found == last_word || found.strip_suffix('s') == Some(last_word) {
        return true;
    }
    let wanted = stem(last_word);
    stem(found) == wanted || verb_of(found).is_some_and(|verb| stem(&verb) == wanted)
}

/// Returns whether the form of `name` at `start` is a longer word made from it, such as
/// "deployment" for "deploy", and not just its plural or another tense.
pub fn is_derived_at(name: &str, text: &[u8], start: usize) -> bool {
    let (before, last_word) = split_last_word(name);
    let found = leading_letters(&text[start + before.len()..]);
    let singular = found.trim_end_matches('s');
    let is_tense = singular.ends_with("ed") || singular.ends_with("ing");
    // One more letter is left of a plural such as "retries".
    !last_word.is_empty() && singular.len() > last_word.len() + 1 && !is_tense
}

/// Returns "running" for "runner", and "failing" for "failure".
fn verb_of(noun: &str) -> Option<String> {
    let base = NOUN_ENDINGS.iter().find_map(|ending| noun.strip_suffix(ending))?;
    (base.len() > 2).then(|| format!("{base}ing"))
}

/// Returns whether `one` and `other` are forms of the same name.
pub fn is_same(one: &str, other: &str) -> bool {
    let (one_before, one_last) = split_last_word(one);
    let (other_before, other_last) = split_last_word(other);
    one == other || (one_before == other_before && stem(one_last) == stem(other_last))
}

/// In a line of JSON, a word may also follow an escaped line break or tab.
pub fn starts_word(text: &[u8], start: usize) -> bool {
    match text[..start] {
        [.., b'\\', b'n' | b't'] | [] => true,
        [.., before] => !before.is_ascii_alphabetic(),
    }
}

fn leading_letters(text: &[u8]) -> &str {
    let length = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    str::from_utf8(&text[..length]).unwrap_or_default()
}

/// Splits off the English letters that `name` ends with.
fn split_last_word(name: &str) -> (&str, &str) {
    let length = name.bytes().rev().take_while(u8::is_ascii_alphabetic).count();
    name.split_at(name.len() - length)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(text: &str, name: &str) -> Option<usize> {
        let mut starts = text.match_indices(root(name)).map(|(start, _)| start);
        starts.find(|start| stands_at(name, text.as_bytes(), *start))
    }

    #[test]
    fn the_forms_of_a_word_find_each_other() {
        for forms in [
            &["deploy", "deployed", "deployment"][..],
            &["retry", "retries", "retrying"],
            &["log", "logs", "logging"],
            &["migrate", "migration", "migrating"],
            &["use", "using", "used"],
            &["add", "added", "adding"],
            &["queue", "queued", "queuing"],
            &["flaky", "flakes", "flakiness"],
            &["embed", "embeds", "embedded"],
            &["png", "pngs"],
            &["capable", "capability"],
            &["dependency", "dependencies"],
            &["rate limit", "rate limiting"],
        ] {
            for one in forms {
                for other in forms {
                    assert_eq!(find(&format!("so {one}."), other), Some(3), "{other} in {one}");
                    assert!(is_same(one, other), "{one} and {other}");
                }
            }
        }
    }

    #[test]
    fn a_verb_finds_its_noun() {
        for (text, word) in [("runner", "run"), ("blockers", "blocked"), ("failure", "fails")] {
            assert_eq!(find(text, word), Some(0), "{word} in {text}");
        }
    }

    #[test]
    fn a_word_is_not_found_in_another() {
        for (text, word) in [
            ("login", "log"),
            ("report", "port"),
            ("pressed", "pr"),
            ("trust", "rust"),
            ("clippy", "cli"),
            ("products", "production"),
            ("important", "import"),
            ("io", "ios"),
            ("get_user", "get_users"),
        ] {
            assert_eq!(find(text, word), None, "{word} in {text}");
        }
    }

    #[test]
    fn a_word_needs_no_space_before_it() {
        assert_eq!(find("用redis做缓存", "redis"), Some(3));
        assert_eq!(find("用redis缓存x", "缓存"), Some(8));
        assert_eq!(find("3vms", "vm"), Some(1));
        assert_eq!(find(r"first\nretried", "retry"), Some(7));
    }
}
