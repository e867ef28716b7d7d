//! `Codex` reads what Codex stores of its sessions, from 0.118 to 0.177, and `Input` reads what it
//! sends to its hooks.

mod config;
mod files;
mod history;
mod hooks;
mod rollout;
mod script;
mod speech;
mod tail;
#[cfg(test)]
mod tests;
mod tool;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::Environment;
use handoff_session::call::{CallKind, ToolCall};
use handoff_session::event::{Block, CallResult, EndedCall, EventSource, Speech};
use handoff_session::gauge::Window;

pub use self::config::trusted_hooks;
pub use self::files::home;
pub(super) use self::hooks::{CAP_BYTES, gauge_of};
pub use self::hooks::{
    HOOK_ARGUMENT, HOOK_EVENTS, Input, TIME_LIMIT, UNCAPPED_ARGUMENT, hooks_file,
};
use crate::{AfterCompaction, Host, UsageHistory, id_of_path};

pub struct Codex;

impl EventSource for Codex {
    fn agent(&self) -> &'static str {
        "codex"
    }

    fn read(
        &self,
        path: &Path,
        bytes: Range<u64>,
        take: &mut dyn FnMut(Block) -> bool,
    ) -> io::Result<()> {
        history::read(path, bytes, take)
    }

    fn is_rewritten(&self, transcript: &Path) -> bool {
        history::is_rewritten(transcript)
    }

    fn speech(&self, prompt: &str) -> Option<Speech> {
        speech::read(prompt)
    }

    fn kind_of(&self, tool: &str) -> CallKind {
        tool::kind_of(tool)
    }

    fn finish(&self, call: ToolCall, result: &CallResult) -> EndedCall {
        tool::finish(call, result).into()
    }
}

impl Host for Codex {
    fn title(&self) -> &'static str {
        "Codex"
    }

    fn claims(&self, transcript: &Path) -> bool {
        files::has_rollout_name(transcript) || files::header(transcript).is_some()
    }

    fn folder(&self, env: &Environment) -> PathBuf {
        files::home(env).join("sessions")
    }

    fn transcripts(&self, env: &Environment, project: Option<&Path>) -> Vec<PathBuf> {
        files::transcripts(env, project)
    }

    fn session_of(&self, transcript: &Path) -> String {
        let stated = files::header(transcript).and_then(|header| header.id);
        stated
            .filter(|id| uuid::Uuid::try_parse(id).is_ok())
            .unwrap_or_else(|| id_of_path(transcript))
    }

    fn project_of(&self, transcript: &Path) -> Option<PathBuf> {
        files::header(transcript)?.cwd
    }

    fn after_compactions(
        &self,
        transcript: &Path,
        openings: &[&str],
    ) -> Result<Vec<AfterCompaction>> {
        history::after_compactions(transcript, openings)
    }

    fn usage_history(&self, _: &Environment, transcript: &Path) -> Result<(UsageHistory, Window)> {
        files::usage_history(transcript)
    }
}
