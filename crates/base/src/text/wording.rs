//! Decides by their words whether one text already says what another says. A `WordIndex` is the text
//! that is searched, and a `Phrase` is the text that is looked for.

use std::collections::HashSet;
use std::hash::BuildHasherDefault;

use super::lexicon::WordHasher;
use super::lexicon::folding::lowercase;
use super::{fingerprint, words};

/// Case, spacing and punctuation are ignored.
#[derive(Default)]
pub struct WordIndex {
    /// This has the hash of each word, in order.
    sequence: Vec<u64>,
    runs: HashSet<[u64; RUN], BuildHasherDefault<WordHasher>>,
}

/// A text is compared by its runs of this many words.
const RUN: usize = 3;
/// In fewer words than this, a single one can turn the meaning round.
const EXACT_BELOW: usize = 24;

impl WordIndex {
    pub fn new(text: &str) -> Self {
        let sequence = sequence(text);
        let mut runs = HashSet::with_capacity_and_hasher(sequence.len(), Default::default());
        runs.extend(sequence.windows(RUN).filter_map(|run| run.first_chunk::<RUN>()));
        Self { sequence, runs }
    }

    /// Returns whether the words of `text` stand here in one piece.
    pub fn quotes(&self, text: &str) -> bool {
        self.has_exactly(&sequence(text))
    }

    /// Returns whether `text` stands here. A long one may have had a typo or two corrected.
    pub fn says(&self, text: &str) -> bool {
        self.has(&Phrase::new(text))
    }

    pub fn has(&self, Phrase(wanted): &Phrase) -> bool {
        if wanted.len() < EXACT_BELOW {
            return self.has_exactly(wanted);
        }
        let mut missing = wanted.windows(RUN).filter(|run| !self.runs.contains(*run));
        let max_missing = wanted.len() / 10;
        missing.nth(max_missing).is_none()
    }

    /// A long text is often quoted only as far as it takes to know it.
    pub fn has_opening_of(&self, Phrase(wanted): &Phrase) -> bool {
        wanted.get(..EXACT_BELOW).is_some_and(|opening| self.has_exactly(opening))
    }

    fn has_exactly(&self, wanted: &[u64]) -> bool {
        let may_be_here =
            !wanted.is_empty() && wanted.windows(RUN).all(|run| self.runs.contains(run));
        may_be_here
            && self.sequence.windows(wanted.len()).any(|run| run[0] == wanted[0] && run == wanted)
    }
}

/// This is a text that is prepared for being looked for many times.
pub struct Phrase(Vec<u64>);

impl Phrase {
    pub fn new(text: &str) -> Self {
        Self(sequence(text))
    }

    /// Returns a hash that is the same for two phrases with the same words.
    pub fn fingerprint(&self) -> u64 {
        self.0.iter().fold(0, |hash, word| hash.rotate_left(7).wrapping_add(*word))
    }
}

fn sequence(text: &str) -> Vec<u64> {
    words(&lowercase(text)).map(fingerprint).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_is_ignored_but_a_changed_word_is_not() {
        let summary = WordIndex::new(
            "- \"Keep the **CSV** export,\n  drop XML\"; 用户说：不要改数据库结构。",
        );
        assert!(summary.says("keep the CSV export, drop XML"));
        assert!(summary.says("不要改数据库结构"));
        assert!(!summary.says("keep the XML export, drop CSV"));
        assert!(!summary.says("不要删数据库结构"));
        assert!(!summary.says("🙂"));
    }
}
