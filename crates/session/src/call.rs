//! A tool call, redacted and cut to what the record needs. A hook and the transcript give the same
//! one.

use serde::{Deserialize, Serialize};

use crate::secret_values::SecretValues;

/// What stands for the output of a call that prints a secret.
pub const WITHHELD_SECRET: &str = "[not logged: prints a secret]";

/// Of each end of a subagent's report.
pub const REPORT_UNITS: usize = 3_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    /// The tool's name, as its agent has it.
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
    /// Hashes of the secrets that it printed, until the session takes them.
    #[serde(skip)]
    pub secrets: SecretValues,
}

/// What a tool does, whatever its agent calls it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Shell,
    Read,
    Edit,
    /// Adds one task to the model's own list.
    NewTask,
    /// Changes one task, or replaces the whole list.
    TaskChange,
    Plan,
    /// Puts a question to the user.
    Question,
    /// Has another agent do part of the work.
    Subagent,
    #[serde(other)]
    Other,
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
    /// A new task, or the changed fields of one. Of a subagent that goes on in the background, it
    /// has the id that reaches it.
    Task(Task),
    Plan {
        text: String,
        path: Option<String>,
    },
    Answers(Vec<Answer>),
    /// What a subagent reported, if that is too long for `output`.
    Report(String),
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

    pub(crate) fn has_succeeded(&self) -> bool {
        self.error.is_none() && !self.is_unfinished()
    }
}
