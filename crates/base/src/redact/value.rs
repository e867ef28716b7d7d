//! Decides where a value ends, and whether it looks like a secret or only stands for one.

use std::ops::Range;

use super::label::is_secret_name;
use super::run_length;

const MAX_VALUE_BYTES: usize = 8_192;
const BRACKETS: [(char, char); 2] = [('(', ')'), ('{', '}')];
const WIDE_QUOTES: [(char, char); 5] =
    [('“', '”'), ('‘', '’'), ('「', '」'), ('『', '』'), ('【', '】')];
const WIDE_QUOTED_UNITS: usize = 200;
/// Beside a digit, one of these tells a chosen password from a word.
const SYMBOLS: &[u8] = b"!@#$%^&*+~";
/// These are often named beside a password or a key. They are listed without their digits.
#[rustfmt::skip]
const TECHNICAL_NAMES: &[&str] = &[
    "sha", "md", "base", "utf", "aes", "aesgcm", "aescbc", "rsa", "ed", "x", "argon", "argonid", "pbkdf",
    "hs", "rs", "es", "oauth", "hmacsha", "pkcs", "secpk", "secpr", "uintarray", "intarray", "bytes",
    "basestring", "baseurl", "fido", "chacha", "uint", "int", "varchar", "tls", "tlsv", "http", "python",
];

/// Code reads a secret from an object with such a name.
#[rustfmt::skip]
const OBJECT_NAMES: &[&str] = &[
    "api", "app", "args", "auth", "body", "cfg", "conf", "config", "context", "credentials", "creds", "ctx",
    "data", "db", "env", "event", "form", "import", "input", "local", "module", "options", "opts", "os",
    "params", "process", "props", "req", "request", "res", "response", "result", "secrets", "self",
    "settings", "state", "this", "user", "values", "var",
];

/// Returns the value that starts at `start` without its quotes, and whether it had any.
pub fn value_at(text: &str, start: usize) -> (Range<usize>, bool) {
    if let Some(inside) = quoted_at(text, start) {
        return (inside, true);
    }
    let bytes = bytes_from(text, start);
    let starts_parameter = |index: usize| {
        let mut name = bytes[index..].iter().take(40).take_while(|byte| is_in_value(**byte));
        bytes[index] == b'&' && name.any(|byte| *byte == b'=')
    };
    let length = (0..bytes.len())
        .find(|&index| !is_in_value(bytes[index]) || starts_parameter(index))
        .unwrap_or(bytes.len());
    let mut value = text[start..start + length].trim_end_matches('.');
    // A bracket that the value did not open belongs to the text around it.
    while let Some((open, _)) = BRACKETS.into_iter().find(|(_, close)| value.ends_with(*close))
        && !value.contains(open)
    {
        value = value[..value.len() - 1].trim_end_matches('.');
    }
    (start..start + value.len(), false)
}

fn quoted_at(text: &str, start: usize) -> Option<Range<usize>> {
    let bytes = bytes_from(text, start);
    // Inside a JSON string, each of the quotes has a backslash before it.
    let is_escaped = bytes.first() == Some(&b'\\');
    let opening_length = if is_escaped { 2 } else { 1 };
    let quote = *bytes.get(opening_length - 1)?;
    if !b"\"'`".contains(&quote) {
        let (open, close) =
            WIDE_QUOTES.into_iter().find(|(open, _)| text[start..].starts_with(*open))?;
        let start = start + open.len_utf8();
        let len = crate::text::head(&text[start..], WIDE_QUOTED_UNITS).find(close)?;
        return Some(start..start + len);
    }
    let inside = &bytes[opening_length..];
    let mut length = 0;
    loop {
        length += run_length(inside.get(length..)?, |byte| ![quote, b'\n', b'\\'].contains(&byte));
        match inside.get(length..)? {
            [b'\\', next, ..] if *next == quote && is_escaped => break,
            [b'\\', ..] if quote == b'"' => length += 2,
            [b'\\', ..] => length += 1,
            [next, ..] if *next == quote => break,
            _ => return None,
        }
    }
    Some(start + opening_length..start + opening_length + length)
}

fn bytes_from(text: &str, start: usize) -> &[u8] {
    &text.as_bytes()[start..text.len().min(start + MAX_VALUE_BYTES)]
}

pub fn is_in_value(byte: u8) -> bool {
    byte.is_ascii_graphic() && !b"\"'`,;\\".contains(&byte)
}

/// Returns where `part` starts in `text`, of which it must be a slice.
pub fn offset_of(part: &str, text: &str) -> usize {
    part.as_ptr() as usize - text.as_ptr() as usize
}

pub fn range_of(part: &str, text: &str) -> Range<usize> {
    let start = offset_of(part, text);
    start..start + part.len()
}

/// Returns whether `value` looks made by a program: it mixes letters and digits, or ends in the
/// padding of Base64.
pub fn is_generated(value: &str) -> bool {
    let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
    (has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)) || value.ends_with('=')
}

pub fn is_long_run(value: &str) -> bool {
    value.split(['_', '-', '.', '/']).any(|part| part.len() >= 20)
}

