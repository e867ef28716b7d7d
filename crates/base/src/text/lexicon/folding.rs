//! The form in which search compares texts: lower case, with simplified Chinese characters.

/// Traditional characters in order, each with its simplified form.
const SIMPLIFIED: &[(char, char)] = include!(concat!(env!("OUT_DIR"), "/simplified.rs"));

/// Every character keeps its length, so a place in the result is the same place in `text`.
pub fn fold(text: &str) -> String {
    let mut folded = text.to_owned();
    fold_in_place(&mut folded);
    folded
}

pub fn fold_in_place(text: &mut String) {
    text.make_ascii_lowercase();
    if !text.is_ascii() {
        *text = text.chars().map(fold_character).collect();
    }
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
    fn case_and_script_are_folded_in_any_language() {
        assert_eq!(
            super::fold("Überweisung МОСКВА 對賬與資料庫 İ"),
            "überweisung москва 对账与资料库 İ"
        );
    }
}
