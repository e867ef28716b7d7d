//! Splitting a text into words.

/// How much is kept together in one token.
#[derive(Clone, Copy, PartialEq)]
pub enum Grain {
    /// A run of letters and digits, or one Chinese character. For comparing texts word for word.
    Finest,
    /// A run of letters and digits. From here on a run of Chinese is one token, which
    /// `chinese::pieces` can split.
    Word,
    /// Underscores join words too: `AWS_PROFILE`.
    Identifier,
    /// Most other signs join words too: `src/db.rs`, `c++`, `end-to-end`.
    Path,
}

impl Grain {
    /// Whether a token may begin or end with `character`.
    fn is_edge(self, character: char) -> bool {
        character.is_alphanumeric()
            || match self {
                Self::Finest | Self::Word => false,
                Self::Identifier => character == '_',
                Self::Path => matches!(character, '_' | '+' | '#'),
            }
    }

    /// Whether `character` may stand within a token that is not Chinese.
    fn is_inner(self, character: char) -> bool {
        if self == Self::Path && character.is_ascii_punctuation() {
            return !matches!(character, ',' | ';' | '"' | '(' | ')');
        }
        self.is_edge(character) && !is_cjk(character)
    }
}

/// Chinese and Japanese put no spaces between words, so each of their characters counts as one.
pub fn is_cjk(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}')
}

/// The words of `text`, without punctuation.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    tokens(text, Grain::Finest)
}

/// The tokens of `text`, in order. None is empty, and none mixes Chinese with other letters.
pub fn tokens(text: &str, grain: Grain) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|character| !grain.is_edge(character));
        let first = rest.chars().next()?;
        let end = if !is_cjk(first) {
            rest.find(|next| !grain.is_inner(next))
        } else if grain == Grain::Finest {
            Some(first.len_utf8())
        } else {
            rest.find(|next| !is_cjk(next))
        };
        let mut token;
        (token, rest) = rest.split_at(end.unwrap_or(rest.len()));
        if grain == Grain::Path {
            token = token.trim_end_matches(|character| !grain.is_edge(character));
        }
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_grain_keeps_more_together() {
        let split =
            |grain| tokens("用c++改写 (src/my_db.rs.)", grain).collect::<Vec<_>>().join(" ");
        assert_eq!(split(Grain::Finest), "用 c 改 写 src my db rs");
        assert_eq!(split(Grain::Word), "用 c 改写 src my db rs");
        assert_eq!(split(Grain::Identifier), "用 c 改写 src my_db rs");
        assert_eq!(split(Grain::Path), "用 c++ 改写 src/my_db.rs");
    }
}
