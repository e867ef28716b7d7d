//! Removes secrets from text before it is stored.
//!
//! This is one pass over the bytes, because compiling regular expressions would cost a hook more
//! than all its other work. Only ASCII letters join words, so a key inside Chinese text is found.

#[cfg(test)]
mod awkward;
mod commands;
pub mod doubt;
mod files;
#[cfg(test)]
mod kinds;
mod label;
mod labelled;
mod placed;
mod prefixed;
mod printed;
mod spoken;
mod structured;
mod value;

use std::borrow::Cow;
use std::ops::Range;

pub use files::{in_diffs, in_search_results, is_named_as_secret, is_secret_file};
pub use label::is_secret_name;
pub use printed::{SHORTEST_VALUE, assigned_keys, printed_values};

use crate::text::{ByteSet, alphanumeric_and};

const MARK: &str = "[REDACTED]";
/// A little more than Layer 3 keeps.
const END_UNITS: usize = 500;
const MARGIN_UNITS: usize = 10_000;

/// `inspect` has a case for each of these bytes.
const MAY_ANNOUNCE: ByteSet = alphanumeric_and(b"<-:\\\xe4\xe5\xe6\xe7\xe8\xe9");
const IN_WORD: ByteSet = alphanumeric_and(b"_-");

pub fn redact(text: &str) -> Cow<'_, str> {
    without(text, secrets(text))
}

/// `secrets` are in the order of their starts.
pub fn without(text: &str, secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    if secrets.is_empty() {
        return text.into();
    }
    let (mut clean, mut copied) = (String::new(), 0);
    for secret in secrets {
        // Two finds may overlap, and are then one.
        if secret.start >= copied {
            clean.push_str(&text[copied..secret.start]);
            clean.push_str(MARK);
        }
        copied = copied.max(secret.end);
    }
    (clean + &text[copied..]).into()
}

/// In the order of their starts.
fn secrets(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let mut found = in_diffs(text);
    let mut position = 0;
    while position < text.len() {
        position += run_length(&bytes[position..], |byte| !MAY_ANNOUNCE[usize::from(byte)]);
        if position == text.len() {
            break;
        }
        let (secret, next) = inspect(text, position, &mut found);
        // What lies between a label and its value may announce another secret, so only a value that
        // follows at once is passed over.
        position =
            secret.as_ref().filter(|it| it.start <= next + 4).map_or(next, |it| it.end.max(next));
        found.extend(secret);
    }
    found.sort_by_key(|secret| secret.start);
    found
}

/// For a text of which only the first and last few hundred characters are kept. Its middle lines may be left out.
pub fn ends(text: &str) -> String {
    ends_of_length(text, END_UNITS)
}

/// The same where `units` of each end are needed.
pub fn ends_of_length(text: &str, units: usize) -> String {
    // Only a block hides what lies far from the place that announces it.
    let has_block = || {
        let bytes = text.as_bytes();
        let has = |mark: &&str| memchr::memmem::find(bytes, mark.as_bytes()).is_some();
        ["-----BEGIN", structured::MANIFEST_KIND].iter().any(has)
            || memchr::memchr_iter(b'<', bytes)
                .any(|start| starts_ignoring_case(&bytes[start..], "<private>"))
    };
    // Each end grows to whole lines, or by more than any label and value take.
    let (head, tail) =
        (crate::text::head(text, units).len(), text.len() - crate::text::tail(text, units).len());
    let after = crate::text::head(&text[head..], MARGIN_UNITS);
    let before = crate::text::tail(&text[..tail], MARGIN_UNITS);
    let head_end = head + after.find('\n').unwrap_or(after.len());
    // A label may stand on the line before its value.
    let line_start = before.rmatch_indices('\n').nth(1).map_or(0, |(start, _)| start);
    let tail_start = tail - before.len() + line_start;
    if head_end >= tail_start || has_block() {
        return redact(text).into_owned();
    }
    let joint = if text[tail_start..].starts_with('\n') { "\n…" } else { "\n…\n" };
    [&redact(&text[..head_end]), joint, &redact(&text[tail_start..])].concat()
}

