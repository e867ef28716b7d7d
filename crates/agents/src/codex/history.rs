//! This module reads a session that may span several files, and refuses a format that is not known.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::redact::redact;
use handoff_base::store::json;
use handoff_base::{text, tr_error};
use handoff_session::event::Block;
use handoff_session::gauge::Window;
use memchr::memmem::Finder;

use super::files::{self, Header};
use super::rollback::{self, Abandoned};
use super::rollout::{self, RolloutLine};
use super::{Codex, compressed, goal, tool};
use crate::blocks::{BlockReader, Content};
use crate::{AfterCompaction, UsageHistory, UsagePoint, time_of};

/// Each rewind adds a file.
const MAX_FILES: usize = 200;
const KNOWN_MODES: [&str; 2] = ["legacy", "paginated"];
const KNOWN_LINES: [&str; 5] =
    ["session_meta", "turn_context", "event_msg", "response_item", "compacted"];
/// A session that has only begun has a few other lines, and no message yet.
const MAX_OPENING_LINES: usize = 3;

/// A reading from the start begins with what a rewind or a fork left in earlier files.
pub fn read(path: &Path, bytes: Range<u64>, take: &mut dyn FnMut(Block) -> bool) -> io::Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    let (content, _) = open(path, bytes.end)?;
    if bytes.start > 0 {
        return read_file(path, &content, bytes, take);
    }
    let header = known_header(path)?;
    for (file, end) in earlier_files(path) {
        let (content, end) = open(&file, end)?;
        // Offsets are of the last file alone, so these blocks give none.
        read_file(&file, &content, 0..end, &mut |block| {
            take(Block { end: None, ..block });
            true
        })?;
    }
    let mut has_events = false;
    read_file(path, &content, bytes.clone(), &mut |block| {
        has_events |= block.entries.iter().any(|entry| !entry.events.is_empty());
        take(block)
    })?;
    if !has_events && seems_to_hold_messages(&content, bytes.end)? {
        return Err(unknown_format(path, &header));
    }
    Ok(())
}

fn open(path: &Path, max_len: u64) -> io::Result<(Content, u64)> {
    compressed::open(path, max_len)?.ok_or(io::ErrorKind::NotFound.into())
}

/// A rollback and a goal can only be understood from the lines before them. Few stretches have
/// either, so only then is the file searched from its start.
fn read_file(
    path: &Path,
    content: &Content,
    bytes: Range<u64>,
    take: &mut dyn FnMut(Block) -> bool,
) -> io::Result<()> {
    let [event, notice] = goal::MARKERS;
    let [has_rollback, has_event, has_notice] =
        find_markers(content, bytes.clone(), [rollback::MARKER, event, notice])?;
    let abandoned =
        if has_rollback { Abandoned::find(content, bytes.end)? } else { Abandoned::default() };
    let goals = if has_event || has_notice {
        goal::find(path, content, bytes.end)?
    } else {
        goal::Said::new()
    };
    let decode = &|line: &[u8], offset| {
        if abandoned.contains(offset) {
            return Ok(None);
        }
        rollout::decode(line, offset, goals.get(&offset).map(String::as_str))
    };
    BlockReader { source: &Codex, decode, content }.read(bytes, take)
}

/// Returns for each marker whether a line of the stretch has it.
fn find_markers<const N: usize>(
    content: &Content,
    bytes: Range<u64>,
    markers: [&str; N],
) -> io::Result<[bool; N]> {
    let markers = markers.map(Finder::new);
    let mut found = [false; N];
    content.for_each_line(bytes, |line, _| {
        for (marker, is_found) in markers.iter().zip(&mut found) {
            *is_found = *is_found || marker.find(line).is_some();
        }
    })?;
    Ok(found)
}

pub fn has_rollback(path: &Path, bytes: Range<u64>) -> io::Result<bool> {
    if bytes.is_empty() {
        return Ok(false);
    }
    let [has_rollback] = find_markers(&open(path, bytes.end)?.0, bytes, [rollback::MARKER])?;
    Ok(has_rollback)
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
    let header = files::header(path).unwrap_or_default();
    if header.history_mode.as_deref().is_some_and(|mode| !KNOWN_MODES.contains(&mode)) {
        return Err(unknown_format(path, &header));
    }
    Ok(header)
}

/// Tells a session in an unknown format from one that has only begun. Neither gives any events.
fn seems_to_hold_messages(content: &Content, length: u64) -> io::Result<bool> {
    let mut reader = content.lines(0..length)?;
    let mut unknown = 0;
    let mut has_reply = false;
    while let Some(bytes) = reader.next_line()? {
        let Ok(line) = json::decode::<serde_json::Value>(bytes) else { continue };
        unknown += usize::from(KNOWN_LINES.iter().all(|known| line["type"] != *known));
        has_reply |= line["role"] == "assistant" || line["payload"]["role"] == "assistant";
        // Every turn may have been rolled back.
        if line["payload"]["type"] == "thread_rolled_back" {
            return Ok(false);
        }
    }
    Ok(has_reply || unknown > MAX_OPENING_LINES)
}

fn unknown_format(path: &Path, header: &Header) -> io::Error {
    let version = header
        .cli_version
        .as_deref()
        .unwrap_or(text::error_language().pick("(no version stated)", "（版本不详）"));
    io::Error::other(tr_error!(
        "{} was written by Codex {}, in a format that auto-handoff does not know. It reads those \
         of 0.118 to 0.177; for a later one, update auto-handoff",
        "{} 由 Codex {} 写入，auto-handoff 不认识这种格式。它能读取 0.118 到 0.177 的格式；更新的版本需要先更新 auto-handoff",
        path.display(),
        text::clip(version, 40)
    ))
}

/// Gives `take` each line that has one of `markers` and was not rolled back, with its offset.
fn for_each_marked(
    path: &Path,
    max_len: u64,
    markers: [&str; 2],
    mut take: impl FnMut(RolloutLine, u64),
) -> io::Result<()> {
    let Some((content, end)) = compressed::open(path, max_len)? else { return Ok(()) };
    let abandoned = Abandoned::find(&content, end)?;
    let markers = markers.map(Finder::new);
    content.for_each_line(0..end, |bytes, offset| {
        if !abandoned.contains(offset)
            && let Some(line) = RolloutLine::if_marked(bytes, &markers)
        {
            take(line, offset);
        }
    })
}

/// Returns, for each compaction, the hooks' texts after it that start with one of `openings`.
pub fn after_compactions(path: &Path, openings: &[&str]) -> Result<Vec<AfterCompaction>> {
    let mut found = Vec::<AfterCompaction>::new();
    for (file, end) in earlier_files(path).into_iter().chain([(path.to_owned(), u64::MAX)]) {
        for_each_marked(&file, end, [r#""compacted""#, r#""developer""#], |line, offset| {
            if line.kind == "compacted" {
                let summary_line = Some(line.id(offset));
                found.push(AfterCompaction { summary_line, ..AfterCompaction::default() });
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

pub fn usage_history(path: &Path) -> Result<(UsageHistory, Window)> {
    let mut curve = UsageHistory::default();
    let mut window = files::USUAL_WINDOW;
    let mut compactions = 0;
    for_each_marked(path, u64::MAX, [r#""compacted""#, r#""last_token_usage""#], |line, _| {
        compactions += usize::from(line.kind == "compacted");
        if let Some((tokens, stated_window)) = line.token_count() {
            let at = time_of(&line.timestamp).unwrap_or_default();
            curve.points.push(UsagePoint { at, tokens, compactions });
            window = stated_window.unwrap_or(window);
        }
    })?;
    Ok((curve, files::window_of(window)))
}
