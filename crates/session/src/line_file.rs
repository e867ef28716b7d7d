//! Helps to read and write the session's files that have one item on each line.

use std::path::Path;

use anyhow::Result;
use handoff_base::store;
use serde::Serialize;

/// Returns a line of JSON for each item.
pub fn encode(items: impl IntoIterator<Item: Serialize>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for item in items {
        serde_json::to_writer(&mut bytes, &item)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

/// Creates no file if there are no `lines`.
pub fn append(path: &Path, lines: impl Into<Vec<u8>>) -> Result<()> {
    let lines = lines.into();
    if lines.is_empty() {
        return Ok(());
    }
    store::lines::append(path, |_| Ok(lines)).map(drop)
}

pub fn read_or_empty(path: &Path) -> String {
    store::read_text_lossy(path).ok().flatten().unwrap_or_default()
}
