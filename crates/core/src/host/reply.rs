//! What a hook answers.

use serde_json::json;

/// Past this, Claude Code gives the model a file path and a preview instead of the text.
pub const CONTEXT_CAP_UNITS: usize = 10_000;

#[derive(Debug, PartialEq)]
pub enum Reply {
    Nothing,
    /// Printed as it is: the status line, or PreCompact's addition to the summary prompt.
    Plain(String),
    /// Shown to the user and not to the model.
    Notice(String),
    /// Given to the model when a session starts or goes on after a compaction.
    SessionContext(String),
    /// Given to the model with a slash command, while the user is shown `notice`.
    CommandContext {
        text: String,
        notice: String,
    },
    /// Answers a slash command on screen. The model is not called.
    CommandAnswer(String),
}

impl Reply {
    pub fn into_stdout(self) -> Option<String> {
        let reply = match self {
            Self::Nothing => return None,
            Self::Plain(text) => return Some(text),
            Self::Notice(text) => json!({ "systemMessage": text }),
            Self::SessionContext(text) => {
                json!({ "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": text } })
            }
            Self::CommandContext { text, notice } => json!({
                "systemMessage": notice,
                "hookSpecificOutput": { "hookEventName": "UserPromptExpansion", "additionalContext": text },
            }),
            Self::CommandAnswer(text) => json!({
                "decision": "block",
                "reason": text,
                "hookSpecificOutput": { "hookEventName": "UserPromptExpansion", "suppressOriginalPrompt": true },
            }),
        };
        Some(reply.to_string())
    }
}
