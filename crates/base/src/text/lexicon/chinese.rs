//! Splits Chinese, which has no spaces, into words. `pieces` gives each `Piece` of a run.
//!
//! A full dictionary would take a hook too long to load. So only the terms of the trade and the
//! stop words are known, and what lies between them is compared by pairs of characters.

use super::stop_words::StopWords;
use super::synonyms::{self, Names};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    /// This is a name from the table of synonyms.
    Name(&'a str),
    /// These are the characters between two known words.
    Unknown(&'a str),
}

impl<'a> Piece<'a> {
    pub fn text(self) -> &'a str {
        match self {
            Self::Name(text) | Self::Unknown(text) => text,
        }
    }
}

/// Splits a run of Chinese, and leaves out the `ignored` words. The longest known word wins, and a
/// name wins over a stop word of the same length.
pub fn pieces(run: &str, names: Names, ignored: StopWords) -> impl Iterator<Item = Piece<'_>> {
    let mut pieces = Vec::new();
    let mut unknown_start = 0;
    let mut offset = 0;
    while let Some(character) = run[offset..].chars().next() {
        let name = synonyms::longest_at(&run[offset..], names).unwrap_or_default();
        let stop_word = ignored.longest_at(&run[offset..]).unwrap_or_default();
        if name.is_empty() && stop_word.is_empty() {
            offset += character.len_utf8();
            continue;
        }
        pieces.push(Piece::Unknown(&run[unknown_start..offset]));
        if name.len() >= stop_word.len() {
            pieces.push(Piece::Name(name));
        }
        offset += name.len().max(stop_word.len());
        unknown_start = offset;
    }
    pieces.push(Piece::Unknown(&run[unknown_start..]));
    pieces.into_iter().filter(|piece| !piece.text().is_empty())
}

/// Returns each two neighbouring characters. Most Chinese words are two characters long.
pub fn pairs(text: &str) -> impl Iterator<Item = &str> {
    let ends = text.char_indices().skip(1).map(|(start, second)| start + second.len_utf8());
    text.char_indices().zip(ends).map(|((start, _), end)| &text[start..end])
}

#[cfg(test)]
mod tests {
    use super::Piece::{Name, Unknown};
    use super::*;
    use crate::text::lexicon::stop_words::Class;

    #[test]
    fn known_words_are_taken_out_and_the_rest_is_kept_together() {
        let ignored = StopWords(&[Class::Light, Class::PlainVerb]);
        let split = |run| pieces(run, Names::Exact, ignored).collect::<Vec<_>>();
        assert_eq!(split("我们的对账单数据库"), [Unknown("对账单"), Name("数据库")]);
        assert_eq!(split("用户用测试环境"), [Name("用户"), Name("测试环境")]);
        assert_eq!(split("我们的"), []);
    }

    #[test]
    fn pairs_overlap() {
        assert_eq!(pairs("对账单").collect::<Vec<_>>(), ["对账", "账单"]);
        assert_eq!(pairs("对").count(), 0);
    }
}
