//! Matches sentences against patterns, with nothing to compile when a hook starts. `Phrases` is a
//! table of patterns that is asked often.
//!
//! A pattern is a row of groups that follow each other directly. A group lists alternatives with
//! `|`, and `_` is a space within one. `*` skips a few words, `~ing` is any word with that ending,
//! `!a|b` demands that neither comes next, and `^` and `$` are the start and end of the text.

use std::sync::OnceLock;

use super::is_cjk;

const MAX_SKIP_BYTES: usize = 60;
/// The patterns would otherwise have to list these characters in both scripts. Each has its
/// simplified form at the same offset in `SIMPLIFIED`.
const TRADITIONAL: &str = "別後務遠須記請絕對許準嚴從現開統規則這個數據庫測試結構動刪終時況萬約儘盡優歡習慣寫註釋賴併檔碼問經過嗎麼為剛條廢銷變換說話錯敗沒繼續總員隨會來決擇選採棄議";
const SIMPLIFIED: &str = "别后务远须记请绝对许准严从现开统规则这个数据库测试结构动删终时况万约尽尽优欢习惯写注释赖并档码问经过吗么为刚条废销变换说话错败没继续总员随会来决择选采弃议";

/// At its first use, the table is indexed by how each phrase begins.
pub struct Phrases {
    patterns: &'static [&'static str],
    index: OnceLock<PatternIndex>,
}

struct PatternIndex {
    /// Each opening is in the list that `index_key` gives for its phrase.
    openings: Vec<Vec<Opening>>,
    /// These patterns open with no plain word.
    unindexed: Vec<&'static str>,
}

/// An opening is one alternative of a pattern's first group.
#[derive(Clone)]
struct Opening {
    phrase: &'static str,
    rest: &'static str,
    is_anchored: bool,
}

impl Phrases {
    pub const fn new(patterns: &'static [&'static str]) -> Self {
        Self { patterns, index: OnceLock::new() }
    }

    /// Gives the same answer as `any` does for its patterns.
    pub fn is_in(&self, text: &str) -> bool {
        let PatternIndex { openings, unindexed } = self.index.get_or_init(|| self.build_index());
        let fits = |start: usize, opening: &Opening| {
            (start == 0 || !opening.is_anchored)
                && end_of(opening.phrase.as_bytes(), text, start)
                    .is_some_and(|end| matches_at(opening.rest, text, end))
        };
        let mut starts = (0..text.len()).filter(|start| is_word_edge(text, *start));
        starts.any(|start| {
            openings[index_key(&text[start..])].iter().any(|opening| fits(start, opening))
        }) || any(unindexed, text)
    }

    fn build_index(&self) -> PatternIndex {
        let mut index = PatternIndex { openings: vec![Vec::new(); 256], unindexed: Vec::new() };
        for pattern in self.patterns {
            let is_anchored = pattern.starts_with('^');
            let (first, rest) = split_first_group(pattern.trim_start_matches('^'));
            if first.contains(['*', '~', '!', '$']) {
                index.unindexed.push(pattern);
                continue;
            }
            for phrase in first.split('|') {
                index.openings[index_key(phrase)].push(Opening { phrase, rest, is_anchored });
            }
        }
        index
    }
}

/// The first byte of a Chinese character is much the same for all, so its third is used.
fn index_key(text: &str) -> usize {
    match *text.as_bytes() {
        [0xe0..=0xff, _, byte, ..] | [byte, ..] => usize::from(byte),
        [] => 0,
    }
}

fn split_first_group(pattern: &str) -> (&str, &str) {
    pattern.split_once(' ').unwrap_or((pattern, ""))
}

/// Returns `text` in lower case and simplified Chinese, with no apostrophes, and with one space for
/// each run of other punctuation.
pub fn normalize(text: &str) -> String {
    let mut normal = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_ascii_alphanumeric() {
            normal.push(character.to_ascii_lowercase());
        } else if is_cjk(character) {
            let offset = TRADITIONAL.find(character);
            let simplified = offset.and_then(|offset| SIMPLIFIED[offset..].chars().next());
            normal.push(simplified.unwrap_or(character));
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

/// Returns whether normalized `text` matches one of `patterns`.
pub fn any(patterns: &[&str], text: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, text))
}

pub fn matches(pattern: &str, text: &str) -> bool {
    if let Some(anchored) = pattern.strip_prefix('^') {
        return matches_at(anchored, text, 0);
    }
    let (first, rest) = split_first_group(pattern);
    first.split('|').any(|phrase| {
        let opening = phrase.split('_').next().unwrap_or(phrase);
        text.contains(opening)
            && text.match_indices(opening).any(|(start, _)| {
                end_of(phrase.as_bytes(), text, start)
                    .is_some_and(|end| matches_at(rest, text, end))
            })
    })
}

/// Returns `text` without the alternatives of `group` that it opens with.
pub fn strip_leading<'a>(group: &str, mut text: &'a str) -> &'a str {
    while let Some(end) = alternatives(group).filter_map(|phrase| end_of(phrase, text, 0)).max() {
        text = text[end..].trim_start();
    }
    text
}

fn matches_at(pattern: &str, text: &str, start: usize) -> bool {
    let start = start + usize::from(text[start..].starts_with(' '));
    let (group, rest) = split_first_group(pattern);
    if let Some(unwanted) = group.strip_prefix('!') {
        return !matches_at(unwanted, text, start) && matches_at(rest, text, start);
    }
    match group {
        "" => true,
        "*" => (start..=text.len().min(start + MAX_SKIP_BYTES))
            .any(|next| is_word_edge(text, next) && matches_at(rest, text, next)),
        _ => alternatives(group)
            .filter_map(|phrase| end_of(phrase, text, start))
            .any(|end| matches_at(rest, text, end)),
    }
}

fn alternatives(group: &str) -> impl Iterator<Item = &[u8]> {
    group.as_bytes().split(|byte| *byte == b'|')
}

/// Returns where `phrase` ends, if it stands at `start` as whole words.
#[inline]
fn end_of(phrase: &[u8], text: &str, start: usize) -> Option<usize> {
    let (is_match, len) = if phrase == b"$" {
        (start == text.len(), 0)
    } else if let [b'~', ending @ ..] = phrase {
        let word = text[start..].split(' ').next()?;
        (word.len() > ending.len() + 1 && word.as_bytes().ends_with(ending), word.len())
    } else {
        let found = text.as_bytes().get(start..start + phrase.len())?;
        let is_same = |(&wanted, &byte)| wanted == byte || (wanted, byte) == (b'_', b' ');
        (phrase.iter().zip(found).all(is_same), phrase.len())
    };
    (is_match && is_word_edge(text, start) && is_word_edge(text, start + len))
        .then_some(start + len)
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
            let text = normalize(text);
            let table = Phrases::new(vec![pattern].leak());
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
