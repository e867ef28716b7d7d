//! This module finds how much of the conversation a compaction was given.
//!
//! After a rewind, the transcript shows nothing until the compaction is over. But 2.1.358 logs the
//! request for the summary in a file beside it, with the last line that the request held.

use std::path::Path;
use std::time::{Duration, Instant};

use handoff_base::store::json;
use serde_json::Value;

use crate::blocks::files::read_tail;

/// This much of the log's end holds several compactions.
const READ_BYTES: u64 = 256 << 10;
const POLL: Duration = Duration::from_millis(10);
/// "Summarize up to here" leaves the later turns out of its request, and is worded otherwise.
const OF_EVERY_TURN: [&str; 2] =
    ["summary of the conversation so far", "summary of the RECENT portion"];

/// Returns the id of the last line in the request that `prompt_id` started. The log is written a
/// moment after the request is sent, so this waits for it until `timeout`.
pub fn last_summarised(transcript: &Path, prompt_id: &str, timeout: Duration) -> Option<String> {
    let log = transcript.with_extension("").join("subagents/model-calls/calls.jsonl.record");
    let deadline = Instant::now() + timeout;
    let (request, prompt) = loop {
        match find_request(&log, prompt_id) {
            Some(found) => break found,
            None if Instant::now() >= deadline => return None,
            None => std::thread::sleep(POLL),
        }
    };
    let prompt = prompt["message"]["content"].as_str()?;
    OF_EVERY_TURN.iter().find(|words| prompt.contains(**words))?;
    let runs = request["attachment"]["sent"]["from"]["runs"].as_array()?;
    let own = runs.iter().rfind(|run| run["agentId"].is_null())?;
    own["last"].as_str().map(str::to_owned)
}

/// Returns the first request, with the line of its prompt. A request that was too long is sent
/// again with less.
fn find_request(log: &Path, prompt_id: &str) -> Option<(Value, Value)> {
    let end = read_tail(log, READ_BYTES)?;
    let mut request = None;
    for line in end.split(|byte| *byte == b'\n') {
        let line: Value = json::decode(line).unwrap_or_default();
        if line["promptId"] == prompt_id && request.is_some() {
            return request.zip(Some(line));
        }
        request = (line["attachment"]["source"] == "compact").then_some(line);
    }
    None
}