/// The secret that is announced at `start`, if any, and where to look next. What announces several
/// adds them to `found`.
#[inline(always)]
fn inspect(
    text: &str,
    start: usize,
    found: &mut Vec<Range<usize>>,
) -> (Option<Range<usize>>, usize) {
    let bytes = text.as_bytes();
    match bytes[start] {
        byte if byte.is_ascii_alphanumeric() => {
            let end = start + run_length(&bytes[start..], is_word_byte);
            (prefixed::find(text, start..end).or_else(|| after_word(text, start..end, found)), end)
        }
        b'<' => (private_block(text, start), start + 1),
        b'-' if bytes[start..].starts_with(b"-----BEGIN") => (key_block(text, start), start + 10),
        b'-' if bytes[..start].ends_with(b" ") => {
            let dashes = 1 + usize::from(bytes.get(start + 1) == Some(&b'-'));
            (commands::after_flag(text, start + dashes), start + 1)
        }
        b':' if bytes[start..].starts_with(b": Secret") && bytes[..start].ends_with(b"kind") => {
            found.extend(structured::in_manifest(text, start));
            (None, start + 1)
        }
        b':' => {
            let secret = placed::url_password(text, start)
                .or_else(|| placed::url_key(text, start))
                .or_else(|| placed::oracle_password(text, start))
                .or_else(|| placed::pgpass_password(text, start))
                .or_else(|| placed::bot_token(text, start))
                .or_else(|| placed::cookies(text, start));
            (secret, start + 1)
        }
        // In JSON or a shell string, `\n` ends a word although `n` is a letter.
        b'\\' if matches!(bytes.get(start + 1), Some(b'n' | b'r' | b't')) => (None, start + 2),
        0xe4..=0xe9 => {
            if bytes[..start].ends_with(b"| ") && text[start..].starts_with("密码") {
                found.extend(structured::in_column(text, start));
            }
            (labelled::after_chinese_label(text, start), start + 3)
        }
        _ => (None, start + 1),
    }
}

#[inline]
fn after_word(
    text: &str,
    word: Range<usize>,
    found: &mut Vec<Range<usize>>,
) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let is_given_value = matches!(bytes.get(word.end), Some(b'=' | b':'));
    let of_variable = || is_given_value.then(|| labelled::after_variable(text, word.clone()))?;
    if !label::may_be_label(&bytes[word.clone()]) {
        return of_variable();
    }
    if bytes[..word.start].ends_with(b"| ") && label::Label::of(&text[word.clone()]).is_some() {
        found.extend(structured::in_column(text, word.start));
    }
    labelled::after_word(text, word.clone()).or_else(of_variable)
}

/// What stands in each `<private>` block that is closed.
pub fn private_texts(text: &str) -> Vec<&str> {
    let (mut texts, mut done) = (Vec::new(), 0);
    for start in memchr::memchr_iter(b'<', text.as_bytes()) {
        let Some(block) = (start >= done).then(|| private_block(text, start)).flatten() else {
            continue;
        };
        done = block.end;
        let inside = text[start + "<private>".len()..block.end].rsplit_once("</");
        texts.extend(inside.map(|(inside, _)| inside));
    }
    texts
}

/// A block that is never closed runs to the end: what follows was meant to be private.
fn private_block(text: &str, start: usize) -> Option<Range<usize>> {
    let is_at =
        |position: usize, tag: &str| starts_ignoring_case(&text.as_bytes()[position..], tag);
    if !is_at(start, "<private>") {
        return None;
    }
    let mut depth = 0;
    for position in
        memchr::memchr_iter(b'<', &text.as_bytes()[start..]).map(|offset| start + offset)
    {
        depth += i32::from(is_at(position, "<private>")) - i32::from(is_at(position, "</private>"));
        if depth == 0 {
            return Some(start..position + "</private>".len());
        }
    }
    Some(start..text.len())
}

