//! This module reads the calls of Codex's tools (commands, patches and plans) in each form that it
//! has stored them in.

use handoff_session::call::{CallKind, Detail, Task, ToolCall};
use handoff_session::event::{CallResult, Event};
use serde_json::{Value, json};

use super::script;
use crate::calls::values::string;
use crate::calls::{self, CallInput, edits};

pub const COMMAND: &str = "exec_command";
pub const PATCH: &str = "apply_patch";
const PLAN: &str = "update_plan";

pub fn kind_of(tool: &str) -> CallKind {
    match tool {
        COMMAND | "shell" | "shell_command" => CallKind::Shell,
        PATCH => CallKind::Edit,
        PLAN => CallKind::TaskChange,
        "request_user_input" => CallKind::Question,
        "spawn_agent" => CallKind::Subagent,
        _ => CallKind::Other,
    }
}

/// Reads a call as the model made it, or its output. If the file `has_items`, those give its
/// commands and edits instead.
pub fn of_raw_item(item: &Value, has_items: bool) -> Vec<Event> {
    let id = string(&item["call_id"]);
    let tool = string(&item["name"]);
    let input = item["arguments"].as_str().or(item["input"].as_str()).unwrap_or_default();
    let began = match string(&item["type"]) {
        "function_call" | "custom_tool_call" => begin(id, tool, input),
        "function_call_output" | "custom_tool_call_output" => {
            let result = output_result(id, &text_of(&item["output"]));
            return Vec::from_iter(result.map(Event::CallResult));
        }
        _ => Vec::new(),
    };
    let has_item = |call: &ToolCall| {
        has_items && matches!(kind_of(&call.tool), CallKind::Shell | CallKind::Edit)
    };
    began.into_iter().filter(|call| !has_item(call)).map(Event::CallBegan).collect()
}

pub fn begin(id: &str, tool: &str, input: &str) -> Vec<ToolCall> {
    match tool {
        // These only wait for a command that is still running.
        "write_stdin" | "wait" => Vec::new(),
        "exec" => begin_script(id, input),
        PATCH => {
            let files = edits::patched_files(input).into_iter();
            files
                .map(|(path, change)| calls::begin(id, PATCH, CallInput::Edit { path, change }))
                .collect()
        }
        PLAN => vec![plan(id, input)],
        _ if kind_of(tool) == CallKind::Shell => {
            let arguments: Value = serde_json::from_str(input).unwrap_or_default();
            let command = command_of(arguments.get("cmd").unwrap_or(&arguments["command"]));
            vec![calls::begin(id, tool, CallInput::Command(&command))]
        }
        _ => vec![calls::begin(id, tool, CallInput::Arguments(input))],
    }
}

fn begin_script(id: &str, script: &str) -> Vec<ToolCall> {
    let commands = script::calls_of(script, COMMAND)
        .filter_map(|arguments| script::strings_under(arguments, "cmd").next());
    let mut began: Vec<ToolCall> =
        commands.map(|command| calls::begin(id, COMMAND, CallInput::Command(&command))).collect();
    // A script has one output, which cannot be shared out among several commands.
    if began.len() > 1 {
        calls::withhold_together(&mut began);
        for call in &mut began {
            call.detail = Some(Detail::Unfinished);
        }
    }
    let plans = script::calls_of(script, PLAN).map(|arguments| plan(id, arguments));
    plans.chain(began).collect()
}

/// Returns the edits of a `FileChange` item or a `patch_apply_end` event.
pub fn applied_patch(patch: &Value) -> Vec<Event> {
    let id = patch["call_id"].as_str().or(patch["id"].as_str()).unwrap_or_default();
    let has_failed =
        patch["success"] == false || patch["status"] == "failed" || patch["status"] == "declined";
    let streams = [text_of(&patch["stderr"])];
    let mut changes = Vec::from_iter(patch["changes"].as_object().into_iter().flatten());
    // Codex lists them in another order each time.
    changes.sort_by_key(|(path, _)| *path);
    let ended = changes.into_iter().map(|(path, change)| {
        let diff = match change["type"].as_str() {
            Some("add") => {
                text_of(&change["content"]).lines().map(|line| format!("+{line}\n")).collect()
            }
            _ => text_of(&change["unified_diff"]),
        };
        let path = change["move_path"].as_str().unwrap_or(path);
        let change = edits::changed_lines(diff.lines());
        let mut call = calls::begin(id, PATCH, CallInput::Edit { path, change });
        calls::end(&mut call, CallKind::Edit, &streams, has_failed);
        Event::CallEnded(call.into())
    });
    ended.collect()
}

