//! This module reads one JSON object from a pipe that may never be closed.

use std::io::{BufRead, BufReader};

use anyhow::{Context, Result, ensure};
use handoff_agents::claude::Payload;
use handoff_base::store::json;

/// An Edit's payload holds the whole file, and a Read's a whole image.
const MAX_INPUT_BYTES: usize = 128 << 20;

/// Returns the bytes of the object. After each piece, `progress` is told how many there are so far.
pub fn read(progress: impl Fn(usize)) -> Result<Vec<u8>> {
    let mut stdin = BufReader::with_capacity(64 << 10, std::io::stdin().lock());
    let mut bytes = Vec::new();
    let mut scanner = Scanner::default();
    loop {
        let chunk = stdin.fill_buf().context("cannot read the input")?;
        let length = chunk.len();
        let end = scanner.end_in(chunk);
        bytes.extend_from_slice(&chunk[..end.unwrap_or(length)]);
        stdin.consume(length);
        progress(bytes.len());
        ensure!(
            bytes.len() <= MAX_INPUT_BYTES,
            "the input is larger than {} MB",
            MAX_INPUT_BYTES >> 20
        );
        if length == 0 || end.is_some() {
            return Ok(bytes);
        }
    }
}

pub fn decode(bytes: &[u8]) -> Result<Payload> {
    ensure!(!bytes.trim_ascii().is_empty(), "the input is empty");
    json::decode(bytes).context("the input is not the JSON of a hook")
}

/// This finds where the object closes, so that it is decoded once however many reads it takes.
#[derive(Default)]
struct Scanner {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Scanner {
    fn end_in(&mut self, chunk: &[u8]) -> Option<usize> {
        for (index, byte) in chunk.iter().enumerate() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = true,
                b'"' => self.is_in_string = !self.is_in_string,
                b'{' if !self.is_in_string => self.depth += 1,
                b'}' if !self.is_in_string && self.depth <= 1 => return Some(index + 1),
                b'}' if !self.is_in_string => self.depth -= 1,
                _ => {}
            }
        }
        None
    }
}
