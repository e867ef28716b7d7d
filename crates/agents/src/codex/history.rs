//! This module reads a session that may span several files, and refuses a format that is not known.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::redact::redact;
use handoff_base::store::{json, lines};
use handoff_base::text;
use handoff_session::event::Block;
use memchr::memmem;

use super::files::{self, Header};
use super::rollout::{self, RolloutLine};
use super::{Codex, tool};
use crate::AfterCompaction;
use crate::blocks::BlockReader;
use crate::blocks::files::for_each_line;

/// Each rewind adds a file.
const MAX_FILES: usize = 200;
const KNOWN_MODES: [&str; 2] = ["legacy", "paginated"];
const KNOWN_LINES: [&str; 5] =
    ["session_meta", "turn_context", "event_msg", "response_item", "compacted"];
/// A session that has only begun has a few other lines, and no message yet.
const MAX_OPENING_LINES: usize = 3;

/// A reading from the start begins with what a rewind or a fork left in earlier files.
pub fn read(path: &Path, bytes: Range<u64>, take: &mut dyn FnMut(Block) -> bool) -> io::Result<()> {
    let reader = |path| BlockReader { source: &Codex, decode: rollout::decode, path };
    if bytes.start > 0 || bytes.is_empty() {
        return reader(path).read(bytes, take);
    }
    let header = known_header(path)?;
    let earlier = earlier_files(path);
    let mut has_events = false;
    for (file, end) in &earlier {
        // Offsets are of the last file alone, so these blocks give none.
        reader(file).read(0..*end, &mut |block| {
            take(Block { end: None, ..block });
            true
        })?;
    }
    reader(path).read(bytes.clone(), &mut |block| {
        has_events |= block.entries.iter().any(|entry| !entry.events.is_empty());
        take(block)
    })?;
    if !has_events && seems_to_hold_messages(path, bytes.end)? {
        return Err(unknown_format(path, &header));
    }
    Ok(())
}

/// Returns whether the file goes on from a rewind, and all that came before it can still be read.
pub fn is_rewritten(path: &Path) -> bool {
    let first = earlier_files(path).into_iter().next().map_or(path.to_owned(), |(file, _)| file);
    let is_whole = files::header(&first).is_some_and(|header| header.history_base.is_none());
    is_whole && path.file_stem().is_some_and(|name| name.to_string_lossy().contains('_'))
}

/// Returns the files before this one, the oldest first, each with the offset at which the next
/// takes over.
fn earlier_files(path: &Path) -> Vec<(PathBuf, u64)> {
    let before = |(file, _): &(PathBuf, u64)| {
        let base = files::header(file)?.history_base?;
        Some((files::sibling(file, &base.thread_id)?, base.end_byte_offset))
    };
    let chain = std::iter::successors(Some((path.to_owned(), 0)), before);
    let mut earlier: Vec<_> = chain.skip(1).take(MAX_FILES).collect();
    earlier.reverse();
    earlier
}

fn known_header(path: &Path) -> io::Result<Header> {
    if path.extension().is_some_and(|ending| ending == "zst") {
        let shown = path.display();
        let message = format!("Codex has compressed {shown}; unpack it with `zstd -d` first");
        return Err(io::Error::other(message));
    }
    let header = files::header(path).unwrap_or_default();
    if header.history_mode.as_deref().is_some_and(|mode| !KNOWN_MODES.contains(&mode)) {
        return Err(unknown_format(path, &header));
    }
    Ok(header)
}

/// Tells a session in an unknown format from one that has only begun. Neither gives any events.
fn seems_to_hold_messages(path: &Path, length: u64) -> io::Result<bool> {
    let mut reader = lines::Forward::new(std::fs::File::open(path)?, 0..length)?;
    let mut unknown = 0;
    while let Some(bytes) = reader.next_line()? {
        let Ok(line) = json::decode::<serde_json::Value>(bytes) else { continue };
        unknown += usize::from(KNOWN_LINES.iter().all(|known| line["type"] != *known));
        let is_reply = line["role"] == "assistant" || line["payload"]["role"] == "assistant";
        if is_reply || unknown > MAX_OPENING_LINES {
            return Ok(true);
        }
    }
    Ok(false)
}

fn unknown_format(path: &Path, header: &Header) -> io::Error {
    let version = header.cli_version.as_deref().unwrap_or("(no version stated)");
    io::Error::other(format!(
        "{} was written by Codex {}, in a format that auto-handoff does not know. It reads those \
         of 0.118 to 0.177; for a later one, update auto-handoff",
        path.display(),
        text::clip(version, 40)
    ))
}

/// Returns, for each compaction, the hooks' texts after it that start with one of `openings`.
pub fn after_compactions(path: &Path, openings: &[&str]) -> Result<Vec<AfterCompaction>> {
    let markers = [r#""compacted""#, r#""developer""#].map(memmem::Finder::new);
    let mut found = Vec::<AfterCompaction>::new();
    for (file, end) in earlier_files(path).into_iter().chain([(path.to_owned(), u64::MAX)]) {
        for_each_line(&file, end, |bytes| {
            if !markers.iter().any(|marker| marker.find(bytes).is_some()) {
                return;
            }
            let Ok(line) = json::decode::<RolloutLine>(bytes) else { return };
            if line.kind == "compacted" {
                found.push(AfterCompaction {
                    summary_line: line.id(),
                    ..AfterCompaction::default()
                });
            } else if let Some(last) = found.last_mut() {
                let text = tool::text_of(&line.payload["content"]);
                let is_ours = openings.iter().any(|opening| text.starts_with(opening));
                if is_ours && line.payload["role"] == "developer" {
                    let earlier = last.injected.take().map(|earlier| earlier + "\n");
                    last.injected = Some(earlier.unwrap_or_default() + &redact(&text));
                }
            }
        })?;
    }
    Ok(found)
}
