//! A tool call, redacted and cut to what the record needs. A hook and the transcript give the same one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Payload, speech, tool_output};
use crate::internal::shell::{diagnosis, steps};
use crate::redact::{is_secret_file, redact};
use crate::{redact, text};

const INPUT_UNITS: (usize, usize) = (220, 80);
const OUTPUT_UNITS: (usize, usize) = (400, 400);
const LONGEST_COMMAND_UNITS: usize = 2_000;
const LONGEST_PLAN_UNITS: usize = 20_000;
const WITHHELD: &str = "[not logged: secret file]";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    pub tool: String,
    /// The command or the path, if the tool takes one, and otherwise all its arguments.
    pub input: String,
    /// For an edit, the change that it made.
    pub output: String,
    /// The lines that matter, if the call failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
}

/// What the record needs whole.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// A command that is too long for `input`.
    Command(String),
    /// Where an edit starts.
    Line(u64),
    /// The whole list, which replaces the one before.
    Todos(Vec<Task>),
    /// A new task, or the changed fields of one.
    Task(Task),
    Plan {
        text: String,
        path: Option<String>,
    },
    Answers(Vec<Answer>),
    /// Refused, interrupted or left running: it neither passed nor failed.
    Unfinished,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub subject: String,
    pub status: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub question: String,
    pub answer: String,
    /// False if the user only picked among options that the model wrote.
    pub is_typed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolKind {
    Shell,
    Read,
    Edit,
    Other,
}

/// How a call ended. `data` is the structured response, where there is one.
pub struct Outcome<'a> {
    pub streams: Vec<String>,
    pub data: &'a Value,
    pub is_error: bool,
}

impl Task {
    pub fn is_open(&self) -> bool {
        !["completed", "deleted", "cancelled"].contains(&self.status.as_str())
    }
}

impl ToolCall {
    pub fn from_payload(payload: &Payload) -> Self {
        let (id, tool) = (payload.tool_use_id.as_deref(), payload.tool_name.as_deref());
        let call =
            Self::begin(id.unwrap_or_default(), tool.unwrap_or_default(), &payload.tool_input);
        let is_error = !payload.error.is_null()
            || payload.hook_event_name.as_deref() == Some("PostToolUseFailure");
        let streams = match is_error {
            true => vec![tool_output::of_content(&payload.error)],
            false => {
                tool_output::of_response(&payload.tool_response, payload.transcript_path.as_deref())
            }
        };
        let mut call = call.finish(&Outcome { streams, data: &payload.tool_response, is_error });
        if payload.is_interrupt == Some(true) {
            call.detail = Some(Detail::Unfinished);
        }
        call
    }

    /// The call as it is known before its result.
    pub fn begin(id: &str, tool: &str, input: &Value) -> Self {
        let mut call = Self { id: id.to_owned(), tool: tool.to_owned(), ..Self::default() };
        let path =
            ["file_path", "notebook_path", "path"].into_iter().find_map(|key| input[key].as_str());
        match (call.kind(), input["command"].as_str(), path) {
            (ToolKind::Shell, Some(command), _) => call.begin_command(command),
            (_, _, Some(path)) if is_secret_file(path) => {
                (call.input, call.output) = (clean(path), WITHHELD.to_owned())
            }
            (ToolKind::Read, _, Some(path)) => call.input = clean(path),
            (ToolKind::Edit, _, Some(path)) => {
                (call.input, call.output) = (clean(path), cut(&change(input), OUTPUT_UNITS))
            }
            _ => call.input = cut(&redact::ends(&tool_output::of_content(input)), INPUT_UNITS),
        }
        if input["glob"].as_str().is_some_and(is_secret_file) {
            WITHHELD.clone_into(&mut call.output);
        }
        call.detail = match tool {
            _ if call.kind() == ToolKind::Shell && input["run_in_background"] == true => {
                Some(Detail::Unfinished)
            }
            "TodoWrite" => Some(Detail::Todos(
                items(&input["todos"]).map(|todo| task(todo, "content")).collect(),
            )),
            "TaskCreate" | "TaskUpdate" => Some(Detail::Task(task(input, "subject"))),
            "ExitPlanMode" => Some(plan(input)),
            _ => call.detail,
        };
        call
    }

    fn begin_command(&mut self, command: &str) {
        let mut command = redact(command);
        let is_separator =
            |character: char| character.is_whitespace() || "\"'=<>;|&()".contains(character);
        if let Some(path) = command.split(is_separator).find(|word| is_secret_file(word)) {
            WITHHELD.clone_into(&mut self.output);
            // The command itself holds the content when it writes such a file.
            let writes = |(_, target): (_, &str)| {
                target.split(is_separator).find(|word| !word.is_empty()) == Some(path)
            };
            if command.match_indices('>').map(|(place, _)| (place, &command[place..])).any(writes)
                || command.contains("tee ")
                || command.contains("sed -i")
            {
                command = format!("# writes {path}").into();
            }
        }
        self.input = cut(&command, INPUT_UNITS);
        self.detail = (self.input != command)
            .then(|| Detail::Command(text::head(&command, LONGEST_COMMAND_UNITS).to_owned()));
    }

