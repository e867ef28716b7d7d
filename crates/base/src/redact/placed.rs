//! Secrets that only their place gives away: in SQL, a header, an XML element or an address.

use std::ops::Range;

use super::value::{is_generated, is_reference, looks_chosen, offset_of, value_at};
use super::{is_word_byte, run_length};

const LONGEST_FIELD_UNITS: usize = 40;
const LONGEST_HEADER_UNITS: usize = 4_096;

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

/// The password in Oracle's `jdbc:oracle:thin:user/password@host`, given the colon before the user.
pub fn oracle_password(text: &str, colon: usize) -> Option<Range<usize>> {
    text[..colon].ends_with(":thin").then_some(())?;
    let login = value_at(text, colon + 1).0;
    let (_, password) = text[login].split_once('@')?.0.split_once('/')?;
    let start = offset_of(password, text);
    (!password.is_empty() && !is_reference(password)).then(|| start..start + password.len())
}

/// The last field of `host:port:database:user:password`, given the colon before the port.
pub fn pgpass_password(text: &str, colon: usize) -> Option<Range<usize>> {
    let rest = &text.as_bytes()[colon + 1..];
    let port = run_length(rest, |byte| byte.is_ascii_digit());
    (port >= 4 && rest.get(port) == Some(&b':')).then_some(())?;
    let line = crate::text::head(&text[colon..], LONGEST_HEADER_UNITS).lines().next()?;
    let [_, _, database, user, password] = line.splitn(5, ':').collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_name = |name: &str| {
        name == "*" || (name.starts_with(char::is_alphabetic) && name.bytes().all(is_word_byte))
    };
    let start = offset_of(password, text);
    (is_name(database) && is_name(user) && !password.contains(' ') && looks_chosen(password))
        .then(|| start..start + password.len())
}

/// In a connection string a value may hold spaces, and runs to the next semicolon.
pub fn end_of_connection_field(text: &str, value: Range<usize>) -> usize {
    let rest = crate::text::head(&text[value.end..], LONGEST_FIELD_UNITS);
    let more = rest.split_once(';').map(|(more, _)| more);
    value.end + more.filter(|more| !more.contains(['\n', '"', '\'', '='])).map_or(0, str::len)
}

/// A Telegram bot's token, given its colon: `123456789:AA…`.
pub fn bot_token(text: &str, colon: usize) -> Option<Range<usize>> {
    let length = run_length(text[colon..].strip_prefix(":AA")?.as_bytes(), is_word_byte);
    let digits = text[..colon].bytes().rev().take_while(u8::is_ascii_digit).count();
    (length >= 30 && digits >= 8).then(|| colon + 1..colon + 3 + length)
}

/// All the cookies of a header, given its colon.
pub fn cookies(text: &str, colon: usize) -> Option<Range<usize>> {
    let name = text.as_bytes()[..colon].last_chunk::<6>()?;
    let rest = text[colon..].strip_prefix(": ").filter(|_| name.eq_ignore_ascii_case(b"cookie"))?;
    let first_name = run_length(rest.as_bytes(), |byte| is_word_byte(byte) || byte == b'.');
    let rest = crate::text::head(
        Some(rest).filter(|_| rest[first_name..].starts_with('='))?,
        LONGEST_HEADER_UNITS,
    );
    let value = &rest[..run_length(rest.as_bytes(), |byte| !b"\n\r\"'\\`".contains(&byte))];
    let is_secret = |cookie: &str| {
        cookie.split_once('=').is_some_and(|(_, value)| {
            value.len() >= 12 && is_generated(value) && !is_reference(value)
        })
    };
    value.split(';').any(is_secret).then(|| colon + 2..colon + 2 + value.len())
}

/// A long key that stands as the user of an address, given the colon of `://`.
pub fn url_key(text: &str, colon: usize) -> Option<Range<usize>> {
    let rest = text[colon..].strip_prefix("://")?;
    let length = run_length(rest.as_bytes(), is_word_byte);
    (length >= 24 && rest[length..].starts_with('@') && is_generated(&rest[..length]))
        .then(|| colon + 3..colon + 3 + length)
}

/// The content of `<password>…</password>` and its like, given the end of the opening tag's name.
pub fn element(text: &str, name_end: usize) -> Option<Range<usize>> {
    let rest = text[name_end..].strip_prefix('>')?;
    let length = run_length(rest.as_bytes(), |byte| byte != b'<' && !byte.is_ascii_whitespace());
    (length >= 4 && rest[length..].starts_with("</") && !is_reference(rest))
        .then(|| name_end + 1..name_end + 1 + length)
}

/// The quoted value in SQL's `IDENTIFIED BY '…'` and `PASSWORD '…'`, given the end of the first word.
pub fn in_sql(text: &str, word_end: usize) -> Option<Range<usize>> {
    let rest = &text[word_end..];
    let rest = rest
        .strip_prefix(" BY")
        .or(rest.strip_prefix(" by"))
        .unwrap_or(rest)
        .strip_prefix(' ')
        .filter(|rest| rest.starts_with('\''))?;
    let (value, is_quoted) = value_at(text, text.len() - rest.len());
    (is_quoted && value.len() >= 4 && !is_reference(&text[value.clone()])).then_some(value)
}
