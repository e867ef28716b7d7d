//! Korean joins its particles to a word, so a word is found by its pairs of syllables.

use super::chinese;

pub fn is_hangul(character: char) -> bool {
    ('\u{ac00}'..='\u{d7a3}').contains(&character)
}

/// Returns the pairs of a Korean word, after any Latin name that it begins with, as in "Redis를".
pub fn pieces(word: &str) -> impl Iterator<Item = &str> {
    let (name, syllables) = word.split_at(word.find(is_hangul).unwrap_or(word.len()));
    let single = (name.is_empty() && syllables.chars().nth(1).is_none()).then_some(syllables);
    [name].into_iter().chain(chinese::pairs(syllables)).chain(single).filter(|it| !it.is_empty())
}
