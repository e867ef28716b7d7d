//! How long the API will still hold the conversation in its prompt cache.

use std::path::Path;

use anyhow::Result;
use handoff_base::Timestamp;
use handoff_base::store::{json, lines};
use serde_json::Value;

const FURTHEST_BYTES: u64 = 4 << 20;
/// A cache entry is written before its reply is, and a new process needs a moment to start.
const MARGIN_SECONDS: i64 = 30;

/// `None` if the last reply shows no caching, or none is found.
pub fn cache_expiry(transcript: &Path) -> Result<Option<Timestamp>> {
    let Some((file, length)) = lines::open(transcript)? else { return Ok(None) };
    let mut backward = lines::Backward::new(&file, length.saturating_sub(FURTHEST_BYTES)..length)?;
    while let Some(range) = backward.next_line()? {
        let bytes = lines::read_range(&file, range)?;
        if memchr::memmem::find(&bytes, b"\"input_tokens\"").is_none() {
            continue;
        }
        let line: Value = json::decode(&bytes).unwrap_or_default();
        let (message, usage) = (&line["message"], &line["message"]["usage"]);
        if line["type"] == "assistant"
            && line["isSidechain"] != true
            && message["model"] != "<synthetic>"
        {
            let has = |count: &Value| count.as_u64().is_some_and(|count| count > 0);
            let is_cached = has(&usage["cache_read_input_tokens"])
                || has(&usage["cache_creation_input_tokens"]);
            let life = if has(&usage["cache_creation"]["ephemeral_1h_input_tokens"]) {
                3_600
            } else {
                300
            };
            return Ok(super::time_of(&line["timestamp"])
                .filter(|_| is_cached)
                .map(|at| at + life - MARGIN_SECONDS));
        }
    }
    Ok(None)
}
