//! The transcript that Claude Code writes, reduced to what happened.

use std::io;
use std::ops::Range;
use std::path::Path;

use super::tool::ToolCall;
use crate::Timestamp;
pub use crate::internal::host::claude::transcript::{
    ApiUsage, Delivery, cache_expiry, current_usage, curve, delivery, project_of, session_of,
    transcripts,
};
use crate::internal::host::claude::{self, ClaudeCode};
pub use crate::internal::host::{Curve, Point};
use crate::internal::session::event::{self, EventSource};
pub use crate::internal::session::event::{CallResult as ToolResult, Route};
pub use crate::internal::session::gauge::{Usage, UsageMark};

/// One line of the main conversation.
#[derive(Debug)]
pub struct Entry {
    pub id: Option<String>,
    pub at: Option<Timestamp>,
    pub has_parent: bool,
    pub branch: Option<String>,
    pub events: Vec<Event>,
}

#[derive(Debug)]
pub enum Event {
    Prompt {
        text: String,
        route: Route,
    },
    Reply(String),
    ToolUse(ToolCall),
    ToolResult(ToolResult),
    /// A call together with its result, and the reason that the user gave if they refused it.
    Finished(ToolCall, Option<String>),
    Boundary,
    Summary(String),
}

/// This type had no path, so callers know only its fields.
mod unnamed {
    #[derive(Default)]
    pub struct Block {
        pub entries: Vec<super::Entry>,
        pub end: Option<u64>,
        pub fault: Option<(u64, serde_json::Error)>,
    }
}

#[deprecated(note = "it assumes that the agent is Claude Code")]
pub fn decode(bytes: &[u8]) -> serde_json::Result<Option<Entry>> {
    Ok(claude::transcript::decode(bytes)?.filter(|entry| !entry.events.is_empty()).map(entry_of))
}

#[deprecated(note = "it assumes that the agent is Claude Code")]
pub fn read(
    path: &Path,
    range: Range<u64>,
    mut take: impl FnMut(unnamed::Block) -> bool,
) -> io::Result<()> {
    ClaudeCode.read(path, range, &mut |event::Block { entries, end, fault }| {
        let entries = entries.into_iter().filter(|entry| !entry.events.is_empty());
        take(unnamed::Block { entries: entries.map(entry_of).collect(), end, fault })
    })
}

impl ToolResult {
    /// The two parts of `Event::Finished`.
    #[deprecated(note = "it assumes that the agent is Claude Code")]
    pub fn finish(self, call: ToolCall) -> (ToolCall, Option<String>) {
        let ended = ClaudeCode.finish(call, &self);
        (ended.call, ended.refusal)
    }
}

fn entry_of(event::Entry { id, at, has_parent, branch, events, .. }: event::Entry) -> Entry {
    Entry { id, at, has_parent, branch, events: events.into_iter().filter_map(event_of).collect() }
}

fn event_of(event: event::Event) -> Option<Event> {
    Some(match event {
        event::Event::Prompt { text, route, .. } => Event::Prompt { text, route },
        event::Event::Reply(text) => Event::Reply(text),
        event::Event::CallBegan(call) => Event::ToolUse(call),
        event::Event::CallResult(result) => Event::ToolResult(result),
        event::Event::CallEnded(ended) => Event::Finished(ended.call, ended.refusal),
        event::Event::Boundary => Event::Boundary,
        event::Event::Compacted(compacted) => Event::Summary(compacted.summary.unwrap_or_default()),
        event::Event::UsageLimit { .. } => return None,
    })
}