/// Returns whether `value` looks like a password that a person chose. This judges a word that only
/// stands near a label, so its own form must rule out all else.
pub fn looks_like_password(value: &str) -> bool {
    let inner = value.trim_matches(['*', '!', '?', ':', '#', '@', '&', '~', '+']);
    let has = |test: fn(&u8) -> bool| inner.as_bytes().iter().any(test);
    let is_mixed = has(u8::is_ascii_digit) || has(|byte| SYMBOLS.contains(byte));
    let letters = inner.bytes().filter(u8::is_ascii_alphabetic).count();
    inner.len() >= 6
        && letters >= 2
        && is_mixed
        && !inner.starts_with('-')
        && !(is_reference(inner) || is_code(inner) || is_address(inner) || is_technical(inner))
}

pub fn is_code(value: &str) -> bool {
    let is_call_or_index = value.split_once(['(', '<', '[', '{']).is_some_and(|(name, _)| {
        // `Fj0rd(Biscuit)7` goes on after its bracket, as no call does.
        let has_text_after_bracket = value.ends_with(|last: char| last.is_ascii_alphanumeric())
            && value.contains([')', '>', ']', '}']);
        !has_text_after_bracket || name.contains('.')
    });
    is_call_or_index || value.contains("::") || is_member_path(value)
}

/// Returns whether `value` is a path, a web or mail address, or a setting with its value.
pub fn is_address(value: &str) -> bool {
    let is_mail = value.split_once('@').is_some_and(|(_, host)| host.contains('.'));
    let is_base64 = value.len() >= 24
        && value.contains(char::is_uppercase)
        && !value.contains(['.', '_', '-'])
        && !value.starts_with('/');
    let has_file_extension = value.rsplit_once('.').is_some_and(|(_, suffix)| {
        let suffix = suffix.split(':').next().unwrap_or_default();
        let is_short = suffix.len() <= 3 && suffix.starts_with(char::is_lowercase);
        is_short || suffix.len() == 4 && suffix.bytes().all(|byte| byte.is_ascii_lowercase())
    });
    is_mail
        || has_file_extension
        || (value.contains('/') && !is_base64)
        || value.trim_end_matches('=').contains(['=', ':'])
}

/// Returns whether `value` is a name such as `SHA-256` or `Uint8Array`, an amount such as `30min`,
/// or a ticket such as `ENG-142`.
pub fn is_technical(value: &str) -> bool {
    // A name may have a suffix, as in `base64-encoded`.
    let name = value.strip_suffix("-encoded").or(value.strip_suffix("-hashed")).unwrap_or(value);
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).collect();
    let unit =
        value.trim_start_matches(|first: char| first.is_ascii_digit() || "-+.".contains(first));
    let is_amount = unit.len() < value.len()
        && (unit.is_empty() || !value[..value.len() - unit.len()].ends_with('.'))
        && unit.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    let is_ticket = value.split_once('-').is_some_and(|(project, number)| {
        project.bytes().all(|byte| byte.is_ascii_uppercase()) && number.parse::<u32>().is_ok()
    });
    TECHNICAL_NAMES.contains(&&*letters.to_ascii_lowercase()) || is_amount || is_ticket
}

/// `config.db.password2` is such a path. `Blue.falcon7` is not, nor is a key with long dotted
/// parts.
fn is_member_path(value: &str) -> bool {
    let is_name = |part: &str| {
        part.len() < 24
            && !part.starts_with(|first: char| first.is_ascii_digit())
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let Some((first, members)) = value.split_once('.') else { return false };
    let has_digit = value.contains(|character: char| character.is_ascii_digit());
    let is_worded_as_code = value.contains('_') || is_secret_name(members);
    value.split('.').all(is_name)
        && (OBJECT_NAMES.iter().any(|name| first.eq_ignore_ascii_case(name))
            || is_worded_as_code && !has_digit)
}

/// Returns whether what follows a `$` names a variable, and is not the rest of a password such as
/// `$unshine7`.
fn is_variable_name(name: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    if name.starts_with(is_digit) || name.contains(['$', '!', '#']) {
        // No plain name looks like this, but `$(cat $file)` and `${#key}` are expansions.
        return name.starts_with(['(', '{']);
    }
    let is_usual = || {
        let mut openings =
            OBJECT_NAMES.iter().chain(&["pass", "pw", "secret", "token", "new", "old"]);
        openings.any(|opening| super::starts_ignoring_case(name.as_bytes(), opening))
    };
    let digits = name.matches(is_digit).count();
    name.len() < 6
        || name.contains(['(', '{', '[', '_', ':', '/', '>'])
        || digits <= 1 && (!name.contains(char::is_lowercase) || is_usual())
}

/// Returns whether `value` is a variable, path, flag or placeholder that stands for a secret.
pub fn is_reference(value: &str) -> bool {
    let prefixes =
        ["{", "<", "[", "%", "**", "--", "=", "./", "~/", "/home/", "/Users/", "/etc/", "http"];
    let words = ["true", "false", "null", "none", "password"];
    value.strip_prefix('$').is_some_and(is_variable_name)
        || prefixes.iter().any(|prefix| value.starts_with(prefix))
        || value.contains(super::MARK.trim_end_matches(']'))
        || words.iter().any(|word| value.eq_ignore_ascii_case(word))
}
