//! Tests rules at the tool call, in subagents and in later sessions.

mod cases;
mod commands;
#[cfg(target_os = "linux")]
mod importing;
mod later;
#[cfg(target_os = "linux")]
mod reading;
mod stopping;
#[cfg(unix)]
mod ways_round;

use handoff_tests::simulated::Simulated;
use serde_json::{Value, json};

const TOMORROW: &str = "70a00000-0000-4000-8000-000000000002";

/// Returns what the hook answers before a call, or null if it says nothing.
fn before(claude: &Simulated<'_>, fields: Value) -> Value {
    let printed = claude.fire("PreToolUse", fields);
    if printed.is_empty() { Value::Null } else { serde_json::from_str(&printed).unwrap() }
}

/// The user types something, and the reader has read it by the time that this returns.
#[cfg(target_os = "linux")]
fn say(claude: &Simulated<'_>, prompt: &str) -> String {
    let printed = claude.say(prompt);
    claude.world.wait_for_reader();
    printed
}

fn bash(command: &str) -> Value {
    json!({ "tool_name": "Bash", "tool_input": { "command": command } })
}

fn edit(claude: &Simulated<'_>, path: &str, new: &str) -> Value {
    let input =
        json!({ "file_path": claude.project.join(path), "old_string": "a", "new_string": new });
    json!({ "tool_name": "Edit", "tool_input": input })
}

fn is_denied(claude: &Simulated<'_>, call: Value) -> bool {
    before(claude, call)["hookSpecificOutput"]["permissionDecision"] == "deny"
}
