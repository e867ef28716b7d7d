//! What a sentence is about, in terms that compare across English and Chinese.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::lexicon::chinese::{self, Piece};
use super::lexicon::stop_words::{Class, StopWords};
use super::lexicon::synonyms::{self, Names};
use super::lexicon::{Grain, stem, tokens};
use super::{is_cjk, phrase};

/// Words that say how something is asked, and not what is asked about.
const IGNORED: StopWords = StopWords(&[
    Class::Light,
    Class::Grammar,
    Class::PlainVerb,
    Class::Negation,
    Class::Instructing,
]);

/// A set of stems. All the names of a term of the trade count as its first name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Topic(BTreeSet<String>);

impl Topic {
    pub fn of(sentence: &str) -> Self {
        let mut topic = Self::default();
        for token in tokens(&phrase::normalize(sentence), Grain::Word) {
            if token.starts_with(is_cjk) {
                topic.add_chinese(token);
            } else if token.len() > 1 {
                topic.add_word(token);
            }
        }
        topic.0.extend(short_file_names(sentence).map(str::to_owned));
        topic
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

    pub fn terms(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    fn add_word(&mut self, word: &str) {
        if IGNORED.contains(word) {
            return;
        }
        let name = synonyms::first_name(word).unwrap_or(word);
        // The first name may be several words, as "rate limit" is for 限流.
        for word in name.split(' ') {
            self.0.insert(stem(word).into_owned());
        }
    }

    fn add_chinese(&mut self, run: &str) {
        for piece in chinese::pieces(run, Names::AlsoLoose, IGNORED) {
            match piece {
                Piece::Name(name) => self.add_word(name),
                Piece::Unknown(text) => self.0.extend(chinese::pairs(text).map(str::to_owned)),
            }
        }
    }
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
