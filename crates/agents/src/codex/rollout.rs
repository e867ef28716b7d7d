//! `decode` reduces one `RolloutLine` of a Codex session to what happened.
//!
//! The current format numbers its lines, and has an item for each message, command and edit. The
//! older one has events for the messages, and only the raw calls with their outputs. In both, a
//! raw message in the user's role may be AGENTS.md or the environment, so none is read.

use handoff_base::redact::redact;
use handoff_base::store::json;
use handoff_base::text::time;
use handoff_base::{Timestamp, Tokens};
use handoff_session::event::{Compacted, Entry, Event, Route, storable};
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value;

use super::tool::{self, text_of};
use crate::calls::values::{items, string};
use crate::time_of;

/// A summary that is not encrypted follows a paragraph that opens with this.
const SUMMARY_PREFACE: &str = "Another language model started to solve this problem";
/// `/import` replays another agent's calls as replies that open with one of these.
const IMPORTED_REPLIES: [&str; 2] = ["[external_agent_tool_", "<EXTERNAL SESSION IMPORTED>"];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RolloutLine {
    pub timestamp: Value,
    ordinal: Option<u64>,
    #[serde(rename = "type")]
    pub kind: String,
    pub payload: Value,
}

impl RolloutLine {
    /// Decodes a line only if it has one of `markers`, which is much quicker to find out.
    pub fn if_marked(bytes: &[u8], markers: &[Finder<'_>]) -> Option<Self> {
        if markers.iter().all(|marker| marker.find(bytes).is_none()) {
            return None;
        }
        json::decode(bytes).ok()
    }

    /// A rewind numbers its lines from the cut on, so only the time tells two such apart. A line
    /// with no number goes by its offset.
    pub fn id(&self, offset: u64) -> String {
        match self.ordinal {
            Some(ordinal) => format!("{ordinal}-{}", self.timestamp),
            None => format!("@{offset}-{}", self.timestamp),
        }
    }

    pub fn is_event(&self, kind: &str) -> bool {
        self.kind == "event_msg" && self.payload["type"] == kind
    }

    pub fn is_user_message(&self) -> bool {
        self.is_event("user_message")
            || (self.is_event("item_completed") && self.payload["item"]["type"] == "UserMessage")
    }

    /// Returns the tokens in the context, with the window if the line states that too.
    pub fn token_count(&self) -> Option<(Tokens, Option<Tokens>)> {
        let info = &self.payload["info"];
        let tokens = Tokens(info["last_token_usage"]["total_tokens"].as_u64()?);
        Some((tokens, info["model_context_window"].as_u64().map(Tokens)))
    }
}

/// Returns `None` for a line of bookkeeping. `goal` is what the user said with `/goal` in this line.
pub fn decode(bytes: &[u8], offset: u64, goal: Option<&str>) -> serde_json::Result<Option<Entry>> {
    if bytes.trim_ascii().is_empty() {
        return Ok(None);
    }
    let line: RolloutLine = json::decode(bytes)?;
    let payload = &line.payload;
    let at = time_of(&line.timestamp);
    let events = match line.kind.as_str() {
        _ if goal.is_some() => prompt(&goal.into()),
        // After a rewind, the session goes on in a file that has none of the earlier lines.
        "session_meta" if payload["history_base"].is_object() => vec![Event::Boundary],
        "event_msg" => of_event(payload, at),
        "response_item" => tool::of_raw_item(payload, line.ordinal.is_some()),
        "compacted" => vec![Event::Boundary, Event::Compacted(compacted(payload))],
        _ => Vec::new(),
    };
    let branch = payload["git"]["branch"].as_str().map(|branch| redact(branch).into_owned());
    // The time of a rollback tells which of the hooks' entries came before it.
    if events.is_empty() && branch.is_none() && !line.is_event("thread_rolled_back") {
        return Ok(None);
    }
    Ok(Some(Entry { id: Some(line.id(offset)), at, branch, events, ..Entry::default() }))
}

fn of_event(event: &Value, at: Option<Timestamp>) -> Vec<Event> {
    match string(&event["type"]) {
        "user_message" => prompt(&event["message"]),
        "agent_message" => reply(&event["message"]),
        "exec_command_end" => vec![Event::CallResult(tool::command_result(event))],
        "patch_apply_end" => tool::applied_patch(event),
        "task_complete" | "error" if is_usage_limit(event) => {
            let message = event["error"]["message"].as_str().or(event["message"].as_str());
            vec![Event::UsageLimit { resets_at: reset_time(message.unwrap_or_default(), at) }]
        }
        "item_completed" => of_item(&event["item"]),
        _ => Vec::new(),
    }
}

/// The older format has the error as an event of its own.
fn is_usage_limit(event: &Value) -> bool {
    [&event["error"], event].iter().any(|error| error["codex_error_info"] == "usage_limit_exceeded")
}

/// Only the message has the time, which is local: "try again at 3:05 PM.", with "Mar 2nd, 2026"
/// before the time if that is on another day.
fn reset_time(message: &str, at: Option<Timestamp>) -> Option<Timestamp> {
    let when = message.rsplit_once("ry again at ")?.1.trim_end_matches('.');
    let today = time::date(at?)?.format("%b %d, %Y");
    let dated = match when.split_once(", ") {
        Some((day, rest)) => format!("{}, {rest}", day.trim_end_matches(char::is_alphabetic)),
        None => format!("{today} {when}"),
    };
    let local = chrono::NaiveDateTime::parse_from_str(&dated, "%b %d, %Y %I:%M %p").ok()?;
    Some(local.and_local_timezone(chrono::Local).earliest()?.timestamp())
}

pub fn of_item(item: &Value) -> Vec<Event> {
    match string(&item["type"]) {
        "UserMessage" => prompt(&item["content"]),
        "AgentMessage" => reply(&item["content"]),
        "CommandExecution" => vec![tool::executed_command(item)],
        "FileChange" => tool::applied_patch(item),
        _ => Vec::new(),
    }
}

fn prompt(content: &Value) -> Vec<Event> {
    Vec::from_iter(Event::prompt(&text_of(content), Route::Turn { parent: None }))
}

fn reply(content: &Value) -> Vec<Event> {
    let text = text_of(content);
    let is_imported_call = IMPORTED_REPLIES.iter().any(|opening| text.starts_with(opening));
    if is_imported_call { Vec::new() } else { Vec::from_iter(Event::reply(&text)) }
}

/// OpenAI's own models leave `message` empty, and store the summary encrypted.
pub fn compacted(payload: &Value) -> Compacted {
    let message = string(&payload["message"]);
    let summary = match message.split_once('\n') {
        Some((preface, summary)) if preface.starts_with(SUMMARY_PREFACE) => summary.trim(),
        _ => message.trim(),
    };
    let history = items(&payload["replacement_history"]).iter();
    let kept = history
        .filter(|item| item["role"] == "user" || item["role"] == "assistant")
        .map(|item| storable(&text_of(&item["content"])))
        .filter(|text| !text.starts_with(SUMMARY_PREFACE));
    Compacted {
        summary: (!summary.is_empty()).then(|| redact(summary).into_owned()),
        kept: kept.collect(),
    }
}
