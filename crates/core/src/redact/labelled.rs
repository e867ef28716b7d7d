//! Secrets that only their label gives away: `password=…`, `Bearer …`, `密码是…`, `user:…@host`.

use std::ops::Range;

use super::{placed, run_length, starts_ignoring_case};

#[derive(Clone, Copy, PartialEq)]
enum Label {
    /// Chosen by a person, so it may be short and plain.
    Password,
    /// Generated, so it is long or mixes letters and digits.
    Key,
}

const PASSWORD_ENDINGS: &[&str] = &["password", "passwd", "passphrase", "_pass", "_pwd"];
const KEY_ENDINGS: &[&str] = &[
    "secret",
    "token",
    "apikey",
    "_key",
    "-key",
    "accesskey",
    "secretkey",
    "privatekey",
    "accountkey",
    "credential",
    "credentials",
    "_auth",
    "key-data",
    "signature",
    "cookie",
];
const CHINESE_LABELS: &[(&str, Label)] = &[
    ("密码", Label::Password),
    ("密碼", Label::Password),
    ("口令", Label::Password),
    ("密钥", Label::Key),
    ("秘钥", Label::Key),
    ("密鑰", Label::Key),
    ("金鑰", Label::Key),
    ("令牌", Label::Key),
];
const SCHEMES: [&str; 2] = ["bearer", "basic"];
const OTHER_LABELS: [&str; 6] = ["user", "Pwd", "key", "sig", "auth", "identified"];
/// For each letter, a bit for each that follows it at the end of a label.
const ENDINGS: [u32; 32] = {
    let (lists, mut endings, mut list, mut place) =
        ([PASSWORD_ENDINGS, KEY_ENDINGS, &SCHEMES, &OTHER_LABELS], [0; 32], 0, 0);
    while list < lists.len() {
        if let [.., before, last] = *lists[list][place].as_bytes() {
            endings[(before & 31) as usize] |= 1 << (last & 31);
        }
        (list, place) =
            if place + 1 < lists[list].len() { (list, place + 1) } else { (list + 1, 0) };
    }
    endings
};
const LONGEST_VALUE: usize = 8_192;

/// Most words are ruled out by their last two letters.
#[inline]
pub fn may_be_label(word: &[u8]) -> bool {
    let [.., before, last] = *word else { return word == b"u" };
    ENDINGS[usize::from(before & 31)] >> (last & 31) & 1 == 1
}

pub fn after_word(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let before = word.start.checked_sub(1).map(|index| text.as_bytes()[index]);
    if SCHEMES.iter().any(|scheme| name.eq_ignore_ascii_case(scheme)) {
        let value = value_at(text, word.end + text[word.end..].starts_with(' ').then_some(1)?).0;
        return (value.len() >= 12 && is_generated(&text[value.clone()])).then_some(value);
    }
    if before == Some(b'-') && matches!(name, "u" | "user") {
        return login_password(text, word.end);
    }
    if let Some(value) = matches!(name, "IDENTIFIED" | "identified" | "PASSWORD")
        .then(|| placed::in_sql(text, word.end))
        .flatten()
    {
        return Some(value);
    }
    let ends_with = |ending: &&str| {
        name.len() >= ending.len()
            && starts_ignoring_case(&name.as_bytes()[name.len() - ending.len()..], ending)
    };
    let label = if PASSWORD_ENDINGS.iter().any(ends_with) || name == "Pwd" {
        Label::Password
    } else if KEY_ENDINGS.iter().any(ends_with)
        || name.eq_ignore_ascii_case("key")
        || matches!(name, "sig" | "auth")
    {
        Label::Key
    } else {
        return None;
    };
    if before == Some(b'<') && name != "key" {
        return placed::element(text, word.end);
    }
    // Most things that are called a key are not secret, so these need a longer value.
    let least = if name.eq_ignore_ascii_case("key") || name == "auth" { 20 } else { 0 };
    let is_flag = before == Some(b'-') && text[word.end..].starts_with(' ');
    labelled_value(text, word.end, label, is_flag).filter(|value| value.len() >= least)
}

pub fn after_chinese_label(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text.get(start..)?;
    let (name, label) = CHINESE_LABELS.iter().find(|(name, _)| rest.starts_with(name))?;
    labelled_value(text, start + name.len(), *label, true)
}

/// The password in `scheme://user:password@host`, given the place of the first colon.
pub fn url_password(text: &str, colon: usize) -> Option<Range<usize>> {
    let rest = text[colon..].strip_prefix("://")?;
    let authority = &rest[..run_length(rest.as_bytes(), |byte| {
        byte.is_ascii_graphic() && !b"/\"'`<>".contains(&byte)
    })];
    let (user, password) = authority[..authority.rfind('@')?].split_once(':')?;
    let start = colon + 3 + user.len() + 1;
    (!password.is_empty() && !is_reference(password)).then(|| start..start + password.len())
}

