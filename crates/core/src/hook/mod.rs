//! What is done at each of Claude Code's events. The binaries only read the input and print the reply.

mod activity;
mod compaction;
mod memory;
mod start;
pub mod status_line;

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::Environment;
use crate::config::Config;
use crate::internal::host::claude::{Payload, Reply};
use crate::internal::session::Session;
use crate::internal::writer;

/// There is one binary for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hook {
    /// Also PostToolUseFailure.
    PostToolUse,
    UserPromptSubmit,
    PreCompact,
    SubagentStop,
    SessionStart,
    PostCompact,
    /// Also StopFailure and SessionEnd.
    Stop,
    StatusLine,
}

/// One call of a hook.
struct Call<'a> {
    payload: &'a Payload,
    config: Config,
    session: Session<'a>,
    /// When to stop reading the transcript and answer with what there is.
    deadline: Instant,
}

impl Hook {
    pub fn name(self) -> &'static str {
        match self {
            Self::PostToolUse => "PostToolUse",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::PreCompact => "PreCompact",
            Self::SubagentStop => "SubagentStop",
            Self::SessionStart => "SessionStart",
            Self::PostCompact => "PostCompact",
            Self::Stop => "Stop",
            Self::StatusLine => "StatusLine",
        }
    }

    /// How long it may take. Each is under the timeout in `hooks/hooks.json`.
    pub fn time_limit(self) -> Duration {
        Duration::from_millis(match self {
            Self::PreCompact => 9_000,
            Self::PostToolUse | Self::SubagentStop | Self::PostCompact | Self::Stop => 4_500,
            Self::UserPromptSubmit | Self::SessionStart | Self::StatusLine => 2_700,
        })
    }

    pub fn run(self, env: &Environment, payload: &Payload) -> Result<Reply> {
        // Only a compaction is worth a wait. The rest of a long transcript is read at the next event.
        let reading_time =
            if self == Self::PreCompact { Duration::from_secs(7) } else { Duration::from_secs(1) };
        let deadline = Instant::now() + reading_time;
        let config = Config::load(env)?;
        let project = payload.project(env).context("the hook's input names no project")?;
        if !config.is_on_in(&project) || env.flag(writer::MARK) {
            return Ok(Reply::Nothing);
        }
        let is_known = || Ok::<_, anyhow::Error>(Session::find(env, payload.session()?)?.is_some());
        let act: fn(&mut Call<'_>) -> Result<Reply> = match self {
            Self::StatusLine => return status_line::reply(env, payload, &config, &project),
            Self::SessionStart if payload.source.as_deref() != Some("compact") => {
                return start::reply(env, payload, &config, &project, deadline);
            }
            Self::SubagentStop if payload.agent_type.as_deref() != Some("") => {
                return Ok(Reply::Nothing);
            }
            // A session in which nothing was asked leaves no files.
            Self::Stop
                if payload.hook_event_name.as_deref() == Some("SessionEnd") && !is_known()? =>
            {
                return Ok(Reply::Nothing);
            }
            Self::PostToolUse => activity::tool_used,
            Self::UserPromptSubmit => activity::prompt_submitted,
            Self::Stop => activity::stopped,
            Self::PreCompact => compaction::begin,
            Self::SubagentStop => compaction::summary_written,
            Self::SessionStart => compaction::restore,
            Self::PostCompact => compaction::finish,
        };
        act(&mut Call {
            payload,
            session: Session::open(env, payload, &project)?,
            config,
            deadline,
        })
    }
}
