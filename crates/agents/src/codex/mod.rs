//! `Codex` reads what Codex stores of its sessions, from 0.118 to 0.177, and `Input` reads what it
//! sends to its hooks.

mod cache;
mod compressed;
mod config;
mod exec;
mod exec_events;
mod files;
mod goal;
#[cfg(test)]
mod goal_tests;
mod history;
#[cfg(test)]
mod history_tests;
mod hooks;
mod launch;
mod rollback;
mod rollout;
mod script;
mod speech;
mod tail;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod tool;
mod worktree;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::{Environment, Timestamp, store};
use handoff_session::Session;
use handoff_session::call::{CallKind, ToolCall};
use handoff_session::event::{Block, CallResult, EndedCall, EventSource, Extent, Speech};
use handoff_session::gauge::Window;

pub use self::config::{config_file, hooks_turned_off_by, trusted_hooks};
pub use self::files::home;
pub(super) use self::hooks::{CAP_BYTES, gauge_of};
pub use self::hooks::{
    HOOK_ARGUMENT, HOOK_EVENTS, Input, TIME_LIMIT, UNCAPPED_ARGUMENT, hooks_file,
};
pub(super) use self::worktree::{RemovedWorktrees, folder as worktrees_folder};
use crate::model::{Answer, Question};
use crate::{AfterCompaction, Host, UsageHistory, id_of_path};

pub struct Codex;

impl EventSource for Codex {
    fn agent(&self) -> &'static str {
        "codex"
    }

    fn extent(&self, transcript: &Path) -> Result<Option<Extent>> {
        let opened = compressed::open(transcript, u64::MAX)?;
        Ok(opened.map(|(_, length)| Extent { length, revision: None }))
    }

    fn bytes_in(&self, transcript: &Path, bytes: Range<u64>) -> Option<Vec<u8>> {
        compressed::read_range(transcript, bytes)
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

    fn has_rollback(&self, transcript: &Path, bytes: Range<u64>) -> bool {
        // If it cannot be read, the reading that follows says why.
        history::has_rollback(transcript, bytes).unwrap_or(false)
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

    fn resume_command(&self) -> &'static str {
        "codex resume"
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

    fn last_changed(&self, transcript: &Path) -> Option<Timestamp> {
        store::modified(&compressed::current_path(transcript))
    }

    fn after_compactions(
        &self,
        transcript: &Path,
        openings: &[&str],
    ) -> Result<Vec<AfterCompaction>> {
        history::after_compactions(transcript, openings)
    }

    fn usage_history(&self, _: &Environment, transcript: &Path) -> Result<(UsageHistory, Window)> {
        history::usage_history(transcript)
    }

    fn can_be_asked(&self) -> bool {
        true
    }

    fn is_reachable(&self, session: &Session<'_>) -> bool {
        exec::is_installed(session)
    }

    fn ask(&self, session: &Session<'_>, question: &Question<'_>) -> Answer {
        exec::ask(session, question)
    }

    fn is_cache_warm(&self, session: &Session<'_>) -> Result<bool> {
        cache::is_warm(session)
    }
}
