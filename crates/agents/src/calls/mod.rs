//! This module makes any agent's tool call fit to be stored. `begin` takes its `CallInput`, and
//! `end` its output. Text is redacted before it is cut, only the path of a secret file is kept, and
//! the output of a call that asks for a secret is left out.

pub mod edits;
pub mod values;

use std::borrow::Cow;

use handoff_base::redact::{is_secret_file, redact};
use handoff_base::{redact, text};
use handoff_session::call::{
    Answer, CallKind, Detail, REPORT_UNITS, Task, ToolCall, WITHHELD_SECRET,
};
use handoff_session::event::storable;
use handoff_shell::condense::condense;
use handoff_shell::secrets::Printed;
use handoff_shell::steps::{ShellStep, working_steps};
use handoff_shell::{diagnosis, secrets};
use serde_json::Value;

use self::values::{items, string};

const INPUT_HEAD_UNITS: usize = 220;
const INPUT_TAIL_UNITS: usize = 80;
/// This much is kept of each end of the output.
const OUTPUT_UNITS: usize = 400;
/// This much of each end of a failed call's output is searched for the cause. Redacting all of a
/// huge log would use up a hook's time.
const SEARCHED_UNITS: usize = 1 << 20;
const MAX_COMMAND_UNITS: usize = 2_000;
const SEARCH_PROGRAMS: &[&str] = &["grep", "egrep", "rg", "ag", "ack"];
/// A task's subject or a question is cut to this length.
const SUBJECT_UNITS: usize = 400;
const WITHHELD: &str = "[not logged: secret file]";
const WITHHELD_SETTINGS: &str = "[not logged: settings with a secret]";
/// This stands in for the output until that comes, since `env | grep DB_` does not say what it will
/// find.
const UNCHECKED_SETTINGS: &str = "[settings]";

