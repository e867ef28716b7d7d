//! Counts tokens exactly as tiktoken's cl100k does, which is near Claude's count.
//!
//! tiktoken-rs takes 80 ms to build its tables in each process, which was most of the time of
//! `status`. So the build script has it write the tokens out, and a test holds this count to its own.

mod slots;

use handoff_base::Tokens;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

/// The tokens stand side by side in `TEXT`, in the order of their ranks, and start at `OFFSETS`.
const TEXT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/cl100k-text"));
const OFFSETS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/cl100k-offsets"));
const RANKS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/cl100k-ranks"));
/// The time for a word grows with the square of its length, so a text is counted in pieces.
const PIECE_CHARACTERS: usize = 2_000;
const CONTRACTIONS: [&str; 7] = ["'s", "'t", "'re", "'ve", "'m", "'ll", "'d"];
const LINE_ENDS: [char; 2] = ['\r', '\n'];

pub fn count(mut text: &str) -> Tokens {
    let mut tokens = 0;
    while !text.is_empty() {
        let end = text.char_indices().nth(PIECE_CHARACTERS).map_or(text.len(), |(end, _)| end);
        let mut piece = &text[..end];
        while !piece.is_empty() {
            let (word, rest) = piece.split_at(word_length(piece));
            tokens += tokens_in(word.as_bytes());
            piece = rest;
        }
        text = &text[end..];
    }
    Tokens(tokens as u64)
}

/// Returns the bytes of the first word, by the alternatives of cl100k's pattern in their order.
fn word_length(text: &str) -> usize {
    let starts_with =
        |word: &&str| text.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    if let Some(contraction) = CONTRACTIONS.into_iter().find(starts_with) {
        return contraction.len();
    }
    let after_lead = text
        .strip_prefix(|lead: char| !LINE_ENDS.contains(&lead) && !lead.is_numeric())
        .unwrap_or(text);
    if text.starts_with(is_letter) || after_lead.starts_with(is_letter) {
        return text.len() - after_lead.trim_start_matches(is_letter).len();
    }
    if text.starts_with(char::is_numeric) {
        return text
            .chars()
            .take(3)
            .take_while(|digit| digit.is_numeric())
            .map(char::len_utf8)
            .sum();
    }
    let after_space = text.strip_prefix(' ').unwrap_or(text);
    if after_space.starts_with(is_sign) {
        return text.len()
            - after_space.trim_start_matches(is_sign).trim_start_matches(LINE_ENDS).len();
    }
    let blank = &text[..text.len() - text.trim_start().len()];
    if let Some(line_end) = blank.rfind(LINE_ENDS) {
        return line_end + 1;
    }
    // The last blank goes with the word that follows.
    match blank.char_indices().next_back() {
        Some((last, _)) if last > 0 && blank.len() < text.len() => last,
        _ => blank.len(),
    }
}

fn is_letter(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphabetic();
    }
    character.general_category_group() == GeneralCategoryGroup::Letter
}

fn is_sign(character: char) -> bool {
    !character.is_whitespace() && !is_letter(character) && !character.is_numeric()
}

/// Joins the neighbouring parts that form the token of the lowest rank, until no two form one.
fn tokens_in(word: &[u8]) -> usize {
    if rank_of(word).is_some() {
        return 1;
    }
    let mut starts: Vec<usize> = (0..=word.len()).collect();
    let joined =
        |starts: &[usize], part: usize| rank_of(&word[starts[part]..*starts.get(part + 2)?]);
    let mut ranks: Vec<Option<u32>> = (0..word.len()).map(|part| joined(&starts, part)).collect();
    while let Some((_, part)) =
        ranks.iter().zip(0..).filter_map(|(rank, part)| Some(((*rank)?, part))).min()
    {
        starts.remove(part + 1);
        ranks.remove(part + 1);
        ranks[part] = joined(&starts, part);
        if part > 0 {
            ranks[part - 1] = joined(&starts, part - 1);
        }
    }
    ranks.len()
}

fn rank_of(bytes: &[u8]) -> Option<u32> {
    let number = |table: &[u8], index: usize| u32::from_le_bytes(table.as_chunks().0[index]);
    let offset = |rank: u32| number(OFFSETS, rank as usize) as usize;
    let ranks = slots::of(bytes).map(|slot| number(RANKS, slot));
    ranks
        .take_while(|rank| *rank != slots::EMPTY)
        .find(|rank| TEXT[offset(*rank)..offset(rank + 1)] == *bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn by_tiktoken(text: &str) -> Tokens {
        Tokens(tiktoken_rs::cl100k_base_singleton().encode_ordinary(text).len() as u64)
    }

    #[test]
    fn prose_in_both_languages_has_tiktokens_count() {
        let pages = [
            include_str!("../../../../../../README.md"),
            include_str!("../../../../../../README.zh-CN.md"),
        ];
        for paragraph in pages.iter().flat_map(|page| page.split("\n\n")) {
            let paragraph: String = paragraph.chars().take(PIECE_CHARACTERS).collect();
            assert_eq!(count(&paragraph), by_tiktoken(&paragraph), "{paragraph}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_has_tiktokens_count(text in "([ \t\r\n\u{a0}\u{3000}]|'|[sStTlLdmrev]|[0-9²Ⅳ]|[-#*`。]|[修复了测试éßकिी😀]|the){0,40}") {
            prop_assert_eq!(count(&text), by_tiktoken(&text));
        }
    }
}
