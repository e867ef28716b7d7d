//! These helpers make up the lines of a Codex session, and store it as the hooks do.

use std::path::Path;
use std::time::{Duration, Instant};

use handoff_session::record::Record;
use handoff_session::{OpenRecord, Session};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use super::Codex;
use crate::testing::Home;

pub const ID: &str = "01a2b1cc-0000-7000-8000-000000000001";

pub fn event(payload: Value) -> Value {
    json!({ "type": "event_msg", "payload": payload })
}

pub fn raw(payload: Value) -> Value {
    json!({ "type": "response_item", "payload": payload })
}

pub fn item(item: Value) -> Value {
    let payload = json!({ "type": "item_completed", "item": item });
    json!({ "type": "event_msg", "payload": payload })
}

pub fn call(id: &str, name: &str, input: &str) -> Value {
    raw(json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": input }))
}

pub fn output(id: &str, output: &str) -> Value {
    raw(json!({ "type": "function_call_output", "call_id": id, "output": output }))
}

pub fn header(payload: Value) -> Value {
    json!({ "type": "session_meta", "payload": payload })
}

pub fn user(text: &str) -> Value {
    event(json!({ "type": "user_message", "message": text }))
}

pub fn agent(text: &str) -> Value {
    event(json!({ "type": "agent_message", "message": text }))
}

pub fn jsonl(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

pub fn pack(text: &str) -> Vec<u8> {
    compress_to_vec(text.as_bytes(), CompressionLevel::Fastest)
}

/// Returns where in a home the file of a session is. `suffix` follows the session's id.
pub fn file_name(suffix: &str) -> String {
    format!(".codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-{ID}{suffix}")
}

pub fn stored<'a>(home: &'a Home, transcript: &Path) -> Session<'a> {
    Session::of_transcript(&home.env, "codex", ID, &home.env.home, transcript).unwrap()
}

pub fn catch_up(session: &Session<'_>) -> Record {
    let deadline = Instant::now() + Duration::from_secs(600);
    let mut open = OpenRecord::load(session, &Codex, deadline).unwrap();
    open.catch_up(session, deadline);
    open.ensure_read().unwrap();
    open.save_or_fail(session).unwrap();
    open.take_current()
}