/// This is what a call was given.
pub enum CallInput<'a> {
    Command(&'a str),
    /// The call reads this file.
    Path(&'a str),
    /// `change` is redacted already.
    Edit {
        path: &'a str,
        change: String,
    },
    Arguments(&'a str),
}

/// Returns the call as it is known before its result.
pub fn begin(id: &str, tool: &str, input: CallInput<'_>) -> ToolCall {
    let mut call = ToolCall { id: id.to_owned(), tool: tool.to_owned(), ..ToolCall::default() };
    match input {
        CallInput::Command(command) => set_command(&mut call, command),
        CallInput::Path(path) | CallInput::Edit { path, .. } if is_secret_file(path) => {
            call.input = clean(path);
            withhold_output(&mut call);
        }
        CallInput::Path(path) => {
            call.input = clean(path);
            if redact::is_named_as_secret(path) {
                withhold_output(&mut call);
            }
        }
        CallInput::Edit { path, change } => {
            call.input = clean(path);
            call.output = text::head_and_tail(&change, OUTPUT_UNITS, OUTPUT_UNITS);
        }
        CallInput::Arguments(arguments) => {
            call.input = cut_input(&redact::ends(arguments));
            if is_secret_tool(tool) {
                WITHHELD_SECRET.clone_into(&mut call.output);
            }
        }
    }
    call
}

/// A search or a bulk read may name a secret file in any of its arguments.
pub fn begin_with_arguments(id: &str, tool: &str, arguments: &Value) -> ToolCall {
    let mut call = begin(id, tool, CallInput::Arguments(&arguments.to_string()));
    let fields = arguments.as_object().into_iter().flatten().filter(|(name, _)| *name != "pattern");
    let mut values = fields.flat_map(|(_, value)| items(value).iter().chain([value]));
    if values.any(|value| is_secret_file(string(value))) {
        withhold_output(&mut call);
    }
    call
}

/// Returns a task that is fit to be stored. It has no id.
pub fn task(subject: &str, status: &str) -> Task {
    let subject = text::clip(&clean(subject), SUBJECT_UNITS);
    Task { id: String::new(), subject, status: clean(status) }
}

/// Reads a whole list of tasks, each of which has a `status` and its text under `subject_key`.
pub fn todos(list: &Value, subject_key: &str) -> Option<Detail> {
    let read = |todo: &Value| task(string(&todo[subject_key]), string(&todo["status"]));
    Some(Detail::Todos(list.as_array()?.iter().map(read).collect()))
}

/// Returns the answer to a `question` that lists its `options`, or `None` if nothing was given.
pub fn answer(question: &Value, given: &str) -> Option<Answer> {
    if given.trim().is_empty() {
        return None;
    }
    Some(answer_among(string(&question["question"]), items(&question["options"]), given))
}

/// An answer counts as typed if it has words beyond the `label`s of the options.
pub fn answer_among<'a>(
    question: &str,
    options: impl IntoIterator<Item = &'a Value>,
    given: &str,
) -> Answer {
    let mut labels = Vec::from_iter(options.into_iter().map(|option| string(&option["label"])));
    labels.sort_by_key(|label| std::cmp::Reverse(label.len()));
    let beyond_labels = labels.iter().fold(given.to_owned(), |rest, label| rest.replace(label, ""));
    Answer {
        question: text::clip(&clean(question), SUBJECT_UNITS),
        answer: storable(given.replace(" (Recommended)", "").trim()),
        is_typed: text::words(&beyond_labels).next().is_some(),
    }
}

pub fn withhold_output(call: &mut ToolCall) {
    WITHHELD.clone_into(&mut call.output);
}

/// The calls share one output, so it is withheld from all of them if it is from any.
pub fn withhold_together(calls: &mut [ToolCall]) {
    let Some(withheld) = calls.iter().find(|call| is_withheld(call)) else { return };
    let mark = withheld.output.clone();
    for call in calls {
        call.output.clone_from(&mark);
    }
}

/// Gives a call its output and, if it failed, the lines that say why. The streams are cut one by
/// one, so that none crowds out another.
pub fn end(call: &mut ToolCall, kind: CallKind, streams: &[String], is_error: bool) {
    let has_failed = is_error || (kind == CallKind::Shell && is_failed_check(call, streams));
    let streams = streams.iter().filter(|stream| !stream.trim().is_empty());
    let streams: Vec<Cow<'_, str>> = streams.map(|stream| text::strip_ansi(stream)).collect();
    if call.output == UNCHECKED_SETTINGS
        && streams.iter().any(|stream| !redact::printed_values(stream, false).is_empty())
    {
        WITHHELD_SETTINGS.clone_into(&mut call.output);
    }
    if is_withheld(call) {
        let is_asked_for = call.output == WITHHELD_SECRET || secrets::names_secret(&call.input);
        for stream in &streams {
            let mut values = redact::printed_values(stream, is_asked_for);
            if call.output != WITHHELD_SETTINGS {
                values.extend(redact::assigned_keys(stream));
            }
            // An error repeats the name that was asked for, and `echo` its own words.
            values.retain(|value| !call.input.contains(value));
            call.secrets.add(&values);
        }
        call.error = if has_failed { Some(call.output.clone()) } else { None };
        return;
    }
    let redacted = |stream: &Cow<'_, str>| {
        let stream = without_secret_files(call, stream);
        if has_failed {
            redact::ends_of_length(&stream, SEARCHED_UNITS)
        } else {
            redact::ends(&stream)
        }
    };
    let streams: Vec<String> = streams.iter().map(redacted).collect();
    if has_failed {
        call.error = Some(diagnosis::lines_that_matter(&streams.join("\n")));
    }
    // An edit that worked keeps its change as its output.
    if is_error || kind != CallKind::Edit {
        let share = OUTPUT_UNITS / streams.len().max(1);
        let cut = |stream: &String| text::head_and_tail(stream.trim_end(), share, share);
        call.output = streams.iter().map(cut).collect::<Vec<_>>().join("\n");
    }
    if kind == CallKind::Subagent && !is_error && call.output.contains(text::CUT_MARK) {
        let report = text::head_and_tail(&streams.join("\n"), REPORT_UNITS, REPORT_UNITS);
        call.detail.get_or_insert(Detail::Report(report));
    }
}

/// Redacts a text, and removes a terminal's escape codes from it.
pub fn clean(text: &str) -> String {
    redact(&text::strip_ansi(text)).into_owned()
}

fn is_withheld(call: &ToolCall) -> bool {
    [WITHHELD, WITHHELD_SECRET, WITHHELD_SETTINGS].contains(&call.output.as_str())
}

/// Recognises an MCP server's tool that reads a secret, such as `mcp__vault__read_secret`.
fn is_secret_tool(tool: &str) -> bool {
    let name = tool.rsplit("__").next().unwrap_or(tool);
    let asked = ["get", "read", "reveal", "access"].iter().find_map(|verb| name.strip_prefix(verb));
    asked.is_some_and(redact::is_secret_name)
}

