//! Secrets that only their place gives away: in a command, a header, an XML element or an address.

use std::ops::Range;

use super::labelled::{is_generated, is_reference, value_at};
use super::{is_word_byte, run_length};

const LONGEST_HEADER_UNITS: usize = 4_096;

/// The value of `mysql -pVALUE` or `sshpass -p VALUE`, given the place of that `p`.
pub fn after_p_flag(text: &str, flag: usize) -> Option<Range<usize>> {
    let command = crate::text::tail(text[..flag].strip_suffix(" -")?, 200)
        .rsplit(['\n', '|', ';', '&'])
        .next()?;
    let runs = |programs: &[&str]| programs.iter().any(|program| command.contains(program));
    let value = match text[flag..].strip_prefix('p')?.starts_with(' ') {
        true if command.ends_with("sshpass") || runs(&["docker login"]) => {
            value_at(text, flag + 2).0
        }
        false if runs(&["mysql", "mariadb"]) => value_at(text, flag + 1).0,
        _ => return None,
    };
    (value.len() >= 4 && !is_reference(&text[value.clone()])).then_some(value)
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
