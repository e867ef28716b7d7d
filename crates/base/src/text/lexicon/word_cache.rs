//! `WordCache` remembers what was computed for each word, because stemming a word and finding its
//! synonyms costs many times more than looking it up. `WordHasher` keeps that lookup cheap.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// A cache that has grown to so many words is emptied.
const MAX_WORDS: usize = 50_000;

#[derive(Default)]
pub struct WordCache<T>(HashMap<Box<str>, T, BuildHasherDefault<WordHasher>>);

impl<T> WordCache<T> {
    /// Calls `visit` with the value for `word`. `compute` runs only if the word is not cached.
    #[inline]
    pub fn with(&mut self, word: &str, compute: impl FnOnce(&str) -> T, visit: impl FnOnce(&T)) {
        if let Some(value) = self.0.get(word) {
            return visit(value);
        }
        if self.0.len() >= MAX_WORDS {
            self.0.clear();
        }
        visit(self.0.entry(word.into()).or_insert(compute(word)));
    }
}

/// This hashes a short key with one multiplication, several times as fast as the default hasher.
#[derive(Default)]
pub(crate) struct WordHasher(u64);

impl Hasher for WordHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (chunks, rest) = bytes.as_chunks();
        for chunk in chunks {
            self.write_u64(u64::from_le_bytes(*chunk));
        }
        self.write_u64(rest.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)));
    }

    #[inline]
    fn write_u64(&mut self, number: u64) {
        self.0 = (self.0 ^ number).wrapping_mul(0xf135_7aea_2e62_a9c5).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