/// A diff or a search may quote a secret file that the call does not name. This comes before the
/// output is cut, which could part the lines from the file's name.
fn without_secret_files<'a>(call: &mut ToolCall, stream: &'a str) -> Cow<'a, str> {
    let mut quoted = redact::in_diffs(stream);
    let mut words = call.command().split(is_separator);
    let is_search = ["Grep", "grep", "grep_search", "search_file_content"].contains(&&*call.tool)
        || words.any(|word| SEARCH_PROGRAMS.contains(&word));
    if is_search {
        quoted.extend(redact::in_search_results(stream));
        quoted.sort_by_key(|part| part.start);
    }
    for part in &quoted {
        call.secrets.add(&redact::printed_values(&stream[part.clone()], false));
    }
    redact::without(stream, quoted)
}

/// A check's exit code is lost in a pipe, or to the command after it.
fn is_failed_check(call: &ToolCall, streams: &[String]) -> bool {
    let shows =
        |sign: fn(&str) -> bool| streams.iter().any(|stream| sign(&text::strip_ansi(stream)));
    let checks: Vec<ShellStep> =
        working_steps(call.command()).into_iter().filter(ShellStep::is_check).collect();
    let could_not_start = || {
        checks.iter().any(|step| !step.setting.decides_exit)
            && shows(diagnosis::shows_obstacle)
            && !shows(|output| diagnosis::shows_success(text::tail(output, OUTPUT_UNITS)))
    };
    !checks.is_empty() && (shows(diagnosis::shows_failure) || could_not_start())
}

fn set_command(call: &mut ToolCall, command: &str) {
    let (printed, saved) = secrets::printed_and_saved_by(command);
    for file in saved {
        call.secrets.add_holder(&file);
    }
    let mut command = redact(command);
    if let Some(path) = secret_file_in(&command) {
        withhold_output(call);
        // The command itself holds the content when it writes such a file.
        if may_write(&command, path) {
            command = Cow::Owned(format!("# writes {path}"));
        }
    }
    if printed == Printed::Secret {
        WITHHELD_SECRET.clone_into(&mut call.output);
    } else if printed == Printed::Settings && !is_withheld(call) {
        UNCHECKED_SETTINGS.clone_into(&mut call.output);
    }
    call.input = cut_input(&command);
    if call.input != command {
        call.detail = Some(Detail::Command(condense(&command, MAX_COMMAND_UNITS)));
    }
}

/// What a search looks for is no file, even if it ends as one does: `grep item.key src`.
fn secret_file_in(command: &str) -> Option<&str> {
    for step in command.split(['|', ';', '&', '\n']) {
        let mut is_pattern = false;
        for word in
            step.split(is_separator).filter(|word| !word.is_empty() && !word.starts_with('-'))
        {
            if !is_pattern && is_secret_file(word) {
                return Some(word);
            }
            is_pattern = SEARCH_PROGRAMS.contains(&word);
        }
    }
    None
}

fn may_write(command: &str, path: &str) -> bool {
    let is_target =
        |after: &str| after.split(is_separator).find(|word| !word.is_empty()) == Some(path);
    command.match_indices('>').any(|(offset, _)| is_target(&command[offset..]))
        || command.contains("tee ")
        || command.contains("sed -i")
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "\"'=<>;|&()".contains(character)
}

fn cut_input(input: &str) -> String {
    text::head_and_tail(input, INPUT_HEAD_UNITS, INPUT_TAIL_UNITS)
}

#[cfg(test)]
mod secret_tests;

#[cfg(test)]
mod tests {
    use super::*;

    fn ran(command: &str, output: &str) -> ToolCall {
        let mut call = begin("1", "shell", CallInput::Command(command));
        end(&mut call, CallKind::Shell, &[output.to_owned()], false);
        call
    }

    #[test]
    fn a_failure_that_a_pipe_hides_counts_only_for_a_check() {
        assert_eq!(ran("go test ./... | tail", "FAIL\tshop").error.as_deref(), Some("FAIL shop"));
        assert_eq!(ran("cat old.log", "FAIL\tshop").error, None);
    }

    #[test]
    fn of_a_secret_file_only_the_path_is_kept() {
        assert_eq!(ran("cat .env", "COLOUR=teal").output, WITHHELD);
        assert_eq!(ran("grep -rn item.key src && npm test", "3 rows").output, "3 rows");
        assert_eq!(ran("grep -n COLOUR prod.env", "COLOUR=teal").output, WITHHELD);
        assert_eq!(ran("echo COLOUR=teal > .env", "").input, "# writes .env");
        let edit =
            begin("1", "edit", CallInput::Edit { path: "/p/.env", change: "+A=b".to_owned() });
        assert_eq!([edit.input, edit.output], ["/p/.env", WITHHELD]);
    }
}
