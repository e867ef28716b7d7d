//! This module knows Claude Code's tools: what kind each is, and what the record needs of its input
//! and response.

use std::collections::HashMap;
use std::path::Path;

use handoff_base::redact::is_secret_file;
use handoff_base::store::{json, lines};
use handoff_base::{redact, text};
use handoff_rules::check::{FileChange, FileEdit, Intent};
use handoff_session::call::{Answer, CallKind, Detail, Task, ToolCall, WITHHELD_SECRET};
use handoff_session::event::{CallResult, EndedCall, storable};
use serde_json::Value;

use super::{Payload, speech, tool_output};
use crate::calls::values::{items, string};
use crate::calls::{self, CallInput, clean, edits};

const MAX_PLAN_UNITS: usize = 20_000;
/// An error that opens with one of these says that the tool never ran, or was stopped.
const UNFINISHED_OPENINGS: [&str; 4] =
    ["<tool_use_error>", "PreToolUse:", "Hook PreToolUse:", "[Request interrupted"];

/// This is how a call ended. `data` is the structured response, where there is one.
pub(super) struct ToolOutcome<'a> {
    pub streams: Vec<String>,
    pub data: &'a Value,
    pub is_error: bool,
}

pub(super) fn kind_of(tool: &str) -> CallKind {
    match tool {
        "Bash" | "PowerShell" => CallKind::Shell,
        "Read" => CallKind::Read,
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => CallKind::Edit,
        "TaskCreate" => CallKind::NewTask,
        "TaskUpdate" | "TodoWrite" => CallKind::TaskChange,
        "ExitPlanMode" => CallKind::Plan,
        "AskUserQuestion" => CallKind::Question,
        "Agent" | "Task" => CallKind::Subagent,
        _ => CallKind::Other,
    }
}

pub(super) fn of_payload(payload: &Payload) -> ToolCall {
    let id = payload.tool_use_id.as_deref().unwrap_or_default();
    let tool = payload.tool_name.as_deref().unwrap_or_default();
    let is_error = !payload.error.is_null()
        || payload.hook_event_name.as_deref() == Some("PostToolUseFailure");
    let streams = if is_error {
        vec![tool_output::of_content(&payload.error)]
    } else {
        tool_output::of_response(&payload.tool_response, payload.transcript_path.as_deref())
    };
    let outcome = ToolOutcome { streams, data: &payload.tool_response, is_error };
    let mut call = finish(begin(id, tool, &payload.tool_input), &outcome);
    if payload.is_interrupt == Some(true) {
        call.detail = Some(Detail::Unfinished);
    }
    call
}

/// Returns what a call that has not run yet would do, if a rule could be about that.
pub(super) fn intent(tool: &str, input: &Value) -> Option<Intent> {
    let path = || input["file_path"].as_str().or(input["notebook_path"].as_str());
    match kind_of(tool) {
        CallKind::Shell => Some(Intent::Command(input["command"].as_str()?.to_owned())),
        CallKind::Read => Some(Intent::Read(path()?.to_owned())),
        CallKind::Edit => {
            let path = path()?;
            let edit = |part: &Value| {
                let text = |key: &str| part[key].as_str().map(str::to_owned);
                let is_whole = tool == "Write";
                FileEdit {
                    change: if is_whole { FileChange::Write } else { FileChange::Update },
                    path: path.to_owned(),
                    old: if is_whole { None } else { Some(text("old_string").unwrap_or_default()) },
                    new: ["content", "new_string", "new_source"].into_iter().find_map(text),
                }
            };
            let parts =
                input["edits"].as_array().map_or(std::slice::from_ref(input), Vec::as_slice);
            Some(Intent::Edits(parts.iter().map(edit).collect()))
        }
        _ => None,
    }
}

pub(super) fn intents_in(transcript: &Path) -> Option<HashMap<String, Intent>> {
    let (file, length) = lines::open(transcript).ok()??;
    let mut reader = lines::Forward::new(file, 0..length).ok()?;
    let mut intents = HashMap::new();
    while let Some(line) = reader.next_line().ok()? {
        let has_call = memchr::memmem::find(line, b"\"tool_use\"").is_some();
        let line: Value = if has_call { json::decode(line).unwrap_or_default() } else { continue };
        for block in items(&line["message"]["content"]) {
            let intent = intent(string(&block["name"]), &block["input"]);
            intents.extend(intent.map(|intent| (string(&block["id"]).to_owned(), intent)));
        }
    }
    Some(intents)
}

/// Returns the call as it is known before its result.
pub fn begin(id: &str, tool: &str, input: &Value) -> ToolCall {
    let kind = kind_of(tool);
    let path = ["file_path", "notebook_path", "path"].iter().find_map(|key| input[key].as_str());
    let mut call = match (kind, input["command"].as_str(), path) {
        (CallKind::Shell, Some(command), _) => calls::begin(id, tool, CallInput::Command(command)),
        (CallKind::Edit, _, Some(path)) => {
            calls::begin(id, tool, CallInput::Edit { path, change: change(input) })
        }
        (_, _, Some(path)) if kind == CallKind::Read || is_secret_file(path) => {
            calls::begin(id, tool, CallInput::Path(path))
        }
        _ => calls::begin(id, tool, CallInput::Arguments(&tool_output::of_content(input))),
    };
    if input["glob"].as_str().is_some_and(is_secret_file) {
        calls::withhold_output(&mut call);
    }
    call.detail = match kind {
        CallKind::Shell if input["run_in_background"] == true => Some(Detail::Unfinished),
        CallKind::TaskChange if tool == "TodoWrite" => {
            let todos = items(&input["todos"]).iter().map(|todo| task(todo, "content"));
            Some(Detail::Todos(todos.collect()))
        }
        CallKind::NewTask | CallKind::TaskChange => Some(Detail::Task(task(input, "subject"))),
        CallKind::Plan => Some(plan(input)),
        _ => call.detail,
    };
    call
}

