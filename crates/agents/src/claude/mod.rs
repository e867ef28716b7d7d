//! This module knows what Claude Code sends, writes and accepts, and its quirks stop here.
//! `ClaudeCode` reads its transcripts. A hook's `Payload` becomes an `Input`, which is answered
//! with a `Reply`.

#[cfg(test)]
mod calls_tests;
mod compaction_settings;
mod file_reads;
pub mod front_matter;
pub mod headless;
mod hooks;
pub mod instructions;
mod large_response;
mod launch;
mod measurement;
pub mod mod_questions;
pub mod own_memory;
mod payload;
pub mod permissions;
pub mod promote;
mod reply;
pub mod settings;
pub(crate) mod speech;
mod summary;
#[cfg(test)]
mod tests;
pub mod tool;
mod tool_output;
pub mod transcript;
pub mod window;

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::Environment;
use handoff_rules::check::Intent;
use handoff_session::call::{CallKind, ToolCall};
use handoff_session::event::{Block, CallResult, EndedCall, EventSource, Speech};
use handoff_session::gauge::{CompactionSettings, Window};
use handoff_session::writer_state::WriterRun;
use handoff_session::{Session, State};

pub use self::hooks::{Hook, Input};
pub(crate) use self::measurement::gauge_of;
pub use self::payload::Payload;
pub use self::reply::{CONTEXT_CAP_UNITS, Reply};
use self::window::WindowRules;
use crate::blocks::{BlockReader, Content};
use crate::model::{Answer, Question};
use crate::{AfterCompaction, Host, UsageHistory};

pub struct ClaudeCode;

impl EventSource for ClaudeCode {
    fn agent(&self) -> &'static str {
        "claude"
    }

    fn read(
        &self,
        path: &Path,
        bytes: Range<u64>,
        take: &mut dyn FnMut(Block) -> bool,
    ) -> io::Result<()> {
        let content = &Content::File(path.to_owned());
        let decode = &|line: &[u8], _| transcript::decode(line);
        BlockReader { source: self, decode, content }.read(bytes, take)
    }

    fn shell_output<'p>(&self, prompt: &'p str) -> Option<&'p str> {
        speech::inside(prompt, "bash-stdout")
    }

    fn speech(&self, prompt: &str) -> Option<Speech> {
        speech::read(prompt)
    }

    fn report<'p>(&self, prompt: &'p str) -> Option<&'p str> {
        speech::report(prompt)
    }

    fn kind_of(&self, tool: &str) -> CallKind {
        tool::kind_of(tool)
    }

    fn finish(&self, call: ToolCall, result: &CallResult) -> EndedCall {
        tool::finish_with_result(call, result)
    }
}

impl Host for ClaudeCode {
    fn title(&self) -> &'static str {
        "Claude Code"
    }

    /// Its transcripts have no header to know them by. It is asked last, and so takes every file
    /// that no other agent has claimed.
    fn resume_command(&self) -> &'static str {
        "claude --resume"
    }

    fn claims(&self, _: &Path) -> bool {
        true
    }

    fn folder(&self, env: &Environment) -> PathBuf {
        env.config_dir.join("projects")
    }

    fn transcripts(&self, env: &Environment, project: Option<&Path>) -> Vec<PathBuf> {
        transcript::transcripts(env, project)
    }

    fn session_of(&self, transcript: &Path) -> String {
        transcript::session_of(transcript)
    }

    fn project_of(&self, transcript: &Path) -> Option<PathBuf> {
        transcript::project_of(transcript)
    }

    fn after_compactions(
        &self,
        transcript: &Path,
        openings: &[&str],
    ) -> Result<Vec<AfterCompaction>> {
        transcript::after_compactions(transcript, openings)
    }

    fn can_be_asked(&self) -> bool {
        true
    }

    fn is_reachable(&self, session: &Session<'_>) -> bool {
        let lacks_login = |run: &WriterRun| run.detail == headless::NO_LOGIN;
        let state = &session.state;
        let has_no_login = state.writer.last.iter().chain(&state.reader.failure).any(lacks_login);
        state.live_mod().is_some() || (!has_no_login && headless::is_installed(session))
    }

    fn intents(&self, transcript: &Path) -> HashMap<String, Intent> {
        tool::intents_in(transcript).unwrap_or_default()
    }

    fn ask(&self, session: &Session<'_>, question: &Question<'_>) -> Answer {
        mod_questions::ask(session, question).unwrap_or_else(|| headless::ask(session, question))
    }

    fn is_cache_warm(&self, session: &Session<'_>) -> Result<bool> {
        let Some(path) = &session.state.transcript else { return Ok(false) };
        Ok(transcript::cache_expiry(path)?.is_some_and(|expiry| expiry > session.env.now))
    }

    /// A transcript states no window, so it is inferred from the model and the fullest context.
    fn usage_history(
        &self,
        env: &Environment,
        transcript: &Path,
    ) -> Result<(UsageHistory, Window)> {
        let history = transcript::curve(transcript)?;
        let mut state = State::default();
        window::note_model(&mut state.host, history.model.as_deref(), None);
        let rules = WindowRules { env, settings: CompactionSettings::default() };
        for point in &history.points {
            rules.note_usage(&mut state.host, point.tokens);
        }
        Ok((history, window::of_state(env, &state)))
    }
}
