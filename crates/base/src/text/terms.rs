//! `Terms` holds the topic of a text as hashes, so that a hook can compare thousands of texts.

use super::{fingerprint, topic};

pub type Term = u64;

/// The hashes are sorted, and each is there once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms(Vec<Term>);

impl Terms {
    pub fn of(text: &str) -> Self {
        let mut terms = Vec::new();
        topic::for_each_term(text, |term| terms.push(fingerprint(term)));
        terms.into_iter().collect()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Term> {
        self.0.iter().copied()
    }

    pub fn has(&self, term: Term) -> bool {
        self.0.binary_search(&term).is_ok()
    }

    pub fn shared_with(&self, other: &Self) -> usize {
        let (fewer, more) = if self.len() <= other.len() { (self, other) } else { (other, self) };
        fewer.iter().filter(|term| more.has(*term)).count()
    }

    /// Returns whether `other` has at least `percent` of these terms.
    pub fn is_covered_by(&self, other: &Self, percent: usize) -> bool {
        !self.is_empty() && self.shared_with(other) * 100 >= self.len() * percent
    }
}

impl FromIterator<Term> for Terms {
    fn from_iter<I: IntoIterator<Item = Term>>(terms: I) -> Self {
        let mut terms = Vec::from_iter(terms);
        terms.sort_unstable();
        terms.dedup();
        Self(terms)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_and_languages_meet_whether_or_not_a_word_is_known() {
        let english = Terms::of("Caching the databases");
        assert_eq!(english, Terms::of("数据库的缓存"));
        assert_eq!(english, Terms::of("Caching the databases"));
        assert!(english.is_covered_by(&Terms::of("a cache for the parser"), 50));
        assert!(!english.is_covered_by(&Terms::of("a cache for the parser"), 51));
    }
}
