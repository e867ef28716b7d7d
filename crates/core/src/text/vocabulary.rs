//! The terms of the trade in both languages, for tagging a text and for finding it by another name.

use std::sync::LazyLock;

use super::is_cjk;

const TABLE: &str = include_str!("vocabulary.txt");

/// Of each of these a project usually has one.
const EXCLUSIVE_FIELDS: &str = "database orm cache queue api frontend-framework web-framework state_management package_manager bundler test-framework e2e ci cloud language";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Concept {
    names: &'static str,
    broader: &'static str,
}

pub fn concepts() -> impl Iterator<Item = Concept> {
    TABLE.lines().filter(|row| !row.starts_with('#')).map(|row| {
        let (names, broader) = row.split_once(" > ").unwrap_or((row, ""));
        Concept { names, broader }
    })
}

impl Concept {
    pub fn names(self) -> impl Iterator<Item = String> {
        self.names.split(' ').map(|name| name.replace('_', " "))
    }

    pub fn tag(self) -> String {
        self.names.split(' ').next().unwrap_or_default().replace('_', "-")
    }

    /// The nearest first.
    pub fn broader(self) -> impl Iterator<Item = String> {
        self.broader.split_whitespace().map(|tag| tag.replace('_', "-"))
    }

    /// `folded` is in lower case.
    pub fn is_in(self, folded: &str) -> bool {
        // Most names fail at their first letters, which needs no copy of them.
        let may_be_in =
            |name: &&str| folded.contains(super::head(name.split('_').next().unwrap_or(name), 3));
        self.names
            .split(' ')
            .filter(may_be_in)
            .any(|name| find_word(folded, &name.replace('_', " ")).is_some())
    }
}

/// The products that a text names, each after the field that it is in: `("database", "sqlite")`.
#[derive(Default)]
pub struct Choices(Vec<(&'static str, &'static str)>);

impl Choices {
    pub fn in_text(text: &str) -> Self {
        static PRODUCTS: LazyLock<Vec<(&str, Concept)>> = LazyLock::new(|| {
            // A product has no Chinese name, unlike an idea such as a migration.
            let products = concepts().filter(|concept| {
                concept.names.is_ascii() && !["sql", "orm"].contains(&concept.names)
            });
            let with_field =
                products.filter_map(|concept| Some((concept.broader.split(' ').next()?, concept)));
            with_field
                .filter(|(field, _)| EXCLUSIVE_FIELDS.split(' ').any(|known| known == *field))
                .collect()
        });
        let folded = text.to_lowercase();
        Self(
            PRODUCTS
                .iter()
                .filter(|(_, concept)| concept.is_in(&folded))
                .map(|(field, concept)| (*field, concept.names))
                .collect(),
        )
    }

    /// Whether it names a rival to one of `other`'s.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.0.iter().any(|(field, product)| {
            other.0.iter().any(|(theirs, rival)| theirs == field && rival != product)
        })
    }
}

/// A word without the endings that English adds to it.
pub fn stem(word: &str) -> &str {
    let is_plural = |ending: &&&str| {
        !(ending.ends_with('s') && ["ss", "us", "is"].iter().any(|root| word.ends_with(root)))
    };
    let endings = [
        "ations", "ation", "ments", "ment", "ings", "ing", "ies", "ied", "ed", "es", "s", "e", "y",
    ];
    let shortest =
        |ending: &str| if ending.len() > 3 || ["e", "y"].contains(&ending) { 4 } else { 3 };
    let stripped = endings
        .iter()
        .filter(is_plural)
        .find_map(|ending| word.strip_suffix(ending).filter(|stem| stem.len() >= shortest(ending)));
    match stripped.filter(|_| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b' ')) {
        Some(stem) if matches!(stem.as_bytes(), [_, _, .., before, last] if before == last && !b"sl".contains(last)) => {
            &stem[..stem.len() - 1]
        }
        other => other.unwrap_or(word),
    }
}

/// Where `word` stands in `folded` as a word of its own, in any inflection.
pub fn find_word(folded: &str, word: &str) -> Option<usize> {
    let root = stem(word);
    folded
        .match_indices(root)
        .map(|(start, _)| start)
        .find(|start| is_word_at(folded.as_bytes(), *start, root))
}

/// Whether the `root` found at `start` begins a word, and has no more than an ending after it.
pub fn is_word_at(text: &[u8], start: usize, root: &str) -> bool {
    const ENDINGS: &str = " s es e ed ing ings er ers or ors y ies ied ying ment ments ation ations ate ates ated ating ion ions ure ures al ly";
    let rest = &text[start + root.len()..];
    let ending = &rest[..rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()];
    let undoubled = ending
        .strip_prefix(&root.as_bytes()[root.len() - 1..])
        .filter(|ending| ending.len() > 1)
        .unwrap_or(ending);
    let is_ending = |known: &str| {
        (root.len() > 2 || ["", "s"].contains(&known))
            && [ending, undoubled].contains(&known.as_bytes())
    };
    root.contains(is_cjk) || (starts_word(text, start) && ENDINGS.split(' ').any(is_ending))
}

/// In a line of JSON, a word may also follow an escaped line break or tab.
pub fn starts_word(text: &[u8], start: usize) -> bool {
    match text[..start] {
        [.., b'\\', b'n' | b't'] | [] => true,
        [.., before] => !before.is_ascii_alphabetic(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_found_in_its_inflections_and_not_inside_another() {
        for (text, word) in [
            ("we deployed it", "deployment"),
            ("retrying", "retries"),
            ("logging", "logs"),
            ("migrate it", "migration"),
            ("用redis做缓存", "缓存"),
        ] {
            assert!(find_word(text, word).is_some(), "{word} in {text}");
        }
        for (text, word) in [
            ("login", "log"),
            ("report", "port"),
            ("pressed", "pr"),
            ("trust", "rust"),
            ("clippy", "cli"),
        ] {
            assert!(find_word(text, word).is_none(), "{word} in {text}");
        }
    }
}
