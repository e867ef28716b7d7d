//! Measures, cuts and compares text in English and Chinese, and reads and edits Markdown.
//!
//! Texts can be compared in three ways. `NormalizedText` asks for the same characters, `WordIndex` for the
//! same words, and `topic::Topic` for the same subject. `phrase` matches a text against patterns.

mod cut;
mod error_text;
pub mod file_names;
pub mod inline;
mod language;
pub mod lexicon;
pub mod markdown;
pub mod outline;
pub mod phrase;
mod sameness;
pub mod sheet;
pub mod terms;
pub mod time;
pub mod topic;
mod visible;
mod wording;

pub use cut::{CUT_MARK, clip, clip_start, head, head_and_tail, one_line, strip_ansi, tail, units};
pub(crate) use error_text::in_english;
pub use error_text::{ErrorText, error_language, set_error_language};
pub use language::Language;
pub use lexicon::{is_cjk, words};
pub use sameness::{NormalizedText, is_same, states};
pub use visible::visible;
pub use wording::{Phrase, WordIndex};

/// This says of each byte whether it is in the set. A table is the quickest test in an inner loop.
pub(crate) type ByteSet = [bool; 256];

/// Returns the set of the ASCII letters and digits, and `others`.
pub(crate) const fn alphanumeric_and(mut others: &[u8]) -> ByteSet {
    let mut set = [false; 256];
    let mut byte = 0;
    while byte < 128 {
        set[byte] = (byte as u8).is_ascii_alphanumeric();
        byte += 1;
    }
    while let [other, rest @ ..] = others {
        set[*other as usize] = true;
        others = rest;
    }
    set
}

/// Returns a hash that is the same in every release, because it is stored (64-bit FNV-1a).
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> u64 {
    bytes.as_ref().iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// Returns `text` as a Markdown quotation, so that its own headings and fences cannot pass for
/// ours.
pub fn block_quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + text.len() / 8);
    for line in text.lines().map(str::trim_end) {
        quoted.extend([if line.is_empty() { ">" } else { "> " }, line, "\n"]);
    }
    quoted.pop();
    quoted
}

/// Returns `text` as one span of Markdown code, whatever backticks it holds.
pub fn code_span(text: &str) -> String {
    let text = one_line(text);
    let fence = "`".repeat(longest_backtick_run(&text) + 1);
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// Returns `text` as a fenced block that it cannot close.
pub fn code_block(kind: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    format!("{fence}{kind}\n{}\n{fence}", text.trim_end())
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

/// Returns the text of a Markdown list item, or `None` if `line` is not one.
pub fn list_item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let numbered = line.trim_start_matches(|character: char| character.is_ascii_digit());
    let (rest, markers): (_, &[&str]) = match line.len() - numbered.len() {
        0 => (line, &["- ", "* ", "+ ", "• ", "· "]),
        1..=3 => (numbered, &[". ", ") ", "、", "）"]),
        _ => return None,
    };
    markers.iter().find_map(|marker| rest.strip_prefix(marker)).map(str::trim)
}

/// Reads a list item with a checkbox. Returns whether that is ticked, and the item's text.
pub fn checkbox(line: &str) -> Option<(bool, &str)> {
    let (mark, text) = list_item(line)?.strip_prefix('[')?.split_once(']')?;
    matches!(mark, " " | "x" | "X").then(|| (mark != " ", text.trim()))
}

/// Returns whether `text` is empty, or only says that there is nothing to say.
pub fn says_nothing(text: &str) -> bool {
    let words = phrase::normalize(head(text, 80));
    let nothing = "^none|n_a|nothing|nothing_new|none_new|none_recorded|无|没有|暂无|暂无记录 $";
    words.is_empty() || phrase::matches(nothing, &words)
}

pub fn warning(notice: &str) -> String {
    format!("⚠️ {notice}")
}
