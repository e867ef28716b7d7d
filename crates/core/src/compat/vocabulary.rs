//! The terms of the trade in both languages, for tagging a text and for finding it by another name.

// This file is `text::vocabulary`. The code that it calls is in `text::lexicon`.

use crate::text::lexicon::inflection;
pub use crate::text::lexicon::synonyms::{Concept, concepts};
pub use crate::text::lexicon::{Choices, starts_word};

impl Concept {
    /// `folded` is in lower case.
    pub fn is_in(self, folded: &str) -> bool {
        self.names().any(|name| inflection::find(folded, &name).is_some())
    }
}

/// A word without the endings that English adds to it.
#[deprecated(note = "to compare words, use `text::topic::Topic`")]
pub fn stem(word: &str) -> &str {
    inflection::root(word)
}

/// Where `word` stands in `folded` as a word of its own, in any inflection.
pub fn find_word(folded: &str, word: &str) -> Option<usize> {
    inflection::find(folded, word)
}

/// Whether the `root` found at `start` begins a word, and has no more than an ending after it.
#[deprecated(note = "use `find_word`")]
pub fn is_word_at(text: &[u8], start: usize, root: &str) -> bool {
    let ending = inflection::leading_letters(&text[start + root.len()..]);
    let found = [root, ending].concat();
    let word = if inflection::root(&found) == root { &found } else { root };
    inflection::stands_at(word, text, start)
}

#[cfg(test)]
#[expect(deprecated)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_is_the_start_of_every_form_and_finds_them() {
        assert_eq!(["retry", "retries", "retrying"].map(stem), ["retr"; 3]);
        assert!(is_word_at(b"we retried", 3, stem("retry")));
        assert!(!is_word_at(b"we retreat", 3, stem("retry")));
        assert_eq!(find_word("we deployed it", "deployment"), Some(3));
        let found = concepts().filter(|concept| concept.is_in("rate limits"));
        assert_eq!(found.map(Concept::tag).collect::<Vec<_>>(), ["rate-limit"]);
    }
}
