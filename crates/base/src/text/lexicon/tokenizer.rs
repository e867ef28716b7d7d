//! Splits a text into words. A `Grain` chooses how much is kept together.

use crate::text::{ByteSet, alphanumeric_and};

#[derive(Clone, Copy, PartialEq)]
pub enum Grain {
    /// A token is a run of letters and digits, or one Chinese character. This suits comparing texts
    /// word for word.
    Finest,
    /// A token is a run of letters and digits. With this grain and those below, a run of Chinese is
    /// one token, which `chinese::pieces` can split.
    Word,
    /// Underscores join words too: `AWS_PROFILE`.
    Identifier,
    /// Most other signs join words too: `src/db.rs`, `c++`, `end-to-end`.
    Path,
}

static WORD_BYTES: ByteSet = alphanumeric_and(b"");
static IDENTIFIER_BYTES: ByteSet = alphanumeric_and(b"_");
static PATH_EDGE_BYTES: ByteSet = alphanumeric_and(b"_+#");
/// A path may hold any punctuation but `,;"()`.
static PATH_INNER_BYTES: ByteSet = alphanumeric_and(br"!#$%&'*+-./:<=>?@[\]^_`{|}~");

/// Chinese and Japanese put no spaces between words, so each of their characters counts as one.
#[inline]
pub fn is_cjk(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}')
}

/// Returns the words of `text`, without punctuation.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    tokens(text, Grain::Finest)
}

/// Returns the tokens of `text`, in order. None is empty, and none mixes Chinese with other
/// letters.
pub fn tokens(text: &str, grain: Grain) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || take_token(&mut rest, grain))
}

/// Returns the first token of `rest`, and moves `rest` past it.
fn take_token<'a>(rest: &mut &'a str, grain: Grain) -> Option<&'a str> {
    // A token begins and ends with one of `edges`, and holds only those of `inner`. Beyond ASCII,
    // every letter and digit is in both.
    let (edges, inner) = match grain {
        Grain::Finest | Grain::Word => (&WORD_BYTES, &WORD_BYTES),
        Grain::Identifier => (&IDENTIFIER_BYTES, &IDENTIFIER_BYTES),
        Grain::Path => (&PATH_EDGE_BYTES, &PATH_INNER_BYTES),
    };
    let start = prefix_len(rest, |byte| !edges[byte], |other| !is_alphanumeric(other));
    let text = &rest[start..];
    let first = text.chars().next()?;
    let len = if !is_cjk(first) {
        prefix_len(text, |byte| inner[byte], |other| !is_cjk(other) && is_alphanumeric(other))
    } else if grain == Grain::Finest {
        first.len_utf8()
    } else {
        prefix_len(text, |_| false, is_cjk)
    };
    *rest = &text[len..];
    let mut token = &text[..len];
    if grain == Grain::Path {
        let is_edge = |last: char| is_alphanumeric(last) || last.is_ascii() && edges[last as usize];
        token = token.trim_end_matches(|last| !is_edge(last));
    }
    Some(token)
}

/// Returns the length of the start of `text` whose ASCII bytes all pass `is_ascii_in`, and whose
/// other characters pass `is_other_in`. Only the others are decoded, which is what takes time.
#[inline]
fn prefix_len(
    text: &str,
    is_ascii_in: impl Fn(usize) -> bool,
    is_other_in: impl Fn(char) -> bool,
) -> usize {
    let mut len = 0;
    while let Some(&byte) = text.as_bytes().get(len) {
        if byte.is_ascii() {
            if !is_ascii_in(usize::from(byte)) {
                break;
            }
            len += 1;
        } else {
            match text[len..].chars().next() {
                Some(other) if is_other_in(other) => len += other.len_utf8(),
                _ => break,
            }
        }
    }
    len
}

/// The usual Chinese characters are spared the slow lookup in Unicode's tables.
fn is_alphanumeric(character: char) -> bool {
    matches!(character, '\u{4e00}'..='\u{9fff}') || character.is_alphanumeric()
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
