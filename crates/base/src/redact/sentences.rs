//! Finds secrets in a sentence, where other words stand between the label and the value, or the
//! value comes first: "the password for staging is X", "用 X 作为管理员密码".

use std::iter::once;
use std::ops::Range;

use super::label::Label;
use super::value::{is_in_value, is_reference, looks_like_password, offset_of, range_of, value_at};
use super::{MARK, run_length};
use crate::text;

/// A value is looked for at most this far from its label.
const MAX_DISTANCE_BYTES: usize = 80;
/// One of these stands just before the value.
#[rustfmt::skip]
const LINKS: &[&str] = &[
    " is", " was", " to", " are", "'s", " now", " be", ":", "：", "->", "→", "=", "＝", "是", "为", "為", "成",
    "叫", "用", "了", "(", "（",
];
/// One of these stands just after a value that comes first.
const BACKWARD_LINKS: &[&str] = &[" as ", " is ", " for the ", "作为", "作為", "当作", "是", "做"];
const SENTENCE_ENDS: &[&str] = &[". ", "; ", "? ", "。", "；", "？", "！"];

/// Returns the value that follows the label which ends at `label_end`.
pub fn after(text: &str, label_end: usize, label: Label) -> Option<Range<usize>> {
    let mut position = label_end;
    while position < text.len().min(label_end + MAX_DISTANCE_BYTES) {
        let between = text[label_end..position].trim_end_matches([' ', '*']);
        let rest = &text[position..];
        if rest.starts_with(MARK) || SENTENCE_ENDS.iter().any(|end| rest.starts_with(end)) {
            return None;
        }
        if rest.starts_with(['\n', '\r']) {
            let leads_on = between.is_empty() || between.ends_with([':', '：']);
            return if leads_on { alone_on_line(text, label_end, position, label) } else { None };
        }
        if let Some(suffix) = ["'s ", "** ", "("].iter().find(|suffix| rest.starts_with(**suffix)) {
            position += suffix.len();
            continue;
        }
        let (value, is_quoted) = value_at(text, position);
        let is_linked = between.is_empty() || LINKS.iter().any(|link| between.ends_with(link));
        // "Pass `a * 2`" is no password, so a phrase needs a word that leads to it.
        let may_be_phrase = is_quoted && !between.is_empty();
        if is_linked
            && let Some(secret) = secret_at(text, label_end, value.clone(), may_be_phrase, label)
        {
            return Some(secret);
        }
        position = value.end.max(position + rest.chars().next()?.len_utf8());
    }
    None
}

/// Returns the value that comes before the label which starts at `label_start`.
pub fn before(text: &str, label_start: usize, label: Label) -> Option<Range<usize>> {
    let near = text::tail(&text[..label_start], MAX_DISTANCE_BYTES / 2);
    let near = near.rsplit(['\n', ',', '，', '。']).next()?;
    let link = BACKWARD_LINKS.iter().filter_map(|link| near.rfind(link)).max()?;
    let ahead = text[..offset_of(near, text) + link]
        .trim_end_matches([' ', '"', '\'', '`', '”', '」', '这', '个', '就']);
    let length =
        ahead.bytes().rev().take(MAX_DISTANCE_BYTES).take_while(|byte| is_in_value(*byte)).count();
    let value = ahead.len() - length..ahead.len();
    is_secret(&text[value.clone()], label).then_some(value)
}

/// Returns the password of "creds: deploy / X" and "sign in as admin:X".
pub fn in_pair(text: &str, label_end: usize) -> Option<Range<usize>> {
    let line = text::head(&text[label_end..], MAX_DISTANCE_BYTES).lines().next()?;
    let line = line.split_once(": ").map_or(line, |(_, pair)| pair);
    let line = line.trim_start_matches([':', '：', '是', '为', ' ']);
    let linked = ["are ", "as ", "with ", "is "].iter().flat_map(|link| line.match_indices(link));
    let linked = linked.filter(|(start, _)| *start == 0 || line[..*start].ends_with(' '));
    let mut pairs = once(line).chain(linked.map(|(start, link)| &line[start + link.len()..]));
    pairs.find_map(|pair| after_user(text, pair))
}

/// Returns the password of the pair with which `line`, a slice of `text`, opens.
fn after_user(text: &str, line: &str) -> Option<Range<usize>> {
    let user =
        run_length(line.as_bytes(), |byte| byte.is_ascii_alphanumeric() || b"_.@-".contains(&byte));
    let rest = line[user..].trim_start().strip_prefix(['/', ':'])?.trim_start();
    let value = value_at(text, offset_of(rest, text)).0;
    (user > 0 && looks_like_password(&text[value.clone()])).then_some(value)
}

/// Judges the value to which a label leads. A password may also be a long number, a quoted phrase,
/// or the four groups of four letters that Google calls an app password.
fn secret_at(
    text: &str,
    label_end: usize,
    value: Range<usize>,
    is_quoted: bool,
    label: Label,
) -> Option<Range<usize>> {
    let words = &text[value.clone()];
    if is_secret(words, label) {
        return Some(value);
    }
    if label != Label::Password {
        return None;
    }
    let is_named =
        |name: &str| text::tail(&text[..label_end], name.len()).eq_ignore_ascii_case(name);
    let is_number = words.len() >= 8 && words.bytes().all(|byte| byte.is_ascii_digit());
    // "The password is “required”" quotes a message, so quoted words must look secret too.
    let is_mixed_phrase = words.contains(' ')
        && words.is_ascii()
        && words.contains(|character: char| character.is_ascii_digit())
        && words.len() <= MAX_DISTANCE_BYTES / 2
        && !is_reference(words);
    let is_passphrase = is_named("passphrase")
        && words.split(' ').count() >= 3
        && words.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b' ');
    if is_number || is_quoted && (is_mixed_phrase || is_passphrase) {
        return Some(value);
    }
    let groups = text.get(value.start..value.start + "abcd efgh ijkl mnop".len())?;
    let is_group = |it: &str| it.len() == 4 && it.bytes().all(|byte| byte.is_ascii_lowercase());
    (is_named("app password") && groups.split(' ').all(is_group)).then(|| range_of(groups, text))
}

fn alone_on_line(
    text: &str,
    label_end: usize,
    line_break: usize,
    label: Label,
) -> Option<Range<usize>> {
    let line = text::head(&text[line_break..], 2 * MAX_DISTANCE_BYTES)
        .trim_start()
        .lines()
        .next()?
        .trim_end();
    let (value, is_quoted) = value_at(text, offset_of(line, text));
    secret_at(text, label_end, value, is_quoted, label)
        .filter(|secret| secret.len() + 2 >= line.len())
}

fn is_secret(value: &str, label: Label) -> bool {
    let is_word = value.bytes().all(|byte| byte.is_ascii_graphic());
    is_word && looks_like_password(value) && (label == Label::Password || is_random(value))
}

/// Letters and digits take turns in a generated key, as they do in no name.
pub fn is_random(value: &str) -> bool {
    let turns = value
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    value.len() >= 16 && turns.count() >= 4
}
