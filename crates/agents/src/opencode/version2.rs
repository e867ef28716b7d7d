//! This module puts the messages of OpenCode 2 (2.2.5) in the form of version 1, so that one reader
//! serves both. Version 2 has one list of messages, each with a `type`.

use std::collections::HashMap;
use std::path::Path;

use handoff_base::tr_error;
use handoff_shell::folder;
use serde::de::Error as _;
use serde_json::{Value, json};

use super::events::SHELL_NOTICE;
use super::stored::{StoredMessage, StoredSession};
use super::tool::ABORTED;
use crate::calls::values::{items, string};

/// These are OpenCode's own notes to the model.
const NOTICES: [&str; 4] = ["system", "skill", "agent-switched", "model-switched"];
/// A call with one of these errors did not run to its end. A rejection may have the words of the
/// user or of a plugin, with no mark of which, so they are not taken for the user's.
const STOPS: [&str; 3] = ["aborted", "tool.interrupted", "permission.rejected"];
/// OpenCode adds this to a prompt of version 1 that had a file attached.
const LOST_ATTACHMENT: &str = "[Attachment unavailable after migration: ";
const GOAL_OPENING: &str = "A goal is now active";

struct Converter<'a> {
    stored: &'a mut StoredSession,
    /// The session was in this folder at the message in hand.
    directory: String,
    /// A snapshot names its files from here, the top of the worktree.
    top: String,
    /// These calls went on in the background, by the id of their shell or subagent.
    started: HashMap<String, Value>,
}

/// Adds `messages` to a session that has its `info`, without what the user has undone.
pub fn convert(mut messages: Vec<Value>, stored: &mut StoredSession) {
    let first_move = messages.iter().find(|message| message["type"] == "location-switched");
    let mut converter =
        Converter { stored, directory: String::new(), top: String::new(), started: HashMap::new() };
    let info = converter.stored.info.clone();
    let began_in = first_move.map(|message| &message["previous"]).filter(|it| it.is_object());
    converter.move_to(began_in.unwrap_or(&info));
    let undone = &info["revert"]["messageID"];
    if let Some(index) = messages.iter().position(|it| undone.is_string() && it["id"] == *undone) {
        messages.truncate(index);
    }
    messages.iter().for_each(|message| converter.add(message));
}

/// An export has the folder under `location`.
pub fn directory_of(place: &Value) -> Option<&str> {
    place["directory"].as_str().or(place["location"]["directory"].as_str())
}

impl Converter<'_> {
    fn move_to(&mut self, place: &Value) {
        self.directory = directory_of(place).unwrap_or_default().to_owned();
        let depth = Path::new(string(&place["subpath"])).components().count();
        self.top = folder::resolve(Some(&self.directory), &"../".repeat(depth));
    }

    fn add(&mut self, message: &Value) {
        match string(&message["type"]) {
            "user" => self.push("user", message, vec![text_part(typed(message))]),
            "assistant" => self.add_reply(message),
            "synthetic" => self.add_synthetic(message),
            "shell" => self.add_users_command(message),
            "compaction" => self.add_compaction(message),
            "idle" if !message["error"].is_null() => self.push("assistant", message, Vec::new()),
            "idle" => {}
            "location-switched" => self.move_to(message),
            kind if NOTICES.contains(&kind) => {}
            kind => {
                let what =
                    tr_error!("a message has the type `{kind}`", "有一条消息的类型是 `{kind}`")
                        .to_string();
                self.stored.fault.get_or_insert(serde_json::Error::custom(&what));
                if kind.is_empty() || message.get("text").or(message.get("content")).is_some() {
                    self.stored.unknown.get_or_insert(what);
                }
            }
        }
    }

    fn push(&mut self, role: &str, message: &Value, parts: Vec<Value>) {
        let info = self.info(role, message);
        self.stored.messages.push(StoredMessage { info, parts });
    }

    fn info(&self, role: &str, message: &Value) -> Value {
        let suffix = if is_second_half(role, message) { "-2" } else { "" };
        json!({
            "id": message["id"].as_str().map(|id| format!("{id}{suffix}")),
            "role": role,
            "time": message["time"],
            "tokens": message["tokens"],
            "modelID": message["model"]["id"],
            "directory": self.directory,
            "error": error_of(message),
        })
    }

    fn add_reply(&mut self, message: &Value) {
        if !message["content"].is_array() {
            self.stored.unknown.get_or_insert(
                tr_error!("a reply has no `content`", "有一条回复没有 `content`").into(),
            );
        }
        let mut parts = Vec::new();
        for item in items(&message["content"]) {
            if item["type"] != "tool" {
                parts.push(item.clone());
                continue;
            }
            let part = tool_part(item);
            let metadata = &item["state"]["metadata"];
            if let Some(job) = metadata["shellID"].as_str().or(metadata["sessionID"].as_str()) {
                self.started.insert(job.to_owned(), part.clone());
            }
            parts.push(part);
        }
        let files = items(&message["snapshot"]["files"]).iter();
        let files = Vec::from_iter(files.map(|it| folder::resolve(Some(&self.top), string(it))));
        parts.push(json!({ "type": "patch", "files": files }));
        self.push("assistant", message, parts);
    }

    /// Nobody typed such a message, but it may hold a goal, or say how a background call ended.
    fn add_synthetic(&mut self, message: &Value) {
        let text = string(&message["text"]);
        let metadata = &message["metadata"];
        let job = metadata["shellID"].as_str().or(metadata["childID"].as_str());
        if let Some(goal) = goal_of(message) {
            self.push("user", message, vec![text_part(goal.into())]);
        } else if text == SHELL_NOTICE {
            self.push("user", message, vec![shell_notice()]);
        } else if let Some(mut call) = job.and_then(|job| self.started.remove(job)) {
            let output = text.split_once("\">\n").map_or(text, |(_, output)| output);
            call["state"]["output"] = output.strip_suffix("\n</shell>").unwrap_or(output).into();
            call["state"]["metadata"] = metadata.clone();
            call["state"]["time"]["end"] = message["time"]["created"].clone();
            self.push("assistant", message, vec![call]);
        }
    }

    fn add_users_command(&mut self, message: &Value) {
        let state = json!({
            "status": "completed",
            "input": { "command": message["command"] },
            "output": message["output"]["output"],
            "metadata": { "exit": message["exit"] },
        });
        self.push("user", message, vec![shell_notice()]);
        let call = json!({ "type": "tool", "tool": "shell", "state": state });
        self.push("assistant", message, vec![call]);
    }

    fn add_compaction(&mut self, message: &Value) {
        // One that failed has replaced nothing, and its error may be a usage limit.
        if message["status"] != "completed" {
            return self.push("assistant", message, Vec::new());
        }
        let metadata = &message["metadata"];
        let request = json!({
            "type": "compaction",
            "tail_start_id": metadata["keepID"],
            "recent": metadata["recent"],
        });
        self.push("user", message, vec![request]);
        let mut info = self.info("assistant", message);
        info["summary"] = true.into();
        info["finish"] = "stop".into();
        let parts = vec![text_part(message["summary"].clone())];
        self.stored.messages.push(StoredMessage { info, parts });
    }
}

