//! Matching sentences against tables of phrases, with nothing to compile when a hook starts.
//!
//! A pattern is a row of groups that follow each other directly. A group lists alternatives with
//! `|`, and `_` is a space within one. `*` skips a few words, `~ing` is any word with that ending,
//! `!a|b` demands that neither comes next, and `^` and `$` are the start and end of the text.

use std::sync::OnceLock;

use super::is_cjk;

/// Where the patterns go that open with no plain word.
const UNSORTED: usize = 256;
const LONGEST_SKIP_BYTES: usize = 60;
/// Traditional characters that the tables would otherwise have to list twice, with their simplified forms.
const TRADITIONAL: &str = "別後務遠須記請絕對許準嚴從現開統規則這個數據庫測試結構動刪終時況萬約儘盡優歡習慣寫註釋賴併檔碼問經過嗎麼為剛條廢銷變換說話錯敗沒繼續總員隨會來決擇選採棄議";
const SIMPLIFIED: &str = "别后务远须记请绝对许准严从现开统规则这个数据库测试结构动删终时况万约尽尽优欢习惯写注释赖并档码问经过吗么为刚条废销变换说话错败没继续总员随会来决择选采弃议";

/// A table of patterns that is asked often. At its first use it is sorted by how each phrase begins.
pub struct Phrases {
    patterns: &'static [&'static str],
    openings: OnceLock<Vec<Vec<Opening>>>,
}

/// One alternative of a pattern's first group.
struct Opening {
    phrase: &'static str,
    rest: &'static str,
    is_anchored: bool,
}

impl Phrases {
    pub const fn new(patterns: &'static [&'static str]) -> Self {
        Self { patterns, openings: OnceLock::new() }
    }

    /// The same as `any` of its patterns.
    pub fn is_in(&self, text: &str) -> bool {
        let openings = self.openings.get_or_init(|| self.sorted());
        let fits = |start: usize, opening: &Opening| {
            (start == 0 || !opening.is_anchored)
                && end_of(opening.phrase.as_bytes(), text, start)
                    .is_some_and(|end| matches_at(opening.rest, text, end))
        };
        let mut starts = (0..text.len()).filter(|start| is_word_edge(text, *start));
        starts.any(|start| {
            openings[key(&text.as_bytes()[start..])].iter().any(|opening| fits(start, opening))
        }) || openings[UNSORTED].iter().any(|whole| matches(whole.rest, text))
    }

    fn sorted(&self) -> Vec<Vec<Opening>> {
        let mut openings: Vec<Vec<Opening>> = (0..=UNSORTED).map(|_| Vec::new()).collect();
        for pattern in self.patterns {
            let (is_anchored, body) = (pattern.starts_with('^'), pattern.trim_start_matches('^'));
            let (first, rest) = body.split_once(' ').unwrap_or((body, ""));
            if first.contains(['*', '~', '!', '$']) {
                openings[UNSORTED].push(Opening { phrase: "", rest: pattern, is_anchored });
            } else {
                first.split('|').for_each(|phrase| {
                    openings[key(phrase.as_bytes())].push(Opening { phrase, rest, is_anchored })
                });
            }
        }
        openings
    }
}

/// The first byte of a Chinese character is much the same for all, and the third is not.
fn key(text: &[u8]) -> usize {
    usize::from(
        *text
            .get(if text.first().is_some_and(|first| *first >= 0xe0) { 2 } else { 0 })
            .unwrap_or(&0),
    )
}

/// Lower case, simplified Chinese, no apostrophes, and one space for each run of other punctuation.
pub fn normalize(text: &str) -> String {
    let mut normal = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_ascii_alphanumeric() {
            normal.push(character.to_ascii_lowercase());
        } else if is_cjk(character) {
            // Each character of both tables is three bytes long.
            normal.push(
                TRADITIONAL
                    .find(character)
                    .and_then(|place| SIMPLIFIED[place..].chars().next())
                    .unwrap_or(character),
            );
        } else if character.is_alphanumeric() {
            normal.extend(character.to_lowercase());
        } else if !matches!(character, '\'' | '’') && !normal.is_empty() && !normal.ends_with(' ')
        {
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
            && text.match_indices(opening).any(|(start, _)| {
                end_of(phrase.as_bytes(), text, start)
                    .is_some_and(|end| matches_at(rest, text, end))
            })
    })
}

/// `text` without the alternatives of `group` that it opens with.
pub fn strip_leading<'a>(group: &str, mut text: &'a str) -> &'a str {
    while let Some(end) = alternatives(group).filter_map(|phrase| end_of(phrase, text, 0)).max() {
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
        _ => alternatives(group)
            .filter_map(|phrase| end_of(phrase, text, start))
            .any(|end| matches_at(rest, text, end)),
    }
}

fn alternatives(group: &str) -> impl Iterator<Item = &[u8]> {
    group.as_bytes().split(|byte| *byte == b'|')
}

#[inline]
fn end_of(phrase: &[u8], text: &str, start: usize) -> Option<usize> {
    let end = if phrase == b"$" {
        (start == text.len()).then_some(start)?
    } else if let [b'~', ending @ ..] = phrase {
        let word = text[start..].split(' ').next()?;
        (word.len() > ending.len() + 1 && word.as_bytes().ends_with(ending))
            .then_some(start + word.len())?
    } else {
        let found = text.as_bytes().get(start..start + phrase.len())?;
        let is_same = phrase
            .iter()
            .zip(found)
            .all(|(&wanted, &byte)| wanted == byte || (wanted, byte) == (b'_', b' '));
        is_same.then_some(start + phrase.len())?
    };
    (is_word_edge(text, start) && is_word_edge(text, end)).then_some(end)
}

fn is_word_edge(text: &str, index: usize) -> bool {
    let is_letter =
        |index: usize| text.as_bytes().get(index).is_some_and(u8::is_ascii_alphanumeric);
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
            let (text, table) = (normalize(text), Phrases::new(vec![pattern].leak()));
            assert_eq!(
                [matches(pattern, &text), table.is_in(&text)],
                [expected; 2],
                "{pattern} on {text}"
            );
        }
    }

    #[test]
    fn every_traditional_character_has_its_simplified_form() {
        assert_eq!(TRADITIONAL.chars().count(), SIMPLIFIED.chars().count());
    }
}
