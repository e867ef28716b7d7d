//! The transcript that Claude Code writes, from 2.0.76 to 2.1.358, reduced to what happened.

mod aftermath;
mod cache;
mod curve;
mod delivery;
mod files;
mod response;
mod summarised;
mod usage;

use handoff_base::store::json;
use handoff_base::text;
use handoff_session::event::{CallResult, Compacted, Entry, Event, Parent, Route};
use serde::Deserialize;
use serde_json::Value;

pub use self::aftermath::aftermaths;
pub use self::cache::cache_expiry;
pub use self::curve::curve;
pub use self::delivery::{Delivery, delivery};
pub use self::files::{project_of, session_of, transcripts};
pub use self::summarised::last_summarised;
pub use self::usage::{ApiUsage, current_usage};
use super::{speech, summary, tool, tool_output};
use crate::time_of;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    subtype: Option<String>,
    uuid: Option<String>,
    /// Null for the first prompt. If the field is absent, nothing is known of the parent.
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
    message: Message,
    attachment: Option<Attachment>,
    operation: Option<String>,
    content: Value,
    tool_use_result: response::Response,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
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

/// `None` for a subagent's lines, and for bookkeeping that no line can name as its parent.
pub fn decode(bytes: &[u8]) -> serde_json::Result<Option<Entry>> {
    if is_request_log(bytes) || bytes.trim_ascii().is_empty() {
        return Ok(None);
    }
    let mut line: Line = json::decode(bytes)?;
    if line.is_sidechain == Some(true) {
        return Ok(None);
    }
    let (events, parent) = (line.events(), line.parent());
    if events.is_empty() {
        let link =
            || Entry { id: line.uuid, at: time_of(&line.timestamp), parent, ..Entry::default() };
        return Ok((parent != Parent::Unknown).then(link));
    }
    let time = line.timestamp.as_str();
    let at = time_of(&line.timestamp);
    let queue_id = || {
        Some(format!(
            "{}-{}-{:x}",
            line.operation.as_ref()?,
            time?,
            text::fingerprint(line.content.to_string())
        ))
    };
    let has_parent = line.parent_uuid.as_ref().is_some_and(Value::is_string);
    let branch =
        line.git_branch.as_ref().map(|branch| handoff_base::redact::redact(branch).into_owned());
    let folder = line.cwd.as_ref().map(|folder| handoff_base::redact::redact(folder).into_owned());
    let id = line.uuid.clone().or_else(queue_id);
    Ok(Some(Entry { id, at, has_parent, parent, branch, folder, events }))
}

impl Line {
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

    /// The last line that was in the context, where a boundary is sure to name it. An automatic
    /// compaction follows a prompt, which has shown any rewind already.
    fn last_before_boundary(&self) -> Option<&str> {
        let metadata = &self.compact_metadata;
        let kept = &metadata["preservedSegment"];
        // "Summarize from here" keeps the early lines, and names the last of those.
        let keeps_start = kept["anchorUuid"].as_str() == self.uuid.as_deref();
        if metadata["trigger"] == "auto" || keeps_start {
            return None;
        }
        let is_whole = metadata["messagesSummarized"].is_null();
        kept["tailUuid"].as_str().or(self.logical_parent_uuid.as_str().filter(|_| is_whole))
    }

    fn events(&mut self) -> Vec<Event> {
        let event =
            match (self.kind.as_str(), self.operation.as_deref().or(self.subtype.as_deref())) {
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
        self.message
            .content
            .as_array()
            .into_iter()
            .flatten()
            .filter(move |block| block["type"] == kind)
    }

    fn assistant_events(&self) -> Vec<Event> {
        if self.api_error == "usage_limit_reached" {
            return vec![Event::UsageLimit { resets_at: self.quota_limits["resetsAt"].as_i64() }];
        }
        let text_of = |block: &Value, key: &str| block[key].as_str().unwrap_or_default().to_owned();
        let reply = match self.message.content.as_str() {
            Some(text) => text.to_owned(),
            None => self
                .blocks("text")
                .map(|block| text_of(block, "text"))
                .collect::<Vec<_>>()
                .join("\n"),
        };
        // Claude Code writes the API's errors as replies of this model.
        let reply = Event::reply(&reply).filter(|_| self.message.model != "<synthetic>");
        let calls = self.blocks("tool_use").map(|block| {
            tool::begin(&text_of(block, "id"), &text_of(block, "name"), &block["input"])
        });
        reply.into_iter().chain(calls.map(Event::CallBegan)).collect()
    }

    /// Releases before these fields show a refusal only by its wording.
    fn was_refused(&self) -> Option<bool> {
        let is_denied = !self.tool_denial_kind.is_null();
        (is_denied || !self.permission_decision.is_null())
            .then(|| is_denied || self.permission_decision["decision"] == "reject")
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
                id: block["tool_use_id"].as_str().unwrap_or_default().to_owned(),
                text: tool_output::of_content(&block["content"]),
                is_error: block["is_error"] == true,
                data: data.take(),
                was_refused: self.was_refused(),
            })
        };
        let mut events: Vec<Event> = self.blocks("tool_result").map(result).collect();
        let route = match events.is_empty() {
            _ if self.is_meta == Some(true) || !is_human(&self.origin) => Route::Machine,
            _ if self.prompt_source == "system" => Route::Machine,
            true => Route::Turn {
                parent: self
                    .parent_uuid
                    .as_ref()
                    .map(|parent| text::fingerprint(parent.to_string())),
            },
            false => Route::MidTurn,
        };
        let is_typed = self.origin["kind"] == "human" || self.prompt_source == "sdk";
        let text = tool_output::of_content(content);
        let text = if is_typed && route != Route::Machine { speech::as_typed(&text) } else { text };
        // The output of `/compact` repeats our steering, whose words about private text are not private.
        let is_output = text.starts_with("<local-command-stdout>");
        let text = if is_output { text.replace("<private>", "") } else { text };
        events.extend(Event::prompt(&text, route));
        events
    }
}

impl Attachment {
    fn prompt(&self) -> Option<Event> {
        let is_typed = is_human(&self.origin)
            && self.is_meta != Some(true)
            && self.command_mode.as_deref().is_none_or(|mode| mode == "prompt");
        prompt(
            (self.kind == "queued_command").then_some(&self.prompt)?,
            if is_typed { Route::MidTurn } else { Route::Machine },
        )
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
