//! This module reads the transcript that Claude Code writes, from 2.0.76 to 2.1.358. `decode`
//! reduces one `TranscriptLine` to an `Entry`, and each submodule answers one question about a
//! whole file.

mod after_compaction;
mod cache;
mod curve;
mod delivery;
mod files;
mod summary_request;
mod tool_response;
mod usage;

use handoff_base::redact::redact;
use handoff_base::store::json;
use handoff_base::text;
use handoff_session::event::{CallResult, Compacted, Entry, Event, Parent, Route};
use serde::Deserialize;
use serde_json::Value;

pub(super) use self::after_compaction::after_compactions;
pub use self::cache::{cache_expiry, last_reply_time};
pub(super) use self::curve::curve;
pub use self::delivery::{Delivery, delivery};
pub(super) use self::files::{project_of, session_of, transcripts};
pub(super) use self::summary_request::last_summarised;
pub(super) use self::usage::{ApiUsage, current_usage};
use super::{speech, summary, tool, tool_output};
use crate::calls::values::{items, string};
use crate::time_of;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TranscriptLine {
    #[serde(rename = "type")]
    kind: String,
    subtype: Option<String>,
    uuid: Option<String>,
    /// It is null for the first prompt. If the field is absent, nothing is known of the parent.
    #[serde(deserialize_with = "present")]
    parent_uuid: Option<Value>,
    logical_parent_uuid: Value,
    compact_metadata: Value,
    turn_position: Value,
    timestamp: Value,
    git_branch: Option<String>,
    cwd: Option<String>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    origin: Value,
    prompt_source: Value,
    permission_decision: Value,
    tool_denial_kind: Value,
    api_error: Value,
    quota_limits: Value,
    message: LineMessage,
    attachment: Option<Attachment>,
    operation: Option<String>,
    content: Value,
    tool_use_result: tool_response::ToolResponse,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LineMessage {
    model: Value,
    content: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attachment {
    #[serde(rename = "type")]
    kind: String,
    prompt: Value,
    command_mode: Option<String>,
    origin: Value,
    is_meta: Option<bool>,
}

fn present<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// These lines repeat whole requests, and are most of a 2.1.358 transcript.
fn is_request_log(line: &[u8]) -> bool {
    line.starts_with(br#"{"type":"api-request"#)
}

/// Returns `None` for a subagent's lines, and for bookkeeping that no line can name as its parent.
pub fn decode(bytes: &[u8]) -> serde_json::Result<Option<Entry>> {
    if is_request_log(bytes) || bytes.trim_ascii().is_empty() {
        return Ok(None);
    }
    let mut line: TranscriptLine = json::decode(bytes)?;
    if line.is_sidechain == Some(true) {
        return Ok(None);
    }
    let events = line.events();
    let parent = line.parent();
    if events.is_empty() && parent == Parent::Unknown {
        return Ok(None);
    }
    let at = time_of(&line.timestamp);
    if events.is_empty() {
        return Ok(Some(Entry { id: line.uuid, at, parent, ..Entry::default() }));
    }
    let queue_id = || {
        let operation = line.operation.as_ref()?;
        let time = line.timestamp.as_str()?;
        Some(format!("{operation}-{time}-{:x}", text::fingerprint(line.content.to_string())))
    };
    let has_parent = line.parent_uuid.as_ref().is_some_and(Value::is_string);
    let branch = line.git_branch.as_ref().map(|branch| redact(branch).into_owned());
    let folder = line.cwd.as_ref().map(|folder| redact(folder).into_owned());
    let id = line.uuid.clone().or_else(queue_id);
    Ok(Some(Entry { id, at, has_parent, parent, branch, folder, events }))
}

impl TranscriptLine {
    fn parent(&self) -> Parent {
        // After a rewind to the first prompt, 2.1.358 names the last abandoned line as the parent.
        let is_first =
            self.turn_position["turnIndex"] == 1 && self.is_compact_summary != Some(true);
        match &self.parent_uuid {
            _ if self.uuid.is_none() => Parent::Unknown,
            _ if self.subtype.as_deref() == Some("compact_boundary") => {
                self.last_before_boundary().map_or(Parent::Nothing, line_named)
            }
            _ if is_first => Parent::FirstTurn,
            Some(Value::String(parent)) => line_named(parent),
            Some(_) => Parent::Nothing,
            None => Parent::Unknown,
        }
    }

    /// Returns the last line that was in the context, where a boundary is sure to name it. An
    /// automatic compaction follows a prompt, which has shown any rewind already.
    fn last_before_boundary(&self) -> Option<&str> {
        let metadata = &self.compact_metadata;
        let kept = &metadata["preservedSegment"];
        // "Summarize from here" keeps the early lines, and names the last of those.
        let keeps_start = kept["anchorUuid"].as_str() == self.uuid.as_deref();
        if metadata["trigger"] == "auto" || keeps_start {
            return None;
        }
        let is_whole = metadata["messagesSummarized"].is_null();
        let parent = if is_whole { self.logical_parent_uuid.as_str() } else { None };
        kept["tailUuid"].as_str().or(parent)
    }

    fn events(&mut self) -> Vec<Event> {
        let action = self.operation.as_deref().or(self.subtype.as_deref());
        let event = match (self.kind.as_str(), action) {
            ("assistant", _) => return self.assistant_events(),
            ("user", _) => return self.user_events(),
            ("attachment", _) => self.attachment.as_ref().and_then(Attachment::prompt),
            ("queue-operation", Some("enqueue")) => prompt(&self.content, Route::Queued),
            ("queue-operation", Some("popAll" | "popOne")) => {
                prompt(&self.content, Route::Withdrawn)
            }
            ("system", Some("compact_boundary")) => Some(Event::Boundary),
            _ => None,
        };
        event.into_iter().collect()
    }

    fn blocks<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        items(&self.message.content).iter().filter(move |block| block["type"] == kind)
    }

    fn assistant_events(&self) -> Vec<Event> {
        if self.api_error == "usage_limit_reached" {
            return vec![Event::UsageLimit { resets_at: self.quota_limits["resetsAt"].as_i64() }];
        }
        let texts = match self.message.content.as_str() {
            Some(text) => vec![text],
            None => self.blocks("text").map(|block| string(&block["text"])).collect(),
        };
        // Claude Code writes the API's errors as replies of this model.
        let is_api_error = self.message.model == "<synthetic>";
        let reply = if is_api_error { None } else { Event::reply(&texts.join("\n")) };
        let calls = self.blocks("tool_use").map(|block| {
            tool::begin(string(&block["id"]), string(&block["name"]), &block["input"])
        });
        reply.into_iter().chain(calls.map(Event::CallBegan)).collect()
    }

    /// Releases before these fields show a refusal only by its wording.
    fn was_refused(&self) -> Option<bool> {
        match (&self.tool_denial_kind, &self.permission_decision) {
            (Value::Null, Value::Null) => None,
            (Value::Null, permission) => Some(permission["decision"] == "reject"),
            _ => Some(true),
        }
    }

    fn user_events(&mut self) -> Vec<Event> {
        let mut data = self.tool_use_result.0.take();
        let content = &self.message.content;
        if self.is_compact_summary == Some(true) {
            let summary = Some(summary::body(&tool_output::of_content(content)));
            return vec![Event::Compacted(Compacted { summary, kept: Vec::new() })];
        }
        let result = |block: &Value| {
            Event::CallResult(CallResult {
                id: string(&block["tool_use_id"]).to_owned(),
                text: tool_output::of_content(&block["content"]),
                is_error: block["is_error"] == true,
                data: data.take(),
                was_refused: self.was_refused(),
            })
        };
        let mut events: Vec<Event> = self.blocks("tool_result").map(result).collect();
        let is_machine =
            self.is_meta == Some(true) || !is_human(&self.origin) || self.prompt_source == "system";
        let route = if is_machine {
            Route::Machine
        } else if events.is_empty() {
            let parent = self.parent_uuid.as_ref().map(|id| text::fingerprint(id.to_string()));
            Route::Turn { parent }
        } else {
            Route::MidTurn
        };
        let is_typed = self.origin["kind"] == "human" || self.prompt_source == "sdk";
        let text = tool_output::of_content(content);
        let text = if is_typed && !is_machine { speech::as_typed(&text) } else { text };
        // The output of `/compact` repeats our steering, whose words about private text are not
        // private.
        let is_output = text.starts_with("<local-command-stdout>");
        let text = if is_output { text.replace("<private>", "") } else { text };
        events.extend(Event::prompt(&text, route));
        events
    }
}

impl Attachment {
    fn prompt(&self) -> Option<Event> {
        if self.kind != "queued_command" {
            return None;
        }
        let is_typed = is_human(&self.origin)
            && self.is_meta != Some(true)
            && self.command_mode.as_deref().is_none_or(|mode| mode == "prompt");
        prompt(&self.prompt, if is_typed { Route::MidTurn } else { Route::Machine })
    }
}

fn line_named(id: &str) -> Parent {
    Parent::Line(text::fingerprint(id))
}

/// Older versions state no origin, so there the text alone decides.
fn is_human(origin: &Value) -> bool {
    origin["kind"].as_str().is_none_or(|kind| kind == "human")
}

fn prompt(content: &Value, route: Route) -> Option<Event> {
    Event::prompt(&tool_output::of_content(content), route)
}
