//! A hook looks these things up at the end of a session's file, because its payload lacks them.

use std::path::Path;

use anyhow::{Context, Result};
use handoff_base::store::{json, lines};
use handoff_base::tr_error;
use handoff_session::call::ToolCall;
use handoff_session::event::{Compacted, Event};
use handoff_session::gauge::{Usage, Window};
use memchr::memmem;
use serde_json::Value;

use super::files::{USUAL_WINDOW, window_of};
use super::rollout::{self, RolloutLine};

/// A line says what it is within its first bytes.
const LINE_HEAD_BYTES: u64 = 512;
/// A call's end and the count of tokens are among the last few, even after calls made side by side.
pub const LINES_BACK: usize = 64;
pub const COMPACTED: &str = r#""compacted""#;

/// Returns the calls of the item with this id. A command's exit code is nowhere else.
pub fn ended_calls(transcript: &Path, id: &str) -> Result<Option<Vec<ToolCall>>> {
    find(transcript, &[id], LINES_BACK, |line| {
        let item = Some(&line.payload["item"]).filter(|item| item["id"] == id)?;
        let calls = rollout::of_item(item).into_iter().filter_map(|event| match event {
            Event::CallEnded(ended) => Some(ended.call),
            _ => None,
        });
        let calls = Vec::from_iter(calls);
        (line.payload["type"] == "item_completed" && !calls.is_empty()).then_some(calls)
    })
}

pub fn usage(transcript: &Path) -> Result<Option<(Usage, Window)>> {
    let found = find(transcript, &[r#""token_count""#, COMPACTED], LINES_BACK, |line| {
        // A count from before a compaction no longer holds.
        if line.kind == "compacted" {
            return Some(None);
        }
        let (tokens, window) = line.token_count()?;
        Some(Some((
            Usage { tokens, is_estimate: false },
            window_of(window.unwrap_or(USUAL_WINDOW)),
        )))
    });
    found.map(Option::flatten)
}

pub fn compaction(transcript: &Path) -> Result<Option<Compacted>> {
    find(transcript, &[COMPACTED], usize::MAX, |line| {
        (line.kind == "compacted").then(|| rollout::compacted(&line.payload))
    })
}

/// Returns the model, the provider and the other settings that the session has now.
pub fn settings(transcript: &Path) -> Result<Option<Value>> {
    find(transcript, &[r#""thread_settings_applied""#], usize::MAX, |line| {
        line.is_event("thread_settings_applied").then(|| line.payload["thread_settings"].clone())
    })
}

/// Returns the first answer of `look`, from the last line back. It sees only lines that have one of
/// `markers` near their start.
pub fn find<T>(
    transcript: &Path,
    markers: &[&str],
    max_lines: usize,
    look: impl Fn(RolloutLine) -> Option<T>,
) -> Result<Option<T>> {
    let Some((file, length)) = lines::open(transcript)? else { return Ok(None) };
    let search = || -> std::io::Result<Option<T>> {
        let mut backward = lines::Backward::new(&file, 0..length)?;
        for _ in 0..max_lines {
            let Some(range) = backward.next_line()? else { break };
            let head_end = range.end.min(range.start + LINE_HEAD_BYTES);
            let head = lines::read_range(&file, range.start..head_end)?;
            if range.end - range.start <= lines::MAX_LINE
                && markers.iter().any(|marker| memmem::find(&head, marker.as_bytes()).is_some())
                && let Ok(line) = json::decode(&lines::read_range(&file, range)?)
                && let Some(found) = look(line)
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    };
    search().with_context(|| tr_error!("cannot read {}", "无法读取 {}", transcript.display()))
}
