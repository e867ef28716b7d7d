//! `Payload` is the JSON that a hook or the status line reads. Every field may be absent or null.

use std::path::PathBuf;

use anyhow::{Context, Result};
use handoff_base::project::spelling;
use handoff_base::{Environment, Tokens};
use serde::Deserialize;
use serde_json::Value;

use super::transcript::ApiUsage;
use crate::hook_input::HookEvent;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    pub(crate) hook_event_name: Option<String>,
    session_id: Option<String>,
    pub(crate) transcript_path: Option<PathBuf>,
    agent_id: Option<String>,
    pub(super) agent_type: Option<String>,
    pub(crate) source: Option<String>,
    pub(super) trigger: Option<String>,
    pub(super) custom_instructions: Option<String>,
    /// Only our mod sends this.
    pub mod_event: Value,
    pub(crate) prompt: Option<String>,
    pub(super) prompt_id: Option<String>,
    pub command_name: Option<String>,
    pub command_args: Option<String>,
    pub(crate) tool_name: Option<String>,
    pub(crate) tool_use_id: Option<String>,
    pub(crate) tool_input: Value,
    #[serde(deserialize_with = "super::large_response::decode")]
    pub(crate) tool_response: Value,
    pub(super) error: Value,
    pub(super) is_interrupt: Option<bool>,
    pub(crate) last_assistant_message: Option<String>,
    stop_hook_active: Option<bool>,
    pub(super) compact_summary: Option<String>,
    pub cwd: Option<PathBuf>,
    pub(super) session_crons: Value,
    pub(super) rate_limits: Value,
    workspace: Option<Workspace>,
    /// Hooks are sent a name, and the status line an object.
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

    pub fn project(&self, env: &Environment) -> Option<PathBuf> {
        self.stated_project(env).as_deref().map(spelling::real)
    }

    /// `cwd` follows every `cd`, so it is the last resort.
    pub fn stated_project(&self, env: &Environment) -> Option<PathBuf> {
        let stated = env.var("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        stated.or_else(|| self.workspace.as_ref()?.project_dir.clone()).or_else(|| self.cwd.clone())
    }

    /// Subagents carry their parent's session id; only this tells them apart.
    pub(crate) fn subagent(&self) -> Option<&str> {
        self.agent_id.as_deref().filter(|id| !id.is_empty())
    }

    pub(crate) fn turn_ended(&self) -> HookEvent {
        let was_prolonged = self.stop_hook_active == Some(true);
        HookEvent::TurnEnded { reply: self.last_assistant_message.clone(), was_prolonged }
    }

    pub(super) fn model(&self) -> Option<&str> {
        self.model.as_str().or(self.model["id"].as_str())
    }

    pub(super) fn context_size(&self) -> Option<Tokens> {
        self.context_window.as_ref()?.context_window_size.filter(|size| size.0 > 0)
    }

    /// Returns the status line's figure, which is null at the start and zero after a compaction.
    pub(super) fn used_tokens(&self) -> Option<Tokens> {
        self.context_window.as_ref()?.current_usage.as_ref()?.context_tokens()
    }

    /// Returns the input tokens, and the percentage of the compaction window that Claude Code says
    /// they are.
    pub(super) fn stated_share(&self) -> Option<(Tokens, f64)> {
        let window = self.context_window.as_ref()?;
        Some((window.current_usage.as_ref()?.input(), window.used_percentage?))
    }
}
