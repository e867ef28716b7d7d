//! A tool call of Claude Code's.

use serde_json::Value;

pub use crate::internal::host::claude::tool::Outcome;
use crate::internal::host::claude::{Payload, tool};
use crate::internal::session::call::CallKind;
pub use crate::internal::session::call::{Answer, Detail, Task, ToolCall};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolKind {
    Shell,
    Read,
    Edit,
    Other,
}

#[deprecated(note = "these assume that the agent is Claude Code")]
impl ToolCall {
    pub fn from_payload(payload: &Payload) -> Self {
        tool::of_payload(payload)
    }

    pub fn begin(id: &str, tool: &str, input: &Value) -> Self {
        tool::begin(id, tool, input)
    }

    pub fn finish(self, outcome: &Outcome<'_>) -> Self {
        tool::finish(self, outcome)
    }

    pub fn kind(&self) -> ToolKind {
        match tool::kind_of(&self.tool) {
            CallKind::Shell => ToolKind::Shell,
            CallKind::Read => ToolKind::Read,
            CallKind::Edit => ToolKind::Edit,
            _ => ToolKind::Other,
        }
    }
}
