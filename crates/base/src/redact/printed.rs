//! The values in an output that is known to hold secrets, so that they can be known again.
//!
//! Each value found here is removed from all that follows in the session. So a host, a path or a
//! word such as "postgres" must not be taken for one.

use super::label::is_secret_name;
use super::value::{is_reference, looks_chosen};
use super::{MARK, is_word_byte, run_length};
use crate::text;

pub const SHORTEST_VALUE: usize = 6;
const SHORTEST_KEY: usize = 10;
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
    let mut values: Vec<&str> = super::secrets(output).into_iter().map(|it| &output[it]).collect();
    for line in &lines {
        add_named_values(line, is_asked_for, &mut values);
    }
    if is_asked_for && lines.len() <= FEW_LINES {
        let words = lines.iter().flat_map(|line| line.split_whitespace());
        let words = words.map(|word| word.trim_matches(['"', '\'', ',']));
        values.extend(words.filter(|word| looks_chosen(word)));
        // A password manager gives the password first, and then its notes.
        let answer = lines.first().filter(|line| lines.len() == 1 || !line.contains(' '));
        // `NAME=value` has been read above.
        let is_named = |line: &&&str| line.split_once('=').is_some_and(|it| is_secret_name(it.0));
        values.extend(answer.filter(|line| !is_named(line)).map(|line| line.trim_matches('"')));
    }
    values.retain(|value| may_be_secret(value));
    values
}

/// The values that look like keys, whatever their names, for an output that is a store of secrets.
pub fn assigned_keys(output: &str) -> Vec<&str> {
    let output = text::head(output, SEARCHED_UNITS);
    let mut keys = Vec::new();
    for (joint, _) in output.match_indices(['=', ':']) {
        let value = output[joint + 1..].trim_start_matches([' ', '"', '\'']);
        let (key, rest) =
            value.split_at(value.bytes().take_while(u8::is_ascii_alphanumeric).count());
        let is_whole =
            rest.chars().next().is_none_or(|next| next.is_whitespace() || "\"',".contains(next));
        let is_mixed = key.contains(char::is_numeric) && key.contains(char::is_alphabetic);
        if key.len() >= SHORTEST_KEY && is_whole && is_mixed {
            keys.push(key);
        }
    }
    keys
}

/// A tool that reads a file puts a number before each line.
fn without_line_number(line: &str) -> &str {
    let numbered = line.trim().split_once(['\t', '→']);
    numbered.filter(|(number, _)| number.parse::<u32>().is_ok()).map_or(line, |it| it.1).trim()
}

/// `NAME=value`, `"name": "value"`, and a row of a table.
fn add_named_values<'a>(line: &'a str, is_asked_for: bool, values: &mut Vec<&'a str>) {
    let mut rest = line;
    while let Some(start) = rest.find(|first: char| first.is_ascii_alphabetic()) {
        let (name, after) =
            rest[start..].split_at(run_length(&rest.as_bytes()[start..], is_word_byte));
        rest = after;
        let value = after.trim_start_matches(['\\', '"', '\'', ':', '=', ' ', '\t', '│', '|']);
        let joint = &after[..after.len() - value.len()];
        if !joint.contains([':', '=', '\t', '│', '|']) && !joint.contains("  ") {
            continue;
        }
        let is_answer = is_asked_for && VALUE_FIELDS.contains(&name);
        if !is_answer && !is_secret_name(name) {
            continue;
        }
        let end = match joint.chars().last() {
            Some(quote @ ('"' | '\'')) => value.find(quote),
            _ => value.find(char::is_whitespace),
        };
        values.push(value[..end.unwrap_or(value.len())].trim_end_matches('\\'));
        rest = &value[if value.starts_with('{') { 0 } else { end.unwrap_or(value.len()) }..];
    }
}

fn may_be_secret(value: &str) -> bool {
    let is_place =
        value.contains("://") || value.starts_with('/') && value.contains(['.', '_', '-']);
    let is_short_number = value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit());
    // What a program printed has been expanded, so a `$` is part of it.
    let is_placeholder =
        is_reference(value) && !value.starts_with(['$', '%']) || value.contains("${");
    value.len() >= SHORTEST_VALUE
        && value.contains(char::is_alphanumeric)
        && !(is_place || is_short_number || is_placeholder || value.contains(MARK))
        && !COMMON_WORDS.iter().any(|word| value.eq_ignore_ascii_case(word))
}
