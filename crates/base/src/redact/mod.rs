//! Removes secrets from text before it is stored.
//!
//! `secrets` makes one pass over the bytes, because compiling regular expressions would cost a hook
//! more than all its other work. Only ASCII letters join words, so a key inside Chinese text is
//! found. At each word or mark, `inspect` asks the modules below, each of which knows one way in
//! which a secret shows: by its prefix, a label, a sentence, a command, a structure or a format.

mod blocks;
mod commands;
mod files;
mod formats;
mod label;
mod labelled;
mod prefixed;
mod printed;
mod sentences;
pub mod strict;
mod structured;
#[cfg(test)]
mod tests;
mod value;

use std::borrow::Cow;
use std::ops::Range;

pub use blocks::private_texts;
pub use files::{in_diffs, in_search_results, is_named_as_secret, is_secret_file};
pub use label::is_secret_name;
pub use printed::{MIN_VALUE, assigned_keys, printed_values};

use crate::text::{ByteSet, alphanumeric_and};

const MARK: &str = "[REDACTED]";
/// This is a little more than Layer 3 keeps of each end.
const END_UNITS: usize = 500;
const MARGIN_UNITS: usize = 10_000;

/// `inspect` has a case for each of these bytes.
const MAY_ANNOUNCE: ByteSet = alphanumeric_and(b"<-:\\\xe4\xe5\xe6\xe7\xe8\xe9");
const IN_WORD: ByteSet = alphanumeric_and(b"_-");

pub fn redact(text: &str) -> Cow<'_, str> {
    without(text, secrets(text))
}

/// Replaces each of `secrets` with a mark. They must be in the order of their starts.
pub fn without(text: &str, secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    if secrets.is_empty() {
        return text.into();
    }
    let mut clean = String::new();
    let mut copied = 0;
    for secret in secrets {
        // Two finds may overlap, and are then one.
        if secret.start >= copied {
            clean.push_str(&text[copied..secret.start]);
            clean.push_str(MARK);
        }
        copied = copied.max(secret.end);
    }
    (clean + &text[copied..]).into()
}

/// Returns the secrets in `text`, in the order of their starts.
fn secrets(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut found = in_diffs(text);
    let mut position = 0;
    while position < text.len() {
        position += run_length(&bytes[position..], |byte| !MAY_ANNOUNCE[usize::from(byte)]);
        if position == text.len() {
            break;
        }
        let (secret, next) = inspect(text, position, &mut found);
        // What lies between a label and its value may announce another secret, so only a value that
        // follows at once is passed over.
        position = match &secret {
            Some(secret) if secret.start <= next + 4 => secret.end.max(next),
            _ => next,
        };
        found.extend(secret);
    }
    found.sort_by_key(|secret| secret.start);
    found
}

/// Redacts a text of which only the first and last few hundred characters will be kept. Its middle
/// lines may be left out.
pub fn ends(text: &str) -> String {
    ends_of_length(text, END_UNITS)
}

/// This is like `ends`, for a caller that keeps `units` of each end.
pub fn ends_of_length(text: &str, units: usize) -> String {
    // Each end grows to whole lines, or by more than any label and value take.
    let head = crate::text::head(text, units).len();
    let tail = text.len() - crate::text::tail(text, units).len();
    let after = crate::text::head(&text[head..], MARGIN_UNITS);
    let before = crate::text::tail(&text[..tail], MARGIN_UNITS);
    let head_end = head + after.find('\n').unwrap_or(after.len());
    // A label may stand on the line before its value.
    let line_start = before.rmatch_indices('\n').nth(1).map_or(0, |(start, _)| start);
    let tail_start = tail - before.len() + line_start;
    if head_end >= tail_start || blocks::may_have_checks(text) {
        return redact(text).into_owned();
    }
    let separator = if text[tail_start..].starts_with('\n') { "\n…" } else { "\n…\n" };
    [&redact(&text[..head_end]), separator, &redact(&text[tail_start..])].concat()
}

/// Returns the secret that is announced at `start`, if any, and where to look next. A table or a
/// manifest announces several, which are added to `found`.
#[inline(always)]
fn inspect(
    text: &str,
    start: usize,
    found: &mut Vec<Range<usize>>,
) -> (Option<Range<usize>>, usize) {
    let bytes = text.as_bytes();
    match bytes[start] {
        byte if byte.is_ascii_alphanumeric() => {
            let end = start + run_length(&bytes[start..], is_word_byte);
            (prefixed::find(text, start..end).or_else(|| after_word(text, start..end, found)), end)
        }
        b'<' => (blocks::private_block(text, start), start + 1),
        b'-' if bytes[start..].starts_with(b"-----BEGIN") => {
            (blocks::key_block(text, start), start + 10)
        }
        b'-' if bytes[..start].ends_with(b" ") => {
            let dashes = 1 + usize::from(bytes.get(start + 1) == Some(&b'-'));
            (commands::after_flag(text, start + dashes), start + 1)
        }
        b':' if bytes[start..].starts_with(b": Secret") && bytes[..start].ends_with(b"kind") => {
            found.extend(structured::in_manifest(text, start));
            (None, start + 1)
        }
        b':' => {
            let secret = formats::url_password(text, start)
                .or_else(|| formats::url_key(text, start))
                .or_else(|| formats::oracle_password(text, start))
                .or_else(|| formats::pgpass_password(text, start))
                .or_else(|| formats::bot_token(text, start))
                .or_else(|| formats::cookies(text, start));
            (secret, start + 1)
        }
        // In JSON or a shell string, `\n` ends a word although `n` is a letter.
        b'\\' if matches!(bytes.get(start + 1), Some(b'n' | b'r' | b't')) => (None, start + 2),
        // These bytes open the Chinese characters.
        0xe4..=0xe9 => {
            if text[start..].starts_with("密码")
                && structured::is_in_cell(text, start..start + "密码".len())
            {
                found.extend(structured::in_column(text, start));
            }
            (labelled::after_chinese_label(text, start), start + 3)
        }
        _ => (None, start + 1),
    }
}

#[inline]
fn after_word(
    text: &str,
    word: Range<usize>,
    found: &mut Vec<Range<usize>>,
) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    if label::may_be_label(&bytes[word.clone()]) {
        if structured::is_in_cell(text, word.clone())
            && label::Label::of(&text[word.clone()]).is_some()
        {
            found.extend(structured::in_column(text, word.start));
        }
        if let Some(secret) = labelled::after_word(text, word.clone()) {
            return Some(secret);
        }
    }
    let is_given_value = matches!(bytes.get(word.end), Some(b'=' | b':'));
    if is_given_value { labelled::after_variable(text, word) } else { None }
}

fn is_word_byte(byte: u8) -> bool {
    IN_WORD[usize::from(byte)]
}

fn run_length(bytes: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !belongs(byte)).unwrap_or(bytes.len())
}

fn starts_ignoring_case(bytes: &[u8], prefix: &str) -> bool {
    bytes.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}
