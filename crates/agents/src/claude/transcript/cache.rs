//! This module works out how long the API will still hold the conversation in its prompt cache.

use std::path::Path;

use anyhow::Result;
use handoff_base::Timestamp;
use handoff_base::store::{json, lines};
use serde_json::Value;

const MAX_SEARCH_BYTES: u64 = 4 << 20;
/// A cache entry is written before its reply is, and a new process needs a moment to start.
const MARGIN_SECONDS: i64 = 30;

/// Returns `None` if the last reply shows no caching, or no reply is found.
pub fn cache_expiry(transcript: &Path) -> Result<Option<Timestamp>> {
    Ok(last_reply(transcript)?.as_ref().and_then(expiry_of))
}

pub fn last_reply_time(transcript: &Path) -> Option<Timestamp> {
    crate::time_of(&last_reply(transcript).ok()??["timestamp"])
}

fn last_reply(transcript: &Path) -> Result<Option<Value>> {
    let Some((file, length)) = lines::open(transcript)? else { return Ok(None) };
    let mut backward =
        lines::Backward::new(&file, length.saturating_sub(MAX_SEARCH_BYTES)..length)?;
    while let Some(range) = backward.next_line()? {
        let bytes = lines::read_range(&file, range)?;
        if memchr::memmem::find(&bytes, b"\"input_tokens\"").is_none() {
            continue;
        }
        let line: Value = json::decode(&bytes).unwrap_or_default();
        let is_reply = line["type"] == "assistant" && line["message"]["model"] != "<synthetic>";
        if is_reply && line["isSidechain"] != true {
            return Ok(Some(line));
        }
    }
    Ok(None)
}

fn expiry_of(reply: &Value) -> Option<Timestamp> {
    let usage = &reply["message"]["usage"];
    let has = |count: &Value| count.as_u64().is_some_and(|count| count > 0);
    if !has(&usage["cache_read_input_tokens"]) && !has(&usage["cache_creation_input_tokens"]) {
        return None;
    }
    let life = if has(&usage["cache_creation"]["ephemeral_1h_input_tokens"]) { 3_600 } else { 300 };
    Some(crate::time_of(&reply["timestamp"])? + life - MARGIN_SECONDS)
}