/// `arguments` are JSON, or the same in JavaScript.
fn plan(id: &str, arguments: &str) -> ToolCall {
    let steps = script::strings_under(arguments, "step");
    let statuses = script::strings_under(arguments, "status");
    let tasks: Vec<Task> =
        steps.zip(statuses).map(|(step, status)| calls::task(&step, &status)).collect();
    let mut call = calls::begin(id, PLAN, CallInput::Arguments(arguments));
    // A plan that the script builds up cannot be read, and must not empty the list.
    call.detail = (!tasks.is_empty()).then_some(Detail::Todos(tasks));
    call
}

/// Reads a `CommandExecution` item.
pub fn executed_command(item: &Value) -> Event {
    let id = string(&item["id"]);
    let call = calls::begin(id, COMMAND, CallInput::Command(&command_of(&item["command"])));
    Event::CallEnded(finish(call, &command_result(item)).into())
}

/// Reads the end of a command, as an item or an event gives it.
pub fn command_result(end: &Value) -> CallResult {
    let id = string(&end["call_id"]);
    let exit_code = if end["status"] == "declined" { None } else { end["exit_code"].as_i64() };
    result(id, text_of(&end["aggregated_output"]), exit_code)
}

/// Returns `None` for a command that is still running, whose end comes as an event.
fn output_result(id: &str, output: &str) -> Option<CallResult> {
    let (header, body) = output.split_once("Output:\n").unwrap_or(("", output));
    if header.lines().any(|line| line.starts_with("Process running with")) {
        return None;
    }
    let stated = |line: &str| {
        let code = line.strip_prefix("Process exited with code ");
        code.or(line.strip_prefix("Exit code: "))?.parse().ok()
    };
    if let Some(exit_code) = header.lines().find_map(stated) {
        return Some(result(id, body.to_owned(), Some(exit_code)));
    }
    // A patch's output is JSON, and so is a script's if it printed the command's whole result.
    let object: Value = serde_json::from_str(body).unwrap_or_default();
    let exit_code = object["exit_code"].as_i64().or(object["metadata"]["exit_code"].as_i64());
    Some(result(id, object["output"].as_str().unwrap_or(body).to_owned(), exit_code))
}

fn result(id: &str, text: String, exit_code: Option<i64>) -> CallResult {
    let is_error = exit_code.is_some_and(|code| code != 0);
    let data = json!({ "exit_code": exit_code });
    CallResult { id: id.to_owned(), text, is_error, data, was_refused: None }
}

pub fn finish(mut call: ToolCall, result: &CallResult) -> ToolCall {
    let kind = kind_of(&call.tool);
    let exit_code = result.data["exit_code"].as_i64();
    match kind {
        // The plan is in the call, and the output may be of a command in the same script.
        CallKind::TaskChange => {}
        // A patch that does not apply gives a message and no exit code.
        CallKind::Edit => {
            calls::end(&mut call, kind, std::slice::from_ref(&result.text), exit_code != Some(0));
        }
        _ => {
            let output = match exit_code {
                Some(code) if result.is_error => format!("Exit code {code}\n{}", result.text),
                _ => result.text.clone(),
            };
            calls::end(&mut call, kind, &[output], result.is_error);
        }
    }
    if kind == CallKind::Shell && exit_code.is_none() && call.error.is_none() {
        call.detail = Some(Detail::Unfinished);
    }
    call
}

/// A command is a line for the shell, or the words that start a shell with that line.
pub fn command_of(command: &Value) -> String {
    let Some(words) = command.as_array() else { return text_of(command) };
    let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
    match words[..] {
        [_, .., "-lc" | "-c" | "-Command", line] => line.to_owned(),
        _ => shlex::try_join(words).unwrap_or_default(),
    }
}

/// Returns the text of a string, or of a list of parts of which some are text.
pub fn text_of(content: &Value) -> String {
    let Some(parts) = content.as_array() else {
        return string(content).to_owned();
    };
    parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
}
