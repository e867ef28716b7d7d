//! Folds text into the form in which search compares it: lower case, with simplified Chinese.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// This pairs each traditional character with its simplified form. `build.rs` writes it in order.
const SIMPLIFIED: &[(char, char)] = include!(concat!(env!("OUT_DIR"), "/simplified.rs"));

/// Every character keeps its length, so a place in the result is the same place in `text`.
pub fn fold(text: &str) -> String {
    let mut folded = text.to_owned();
    fold_in_place(&mut folded);
    folded
}

pub fn fold_in_place(text: &mut String) {
    text.make_ascii_lowercase();
    if non_ascii(text).any(|character| fold_character(character) != character) {
        *text = text.chars().map(fold_character).collect();
    }
}

/// Takes the accents off Latin letters, since people often type a query without them.
pub fn without_accents(text: &str) -> Cow<'_, str> {
    let is_mark = |character: &char| ('\u{300}'..='\u{36f}').contains(character);
    let has_accent =
        |character| matches!(character, '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}');
    if !non_ascii(text).any(|character| has_accent(character) || is_mark(&character)) {
        return Cow::Borrowed(text);
    }
    let mut plain = String::with_capacity(text.len());
    for character in text.chars().filter(|character| !is_mark(character)) {
        match character {
            // Unicode does not take these apart.
            'ß' => plain += "ss",
            'Ł' | 'ł' => plain.push('l'),
            'Ø' | 'ø' => plain.push('o'),
            'Đ' | 'đ' => plain.push('d'),
            _ if has_accent(character) => plain.extend(character.nfd().next()),
            _ => plain.push(character),
        }
    }
    Cow::Owned(plain)
}

/// Gives the same as `str::to_lowercase`, which is slow after the first dash or arrow in a text.
pub(crate) fn lowercase(text: &str) -> String {
    let is_unchanged =
        |character: char| super::is_cjk(character) || character.to_lowercase().eq([character]);
    if non_ascii(text).all(is_unchanged) { text.to_ascii_lowercase() } else { text.to_lowercase() }
}

fn non_ascii(text: &str) -> impl Iterator<Item = char> {
    let rest = if text.is_ascii() { "" } else { text };
    rest.chars().filter(|character| !character.is_ascii())
}

fn fold_character(character: char) -> char {
    if character.is_ascii() {
        return character;
    }
    if super::is_cjk(character) {
        let found = SIMPLIFIED.binary_search_by_key(&character, |(traditional, _)| *traditional);
        return found.map_or(character, |index| SIMPLIFIED[index].1);
    }
    let lower = character.to_lowercase().next();
    lower.filter(|lower| lower.len_utf8() == character.len_utf8()).unwrap_or(character)
}

#[cfg(test)]
mod tests {
    #[test]
    fn lowercase_agrees_with_std() {
        for text in ["Plain", "A → B — 修复", "A → Über", "ΟΔΟΣ İ"] {
            assert_eq!(super::lowercase(text), text.to_lowercase());
        }
    }

    #[test]
    fn case_and_script_are_folded_in_any_language() {
        assert_eq!(
            super::fold("Überweisung МОСКВА 對賬與資料庫 İ"),
            "überweisung москва 对账与资料库 İ"
        );
    }
}
