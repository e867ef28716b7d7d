//! Defines a tool call, redacted and cut for the record. Hooks and transcripts give the same one.

use serde::{Deserialize, Serialize};

use crate::secret_values::SecretValues;

/// This replaces the output of a call that prints a secret.
pub const WITHHELD_SECRET: &str = "[not logged: prints a secret]";

/// This much is kept of each end of a subagent's report.
pub const REPORT_UNITS: usize = 3_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    pub tool: String,
    /// This is the command or the path, if the tool takes one, and otherwise all its arguments.
    pub input: String,
    /// For an edit, this is the change that it made.
    pub output: String,
    /// If the call failed, this holds the lines that matter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// This holds hashes of the secrets that it printed, until the session takes them.
    #[serde(skip)]
    pub secrets: SecretValues,
}

/// This says what a tool does, whatever its agent calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Shell,
    Read,
    Edit,
    /// It adds one task to the model's own list.
    NewTask,
    /// It changes one task, or replaces the whole list.
    TaskChange,
    Plan,
    /// It puts a question to the user.
    Question,
    Subagent,
    #[serde(other)]
    Other,
}

/// This is a part of a call that the record needs uncut.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    /// The command is too long for `input`.
    Command(String),
    /// An edit starts at this line.
    Line(u64),
    /// This list replaces the one before.
    Todos(Vec<Task>),
    /// This is a new task, or the changed fields of one. For a subagent that goes on in the
    /// background, it has the id that reaches it.
    Task(Task),
    Plan {
        text: String,
        path: Option<String>,
    },
    Answers(Vec<Answer>),
    /// A subagent's report is too long for `output`.
    Report(String),
    /// The call was refused, interrupted or left running, so it neither passed nor failed.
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
    /// This is false if the user only picked among options that the model wrote.
    pub is_typed: bool,
}

impl Task {
    pub fn is_open(&self) -> bool {
        !["completed", "deleted", "cancelled"].contains(&self.status.as_str())
    }
}

impl ToolCall {
    pub fn command(&self) -> &str {
        match &self.detail {
            Some(Detail::Command(whole)) => whole,
            _ => &self.input,
        }
    }

    pub fn is_unfinished(&self) -> bool {
        self.detail == Some(Detail::Unfinished)
    }

    pub fn has_succeeded(&self) -> bool {
        self.error.is_none() && !self.is_unfinished()
    }
}