    pub fn finish(mut self, outcome: &Outcome<'_>) -> Self {
        let is_withheld = self.output == WITHHELD;
        let is_shell = self.kind() == ToolKind::Shell;
        let has_failed = outcome.is_error
            || (is_shell
                && steps::working_steps(self.command()).iter().any(steps::Step::is_check)
                && outcome
                    .streams
                    .iter()
                    .any(|stream| diagnosis::shows_failure(&text::strip_ansi(stream))));
        let kept = |stream: &String| {
            if has_failed { clean(stream) } else { redact::ends(&text::strip_ansi(stream)) }
        };
        let streams: Vec<String> =
            outcome.streams.iter().filter(|stream| !stream.trim().is_empty()).map(kept).collect();
        let first = streams.first().map_or("", String::as_str);
        let is_unfinished = match outcome.is_error {
            true => {
                speech::is_refusal(first)
                    || ["<tool_use_error>", "PreToolUse:", "[Request interrupted"]
                        .iter()
                        .any(|opening| first.starts_with(opening))
            }
            false => {
                outcome.data["interrupted"] == true || outcome.data["backgroundTaskId"].is_string()
            }
        };
        if has_failed {
            self.error = Some(if is_withheld {
                WITHHELD.to_owned()
            } else {
                diagnosis::lines_that_matter(&streams.join("\n"))
            });
        }
        if !is_withheld && (outcome.is_error || self.kind() != ToolKind::Edit) {
            let (head, tail) = OUTPUT_UNITS;
            let share = (head / streams.len().max(1), tail / streams.len().max(1));
            self.output = streams
                .iter()
                .map(|stream| cut(stream.trim_end(), share))
                .collect::<Vec<_>>()
                .join("\n");
        }
        let detail = self.detail.take();
        self.detail = match detail {
            _ if is_unfinished => Some(Detail::Unfinished),
            _ if outcome.is_error && !is_shell => None,
            Some(Detail::Task(task)) if task.id.is_empty() => {
                Some(Detail::Task(Task { id: created_id(outcome.data, first), ..task }))
            }
            Some(Detail::Plan { .. }) if outcome.data["plan"].is_string() => {
                Some(plan(outcome.data))
            }
            None if self.tool == "AskUserQuestion" => Some(Detail::Answers(answers(outcome.data))),
            None => outcome.data["structuredPatch"][0]["newStart"].as_u64().map(Detail::Line),
            other => other,
        };
        self
    }

    pub fn kind(&self) -> ToolKind {
        match self.tool.as_str() {
            "Bash" | "PowerShell" => ToolKind::Shell,
            "Read" => ToolKind::Read,
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => ToolKind::Edit,
            _ => ToolKind::Other,
        }
    }

    pub fn command(&self) -> &str {
        match &self.detail {
            Some(Detail::Command(whole)) => whole,
            _ => &self.input,
        }
    }
}

fn clean(text: &str) -> String {
    redact(&text::strip_ansi(text)).into_owned()
}

fn cut(text: &str, (head, tail): (usize, usize)) -> String {
    text::head_and_tail(text, head, tail)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn field(holder: &Value, key: &str) -> String {
    clean(&tool_output::of_content(&holder[key]))
}

/// An edit as a diff, without the lines that both sides share at their ends. Redacted.
fn change(input: &Value) -> String {
    if input["edits"].is_array() {
        return items(&input["edits"]).map(change).collect::<Vec<_>>().join("\n");
    }
    let whole_file = redact::ends(&text::strip_ansi(input["content"].as_str().unwrap_or_default()));
    let (old, new) = (
        field(input, "old_string"),
        [field(input, "new_string"), whole_file, field(input, "new_source")].concat(),
    );
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let end = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    let removed = old[start..old.len() - end].iter().map(|line| format!("-{line}"));
    removed
        .chain(new[start..new.len() - end].iter().map(|line| format!("+{line}")))
        .collect::<Vec<_>>()
        .join("\n")
}

fn task(fields: &Value, subject_key: &str) -> Task {
    Task {
        id: field(fields, "taskId"),
        subject: text::clip(&field(fields, subject_key), 400),
        status: field(fields, "status"),
    }
}

/// From the structured response, or else from "Task #3 created successfully".
fn created_id(data: &Value, output: &str) -> String {
    let stated = || {
        output
            .split_once('#')
            .and_then(|(_, rest)| rest.split(' ').next())
            .unwrap_or_default()
            .to_owned()
    };
    if data["task"]["id"].is_null() { stated() } else { field(&data["task"], "id") }
}

fn plan(holder: &Value) -> Detail {
    let path = holder["filePath"].as_str().or(holder["planFilePath"].as_str()).map(clean);
    Detail::Plan { text: text::head(&field(holder, "plan"), LONGEST_PLAN_UNITS).to_owned(), path }
}

fn answers(data: &Value) -> Vec<Answer> {
    let options = items(&data["questions"]).flat_map(|question| items(&question["options"]));
    let mut labels: Vec<&str> = options.filter_map(|option| option["label"].as_str()).collect();
    labels.sort_by_key(|label| std::cmp::Reverse(label.len()));
    let answer = |(question, given): (&String, &Value)| {
        let notes = data["annotations"][question]["notes"].as_str().unwrap_or_default();
        let answer = format!("{}\n{notes}", tool_output::of_content(given));
        let beyond_labels =
            labels.iter().fold(answer.clone(), |rest, label| rest.replace(label, ""));
        Answer {
            question: text::clip(&clean(question), 400),
            answer: speech::storable(answer.replace(" (Recommended)", "").trim()),
            is_typed: text::words(&beyond_labels).next().is_some(),
        }
    };
    data["answers"].as_object().into_iter().flatten().map(answer).collect()
}
