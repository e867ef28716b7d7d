//! This module reads the calls of OpenCode's tools. A call is one part, whose state has its input
//! and its output or error.

use handoff_base::redact::is_secret_file;
use handoff_session::call::{Answer, CallKind, Detail, ToolCall};
use handoff_session::event::{EndedCall, storable};
use serde_json::Value;

use crate::calls::values::{items, string};
use crate::calls::{self, CallInput, edits};
use crate::whole_session::EntryBuilder;

const REFUSAL: &str = "The user rejected permission to use this specific tool call";
const FEEDBACK: &str = " with the following feedback: ";
pub const ABORTED: &str = "Tool execution aborted";
const SEARCHES: [&str; 8] =
    ["glob", "grep", "list", "lsp", "webfetch", "websearch", "codesearch", "skill"];

pub fn kind_of(tool: &str) -> CallKind {
    match tool {
        "bash" | "shell" => CallKind::Shell,
        "read" => CallKind::Read,
        "edit" | "multiedit" | "write" | "patch" | "apply_patch" => CallKind::Edit,
        "todowrite" => CallKind::TaskChange,
        "question" => CallKind::Question,
        "task" | "subagent" => CallKind::Subagent,
        _ => CallKind::Other,
    }
}

pub fn may_change_unnamed_files(tool: &str) -> bool {
    matches!(kind_of(tool), CallKind::Shell | CallKind::Subagent | CallKind::Other)
        && !SEARCHES.contains(&tool)
}

/// Returns one call for each file of a patch, and none while the call waits or runs.
pub fn ended(id: &str, part: &Value, builder: &EntryBuilder<'_>) -> Vec<EndedCall> {
    let state = &part["state"];
    if state["status"] != "completed" && state["status"] != "error" {
        return Vec::new();
    }
    let calls = begin(id, string(&part["tool"]), &state["input"], builder);
    let mut ended: Vec<EndedCall> =
        calls.into_iter().map(|call| finish(call, state).into()).collect();
    let feedback =
        string(&state["error"]).strip_prefix(REFUSAL).and_then(|rest| rest.strip_prefix(FEEDBACK));
    if let Some(last) = ended.last_mut() {
        last.refusal = feedback.map(storable);
    }
    ended
}

fn begin(id: &str, tool: &str, input: &Value, builder: &EntryBuilder<'_>) -> Vec<ToolCall> {
    let edit = |path: &str, change| {
        calls::begin(id, tool, CallInput::Edit { path: &builder.absolute_path(path), change })
    };
    // OpenCode 2 has renamed `filePath`.
    let path = input["filePath"].as_str().or(input["path"].as_str());
    let call = match (kind_of(tool), path) {
        (CallKind::Shell, _) => {
            calls::begin(id, tool, CallInput::Command(string(&input["command"])))
        }
        (CallKind::Edit, Some(path)) => edit(path, change(input)),
        (CallKind::Edit, None) => {
            let files = edits::patched_files(string(&input["patchText"])).into_iter();
            return files.map(|(path, change)| edit(path, change)).collect();
        }
        (kind, Some(path)) if kind == CallKind::Read || is_secret_file(path) => {
            calls::begin(id, tool, CallInput::Path(&builder.absolute_path(path)))
        }
        _ => calls::begin_with_arguments(id, tool, input),
    };
    vec![call]
}

fn change(input: &Value) -> String {
    if let Some(edits) = input["edits"].as_array() {
        return edits.iter().map(change).collect::<Vec<_>>().join("\n");
    }
    let new = input.get("newString").unwrap_or(&input["content"]);
    edits::redacted_diff(string(&input["oldString"]), string(new))
}

/// A command that ran is `completed`, whatever its exit code. One that was stopped has none.
fn finish(mut call: ToolCall, state: &Value) -> ToolCall {
    let kind = kind_of(&call.tool);
    let metadata = &state["metadata"];
    let error = string(&state["error"]);
    let output = string(&state["output"]);
    let exit_code = metadata["exit"].as_i64();
    let failure = match exit_code {
        _ if state["status"] == "error" => Some(error.to_owned()),
        Some(code) if code != 0 && kind == CallKind::Shell => {
            Some(format!("Exit code {code}\n{output}"))
        }
        _ => None,
    };
    let is_error = failure.is_some();
    calls::end(&mut call, kind, &[failure.unwrap_or_else(|| output.to_owned())], is_error);
    call.detail = match kind {
        _ if error.starts_with(REFUSAL) || error == ABORTED => Some(Detail::Unfinished),
        CallKind::Shell if exit_code.is_none() => Some(Detail::Unfinished),
        CallKind::TaskChange => calls::todos(&state["input"]["todos"], "content"),
        CallKind::Question => Some(Detail::Answers(answers(state))),
        CallKind::Edit if metadata["files"].is_null() => {
            edits::first_line(string(&metadata["diff"]))
        }
        CallKind::Edit if call.tool == "edit" => {
            edits::first_line(string(&metadata["files"][0]["patch"]))
        }
        _ => call.detail,
    };
    call
}

/// Each question has a list of what was picked or typed.
fn answers(state: &Value) -> Vec<Answer> {
    let questions = items(&state["input"]["questions"]).iter();
    let answer = |(question, given): (&Value, &Value)| {
        calls::answer(question, &items(given).iter().map(string).collect::<Vec<_>>().join(", "))
    };
    questions.zip(items(&state["metadata"]["answers"])).filter_map(answer).collect()
}
