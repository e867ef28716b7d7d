//! Finds the secrets that only their label gives away, as in `password=…`, `Bearer …` and `密码是…`.

use std::ops::Range;

use super::label::{self, Label};
use super::value::{
    is_address, is_code, is_generated, is_long_run, is_reference, is_technical,
    looks_like_password, offset_of, value_at,
};
use super::{commands, formats, sentences, structured};

#[rustfmt::skip]
const SEPARATORS: &[&str] = &[
    ":=", "=>", "=", ":", "：", "＝", "is:", "is ", "是：", "是:", "是", "就是", "为：", "为", "為", "改成", "改为",
];
/// Most things that are called a key are not secret, so these need a longer value.
const MIN_BARE_KEY_BYTES: usize = 20;

/// Returns the secret that `word` announces, if it is a label.
pub fn after_word(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let before = &text[..word.start];
    let after = &text[word.end..];
    let is = |other: &str| name.eq_ignore_ascii_case(other);
    if (is("bearer") || is("basic")) && after.starts_with(' ') {
        let value = value_at(text, word.end + 1).0;
        return (value.len() >= 12 && is_generated(&text[value.clone()])).then_some(value);
    }
    if is("in") && ["sign ", "log ", "Sign ", "Log "].iter().any(|verb| before.ends_with(verb)) {
        return sentences::in_pair(text, word.end);
    }
    let found = match name {
        "IDENTIFIED" | "identified" | "PASSWORD" => formats::in_sql(text, word.end),
        _ if is("creds") || is("credentials") || is("login") => sentences::in_pair(text, word.end),
        _ if commands::POSITIONAL_WORDS.contains(&name) => commands::positional(text, word.clone()),
        _ => None,
    };
    if found.is_some() {
        return found;
    }
    if label::is_loose_password(name) && name != "Pwd" {
        if after.starts_with('=') {
            let value = value_at(text, word.end + 1).0;
            if looks_like_password(&text[value.clone()]) {
                return Some(value);
            }
        }
        return in_sentence(text, word, Label::Password);
    }
    let is_bare_key = is("key") || name == "auth";
    let label = if is_bare_key || name == "sig" { Label::Key } else { Label::of(name)? };
    if before.ends_with('<') && name != "key" {
        return formats::element(text, word.end);
    }
    let is_flag = before.ends_with('-')
        || name.bytes().all(|byte| !byte.is_ascii_lowercase()) && before.ends_with("ENV ");
    let value = labelled_value(text, word.clone(), label, is_flag && after.starts_with(' '));
    if is_bare_key {
        return value
            .filter(|value| value.len() >= MIN_BARE_KEY_BYTES)
            .or_else(|| in_sentence(text, word, label))
            .filter(|value| !opens_with_word(&text[value.clone()]));
    }
    value
        .or_else(|| structured::value_of_name(text, word.end, label))
        .or_else(|| in_sentence(text, word, label))
}

/// `linux-cargo-3f9a…` names an entry of a cache.
fn opens_with_word(value: &str) -> bool {
    let first = value.split_once(['-', ':']).map_or("", |(first, _)| first);
    first.len() >= 4
        && first.bytes().all(|byte| byte.is_ascii_alphabetic())
        && first[1..].bytes().all(|byte| byte.is_ascii_lowercase())
        && first.bytes().any(|byte| byte > b'f')
}

/// Returns the value that is given to a name with a label in its middle, such as `SECRET_KEY_BASE`.
pub fn after_variable(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    labelled_value(text, word.clone(), Label::of_variable(&text[word])?, false)
}

pub fn after_chinese_label(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text.get(start..)?;
    let &(name, label) = label::CHINESE.iter().find(|(name, _)| rest.starts_with(name))?;
    let end = start + name.len();
    let names_account =
        ["号", "号/", "名/", "名", "号和"].iter().any(|lead| text[..start].ends_with(lead));
    let is_pair = names_account && text[end..].split(['\n', '，', '。']).next()?.contains('/');
    if is_pair {
        return sentences::in_pair(text, end);
    }
    labelled_value(text, start..end, label, true)
        .or_else(|| sentences::after(text, end, label))
        .or_else(|| sentences::before(text, start, label))
}

