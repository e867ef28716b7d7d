//! Finds the secrets that have a fixed position in a format: SQL, a header, an XML element or an
//! address.

use std::ops::Range;

use super::value::{
    is_generated, is_reference, looks_like_password, offset_of, range_of, value_at,
};
use super::{is_word_byte, run_length};

const MAX_FIELD_UNITS: usize = 40;
const MAX_HEADER_UNITS: usize = 4_096;

/// Returns the password in `scheme://user:password@host`, given the offset of the first colon.
pub fn url_password(text: &str, colon: usize) -> Option<Range<usize>> {
    let rest = text[colon..].strip_prefix("://")?;
    let authority = &rest[..run_length(rest.as_bytes(), |byte| {
        byte.is_ascii_graphic() && !b"/\"'`<>".contains(&byte)
    })];
    let (_, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    (!password.is_empty() && !is_reference(password)).then(|| range_of(password, text))
}

/// Returns the password in `jdbc:oracle:thin:user/password@host`, given the colon before the user.
pub fn oracle_password(text: &str, colon: usize) -> Option<Range<usize>> {
    if !text[..colon].ends_with(":thin") {
        return None;
    }
    let login = value_at(text, colon + 1).0;
    let (_, password) = text[login].split_once('@')?.0.split_once('/')?;
    (!password.is_empty() && !is_reference(password)).then(|| range_of(password, text))
}

/// Returns the last field of `host:port:database:user:password`, given the colon before the port.
pub fn pgpass_password(text: &str, colon: usize) -> Option<Range<usize>> {
    let rest = &text.as_bytes()[colon + 1..];
    let port = run_length(rest, |byte| byte.is_ascii_digit());
    if port < 4 || rest.get(port) != Some(&b':') {
        return None;
    }
    let line = crate::text::head(&text[colon..], MAX_HEADER_UNITS).lines().next()?;
    let [_, _, database, user, password] = line.splitn(5, ':').collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_name = |name: &str| {
        name == "*" || (name.starts_with(char::is_alphabetic) && name.bytes().all(is_word_byte))
    };
    (is_name(database) && is_name(user) && !password.contains(' ') && looks_like_password(password))
        .then(|| range_of(password, text))
}

/// In a connection string a value may hold spaces, and runs to the next semicolon.
pub fn end_of_connection_field(text: &str, value: Range<usize>) -> usize {
    let rest = crate::text::head(&text[value.end..], MAX_FIELD_UNITS);
    let more = rest.split_once(';').map(|(more, _)| more);
    value.end + more.filter(|more| !more.contains(['\n', '"', '\'', '='])).map_or(0, str::len)
}

/// Returns a Telegram bot's token, such as `123456789:AA…`, given its colon.
pub fn bot_token(text: &str, colon: usize) -> Option<Range<usize>> {
    let length = run_length(text[colon..].strip_prefix(":AA")?.as_bytes(), is_word_byte);
    let digits = text[..colon].bytes().rev().take_while(u8::is_ascii_digit).count();
    (length >= 30 && digits >= 8).then(|| colon + 1..colon + 3 + length)
}

/// Returns all the cookies of a header, given its colon.
pub fn cookies(text: &str, colon: usize) -> Option<Range<usize>> {
    let name = text.as_bytes()[..colon].last_chunk::<6>()?;
    if !name.eq_ignore_ascii_case(b"cookie") {
        return None;
    }
    let rest = text[colon..].strip_prefix(": ")?;
    let first_name = run_length(rest.as_bytes(), |byte| is_word_byte(byte) || byte == b'.');
    if !rest[first_name..].starts_with('=') {
        return None;
    }
    let rest = crate::text::head(rest, MAX_HEADER_UNITS);
    let value = &rest[..run_length(rest.as_bytes(), |byte| !b"\n\r\"'\\`".contains(&byte))];
    let is_secret = |cookie: &str| {
        cookie.split_once('=').is_some_and(|(_, value)| {
            value.len() >= 12 && is_generated(value) && !is_reference(value)
        })
    };
    value.split(';').any(is_secret).then(|| range_of(value, text))
}

/// Returns a long key that stands as the user of an address, given the colon of `://`.
pub fn url_key(text: &str, colon: usize) -> Option<Range<usize>> {
    let rest = text[colon..].strip_prefix("://")?;
    let (key, rest) = rest.split_at(run_length(rest.as_bytes(), is_word_byte));
    (key.len() >= 24 && rest.starts_with('@') && is_generated(key)).then(|| range_of(key, text))
}

/// Returns the content of `<password>…</password>` and its like, given the end of the tag's name.
pub fn element(text: &str, name_end: usize) -> Option<Range<usize>> {
    let rest = text[name_end..].strip_prefix('>')?;
    let length = run_length(rest.as_bytes(), |byte| byte != b'<' && !byte.is_ascii_whitespace());
    (length >= 4 && rest[length..].starts_with("</") && !is_reference(rest))
        .then(|| name_end + 1..name_end + 1 + length)
}

/// Returns the quoted value in SQL's `IDENTIFIED BY '…'` and `PASSWORD '…'`, given the end of the
/// first word.
pub fn in_sql(text: &str, word_end: usize) -> Option<Range<usize>> {
    let rest = &text[word_end..];
    let rest = rest.strip_prefix(" BY").or(rest.strip_prefix(" by")).unwrap_or(rest);
    let quoted = rest.strip_prefix(' ').filter(|rest| rest.starts_with('\''))?;
    let (value, is_quoted) = value_at(text, offset_of(quoted, text));
    (is_quoted && value.len() >= 4 && !is_reference(&text[value.clone()])).then_some(value)
}
