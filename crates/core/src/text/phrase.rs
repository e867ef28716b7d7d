//! Matching sentences against tables of phrases, with nothing to compile when a hook starts.
//!
//! A pattern is a row of groups that follow each other directly. A group lists alternatives with
//! `|`, and `_` is a space within one. `*` skips a few words, `~ing` is any word with that ending,
//! `!a|b` demands that neither comes next, and `^` and `$` are the start and end of the text.

use super::is_cjk;

const LONGEST_SKIP_BYTES: usize = 60;
/// Traditional characters that the tables would otherwise have to list twice, with their simplified forms.
const TRADITIONAL: &str = "別後務遠須記請絕對許準嚴從現開統規則這個數據庫測試結構動刪終時況萬約儘盡優歡習慣寫註釋賴併檔碼問經過嗎麼為剛條廢銷變換說話錯敗沒繼續總員隨會來決擇選採棄議";
const SIMPLIFIED: &str = "别后务远须记请绝对许准严从现开统规则这个数据库测试结构动删终时况万约尽尽优欢习惯写注释赖并档码问经过吗么为刚条废销变换说话错败没继续总员随会来决择选采弃议";

/// Lower case, simplified Chinese, no apostrophes, and one space for each run of other punctuation.
pub fn normalize(text: &str) -> String {
    let mut normal = String::with_capacity(text.len());
    for character in text.chars().flat_map(char::to_lowercase) {
        if is_cjk(character) {
            let place = TRADITIONAL.chars().position(|traditional| traditional == character);
            normal.push(place.and_then(|place| SIMPLIFIED.chars().nth(place)).unwrap_or(character));
        } else if character.is_alphanumeric() {
            normal.push(character);
        } else if !matches!(character, '\'' | '’') && !normal.is_empty() && !normal.ends_with(' ') {
            normal.push(' ');
        }
    }
    normal.truncate(normal.trim_end().len());
    normal
}

/// Whether normalized `text` matches one of `patterns`.
pub fn any(patterns: &[&str], text: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, text))
}

pub fn matches(pattern: &str, text: &str) -> bool {
    if let Some(anchored) = pattern.strip_prefix('^') {
        return matches_at(anchored, text, 0);
    }
    let (first, rest) = pattern.split_once(' ').unwrap_or((pattern, ""));
    first.split('|').any(|phrase| {
        let opening = phrase.split('_').next().unwrap_or(phrase);
        text.contains(opening)
            && text
                .match_indices(opening)
                .any(|(start, _)| end_of(phrase, text, start).is_some_and(|end| matches_at(rest, text, end)))
    })
}

/// `text` without the alternatives of `group` that it opens with.
pub fn strip_leading<'a>(group: &str, mut text: &'a str) -> &'a str {
    while let Some(end) = group.split('|').filter_map(|phrase| end_of(phrase, text, 0)).max() {
        text = text[end..].trim_start();
    }
    text
}

fn matches_at(pattern: &str, text: &str, start: usize) -> bool {
    let start = start + usize::from(text[start..].starts_with(' '));
    let (group, rest) = pattern.split_once(' ').unwrap_or((pattern, ""));
    if let Some(unwanted) = group.strip_prefix('!') {
        return !matches_at(unwanted, text, start) && matches_at(rest, text, start);
    }
    match group {
        "" => true,
        "*" => (start..=text.len().min(start + LONGEST_SKIP_BYTES))
            .any(|next| is_word_edge(text, next) && matches_at(rest, text, next)),
        _ => group.split('|').filter_map(|phrase| end_of(phrase, text, start)).any(|end| matches_at(rest, text, end)),
    }
}

fn end_of(phrase: &str, text: &str, start: usize) -> Option<usize> {
    let end = if phrase == "$" {
        (start == text.len()).then_some(start)?
    } else if let Some(ending) = phrase.strip_prefix('~') {
        let word = text[start..].split(' ').next()?;
        (word.len() > ending.len() + 1 && word.ends_with(ending)).then_some(start + word.len())?
    } else {
        let found = text.as_bytes().get(start..start + phrase.len())?;
        let is_same = phrase.bytes().zip(found).all(|(wanted, &byte)| wanted == byte || (wanted, byte) == (b'_', b' '));
        is_same.then_some(start + phrase.len())?
    };
    (is_word_edge(text, start) && is_word_edge(text, end)).then_some(end)
}

fn is_word_edge(text: &str, index: usize) -> bool {
    let is_letter = |index: usize| text.as_bytes().get(index).is_some_and(u8::is_ascii_alphanumeric);
    text.is_char_boundary(index) && !(index > 0 && is_letter(index - 1) && is_letter(index))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_whole_words() {
        for (pattern, text, expected) in [
            ("^dont|do_not push", "Don’t push!", true),
            ("^never", "nevertheless", false),
            ("leave * alone $", "please leave `src/db.rs` alone", true),
            ("^stop ~ing", "stop the server", false),
            ("^stop ~ing", "Stop adding comments", true),
            ("^never !mind|seen", "never mind", false),
            ("以后 * 都", "以後commit都用英文", true),
        ] {
            assert_eq!(matches(pattern, &normalize(text)), expected, "{pattern} on {text}");
        }
    }

    #[test]
    fn every_traditional_character_has_its_simplified_form() {
        assert_eq!(TRADITIONAL.chars().count(), SIMPLIFIED.chars().count());
    }
}
