//! Finds secrets in configuration and tables, where the label is in another field or line.

use std::ops::Range;

use super::label::Label;
use super::sentences::is_random;
use super::value::{
    is_generated, is_reference, looks_like_password, offset_of, range_of, value_at,
};
use crate::text;

/// The field with a name's value opens at most this far after the name.
const MAX_DISTANCE_UNITS: usize = 120;
const MAX_BLOCK_UNITS: usize = 20_000;
/// One of these may close the field that holds the name.
const NAME_ENDS: &[&str] = &["</name>", "</key>", "\\\"", "\"", "'"];
#[rustfmt::skip]
const VALUE_OPENINGS: &[&str] = &[
    "value:", "\"value\":", "\\\"value\\\":", "value=", "value =", "<value>", "<string>", "\"Value\":",
];

/// Reads `name: DB_PASSWORD` followed by `value: …` in YAML, JSON or XML. It also reads
/// `define('DB_PASSWORD', '…')`, and the default of a variable.
pub fn value_of_name(text: &str, name_end: usize, label: Label) -> Option<Range<usize>> {
    let near = text::head(&text[name_end..], MAX_DISTANCE_UNITS);
    let closed = NAME_ENDS.iter().find_map(|end| near.strip_prefix(end));
    let mut rest =
        closed.unwrap_or(near).trim_start_matches([',', ' ', '\t', '\r', '\n', '+', '-']);
    while let Some(more) = rest.strip_prefix("\\n") {
        rest = more.trim_start();
    }
    let opened = VALUE_OPENINGS.iter().find_map(|opening| rest.strip_prefix(opening));
    let default = if closed.is_some() { default_in_block(rest) } else { None };
    let is_sure = opened.is_some() || default.is_some();
    let is_argument =
        closed.is_some_and(|after| after.starts_with(',')) && rest.starts_with(['"', '\'']);
    let fallback = rest.strip_prefix("||").or(rest.strip_prefix("??"));
    let start = if is_argument && !is_sure { rest } else { opened.or(default).or(fallback)? };
    let start = start.trim_start_matches(' ');
    let (mut range, is_quoted) = value_at(text, offset_of(start, text));
    if !is_quoted && let Some(tag) = text[range.clone()].find("</") {
        range.end = range.start + tag;
    }
    let value = &text[range.clone()];
    let is_secret = match label {
        Label::Password if is_sure => value.len() >= 4,
        Label::Password => is_quoted && looks_like_password(value),
        Label::Key if is_sure => value.len() >= 8 && is_generated(value),
        Label::Key => is_quoted && is_random(value) && value.contains(char::is_uppercase),
    };
    (is_secret && !is_reference(value)).then_some(range)
}

/// Returns what follows `default =` in a block such as Terraform's `{ default = "…" }`.
fn default_in_block(text: &str) -> Option<&str> {
    let block = text.strip_prefix('{')?.split('}').next()?;
    block.split_once("default")?.1.trim_start().strip_prefix('=')
}

/// Returns the end of a line that is one setting, as in a `.properties` file, whose value may hold
/// commas and semicolons. `name` and `value` are offsets within those two parts.
pub fn end_of_setting(text: &str, name: usize, value: usize) -> Option<usize> {
    let lead = text::tail(&text[..name], MAX_DISTANCE_UNITS).rsplit('\n').next()?;
    let lead = lead.trim_start().trim_start_matches("export ");
    let rest = text::head(&text[value..], MAX_DISTANCE_UNITS).lines().next()?;
    let rest = rest.trim_end_matches([' ', ',', ';']);
    let opens_line = lead.bytes().all(|byte| super::is_word_byte(byte) || byte == b'.');
    let is_one_word = rest.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'=');
    (opens_line && is_one_word).then_some(value + rest.len())
}

/// Returns the lines below YAML's `|` or `>-`, which stands at `start`.
pub fn block_scalar(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text[start..].strip_prefix(['|', '>'])?.trim_start_matches(['-', '+', '\r']);
    let mut lines = text::head(rest.strip_prefix('\n')?, MAX_BLOCK_UNITS).lines();
    let first = lines.next().filter(|line| indent(line) > 0 && !is_reference(line.trim()))?;
    let last = lines.take_while(|line| indent(line) >= indent(first)).last().unwrap_or(first);
    Some(offset_of(first, text) + indent(first)..range_of(last, text).end)
}

/// Returns every value of a Kubernetes Secret, given the offset of its `kind`.
pub fn in_manifest(text: &str, kind: usize) -> Vec<Range<usize>> {
    let before = text::tail(&text[..kind], MAX_BLOCK_UNITS);
    let start = ["\n---", "apiVersion:"].iter().filter_map(|mark| before.rfind(mark)).max();
    let start = start.map_or(kind, |start| offset_of(before, text) + start);
    let after = text::head(&text[kind..], MAX_BLOCK_UNITS);
    let end = ["\n---", "\nkind:", "apiVersion:"].iter().filter_map(|mark| after.find(mark)).min();
    let mut data_depth = None;
    let mut values = Vec::new();
    for line in text[start..kind + end.unwrap_or(after.len())].lines() {
        // In a diff, a line opens with its sign.
        let line = line.strip_prefix(['+', '-']).unwrap_or(line);
        data_depth = data_depth.filter(|depth| indent(line) > *depth);
        if ["data:", "stringData:"].contains(&line.trim()) {
            data_depth = Some(indent(line));
        } else if data_depth.is_some() {
            let value = line.split_once(": ").map_or(line, |(_, value)| value).trim();
            if value.len() >= 4 && !is_reference(value.trim_start_matches(['"', '\''])) {
                values.push(range_of(value, text));
            }
        }
    }
    values
}

/// A database's table may centre a heading, and have no bar before its first column.
pub fn is_in_cell(text: &str, word: Range<usize>) -> bool {
    text[..word.start].trim_end_matches(' ').ends_with('|')
        || text[word.end..].trim_start_matches(' ').starts_with("| ")
}

/// Returns the cells under a heading such as "password", given the heading's offset.
pub fn in_column(text: &str, heading: usize) -> Vec<Range<usize>> {
    let lead =
        text::tail(&text[..heading], MAX_DISTANCE_UNITS).rsplit('\n').next().unwrap_or_default();
    let column = lead.matches('|').count();
    let mut rows = text::head(&text[heading..], MAX_BLOCK_UNITS).lines().skip(1);
    if !rows.next().is_some_and(|rule| rule.contains("--")) {
        return Vec::new();
    }
    let cells =
        rows.map_while(|row| row.split('|').nth(column)).map(|cell| cell.trim_matches([' ', '`']));
    let secrets = cells.filter(|cell| !cell.contains(' ') && looks_like_password(cell));
    secrets.map(|cell| range_of(cell, text)).collect()
}

fn indent(line: &str) -> usize {
    // In a diff, a line opens with its sign.
    let unsigned =
        line.strip_prefix(['+', '-']).filter(|rest| rest.starts_with("  ")).unwrap_or(line);
    line.len() - unsigned.trim_start().len()
}
