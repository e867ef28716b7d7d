//! Decides whether a text has the very words of another. Every sign counts, since `>= 2` is not
//! `< 2`. Only spacing, emphasis, letter case and the mark that ends a sentence are ignored.

use super::lexicon::folding::lowercase;
use super::one_line;

/// This is a text that is prepared for many comparisons.
#[derive(Default)]
pub struct NormalizedText(String);

impl NormalizedText {
    pub fn new(text: &str) -> Self {
        Self(lowercase(&without_emphasis(text)))
    }

    /// Returns whether `part` stands in it, and not within a longer word or number.
    pub fn states(&self, part: &str) -> bool {
        let Self(part) = Self::new(part);
        let is_in_word = |at: usize| {
            let bytes = self.0.as_bytes();
            at > 0 && at < bytes.len() && bytes[at - 1..=at].iter().all(u8::is_ascii_alphanumeric)
        };
        let mut starts = self.0.match_indices(&part).map(|(start, _)| start);
        !part.is_empty() && starts.any(|at| !is_in_word(at) && !is_in_word(at + part.len()))
    }

    pub fn ends_with(&self, part: &str) -> bool {
        self.0.ends_with(&Self::new(part).0) && self.states(part)
    }
}

pub fn states(text: &str, part: &str) -> bool {
    NormalizedText::new(text).states(part)
}

/// Here only the first letter's case is ignored, since `-d` is not `-D`.
pub fn is_same(one: &str, other: &str) -> bool {
    let [mut one, mut other] = [one, other].map(significant);
    let lower = |first: char| first.to_ascii_lowercase();
    one.next().map(lower) == other.next().map(lower) && one.eq(other)
}

fn significant(text: &str) -> impl Iterator<Item = char> {
    let pieces = without_ending(text).split("**");
    pieces.flat_map(str::chars).filter(|character| !character.is_whitespace() && *character != '`')
}

fn without_emphasis(text: &str) -> String {
    one_line(&without_ending(text).replace("**", "").replace('`', ""))
}

fn without_ending(text: &str) -> &str {
    text.trim_end().trim_end_matches(['.', '!', '。', '！'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_a_flags_case_or_one_more_word_makes_another_text() {
        assert!(is_same("Pin  **pandas** `>= 2`.", "pin pandas >= 2"));
        for (one, other) in [
            ("pandas >= 2", "pandas < 2"),
            ("use ^1.2", "use ~1.2"),
            ("git branch -d", "git branch -D"),
            ("deploy to staging and production", "deploy to staging"),
        ] {
            assert!(!is_same(one, other), "{one}");
        }
    }

    #[test]
    fn a_part_is_stated_only_in_whole_words() {
        assert!(states("We said: Use `port 80`, for now.", "use port 80."));
        assert!(states("金额按分存储，避免误差", "金额按分存储。"));
        assert!(!states("Use port 8080", "use port 80") && !states("Anything", ""));
    }
}