/// Version 1 has two messages for each of these, and ids must not repeat.
fn is_second_half(role: &str, message: &Value) -> bool {
    role == "assistant" && (message["type"] == "shell" || message["type"] == "compaction")
}

fn text_part(text: Value) -> Value {
    json!({ "type": "text", "text": text })
}

fn shell_notice() -> Value {
    json!({ "type": "text", "text": SHELL_NOTICE, "synthetic": true })
}

/// A text that is no string is passed on, so that the check of the session refuses it.
fn typed(message: &Value) -> Value {
    let Some(text) = message["text"].as_str() else { return Value::Null };
    let own = text.split("\n\n").filter(|paragraph| !paragraph.starts_with(LOST_ATTACHMENT));
    goal_of(message).unwrap_or_else(|| Vec::from_iter(own).join("\n\n")).into()
}

/// `/goal` stores the user's words inside its own, and repeats them in each later round.
fn goal_of(message: &Value) -> Option<String> {
    let text = string(&message["text"]);
    if message["metadata"]["source"] != "goal" || !text.starts_with(GOAL_OPENING) {
        return None;
    }
    let (_, rest) = text.split_once("<untrusted_objective>")?;
    let (goal, _) = rest.split_once("</untrusted_objective>")?;
    let goal = goal.trim().replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    Some(format!("/goal {goal}"))
}

fn tool_part(call: &Value) -> Value {
    let state = &call["state"];
    let texts = items(&state["content"]).iter().filter_map(|item| item["text"].as_str());
    let error = &state["error"];
    let is_stopped = STOPS.contains(&string(&error["type"]));
    let state = json!({
        "status": if state["status"] == "streaming" { "pending" } else { string(&state["status"]) },
        "input": state["input"],
        "output": Vec::from_iter(texts).join("\n"),
        "error": if is_stopped { ABORTED } else { string(&error["message"]) },
        "metadata": state["metadata"],
        "time": { "end": call["time"]["completed"] },
    });
    json!({ "type": "tool", "id": call["id"], "tool": call["name"], "state": state })
}

/// A reply that waits to be tried again has its error under `retry`.
fn error_of(message: &Value) -> Value {
    let is_waiting = message["time"]["completed"].is_null() && message["retry"].is_object();
    let error = if is_waiting { &message["retry"]["error"] } else { &message["error"] };
    if !error.is_object() {
        return Value::Null;
    }
    let kind = string(&error["type"]);
    let is_limit = kind == "provider.quota" || kind.ends_with("-limit");
    let wait = error["retryAfterMs"].as_u64().map(|wait| wait.div_ceil(1_000).to_string());
    json!({ "data": {
        "statusCode": if is_limit { Some(429) } else { error["status"].as_u64() },
        "message": error["message"],
        "responseBody": error["response"]["body"],
        "responseHeaders": { "retry-after": wait },
    } })
}
