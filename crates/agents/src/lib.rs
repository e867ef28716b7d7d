//! The agents. A host turns what its agent sends or stores into events, and our replies back.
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
pub mod opencode;
#[cfg(test)]
mod testing;
mod whole;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use handoff_base::config::Threshold;
use handoff_base::store::{json, lines};
use handoff_base::{Environment, Timestamp, Tokens, store, text};
use handoff_session::event::EventSource;
use handoff_session::gauge::{Gauge, Window};
use handoff_session::record::Record;
use handoff_session::{OpenRecord, Session};
use serde_json::Value;

/// Bookkeeping lines come first, and do not say whose transcript it is.
const OPENING_BYTES: u64 = 8 << 20;

/// Claude Code is last, since its transcripts have no header to know them by.
const ALL: [&dyn Host; 4] =
    [&opencode::OpenCode, &gemini::Gemini, &codex::Codex, &claude::ClaudeCode];

pub trait Host: EventSource {
    /// The agent's name, as people know it.
    fn title(&self) -> &'static str;

    /// Whether a file is to be read as one of this agent's transcripts.
    fn claims(&self, transcript: &Path) -> bool;

    /// Where the agent keeps its transcripts.
    fn folder(&self, env: &Environment) -> PathBuf;

    /// Those of sessions started in `project` or below it, or else all. None is of a subagent.
    fn transcripts(&self, env: &Environment, project: Option<&Path>) -> Vec<PathBuf>;

    /// The transcripts that a file holds, which for a database is many.
    fn sessions_in(&self, file: &Path) -> Vec<PathBuf> {
        vec![file.to_owned()]
    }

    fn session_of(&self, transcript: &Path) -> String;

    /// The folder that its session was started in.
    fn project_of(&self, transcript: &Path) -> Option<PathBuf>;

    /// When the session last went on. It is cheap, and `None` if there is no such transcript.
    fn last_changed(&self, transcript: &Path) -> Option<Timestamp> {
        store::modified(transcript)
    }

    /// How full the context was at each reply, and the window that this implies.
    fn usage_history(&self, env: &Environment, transcript: &Path)
    -> Result<(UsageHistory, Window)>;

    /// One for each summary, in order. What a hook added is ours if it has one of `openings`. An
    /// agent that runs no hooks, and says in the summary's event what it kept, has none.
    fn after_compactions(
        &self,
        _transcript: &Path,
        _openings: &[&str],
    ) -> Result<Vec<AfterCompaction>> {
        Ok(Vec::new())
    }
}

/// What a transcript shows to have been in the context beside one summary. All of it is redacted.
#[derive(Debug, Default)]
pub struct AfterCompaction {
    /// The id of the summary's line.
    pub summary_line: Option<String>,
    /// The words of the earlier lines that the agent carried over.
    pub kept: Vec<String>,
    /// Our restore, if one reached the context.
    pub injected: Option<String>,
}

#[derive(Debug, Default)]
pub struct UsageHistory {
    pub points: Vec<UsagePoint>,
    /// The latest.
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub struct UsagePoint {
    /// That of the point before, if its line has none.
    pub at: Timestamp,
    pub tokens: Tokens,
    /// How many compactions came before it.
    pub compactions: usize,
}

/// A session that names no agent is from a release that knew only Claude Code.
pub fn of(session: &Session<'_>) -> &'static dyn Host {
    named(session.state.host.agent.as_deref().unwrap_or_default())
}

/// By the name under which its agent is stored.
pub fn named(agent: &str) -> &'static dyn Host {
    ALL.into_iter().find(|host| host.agent() == agent).unwrap_or(&claude::ClaudeCode)
}

/// How full a session's context is, and whether its window is only assumed.
pub fn gauge_of(session: &Session<'_>, threshold: Threshold) -> Result<(Gauge, bool)> {
    let state = &session.state;
    if of(session).agent() == codex::Codex.agent() {
        let gauge = codex::gauge_of(session.env, state, threshold)?;
        return Ok((gauge, gauge.usage.is_estimate));
    }
    Ok((claude::gauge_of(session.env, state, threshold)?, state.host.model.is_empty()))
}

pub fn of_transcript(transcript: &Path) -> &'static dyn Host {
    ALL.into_iter().find(|host| host.claims(transcript)).unwrap_or(&claude::ClaudeCode)
}

/// Every agent's, the oldest first.
pub fn transcripts(env: &Environment, project: Option<&Path>) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for host in ALL {
        files.extend(
            host.transcripts(env, project).into_iter().map(|it| (host.last_changed(&it), it)),
        );
    }
    files.sort();
    files.into_iter().map(|(_, file)| file).collect()
}

/// Where `transcripts` looks.
pub fn folders(env: &Environment) -> Vec<PathBuf> {
    ALL.iter().rev().map(|host| host.folder(env)).collect()
}

/// Returns the record as of now, for a reader that writes nothing and waits for no lock.
pub fn peek_record(session: &Session<'_>, deadline: Instant) -> Result<Record> {
    OpenRecord::peek(session, of(session), deadline)
}

/// The first answer that `look` gives for one of a transcript's opening lines.
fn find_in_opening<T>(transcript: &Path, look: impl Fn(Value) -> Option<T>) -> Option<T> {
    let (file, length) = lines::open(transcript).ok()??;
    let mut reader = lines::Forward::new(file, 0..length.min(OPENING_BYTES)).ok()?;
    while let Some(line) = reader.next_line().ok()? {
        if let Some(found) = json::decode(line).ok().and_then(&look) {
            return Some(found);
        }
    }
    None
}

/// A session id for a transcript that states none.
fn id_of_path(transcript: &Path) -> String {
    let path = transcript.canonicalize().unwrap_or_default();
    format!("{:016x}", text::fingerprint(path.as_os_str().as_encoded_bytes()))
}

/// Whether it can name a session's folder.
fn is_plain_id(id: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    (1..=128).contains(&id.len()) && id.bytes().all(is_plain)
}

fn time_of(timestamp: &Value) -> Option<Timestamp> {
    chrono::DateTime::parse_from_rfc3339(timestamp.as_str()?).ok().map(|time| time.timestamp())
}
