//! The JSON that a hook or the status line reads. Every field may be absent or null.

use std::path::PathBuf;

use anyhow::{Context, Result};
use handoff_base::{Environment, Tokens};
use serde::Deserialize;
use serde_json::Value;

use super::transcript::ApiUsage;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub hook_event_name: Option<String>,
    pub session_id: Option<String>,
    pub transcript_path: Option<PathBuf>,
    pub agent_id: Option<String>,
    pub agent_type: Option<String>,
    pub source: Option<String>,
    pub trigger: Option<String>,
    pub prompt: Option<String>,
    pub(super) prompt_id: Option<String>,
    pub command_name: Option<String>,
    pub command_args: Option<String>,
    pub tool_name: Option<String>,
    pub tool_use_id: Option<String>,
    pub tool_input: Value,
    #[serde(deserialize_with = "super::large_response::decode")]
    pub tool_response: Value,
    pub error: Value,
    pub is_interrupt: Option<bool>,
    pub last_assistant_message: Option<String>,
    pub compact_summary: Option<String>,
    pub cwd: Option<PathBuf>,
    pub(super) session_crons: Value,
    pub(super) rate_limits: Value,
    workspace: Option<Workspace>,
    /// A name in hooks, an object in the status line.
    model: Value,
    context_window: Option<ContextWindow>,
}

#[derive(Debug, Deserialize)]
struct Workspace {
    project_dir: Option<PathBuf>,
}

#[derive(Debug, Deserialize)]
struct ContextWindow {
    context_window_size: Option<Tokens>,
    current_usage: Option<ApiUsage>,
    used_percentage: Option<f64>,
}

impl Payload {
    pub fn session(&self) -> Result<&str> {
        self.session_id.as_deref().context("the hook's input names no session")
    }

    /// `cwd` follows every `cd`, so it is the last resort.
    pub fn project(&self, env: &Environment) -> Option<PathBuf> {
        let stated = env.var("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        stated.or_else(|| self.workspace.as_ref()?.project_dir.clone()).or_else(|| self.cwd.clone())
    }

    /// Subagents carry their parent's session id; only this tells them apart.
    pub fn subagent(&self) -> Option<&str> {
        self.agent_id.as_deref().filter(|id| !id.is_empty())
    }

    pub fn model(&self) -> Option<&str> {
        self.model.as_str().or(self.model["id"].as_str())
    }

    pub fn context_size(&self) -> Option<Tokens> {
        self.context_window.as_ref()?.context_window_size.filter(|size| size.0 > 0)
    }

    /// The status line's figure. It is null at the start and zero after a compaction.
    pub fn used_tokens(&self) -> Option<Tokens> {
        self.context_window.as_ref()?.current_usage.as_ref()?.context_tokens()
    }

    /// The input tokens, and the share of the compaction window that Claude Code says they are.
    pub fn stated_share(&self) -> Option<(Tokens, f64)> {
        let window = self.context_window.as_ref()?;
        Some((window.current_usage.as_ref()?.input(), window.used_percentage?))
    }
}
