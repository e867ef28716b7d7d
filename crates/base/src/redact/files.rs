//! Some files are secret as a whole, so only their path is logged. This module knows them by name,
//! and finds where a diff or a search quotes them.

use std::ops::Range;

use super::value::{offset_of, range_of};

const NAMES: &[&str] = &[
    ".env",
    ".envrc",
    ".dev.vars",
    ".my.cnf",
    ".netrc",
    ".vault-token",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".credentials.json",
    "credentials.json",
    "credentials.toml",
    "secrets.json",
    "secrets.yaml",
    "secrets.yml",
    "secrets.toml",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const SUFFIXES: &[&str] = &[
    ".env",
    ".pem",
    ".key",
    ".p12",
    ".pfx",
    ".p8",
    ".ppk",
    ".jks",
    ".keystore",
    ".tfstate",
    "secrets.tfvars",
    ".aws/credentials",
    ".docker/config.json",
    ".kube/config",
    "gh/hosts.yml",
    "/environ",
];
const TEMPLATE_SUFFIXES: &[&str] = &[".example", ".sample", ".template", ".dist"];

/// This allocates nothing, because it is asked of each line of a search's output.
pub fn is_secret_file(path: &str) -> bool {
    // Git names a file of a commit as `HEAD:.env`.
    let name = path.rsplit(['/', '\\', ':']).next().unwrap_or(path).trim_end_matches('*');
    let is = |other: &&str| name.eq_ignore_ascii_case(other);
    let is_variant = super::starts_ignoring_case(name.as_bytes(), ".env.")
        && !TEMPLATE_SUFFIXES.iter().any(|suffix| ends_with(name, suffix));
    let is_source_code = ["process.env", "import.meta.env"].iter().any(is);
    // Docker and Kubernetes mount each secret as a file.
    let is_mounted = path.trim_start_matches("/var").starts_with("/run/secrets/");
    NAMES.iter().any(is)
        || is_variant
        || is_mounted
        || (!is_source_code && SUFFIXES.iter().any(|suffix| ends_with(path, suffix)))
}

/// Returns whether a file has the name of a secret, such as `token` or `db_password.txt`.
pub fn is_named_as_secret(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let name = name.trim_start_matches('.').trim_end_matches(".txt");
    !name.contains('.') && super::is_secret_name(name)
}

/// Compares without regard to case or to the kind of slash.
fn ends_with(path: &str, suffix: &str) -> bool {
    let plain = |byte: u8| if byte == b'\\' { b'/' } else { byte.to_ascii_lowercase() };
    path.bytes().rev().map(plain).take(suffix.len()).eq(suffix.bytes().rev())
}

/// Returns the changes to each secret file in a unified diff, in order.
pub fn in_diffs(text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for start in memchr::memchr_iter(b'+', text.as_bytes()) {
        let (before, rest) = text.split_at(start);
        if !rest.starts_with("+++ ") || !(before.is_empty() || before.ends_with('\n')) {
            continue;
        }
        let mut lines = rest.lines();
        // A file that was deleted is named only on the line before.
        let old = before.lines().next_back().filter(|line| line.starts_with("--- "));
        let names_secret_file = |heading: &str| {
            is_secret_file(heading[4..].split('\t').next().unwrap_or_default().trim_matches('"'))
        };
        if !lines.next().into_iter().chain(old).any(names_secret_file) {
            continue;
        }
        let is_change = |line: &&str| {
            let is_heading = line.starts_with("--- ") || line.starts_with("+++ ");
            // With `--word-diff`, a line has no sign.
            let is_setting = line.split(' ').next().is_some_and(|first| first.contains('='));
            !is_heading
                && (line.is_empty() || is_setting || line.starts_with([' ', '+', '-', '@', '\\']))
        };
        let mut changes = lines.take_while(is_change).filter(|line| !line.is_empty());
        if let Some(first) = changes.next() {
            let last = changes.last().unwrap_or(first);
            found.push(offset_of(first, text)..range_of(last, text).end);
        }
    }
    found
}

/// Returns what a search quotes from secret files, in order. A quotation stands after `path:`, or
/// under the path as a heading.
pub fn in_search_results(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut is_under_heading = false;
    for line in text.lines() {
        let number = line.trim_start().trim_start_matches("Line ").trim_start_matches('L');
        let after_number = number.trim_start_matches(|digit: char| digit.is_ascii_digit());
        if is_under_heading && after_number != number && after_number.starts_with([':', '-']) {
            found.push(range_of(line, text));
            continue;
        }
        let line = line.strip_prefix("File: ").unwrap_or(line);
        let (path, quoted) = line.split_once(':').unwrap_or((line, ""));
        let is_secret = is_secret_file(path);
        is_under_heading = is_secret && quoted.is_empty();
        // A message about the file has a space after the colon.
        if is_secret && !quoted.is_empty() && !quoted.starts_with(' ') {
            found.push(range_of(quoted, text));
        } else if let Some(context) = after_context_mark(line) {
            found.push(range_of(context, text));
        }
    }
    found
}

/// Grep writes the lines around a match as `.env-12-text`, or `.env-text`.
fn after_context_mark(line: &str) -> Option<&str> {
    if !line.contains('=') {
        return None;
    }
    let first_word = line.split([' ', ':', '=']).next()?;
    let mut marks = first_word.match_indices('-').map(|(mark, _)| mark).take(8);
    let mark = marks.find(|mark| is_secret_file(&line[..*mark]))?;
    Some(&line[mark + 1..])
}