/// Finds a value only if the label is a word of a sentence, and not a name in code.
fn in_sentence(text: &str, word: Range<usize>, label: Label) -> Option<Range<usize>> {
    let lead = &text[..word.start];
    let rest = &text[word.end..];
    let goes_on_as_code = rest.starts_with(['(', '[', '{', '"', '`'])
        || rest.trim_start_matches(' ').starts_with(['=', '[', '{'])
        || (rest.starts_with('.') && !rest.starts_with(". "));
    let is_code = lead.ends_with(['.', '$', '(', '/', '"', '\'', '`', '-']) || goes_on_as_code;
    let is_name = text[word.clone()].contains(['_', '-']) && !rest.starts_with(' ');
    if is_code || is_name {
        return None;
    }
    sentences::after(text, word.end, label).or_else(|| sentences::before(text, word.start, label))
}

/// Returns the value after `name` and a separator such as `=`, if it looks like a secret.
fn labelled_value(
    text: &str,
    name: Range<usize>,
    label: Label,
    space_suffices: bool,
) -> Option<Range<usize>> {
    let rest = text[name.end..].trim_start_matches(['\\', '"', '\'', '*', ']']);
    let spaced = rest.trim_start_matches([' ', '\t']);
    let separator = SEPARATORS.iter().copied().find(|separator| spaced.starts_with(separator));
    let separator = separator.or(space_suffices.then_some(""))?;
    let value_text = spaced[separator.len()..].trim_start_matches([' ', '\t', '*']);
    if separator == ":"
        && let Some(block) = structured::block_scalar(text, offset_of(value_text, text))
    {
        return Some(block);
    }
    // In a list, the first entry is the value.
    let listed = value_text.strip_prefix('[').map(str::trim_start);
    let value_text = listed
        .filter(|entry| label == Label::Key && entry.starts_with(['"', '\'']))
        .unwrap_or(value_text);
    let (mut range, is_quoted) = value_at(text, offset_of(value_text, text));
    // `A=b` is how a shell or a URL writes it. Unlike in `a = b`, the right side is never a
    // variable.
    let is_tight = separator == "=" && rest.len() == value_text.len() + 1;
    if is_tight && !is_quoted && text[..name.start].ends_with(';') {
        range.end = formats::end_of_connection_field(text, range.clone());
    }
    if !is_quoted && text[range.end..].starts_with([',', ';']) {
        let end = structured::end_of_setting(text, name.start, range.end);
        let is_value = |whole: &str| !is_code(whole) && (is_tight || !is_address(whole));
        range.end = end.filter(|end| is_value(&text[range.start..*end])).unwrap_or(range.end);
    }
    let value = &text[range.clone()];
    // Chinese quotation marks also set off the text of a message or a button.
    let is_literal = (is_quoted || !separator.is_ascii() || is_tight)
        && (value.is_ascii() || value_text.is_ascii());
    // The value of `NAME=…` is never a call, whatever brackets it has.
    let is_variable = is_tight && !text[name.clone()].contains(char::is_lowercase);
    let is_code = !is_quoted && !is_variable && (is_code(value) || is_technical(value));
    // A type such as `&str` is code too, and so is the argument in `connect(password=db_password)`.
    let is_argument = text[..name.start].ends_with([' ', '('])
        && text[range.end..].starts_with([')', ','])
        && value.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_.".contains(&byte));
    let is_code = is_code || (!is_quoted && (value.starts_with('&') || is_argument));
    let has_mark = |byte: u8| byte.is_ascii_digit() || b"!@#%^&".contains(&byte);
    // After `a = `, such a value would be a name in code.
    let is_marked = value.bytes().any(has_mark)
        || !separator.contains('=')
            && value.len() >= 8
            && value.contains(['.', '$'])
            && !is_address(value);
    let is_secret = match label {
        Label::Password => value.len() >= 4 && (is_literal || is_marked),
        Label::Key => {
            let is_one_word = !value.contains(' ')
                || (is_quoted && sentences::is_random(value) && value.contains(['|', '^', '~']));
            value.len() >= 8
                && is_one_word
                && (is_generated(value) || (is_literal && is_long_run(value)))
        }
    };
    (is_secret && !is_code && !is_reference(value)).then_some(range)
}
