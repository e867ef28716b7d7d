//! Makes colours and columns, and has the streams that everything is printed through.
//!
//! What we print quotes prompts, files and names that anyone may have written. So the streams show
//! every terminal code as text, except the colours made here. Those are dropped when the stream is
//! not a terminal.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::sync::LazyLock;

use handoff_base::text::{is_cjk, visible};

const CODE_PREFIX: &str = "\x1b[";
/// Our own codes open with a number that differs in each run, so that no quoted text can forge one.
static OWN_PREFIX: LazyLock<String> =
    LazyLock::new(|| format!("{CODE_PREFIX}{};", RandomState::new().hash_one(())));

pub fn stdout() -> impl Write {
    Escaping(anstream::stdout())
}

pub fn stderr() -> impl Write {
    Escaping(anstream::stderr())
}

struct Escaping<W>(W);

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(bytes);
        let pieces: Vec<_> = text.split(OWN_PREFIX.as_str()).map(visible).collect();
        self.0.write_all(pieces.join(CODE_PREFIX).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Lets through the colours of a text that quotes nothing.
pub fn with_own_colours(text: &str) -> String {
    text.replace(CODE_PREFIX, &OWN_PREFIX)
}

/// Splits a text at our own codes, so that a later run, which has another number, can `join` it again.
pub fn split(text: &str) -> Vec<String> {
    text.split(OWN_PREFIX.as_str()).map(str::to_owned).collect()
}

pub fn join(pieces: &[String]) -> String {
    pieces.join(&OWN_PREFIX)
}

pub fn heading(text: &str) -> String {
    paint("1", text)
}

pub fn good(text: &str) -> String {
    paint("32", text)
}

pub fn doubtful(text: &str) -> String {
    paint("33", text)
}

pub fn bad(text: &str) -> String {
    paint("31", text)
}

fn paint(code: &str, text: &str) -> String {
    let prefix = OWN_PREFIX.as_str();
    format!("{prefix}{code}m{text}{prefix}0m")
}

/// Returns how wide a label is in a terminal, where a Chinese character takes two cells.
pub fn cells(label: &str) -> usize {
    label.chars().count() + label.matches(is_cjk).count()
}

/// Lays out labels and their values, with the values in one column.
pub fn columns(rows: &[(&str, String)]) -> String {
    let width = rows.iter().map(|(label, _)| cells(label)).max().unwrap_or(0) + 2;
    rows.iter()
        .map(|(label, value)| format!("{label}{}{value}\n", " ".repeat(width - cells(label))))
        .collect()
}
