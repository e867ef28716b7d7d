//! Each supported agent has a host, which turns what the agent sends or stores into events, and our
//! replies into the agent's format.
//!
//! Every host is a `Host`, which reads the agent's files. One whose agent calls our hooks also has
//! a `hook_input::HookInput`.

mod blocks;
mod calls;
pub mod catalog;
pub mod claude;
pub mod codex;
pub mod destination;
pub mod gemini;
pub mod hook_input;
pub mod model;
pub mod opencode;
#[cfg(test)]
mod testing;
pub mod whole_session;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, anyhow};
use handoff_base::config::Threshold;
use handoff_base::store::{json, lines};
use handoff_base::{Environment, Timestamp, Tokens, store, text, tr_error};
use handoff_rules::check::Intent;
use handoff_session::event::EventSource;
use handoff_session::gauge::{Gauge, Window};
use handoff_session::record::Record;
use handoff_session::{OpenRecord, Session, State};
use serde_json::Value;

use self::model::{Answer, NoReply, Question};

/// This much of a transcript is searched, since the bookkeeping lines at its start do not say whose
/// it is.
const MAX_OPENING_BYTES: u64 = 8 << 20;

/// Claude Code is last, since its transcripts have no header to know them by.
pub const ALL: [&dyn Host; 4] =
    [&opencode::OpenCode, &gemini::Gemini, &codex::Codex, &claude::ClaudeCode];

pub trait Host: EventSource {
    /// Returns the agent's name as people know it.
    fn title(&self) -> &'static str;

    /// Returns the command that goes on with a session, whose id follows it.
    fn resume_command(&self) -> &'static str;

    /// Returns whether a file is to be read as one of this agent's transcripts.
    fn claims(&self, transcript: &Path) -> bool;

    /// Returns the folder in which the agent keeps its transcripts.
    fn folder(&self, env: &Environment) -> PathBuf;

    /// Lists the sessions started in or below `project`, or else all. Subagents are left out.
    fn transcripts(&self, env: &Environment, project: Option<&Path>) -> Vec<PathBuf>;

    /// Returns the transcripts that a file holds. A database holds many.
    fn sessions_in(&self, file: &Path) -> Vec<PathBuf> {
        vec![file.to_owned()]
    }

    fn session_of(&self, transcript: &Path) -> String;

    /// Returns the folder that the session was started in.
    fn project_of(&self, transcript: &Path) -> Option<PathBuf>;

    /// Returns when the session last changed, or `None` if it does not exist. This is cheap.
    fn last_changed(&self, transcript: &Path) -> Option<Timestamp> {
        store::modified(transcript)
    }

    /// Returns how full the context was at each reply, and the window that this implies.
    fn usage_history(&self, env: &Environment, transcript: &Path)
    -> Result<(UsageHistory, Window)>;

    /// Returns one item for each summary, in order. A hook's text is ours if it has one of
    /// `openings`. An agent that runs no hooks returns none: its summary's event says what it kept.
    fn after_compactions(
        &self,
        _transcript: &Path,
        _openings: &[&str],
    ) -> Result<Vec<AfterCompaction>> {
        Ok(Vec::new())
    }

    fn can_be_asked(&self) -> bool {
        false
    }

    /// Returns whether a question for this session has a way to reach a model.
    fn is_reachable(&self, _session: &Session<'_>) -> bool {
        false
    }

    /// Returns what each call of a transcript was to do, by its id. Unlike the calls in events,
    /// these are neither cut nor redacted.
    fn intents(&self, _transcript: &Path) -> HashMap<String, Intent> {
        HashMap::new()
    }

    /// Puts a question to a model through this agent, and waits for the answer.
    fn ask(&self, _session: &Session<'_>, _question: &Question<'_>) -> Answer {
        NoReply::from(anyhow!(tr_error!("{} cannot be asked", "无法向 {} 提问", self.title())))
            .into()
    }

    /// Returns whether a question with the conversation would be read from the prompt cache.
    fn is_cache_warm(&self, _session: &Session<'_>) -> Result<bool> {
        Ok(false)
    }
}

/// This is what a transcript shows to have been in the context beside one summary, redacted.
#[derive(Debug, Default)]
pub struct AfterCompaction {
    /// This is the id of the summary's line.
    pub summary_line: Option<String>,
    /// The agent carried these earlier lines over.
    pub kept: Vec<String>,
    /// This is our restore, if one reached the context.
    pub injected: Option<String>,
}