/// The password in `curl -u user:password`.
fn login_password(text: &str, flag_end: usize) -> Option<Range<usize>> {
    let login = value_at(text, flag_end + text[flag_end..].starts_with(' ').then_some(1)?).0;
    let (_, password) = text[login.clone()].split_once(':')?;
    let is_other = password.starts_with("//") || password.bytes().all(|byte| byte.is_ascii_digit());
    (!is_other && !is_reference(password)).then(|| login.end - password.len()..login.end)
}

fn labelled_value(
    text: &str,
    label_end: usize,
    label: Label,
    space_suffices: bool,
) -> Option<Range<usize>> {
    let rest = text[label_end..].trim_start_matches(['\\', '"', '\'', '*', ']']);
    let spaced = rest.trim_start_matches([' ', '\t']);
    let separator = [
        ":=", "=>", "=", ":", "：", "is:", "is ", "是：", "是:", "是", "为：", "为", "為", "改成",
        "改为",
    ]
    .into_iter()
    .find(|separator| spaced.starts_with(separator))
    .or(space_suffices.then_some(""))?;
    let value_text = spaced[separator.len()..].trim_start_matches([' ', '\t', '*']);
    let (range, is_quoted) = value_at(text, text.len() - value_text.len());
    let value = &text[range.clone()];
    // `A=b` as in a shell or a URL: unlike `a = b` in source code, the right side is never a variable.
    let is_literal = is_quoted
        || !separator.is_ascii()
        || (separator == "=" && rest.len() == value_text.len() + 1);
    let is_code = !is_quoted
        && (value.contains(['(', '<', '[', '{'])
            || value.contains("::")
            || is_member_path(value)
            || is_number_type(value));
    let is_secret = match label {
        Label::Password => {
            value.len() >= 4
                && (is_literal
                    || value.bytes().any(|byte| byte.is_ascii_digit() || b"!@#%^&".contains(&byte)))
        }
        Label::Key => {
            value.len() >= 8
                && !value.contains(' ')
                && (is_generated(value) || (is_literal && is_long_run(value)))
        }
    };
    (is_secret && !is_code && !is_reference(value)).then_some(range)
}

/// The value that starts at `start`, without its quotes, and whether it had any.
pub fn value_at(text: &str, start: usize) -> (Range<usize>, bool) {
    let bytes = &text.as_bytes()[start..text.len().min(start + LONGEST_VALUE)];
    let escape = usize::from(bytes.first() == Some(&b'\\'));
    if let Some(&quote @ (b'"' | b'\'' | b'`')) = bytes.get(escape) {
        let inside = &bytes[escape + 1..];
        let length = run_length(inside, |byte| byte != quote && byte != b'\n');
        if inside.get(length) == Some(&quote) {
            let length = length - usize::from(escape == 1 && inside[..length].ends_with(b"\\"));
            return (start + escape + 1..start + escape + 1 + length, true);
        }
    }
    let starts_parameter = |index: usize| {
        bytes[index] == b'&'
            && bytes[index..]
                .iter()
                .take(40)
                .take_while(|byte| is_in_value(**byte))
                .any(|byte| *byte == b'=')
    };
    let length = (0..bytes.len())
        .find(|&index| !is_in_value(bytes[index]) || starts_parameter(index))
        .unwrap_or(bytes.len());
    (start..start + text[start..start + length].trim_end_matches(['.', ')', '}']).len(), false)
}

fn is_in_value(byte: u8) -> bool {
    byte.is_ascii_graphic() && !b"\"'`,;\\".contains(&byte)
}

pub fn is_generated(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    (has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)) || value.ends_with('=')
}

fn is_long_run(value: &str) -> bool {
    value.split(['_', '-', '.', '/']).any(|part| part.len() >= 20)
}

/// `config.db.password2`, as opposed to a dotted key, whose parts are long.
fn is_member_path(value: &str) -> bool {
    let is_name = |part: &str| {
        part.len() < 24 && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    value
        .split_once('.')
        .is_some_and(|(first, _)| !first.contains(|character: char| character.is_ascii_digit()))
        && value.split('.').all(is_name)
}

/// `Uint8Array` and `Bytes32` mix letters and digits as a key does.
fn is_number_type(value: &str) -> bool {
    let letters: String = value.chars().filter(|letter| !letter.is_ascii_digit()).collect();
    ["UintArray", "IntArray", "Bytes", "BaseString", "BaseUrl"].contains(&&*letters)
}

/// A variable, path, flag or placeholder that stands for a secret.
pub fn is_reference(value: &str) -> bool {
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| !name.starts_with(|first: char| first.is_ascii_digit()));
    is_variable
        || ["{", "<", "[", "%", "**", "--", "=", "./", "~/", "/home/", "/Users/", "/etc/", "http"]
            .iter()
            .any(|start| value.starts_with(start))
        || ["true", "false", "null", "none", "password"]
            .iter()
            .any(|word| value.eq_ignore_ascii_case(word))
}
