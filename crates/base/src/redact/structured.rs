//! Secrets in configuration and tables, where the label is in another field or on another line.

use std::ops::Range;

use super::label::Label;
use super::spoken::is_random;
use super::value::{is_generated, is_reference, looks_chosen, offset_of, value_at};
use crate::text;

/// So far after a name may the field with its value open.
const REACH_UNITS: usize = 120;
const LONGEST_BLOCK_UNITS: usize = 20_000;
/// What may close the field that holds the name.
const NAME_ENDS: &[&str] = &["</name>", "</key>", "\\\"", "\"", "'"];
#[rustfmt::skip]
const VALUE_OPENINGS: &[&str] = &[
    "value:", "\"value\":", "\\\"value\\\":", "value=", "value =", "<value>", "<string>", "\"Value\":",
];
pub const MANIFEST_KIND: &str = "kind: Secret";

/// `name: DB_PASSWORD` and then `value: …`, in YAML, JSON or XML; `define('DB_PASSWORD', '…')`; and
/// the default of a variable.
pub fn value_of_name(text: &str, name_end: usize, label: Label) -> Option<Range<usize>> {
    let near = text::head(&text[name_end..], REACH_UNITS);
    let closed = NAME_ENDS.iter().find_map(|end| near.strip_prefix(end));
    let mut rest =
        closed.unwrap_or(near).trim_start_matches([',', ' ', '\t', '\r', '\n', '+', '-']);
    while let Some(more) = rest.strip_prefix("\\n") {
        rest = more.trim_start();
    }
    let opened = VALUE_OPENINGS.iter().find_map(|opening| rest.strip_prefix(opening));
    let default = || {
        let block = rest.strip_prefix('{').filter(|_| closed.is_some())?.split('}').next()?;
        block.split_once("default")?.1.trim_start().strip_prefix('=')
    };
    let fallback = || rest.strip_prefix("||").or(rest.strip_prefix("??"));
    let argument = || (closed?.starts_with(',') && rest.starts_with(['"', '\''])).then_some(rest);
    let is_sure = opened.is_some() || default().is_some();
    let start =
        opened.or_else(default).or_else(fallback).or_else(argument)?.trim_start_matches(' ');
    let (mut range, is_quoted) = value_at(text, offset_of(start, text));
    if let Some(tag) = text[range.clone()].find("</").filter(|_| !is_quoted) {
        range.end = range.start + tag;
    }
    let value = &text[range.clone()];
    let is_secret = match label {
        Label::Password if is_sure => value.len() >= 4,
        Label::Password => is_quoted && looks_chosen(value),
        Label::Key if is_sure => value.len() >= 8 && is_generated(value),
        Label::Key => is_quoted && is_random(value) && value.contains(char::is_uppercase),
    };
    (is_secret && !is_reference(value)).then_some(range)
}

/// The lines of YAML's `|` or `>-`, which stands at `start`.
pub fn block_scalar(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = text[start..].strip_prefix(['|', '>'])?.trim_start_matches(['-', '+', '\r']);
    let mut lines = text::head(rest.strip_prefix('\n')?, LONGEST_BLOCK_UNITS).lines();
    let first = lines.next().filter(|line| indent(line) > 0 && !is_reference(line.trim()))?;
    let last = lines.take_while(|line| indent(line) >= indent(first)).last().unwrap_or(first);
    Some(offset_of(first, text) + indent(first)..offset_of(last, text) + last.len())
}

/// Every value of a Kubernetes Secret, given the place of its `kind`.
pub fn in_manifest(text: &str, kind: usize) -> Vec<Range<usize>> {
    let before = text::tail(&text[..kind], LONGEST_BLOCK_UNITS);
    let start = ["\n---", "apiVersion:"].iter().filter_map(|mark| before.rfind(mark)).max();
    let start = start.map_or(kind, |start| offset_of(before, text) + start);
    let after = text::head(&text[kind..], LONGEST_BLOCK_UNITS);
    let end = ["\n---", "\nkind:", "apiVersion:"].iter().filter_map(|mark| after.find(mark)).min();
    let mut data_depth = None;
    let values = text[start..kind + end.unwrap_or(after.len())].lines().filter_map(|line| {
        // In a diff.
        let line = line.strip_prefix(['+', '-']).unwrap_or(line);
        data_depth = data_depth.filter(|depth| indent(line) > *depth);
        if ["data:", "stringData:"].contains(&line.trim()) {
            data_depth = Some(indent(line));
            return None;
        }
        let value =
            data_depth.map(|_| line.split_once(": ").map_or(line, |(_, value)| value).trim())?;
        let is_secret = value.len() >= 4 && !is_reference(value.trim_start_matches(['"', '\'']));
        is_secret.then(|| offset_of(value, text)..offset_of(value, text) + value.len())
    });
    values.collect()
}

/// The cells under a heading such as "password", given the heading's place.
pub fn in_column(text: &str, heading: usize) -> Vec<Range<usize>> {
    let lead = text::tail(&text[..heading], REACH_UNITS).rsplit('\n').next().unwrap_or_default();
    let column = lead.matches('|').count();
    let mut rows = text::head(&text[heading..], LONGEST_BLOCK_UNITS).lines().skip(1);
    if !rows.next().is_some_and(|rule| rule.contains("--")) {
        return Vec::new();
    }
    let cells =
        rows.map_while(|row| row.split('|').nth(column)).map(|cell| cell.trim_matches([' ', '`']));
    let secrets = cells.filter(|cell| !cell.contains(' ') && looks_chosen(cell));
    secrets.map(|cell| offset_of(cell, text)..offset_of(cell, text) + cell.len()).collect()
}

fn indent(line: &str) -> usize {
    // In a diff, a line opens with its sign.
    let unsigned =
        line.strip_prefix(['+', '-']).filter(|rest| rest.starts_with("  ")).unwrap_or(line);
    line.len() - unsigned.trim_start().len()
}
