//! This holds all that is known about words: the one tokenizer, stemmer, stop list, synonym table
//! and Chinese segmenter. Rules, memories and search all use it, so they agree on which words are
//! the same.
//!
//! A hook may use any of it, so a table is only split and sorted at its first use, never stemmed.

pub mod chinese;
mod choices;
mod dictionary;
pub mod folding;
pub mod inflection;
pub mod korean;
pub mod stop_words;
pub mod synonyms;
mod tokenizer;
mod word_cache;

pub use choices::Choices;
pub use inflection::stem;
pub use tokenizer::{Grain, is_cjk, tokens, words};
pub use word_cache::WordCache;
pub(crate) use word_cache::WordHasher;