pub(super) fn finish(mut call: ToolCall, outcome: &ToolOutcome<'_>) -> ToolCall {
    let kind = kind_of(&call.tool);
    // The result that the model reads wraps a subagent's report in a notice and its usage.
    if kind == CallKind::Subagent
        && let Some(blocks) = outcome.data["content"].as_array()
    {
        let texts = blocks.iter().filter_map(|block| block["text"].as_str().map(str::to_owned));
        calls::end(&mut call, kind, &Vec::from_iter(texts), outcome.is_error);
    } else {
        calls::end(&mut call, kind, &outcome.streams, outcome.is_error);
    }
    // What a command prints in the background is read later, by its id or from a file of that name.
    if let Some(job) = outcome.data["backgroundTaskId"].as_str()
        && call.output == WITHHELD_SECRET
    {
        call.secrets.add_holder(job);
        call.secrets.add_holder(&format!("{job}.output"));
    }
    call.detail = match call.detail.take() {
        _ if is_unfinished(outcome) => Some(Detail::Unfinished),
        _ if outcome.is_error && kind != CallKind::Shell => None,
        Some(Detail::Task(task)) if task.id.is_empty() => {
            Some(Detail::Task(Task { id: created_id(outcome.data, &call.output), ..task }))
        }
        Some(Detail::Plan { .. }) if outcome.data["plan"].is_string() => Some(plan(outcome.data)),
        None if kind == CallKind::Question => Some(Detail::Answers(answers(outcome.data))),
        _ if kind == CallKind::Subagent && outcome.data["isAsync"] == true => {
            let id = field(outcome.data, "agentId");
            let subject = field(outcome.data, "description");
            Some(Detail::Task(Task { id, subject, ..Task::default() }))
        }
        None => outcome.data["structuredPatch"][0]["newStart"].as_u64().map(Detail::Line),
        other => other,
    };
    call
}

/// Finishes a call with its result as the transcript has it.
pub(super) fn finish_with_result(call: ToolCall, result: &CallResult) -> EndedCall {
    // An MCP server words its own errors, and could word one as a refusal.
    let may_be_refusal = result.was_refused.unwrap_or(!call.tool.starts_with("mcp__"));
    let is_refused = result.is_error && may_be_refusal;
    let refusal = if is_refused { speech::reason_for_refusal(&result.text) } else { None };
    let streams = vec![result.text.clone()];
    let outcome = ToolOutcome { streams, data: &result.data, is_error: result.is_error };
    EndedCall { call: finish(call, &outcome), refusal: refusal.map(storable) }
}

fn is_unfinished(outcome: &ToolOutcome<'_>) -> bool {
    if !outcome.is_error {
        return outcome.data["interrupted"] == true || outcome.data["backgroundTaskId"].is_string();
    }
    let error = outcome.streams.first().map_or("", String::as_str);
    speech::is_refusal(error)
        || UNFINISHED_OPENINGS.iter().any(|opening| error.starts_with(opening))
}

fn field(holder: &Value, key: &str) -> String {
    clean(&tool_output::of_content(&holder[key]))
}

/// Returns an edit as a redacted diff.
fn change(input: &Value) -> String {
    if let Some(edits) = input["edits"].as_array() {
        return edits.iter().map(change).collect::<Vec<_>>().join("\n");
    }
    let whole_file = redact::ends(&text::strip_ansi(string(&input["content"])));
    let new = [field(input, "new_string"), whole_file, field(input, "new_source")].concat();
    edits::diff(&field(input, "old_string"), &new)
}

fn task(fields: &Value, subject_key: &str) -> Task {
    let text = |key: &str| tool_output::of_content(&fields[key]);
    Task { id: field(fields, "taskId"), ..calls::task(&text(subject_key), &text("status")) }
}

/// Reads a new task's id from the structured response, or else from "Task #3 created successfully".
fn created_id(data: &Value, output: &str) -> String {
    if !data["task"]["id"].is_null() {
        return field(&data["task"], "id");
    }
    let (_, from_id) = output.split_once('#').unwrap_or_default();
    from_id.split(' ').next().unwrap_or_default().to_owned()
}

fn plan(holder: &Value) -> Detail {
    let path = holder["filePath"].as_str().or(holder["planFilePath"].as_str()).map(clean);
    Detail::Plan { text: text::head(&field(holder, "plan"), MAX_PLAN_UNITS).to_owned(), path }
}

fn answers(data: &Value) -> Vec<Answer> {
    let options = items(&data["questions"]).iter().flat_map(|question| items(&question["options"]));
    let answer = |(question, given): (&String, &Value)| {
        let notes = string(&data["annotations"][question]["notes"]);
        let given = tool_output::of_content(given);
        // What the user types in place of an option comes as the answer and as its note.
        let is_repeat =
            given.trim() == notes.trim() || given.trim().ends_with(&format!(", {}", notes.trim()));
        let answer = if is_repeat { given } else { format!("{given}\n{notes}") };
        calls::answer_among(question, options.clone(), &answer)
    };
    data["answers"].as_object().into_iter().flatten().map(answer).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_typed_answer_is_kept_once_and_a_note_on_a_choice_beside_it() {
        for (given, note, expected) in [
            ("Any free port", "Any free port", "Any free port"),
            ("8080, or any free one", "or any free one", "8080, or any free one"),
            ("8080", "only in tests", "8080\nonly in tests"),
        ] {
            let data = json!({ "answers": { "Port?": given }, "annotations": { "Port?": { "notes": note } } });
            assert_eq!(answers(&data)[0].answer, expected);
        }
    }
}
