//! A `Topic` is what a sentence is about, in terms that compare across English and Chinese.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::lexicon::chinese::{self, Piece};
use super::lexicon::stop_words::{Class, StopWords};
use super::lexicon::synonyms::{self, Names};
use super::lexicon::{Grain, WordCache, stem, tokens};
use super::{is_cjk, phrase};

/// These words say how something is asked, and not what is asked about.
const IGNORED: StopWords = StopWords(&[
    Class::Light,
    Class::Grammar,
    Class::PlainVerb,
    Class::Negation,
    Class::Instructing,
]);

thread_local! {
    static TERMS: RefCell<WordCache<Vec<String>>> = RefCell::default();
}

/// This is a set of stems. All the names of a technical term count as its first name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Topic(BTreeSet<String>);

impl Topic {
    pub fn of(sentence: &str) -> Self {
        let mut terms: Vec<String> = short_file_names(sentence).map(str::to_owned).collect();
        for_each_term(sentence, |term| terms.push(term.to_owned()));
        Self(terms.into_iter().collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn shared_with(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }
}

/// Calls `visit` with each term of `text`, as often as it occurs.
pub(super) fn for_each_term(text: &str, mut visit: impl FnMut(&str)) {
    TERMS.with_borrow_mut(|cache| {
        for token in tokens(&phrase::normalize(text), Grain::Word) {
            cache.with(token, terms_of_token, |terms| terms.iter().for_each(|term| visit(term)));
        }
    });
}

fn terms_of_token(token: &str) -> Vec<String> {
    if !token.starts_with(is_cjk) {
        return if token.len() > 1 { terms_of_word(token) } else { Vec::new() };
    }
    let mut terms = Vec::new();
    for piece in chinese::pieces(token, Names::AlsoLoose, IGNORED) {
        match piece {
            Piece::Name(name) => terms.extend(terms_of_word(name)),
            Piece::Unknown(text) => terms.extend(chinese::pairs(text).map(str::to_owned)),
        }
    }
    terms
}

fn terms_of_word(word: &str) -> Vec<String> {
    if IGNORED.contains(word) {
        return Vec::new();
    }
    // The first name may be several words, as "rate limit" is for 限流.
    let name = synonyms::first_name(word).unwrap_or(word);
    name.split(' ').map(|word| stem(word).into_owned()).collect()
}

/// A file such as `a.py` has no word that counts, so it counts whole.
fn short_file_names(sentence: &str) -> impl Iterator<Item = &str> {
    sentence
        .split([' ', ',', ';', '/', '`'])
        .filter(|name| name.find('.') == Some(1) && name.len() > 3 && name.is_ascii())
        .filter(|name| !["e.g.", "i.e."].contains(name))
        .map(|name| name.trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inflections_and_languages_meet() {
        assert_eq!(Topic::of("Never push to main"), Topic::of("现在可以直接推送到主分支了"));
        assert_eq!(Topic::of("committing dependencies"), Topic::of("commit the deps"));
        assert_eq!(Topic::of("unit tests for the rate limits"), Topic::of("限流的单测"));
        assert!(Topic::of("don't do that again").is_empty());
    }
}
