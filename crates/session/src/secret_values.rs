//! Recognises a secret that a command has printed.
//!
//! Only its length and a hash are kept. It is matched byte for byte and not by words, because it may
//! be joined to other text, as in `mysql -pVALUE`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use handoff_base::redact::MIN_VALUE;
use handoff_base::text;

/// This limit for one output bounds what a dump of a whole store adds to each later hook.
const MAX_VALUES: usize = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SecretValues(BTreeSet<Hashed>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Hashed {
    /// This hash of the first few bytes rules out most places in a text at once.
    start: u8,
    length: usize,
    hash: u64,
}

impl SecretValues {
    pub fn add(&mut self, values: &[&str]) {
        for value in values.iter().take(MAX_VALUES) {
            self.0.extend(Hashed::of(value));
            self.0.extend(Hashed::of(&percent_encoded(value)));
        }
    }

    /// Notes a file that a secret was written to, or the id of a job that prints one.
    pub fn add_holder(&mut self, name: &str) {
        self.0.extend(Hashed::of(&holder(name)));
    }

    /// Returns whether a command or a call's input names one of those.
    pub fn has_holder_in(&self, input: &str) -> bool {
        let is_holder =
            |word: &str| Hashed::of(&holder(word)).is_some_and(|it| self.0.contains(&it));
        let is_separator = |letter: char| letter.is_whitespace() || "\"'<>()=@;|&".contains(letter);
        !self.is_empty() && input.split(is_separator).any(is_holder)
    }

    pub fn append(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns where the values stand in `text`, in the order of their starts.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        if self.is_empty() {
            return Vec::new();
        }
        let mut found = Vec::new();
        let mut is_start = [false; 256];
        for value in &self.0 {
            is_start[usize::from(value.start)] = true;
        }
        for (offset, first_bytes) in text.as_bytes().windows(MIN_VALUE).enumerate() {
            let start = start_hash(first_bytes);
            if !is_start[usize::from(start)] {
                continue;
            }
            let later = self.0.range(Hashed { start, length: 0, hash: 0 }..);
            for value in later.take_while(|value| value.start == start) {
                let place = offset..offset.saturating_add(value.length);
                if text.get(place.clone()).is_some_and(|it| text::fingerprint(it) == value.hash) {
                    found.push(place);
                }
            }
        }
        found
    }

    /// Parses what `lines_beyond` wrote, and skips any other line.
    pub fn from_lines(lines: &str) -> Self {
        let parse = |line: &str| {
            let mut fields = line.split(' ');
            Some(Hashed {
                start: fields.next()?.parse().ok()?,
                length: fields.next()?.parse().ok()?,
                hash: u64::from_str_radix(fields.next()?, 16).ok()?,
            })
        };
        Self(lines.lines().filter_map(parse).collect())
    }

    /// Returns a line for each value that `known` lacks.
    pub fn lines_beyond(&self, known: &Self) -> String {
        let new = self.0.difference(&known.0);
        new.map(|Hashed { start, length, hash }| format!("{start} {length} {hash:x}\n")).collect()
    }
}

impl Hashed {
    fn of(value: &str) -> Option<Self> {
        let start = start_hash(value.as_bytes().get(..MIN_VALUE)?);
        Some(Self { start, length: value.len(), hash: text::fingerprint(value) })
    }
}

/// A file goes by its name, since it may be read from another folder. No text has the mark.
fn holder(path: &str) -> String {
    format!("\0holder {}", path.rsplit(['/', '\\']).next().unwrap_or(path))
}

/// Returns the words that a cut in `text` has broken, in order. A call is cut before the session
/// sees it, and part of a secret does not have the secret's hash.
pub fn cut_words(text: &str) -> Vec<Range<usize>> {
    let is_in_word = |byte: &u8| byte.is_ascii_graphic() && !b"\"',[]".contains(byte);
    let mut words = Vec::new();
    for (start, mark) in text.match_indices(text::CUT_MARK).chain(text.match_indices("…")) {
        let end = start + mark.len();
        words.push(start - text[..start].bytes().rev().take_while(is_in_word).count()..start);
        words.push(end..end + text[end..].bytes().take_while(is_in_word).count());
    }
    words.retain(|word| word.len() >= MIN_VALUE);
    words.sort_by_key(|word| word.start);
    words
}

fn start_hash(first_bytes: &[u8]) -> u8 {
    (text::fingerprint(first_bytes) >> 24) as u8
}

/// A password is written this way in a URL.
fn percent_encoded(value: &str) -> String {
    let mut encoded = String::new();
    for byte in value.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            encoded.push(char::from(byte));
        } else {
            _ = write!(encoded, "%{byte:02X}");
        }
    }
    encoded
}
