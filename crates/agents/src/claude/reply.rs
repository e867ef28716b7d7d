//! A `Reply` is what a hook prints. Text for the user reaches a terminal, so it is made `visible`.

use handoff_base::text::visible;
use serde_json::json;

use crate::hook_input::Hold;

/// Past this, Claude Code gives the model a file path and a preview instead of the text.
pub const CONTEXT_CAP_UNITS: usize = 10_000;

#[derive(Debug, PartialEq)]
pub enum Reply {
    Nothing,
    /// It is printed as it is: the status line, or PreCompact's addition to the summary prompt.
    Plain(String),
    /// It is shown to the user and not to the model.
    Notice(String),
    /// It is given to the model when a session starts or goes on after a compaction.
    SessionContext(String),
    /// The model is given `text` at any other event, while the user is shown `notice`.
    Context {
        event: &'static str,
        text: String,
        notice: Option<String>,
    },
    /// It answers a slash command on screen. The model is not called.
    CommandAnswer(String),
}

impl Reply {
    pub fn with_command(text: String, notice: String) -> Self {
        Self::Context { event: "UserPromptExpansion", text, notice: Some(notice) }
    }

    /// Claude Code gives the reason for a denial to the model, and that for a question to the user.
    pub(crate) fn holding(hold: Hold, for_model: Option<String>, for_user: Option<String>) -> Self {
        let for_model = for_model.unwrap_or_default();
        let for_user = visible(for_user.as_deref().unwrap_or_default());
        let reply = match hold {
            Hold::Deny => json!({
                "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": for_model },
                "systemMessage": for_user,
            }),
            Hold::GoOn => {
                json!({ "decision": "block", "reason": for_model, "systemMessage": for_user })
            }
            Hold::Ask => json!({
                "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": "ask", "permissionDecisionReason": for_user, "additionalContext": for_model },
            }),
        };
        Self::Plain(reply.to_string())
    }

    pub fn into_stdout(self) -> Option<String> {
        let reply = match self {
            Self::Nothing => return None,
            Self::Plain(text) => return Some(text),
            Self::Notice(text) => json!({ "systemMessage": visible(&text) }),
            Self::SessionContext(text) => {
                return Self::Context { event: "SessionStart", text, notice: None }.into_stdout();
            }
            Self::Context { event, text, notice } => {
                let mut reply = json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } });
                if let Some(notice) = notice {
                    reply["systemMessage"] = visible(&notice).into();
                }
                reply
            }
            Self::CommandAnswer(text) => json!({
                "decision": "block",
                "reason": visible(&text),
                "hookSpecificOutput": { "hookEventName": "UserPromptExpansion", "suppressOriginalPrompt": true },
            }),
        };
        Some(reply.to_string())
    }
}
