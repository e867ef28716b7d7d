//! Finds the values in an output that is known to hold secrets, so that a repeat is recognized.
//!
//! Each value found here is removed from all that follows in the session. So a host, a path or a
//! word such as "postgres" must not be taken for one.

use super::label::is_secret_name;
use super::value::{is_reference, looks_like_password};
use super::{MARK, is_word_byte, run_length};
use crate::text;

pub const MIN_VALUE: usize = 6;
const MIN_KEY_BYTES: usize = 10;
const SEARCHED_UNITS: usize = 64 << 10;
/// In a longer output, a word with no name before it is seldom the secret.
const FEW_LINES: usize = 8;
/// A secret store gives its answer under one of these.
const VALUE_FIELDS: &[&str] = &["value", "Value", "Plaintext"];
/// These are the passwords of test setups, and ordinary words everywhere else.
#[rustfmt::skip]
const COMMON_WORDS: &[&str] = &[
    "changeme", "database", "default", "development", "disabled", "docker", "enabled", "example", "hidden",
    "localhost", "mariadb", "minioadmin", "missing", "mongodb", "optional", "postgres", "postgresql",
    "present", "production", "rabbitmq", "redacted", "required", "secret", "sensitive", "staging", "string",
    "testing", "undefined", "unknown",
];

/// `is_asked_for` says that the command named a secret, so that a value may stand without a name.
pub fn printed_values(output: &str, is_asked_for: bool) -> Vec<&str> {
    let output = text::head(output, SEARCHED_UNITS);
    let lines = output.lines().map(without_line_number);
    let lines: Vec<&str> =
        lines.filter(|line| !line.is_empty() && !line.starts_with("Exit code")).collect();
    let mut values = Vec::from_iter(super::secrets(output).into_iter().map(|range| &output[range]));
    for line in &lines {
        add_named_values(line, is_asked_for, &mut values);
    }
    if is_asked_for && lines.len() <= FEW_LINES {
        let words = lines.iter().flat_map(|line| line.split_whitespace());
        let words = words.map(|word| word.trim_matches(['"', '\'', ',']));
        values.extend(words.filter(|word| looks_like_password(word)));
        // A password manager gives the password first, and then its notes.
        if let Some(first) = lines.first()
            && (lines.len() == 1 || !first.contains(' '))
            // `NAME=value` has been read above.
            && !first.split_once('=').is_some_and(|(name, _)| is_secret_name(name))
        {
            values.push(first.trim_matches('"'));
        }
    }
    values.retain(|value| may_be_secret(value));
    values
}

/// Returns the values that look like keys, whatever their names. The output must be that of a
/// store of secrets.
pub fn assigned_keys(output: &str) -> Vec<&str> {
    let output = text::head(output, SEARCHED_UNITS);
    let mut keys = Vec::new();
    for (separator, _) in output.match_indices(['=', ':']) {
        let value = output[separator + 1..].trim_start_matches([' ', '"', '\'']);
        let (key, rest) =
            value.split_at(value.bytes().take_while(u8::is_ascii_alphanumeric).count());
        let is_whole =
            rest.chars().next().is_none_or(|next| next.is_whitespace() || "\"',".contains(next));
        let is_mixed = key.contains(char::is_numeric) && key.contains(char::is_alphabetic);
        if key.len() >= MIN_KEY_BYTES && is_whole && is_mixed {
            keys.push(key);
        }
    }
    keys
}

/// A tool that reads a file puts a number before each line.
fn without_line_number(line: &str) -> &str {
    match line.trim().split_once(['\t', '→']) {
        Some((number, rest)) if number.parse::<u32>().is_ok() => rest.trim(),
        _ => line.trim(),
    }
}

/// Reads `NAME=value`, `"name": "value"`, and a row of a table.
fn add_named_values<'a>(line: &'a str, is_asked_for: bool, values: &mut Vec<&'a str>) {
    let mut rest = line;
    while let Some(start) = rest.find(|first: char| first.is_ascii_alphabetic()) {
        let (name, after) =
            rest[start..].split_at(run_length(&rest.as_bytes()[start..], is_word_byte));
        rest = after;
        let value = after.trim_start_matches(['\\', '"', '\'', ':', '=', ' ', '\t', '│', '|']);
        let separator = &after[..after.len() - value.len()];
        if !separator.contains([':', '=', '\t', '│', '|']) && !separator.contains("  ") {
            continue;
        }
        let is_answer = is_asked_for && VALUE_FIELDS.contains(&name);
        if !is_answer && !is_secret_name(name) {
            continue;
        }
        let end = match separator.chars().last() {
            Some(quote @ ('"' | '\'')) => value.find(quote),
            _ => value.find(char::is_whitespace),
        };
        let end = end.unwrap_or(value.len());
        values.push(value[..end].trim_end_matches('\\'));
        // An object may hold further names.
        rest = if value.starts_with('{') { value } else { &value[end..] };
    }
}

fn may_be_secret(value: &str) -> bool {
    let is_place =
        value.contains("://") || value.starts_with('/') && value.contains(['.', '_', '-']);
    let is_short_number = value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit());
    // What a program printed has been expanded, so a `$` is part of it.
    let is_placeholder =
        is_reference(value) && !value.starts_with(['$', '%']) || value.contains("${");
    value.len() >= MIN_VALUE
        && value.contains(char::is_alphanumeric)
        && !(is_place || is_short_number || is_placeholder || value.contains(MARK))
        && !COMMON_WORDS.iter().any(|word| value.eq_ignore_ascii_case(word))
}
