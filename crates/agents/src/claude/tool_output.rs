//! This module finds the text in a tool's response, whose shape differs from tool to tool.

use std::path::Path;

use serde_json::Value;

use crate::blocks::files::read_tail;

const PERSISTED_TAIL_BYTES: u64 = 64 << 10;

/// Returns the text of a message's content, which is a string or a list of blocks.
pub fn of_content(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().filter_map(of_block).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}

/// Returns `None` for a block that has no text to keep.
pub(super) fn of_block(block: &Value) -> Option<String> {
    match block["type"].as_str() {
        Some("text") => block["text"].as_str().map(str::to_owned),
        Some(
            "image" | "document" | "tool_result" | "tool_use" | "thinking" | "redacted_thinking",
        ) => None,
        _ => Some(of_content(block)),
    }
}

/// Returns the streams of a hook's `tool_response`. They are cut one by one, so that none crowds
/// out another.
pub fn of_response(response: &Value, transcript: Option<&Path>) -> Vec<String> {
    if let Some(stdout) = response["stdout"].as_str() {
        let end = persisted_end(response, transcript).unwrap_or_default();
        return vec![[stdout, &end].concat(), of_content(&response["stderr"])];
    }
    if matches!(response["type"].as_str(), Some("image" | "pdf")) {
        return vec![format!("[{}]", of_content(&response["type"]))];
    }
    let content = [&response["file"]["content"], &response["content"], &response["plan"]]
        .into_iter()
        .find(|content| !content.is_null());
    vec![of_content(content.unwrap_or(response))]
}

/// Claude Code stops `stdout` at 30,000 characters and keeps the rest, with its error, beside the
/// transcript.
fn persisted_end(response: &Value, transcript: Option<&Path>) -> Option<String> {
    let path = Path::new(response["persistedOutputPath"].as_str()?);
    if !path.starts_with(transcript?.parent()?) {
        return None;
    }
    let end = read_tail(path, PERSISTED_TAIL_BYTES)?;
    Some(format!("\n{}", String::from_utf8_lossy(&end)))
}
