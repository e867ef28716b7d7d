//! What a hook looks up at the end of a session's file, because its payload lacks it.

use std::path::Path;

use anyhow::{Context, Result};
use handoff_base::Tokens;
use handoff_base::store::{json, lines};
use handoff_session::call::ToolCall;
use handoff_session::event::{Compacted, Event};
use handoff_session::gauge::{Usage, Window};
use memchr::memmem;

use super::files::{USUAL_WINDOW, window_of};
use super::rollout::{self, Line};

/// A line says what it is within its first bytes.
const LINE_HEAD_BYTES: u64 = 512;
/// A call's end and the count of tokens are among the last few, even after calls made side by side.
const LINES_BACK: usize = 64;
const COMPACTED: &str = r#""compacted""#;

/// The calls of the item with this id. A command's exit code is nowhere else.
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
        let info = &line.payload["info"];
        let tokens = Tokens(info["last_token_usage"]["total_tokens"].as_u64()?);
        let window = info["model_context_window"].as_u64().map_or(USUAL_WINDOW, Tokens);
        Some(Some((Usage { tokens, is_estimate: false }, window_of(window))))
    });
    found.map(Option::flatten)
}

pub fn compaction(transcript: &Path) -> Result<Option<Compacted>> {
    find(transcript, &[COMPACTED], usize::MAX, |line| {
        (line.kind == "compacted").then(|| rollout::compacted(&line.payload))
    })
}

/// The first answer of `look`, from the last line back. It sees only lines that open with a sign.
fn find<T>(
    transcript: &Path,
    signs: &[&str],
    most_lines: usize,
    look: impl Fn(Line) -> Option<T>,
) -> Result<Option<T>> {
    let Some((file, length)) = lines::open(transcript)? else { return Ok(None) };
    let search = || -> std::io::Result<Option<T>> {
        let mut backward = lines::Backward::new(&file, 0..length)?;
        for _ in 0..most_lines {
            let Some(range) = backward.next_line()? else { break };
            let head_end = range.end.min(range.start + LINE_HEAD_BYTES);
            let head = lines::read_range(&file, range.start..head_end)?;
            if range.end - range.start <= lines::LONGEST_LINE
                && signs.iter().any(|sign| memmem::find(&head, sign.as_bytes()).is_some())
                && let Ok(line) = json::decode(&lines::read_range(&file, range)?)
                && let Some(found) = look(line)
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    };
    search().with_context(|| format!("cannot read {}", transcript.display()))
}