fn key_block(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    if !crate::text::head(rest, 50).contains("PRIVATE KEY") {
        return None;
    }
    let end = rest
        .find("-----END")
        .and_then(|footer| Some(footer + 8 + rest[footer + 8..].find("-----")? + 5));
    Some(start..start + end.unwrap_or(rest.len()))
}

fn is_word_byte(byte: u8) -> bool {
    IN_WORD[usize::from(byte)]
}

fn run_length(bytes: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !belongs(byte)).unwrap_or(bytes.len())
}

fn starts_ignoring_case(bytes: &[u8], prefix: &str) -> bool {
    bytes.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_removed_and_their_surroundings_kept() {
        let key = ["sk-ant-", "api03-Zk81mQx7Lw2Rt5Yb9Nc4"].concat();
        for (template, secret) in [
            ("我的密钥是{}，别泄露", key.as_str()),
            ("{\"text\":\"line\\n{}\"}", &key),
            ("export DB_PASSWORD={} && make", "hunter"),
            ("password: \"{}\"", "correct horse battery"),
            ("the password is {} for now", "Tr0ub4dor&3"),
            ("数据库密码是{}，请保密", "s3cretpw"),
            ("plans/2026-12-01-old_{}.md", &key),
            ("密码：{}", "opensesame"),
            ("{\"apiKey\": \"{}\"}", "9f8a7b6c5d4e3f2a"),
            ("{\\\"client_secret\\\":\\\"{}\\\"}", "9f8a7b6c5d4e3f2a"),
            ("aws_secret_access_key = {}", "wJa1rXUtnFEMI/K7MDENG/bPxRfiCYzzzzzzKEY"),
            ("postgres://app:{}@db.example.com/shop", "p@ss:w0rd"),
            ("https://example.com/a?access_token={}&page=2", "a1b2c3d4e5f6g7h8"),
            ("https://maps.example.com/a?key={}&page=2", "a1b2c3d4e5f6g7h8i9j0"),
            ("curl -H 'Authorization: Bearer {}' host", "abc123def456ghi789"),
            ("Authorization: Basic {}", "dXNlcjpwYXNzd29yZA=="),
            ("curl -u admin:{} host", "letmein"),
            ("deploy --token {} --force", "a1b2c3d4e5f6"),
            ("STRIPE_KEY={}", "a1b2c3d4e5f6g7h8"),
            ("a {} b", "<private>salary <private>x</private> 90k</PRIVATE>"),
            ("a {}", "<private>never closed"),
            ("a {} b", "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n-----END RSA PRIVATE KEY-----"),
        ] {
            assert_eq!(redact(&template.replace("{}", secret)), template.replace("{}", MARK));
        }
    }

    #[test]
    fn ordinary_text_and_code_survive() {
        for text in [
            "commit 9f8e7d6c5b4a39281706f5e4d3c2b1a098765432 in 035d60c4-c980-4c0a-baca-570ea9af431d",
            "/srv/task-runner/sk-learn-compatible-estimators/token.rs:12: error",
            "let token = lexer.next_token(); password: String, secret: Option<Secret2>",
            "max_tokens: 128000, API_KEY=$OPENAI_KEY password=${DB_PASS} token: process.env.GH_TOKEN2",
            "the password is required; 密码是必填的; Basic authentication; PWD=/home/dev/a1",
            "https://example.com:8080/a@b ssh://git@example.com/repo git push -u origin HEAD:main",
            "-----BEGIN CERTIFICATE-----",
            "privateKey: Uint8Array; git\\-credentials\\-a1b2c3d4e5; mysql -p shop; mkdir -p a1b2; <key>Label</key>",
        ] {
            assert_eq!(redact(text), text);
        }
    }
}
