//! This module reads the calls of Gemini CLI's tools. Each is stored with its arguments, its status
//! and its result.

use handoff_base::redact::is_secret_file;
use handoff_session::call::{Answer, CallKind, Detail, ToolCall};
use handoff_session::event::{EndedCall, storable};
use serde_json::Value;

use super::speech;
use crate::calls::values::{items, string};
use crate::calls::{self, CallInput, clean, edits};
use crate::whole_session::EntryBuilder;

/// These lines follow a command's output. Older releases write all of them, with `(none)`.
const TRAILERS: [&str; 5] =
    ["Error: ", "Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: "];
const UNFINISHED_OPENINGS: [&str; 4] = [
    "Command was cancelled",
    "Command was automatically cancelled",
    "Command moved to background",
    "Command is running in background",
];
const PLAN_FEEDBACK: &str = "Plan rejected. User feedback: ";

pub fn kind_of(tool: &str) -> CallKind {
    match tool {
        "run_shell_command" => CallKind::Shell,
        "read_file" => CallKind::Read,
        "write_file" | "replace" => CallKind::Edit,
        "write_todos" => CallKind::TaskChange,
        "exit_plan_mode" => CallKind::Plan,
        "ask_user" => CallKind::Question,
        "invoke_agent" | "delegate_to_agent" | "codebase_investigator" | "generalist" => {
            CallKind::Subagent
        }
        _ => CallKind::Other,
    }
}

/// Returns the path as the model gave it, which may be relative to the project.
pub fn path_of(call: &Value) -> Option<&str> {
    ["file_path", "absolute_path", "path"].iter().find_map(|name| call["args"][name].as_str())
}

/// Returns the absolute path of the file that an edit changed.
pub fn reported_path(call: &Value) -> Option<&str> {
    call["resultDisplay"]["filePath"].as_str()
}

/// Returns `None` while the call waits or runs.
pub fn ended(id: &str, stored: &Value, builder: &EntryBuilder<'_>) -> Option<EndedCall> {
    let status = string(&stored["status"]);
    let arguments = &stored["args"];
    if !["success", "error", "cancelled"].contains(&status) {
        return None;
    }
    let mut call = begin(id, stored, builder);
    let kind = kind_of(&call.tool);
    let result = result_of(stored);
    // A command that ran and failed may have either status.
    let (output, has_failed) = match kind {
        CallKind::Shell => command_output(&result),
        _ => (result.clone(), false),
    };
    let is_error = has_failed || status == "error";
    calls::end(&mut call, kind, &[output], is_error);
    let is_left = arguments["is_background"] == true
        || UNFINISHED_OPENINGS.iter().any(|opening| result.starts_with(opening));
    let never_ran = status == "error" && !has_failed;
    call.detail = match kind {
        _ if status == "cancelled" => Some(Detail::Unfinished),
        CallKind::Shell if is_left || never_ran => Some(Detail::Unfinished),
        CallKind::TaskChange => calls::todos(&arguments["todos"], "description"),
        CallKind::Question => Some(Detail::Answers(answers(arguments, &result))),
        CallKind::Plan if result.starts_with("Plan approved") => {
            let stated = result.lines().find_map(|line| line.split_once("stored at: "));
            Some(Detail::Plan { text: String::new(), path: stated.map(|(_, path)| clean(path)) })
        }
        CallKind::Edit => edits::first_line(string(&stored["resultDisplay"]["fileDiff"])),
        _ => call.detail,
    };
    let feedback = if kind == CallKind::Plan { result.strip_prefix(PLAN_FEEDBACK) } else { None };
    let refusal = feedback.and_then(|rest| rest.split("\n\nThe plan is stored at").next());
    Some(EndedCall { call, refusal: refusal.map(storable) })
}

fn begin(id: &str, stored: &Value, builder: &EntryBuilder<'_>) -> ToolCall {
    let tool = string(&stored["name"]);
    let arguments = &stored["args"];
    let path = reported_path(stored).or(path_of(stored)).map(|path| builder.absolute_path(path));
    match (kind_of(tool), path.as_deref()) {
        (CallKind::Shell, _) => {
            calls::begin(id, tool, CallInput::Command(string(&arguments["command"])))
        }
        (CallKind::Edit, Some(path)) => {
            let new = arguments.get("new_string").unwrap_or(&arguments["content"]);
            let change = edits::redacted_diff(string(&arguments["old_string"]), string(new));
            calls::begin(id, tool, CallInput::Edit { path, change })
        }
        (kind, Some(path)) if kind == CallKind::Read || is_secret_file(path) => {
            calls::begin(id, tool, CallInput::Path(path))
        }
        _ => calls::begin_with_arguments(id, tool, arguments),
    }
}

fn result_of(stored: &Value) -> String {
    let result = &stored["result"];
    let part = items(result).iter().find(|part| part.get("functionResponse").is_some());
    let response = &part.unwrap_or(result)["functionResponse"]["response"];
    let text = match response["output"].as_str().or(response["error"].as_str()) {
        Some(text) => text.to_owned(),
        None => speech::texts(result).concat(),
    };
    let text = speech::without_hook_context(&text).trim();
    let inner = text.strip_prefix("<untrusted_context>");
    let inner = inner.and_then(|rest| rest.strip_suffix("</untrusted_context>"));
    inner.unwrap_or(text).trim().to_owned()
}

/// Returns what the command printed, and whether it failed.
fn command_output(result: &str) -> (String, bool) {
    let mut output = result;
    let mut failure = None;
    // They come in this order, so one that the command printed itself is seldom taken for them.
    for trailer in TRAILERS.iter().rev() {
        let Some((rest, line)) = output.rsplit_once('\n') else { break };
        match (*trailer, line.strip_prefix(trailer)) {
            (_, None) => continue,
            (_, Some("(none)" | "0")) => {}
            ("Error: ", _) => break,
            ("Exit Code: ", Some(code)) => failure = Some(format!("Exit code {code}")),
            ("Signal: ", _) => failure = Some(line.to_owned()),
            _ => {}
        }
        output = rest;
    }
    let output = match output.split_once("\nOutput: ") {
        Some((_, rest)) if output.starts_with("Command: ") => rest,
        _ => output.strip_prefix("Output: ").unwrap_or(output),
    };
    let output = if output == "(empty)" { "" } else { output };
    match failure {
        Some(failure) => (format!("{failure}\n{output}"), true),
        None => (output.to_owned(), false),
    }
}

/// The result is JSON that has each answer under the number of its question.
fn answers(arguments: &Value, result: &str) -> Vec<Answer> {
    let result: Value = serde_json::from_str(result).unwrap_or_default();
    let questions = items(&arguments["questions"]).iter().enumerate();
    let answer = |(index, question): (usize, &Value)| {
        calls::answer(question, string(&result["answers"][index.to_string()]))
    };
    questions.filter_map(answer).collect()
}