#[derive(Debug, Default)]
pub struct UsageHistory {
    pub points: Vec<UsagePoint>,
    /// This is the model that was used last.
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct UsagePoint {
    /// If its line has no time, it has the time of the point before.
    pub at: Timestamp,
    pub tokens: Tokens,
    /// This counts the compactions that came before it.
    pub compactions: usize,
}

/// A session that names no agent is from a release that knew only Claude Code.
pub fn of(session: &Session<'_>) -> &'static dyn Host {
    named(session.state.host.agent.as_deref().unwrap_or_default())
}

/// Returns the command by which a user in `folder` opens the session again. That is its own agent's,
/// unless the agent could no longer find it.
pub fn reopening(session: &Session<'_>, folder: &Path) -> String {
    let host = of(session);
    let State { project, transcript, .. } = &session.state;
    let id = &session.id;
    let has_transcript = transcript.as_deref().is_some_and(|it| host.last_changed(it).is_some());
    let place = project.to_string_lossy();
    match shlex::try_quote(&place) {
        _ if has_transcript && project == folder => format!("{} {id}", host.resume_command()),
        Ok(place) if has_transcript && project.is_dir() => {
            format!("cd {place} && {} {id}", host.resume_command())
        }
        _ => format!("handoff resume {id}"),
    }
}

/// Finds a host by the name under which its agent is stored.
pub fn named(agent: &str) -> &'static dyn Host {
    ALL.into_iter().find(|host| host.agent() == agent).unwrap_or(&claude::ClaudeCode)
}

/// Returns how full a session's context is, and whether its window is only assumed.
pub fn gauge_of(session: &Session<'_>, threshold: Threshold) -> Result<(Gauge, bool)> {
    let state = &session.state;
    if of(session).agent() == codex::Codex.agent() {
        let gauge = codex::gauge_of(session.env, state, threshold)?;
        return Ok((gauge, gauge.usage.is_estimate));
    }
    Ok((claude::gauge_of(session.env, state, threshold)?, state.host.model.is_empty()))
}

/// Returns how long a session's transcript is once unpacked, or 0 if that cannot be told.
pub fn transcript_length(session: &Session<'_>) -> u64 {
    let extent = |path| of(session).extent(path).ok()?;
    session.state.transcript.as_deref().and_then(extent).map_or(0, |extent| extent.length)
}

pub fn of_transcript(transcript: &Path) -> &'static dyn Host {
    ALL.into_iter().find(|host| host.claims(transcript)).unwrap_or(&claude::ClaudeCode)
}

/// Returns the transcripts of every agent, the oldest first.
pub fn transcripts(env: &Environment, project: Option<&Path>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for host in ALL {
        let transcripts = host.transcripts(env, project).into_iter();
        files.extend(transcripts.map(|file| (host.last_changed(&file), file)));
    }
    files.sort();
    files.into_iter().map(|(_, file)| file).collect()
}

/// Returns the folders that `transcripts` searches.
pub fn folders(env: &Environment) -> Vec<PathBuf> {
    ALL.iter().rev().map(|host| host.folder(env)).collect()
}

/// Returns the record as of now, for a reader that writes nothing and waits for no lock.
pub fn peek_record(session: &Session<'_>, deadline: Instant) -> Result<Record> {
    OpenRecord::peek(session, of(session), deadline)
}

/// Returns the first answer that `look` gives for one of a transcript's opening lines.
fn find_in_opening<T>(transcript: &Path, look: impl Fn(Value) -> Option<T>) -> Option<T> {
    let (file, length) = lines::open(transcript).ok()??;
    let mut reader = lines::Forward::new(file, 0..length.min(MAX_OPENING_BYTES)).ok()?;
    while let Some(line) = reader.next_line().ok()? {
        if let Some(found) = json::decode(line).ok().and_then(&look) {
            return Some(found);
        }
    }
    None
}

/// Makes up a session id for a transcript that states none.
fn id_of_path(transcript: &Path) -> String {
    let path = dunce::canonicalize(transcript).unwrap_or_default();
    format!("{:016x}", text::fingerprint(path.as_os_str().as_encoded_bytes()))
}

fn time_of(timestamp: &Value) -> Option<Timestamp> {
    chrono::DateTime::parse_from_rfc3339(timestamp.as_str()?).ok().map(|time| time.timestamp())
}
