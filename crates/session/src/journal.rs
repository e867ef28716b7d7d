//! Reads and writes Layer 3, which has one line for each tool call and prompt.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use handoff_base::Timestamp;
use handoff_base::store::{json, lines};
use serde::{Deserialize, Serialize};

use crate::call::ToolCall;
use crate::line_file;

const VERSION: u32 = 1;
/// A prompt is logged as a call of this tool.
const PROMPT: &str = "UserPrompt";
/// The Node plugin wrote milliseconds. In seconds, this is thousands of years away.
const SURELY_MILLISECONDS: i64 = 100_000_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    ts: Timestamp,
    #[serde(flatten)]
    pub call: ToolCall,
    /// This names the subagent that made the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// No hook saw it: it was copied from the transcript, so it may be out of order.
    #[serde(default, rename = "late", skip_serializing_if = "std::ops::Not::not")]
    pub is_late: bool,
}

/// The first line also says whose file it is.
#[derive(Serialize)]
struct FirstLine<'a> {
    #[serde(flatten)]
    entry: &'a Entry,
    version: u32,
    session: &'a str,
}

impl Entry {
    pub fn of_call(at: Timestamp, call: ToolCall) -> Self {
        Self { ts: at, call, agent: None, is_late: false }
    }

    /// `text` must be redacted.
    pub fn of_prompt(at: Timestamp, text: String) -> Self {
        Self::of_call(at, ToolCall { tool: PROMPT.to_owned(), input: text, ..ToolCall::default() })
    }

    pub fn at(&self) -> Timestamp {
        if self.ts > SURELY_MILLISECONDS { self.ts / 1_000 } else { self.ts }
    }

    pub fn prompt(&self) -> Option<&str> {
        (self.call.tool == PROMPT).then_some(&self.call.input)
    }
}

pub(crate) fn append(path: &Path, session: &str, entries: &[Entry]) -> Result<Range<u64>> {
    lines::append(path, |is_empty| match entries {
        [entry, rest @ ..] if is_empty => {
            let first = line_file::encode([FirstLine { entry, version: VERSION, session }])?;
            Ok([first, line_file::encode(rest)?].concat())
        }
        _ => line_file::encode(entries),
    })
}

/// Reads from `offset` on, and advances it. A line that a crash tore is skipped.
pub fn read_from(path: &Path, offset: &mut u64) -> Result<Vec<Entry>> {
    let Some((file, length)) = lines::open(path)? else {
        *offset = 0;
        return Ok(Vec::new());
    };
    let mut reader = lines::Forward::new(file, if *offset > length { 0 } else { *offset }..length)?;
    let mut entries = Vec::new();
    while let Some(line) = reader.next_line()? {
        entries.extend(json::decode::<Entry>(line).ok());
    }
    *offset = reader.offset;
    Ok(entries)
}

/// Returns the id of the session that began this file.
pub fn owner(path: &Path) -> Option<String> {
    let (file, length) = lines::open(path).ok()??;
    let first: serde_json::Value =
        json::decode(lines::Forward::new(file, 0..length).ok()?.next_line().ok()??).ok()?;
    first["session"].as_str().map(str::to_owned)
}

pub fn last(path: &Path) -> Option<Entry> {
    let (file, length) = lines::open(path).ok()??;
    let line = lines::Backward::new(&file, 0..length).ok()?.next_line().ok()??;
    json::decode(&lines::read_range(&file, line).ok()?).ok()
}
