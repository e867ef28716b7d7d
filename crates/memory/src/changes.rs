//! Logs the memories that have changed, so that running sessions hear of it.
//!
//! A line has a memory's id, a hash of the session whose model saw the change, if one did, and
//! whether a model made it. A session's start has a line too: it has no folder before its first
//! prompt, and must hear of what changed after its brief.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use handoff_base::store::lines;
use handoff_base::{Environment, store, text};

/// A session that has missed more hears only of the latest.
const MAX_BYTES: u64 = 32 << 10;
const START: &str = "start";
const BY_MODEL: &str = "model";
const WHOLE_BRIEF: &str = "whole";

pub struct Change {
    pub id: String,
    pub is_by_model: bool,
}

/// This is where a session's start stands in the log.
#[derive(Clone, Copy)]
pub struct Start {
    pub offset: u64,
    pub had_all_memories: bool,
}

pub fn note(env: &Environment, id: &str, seen_by: Option<&str>) -> Result<()> {
    let author = if env.is_for_model() { BY_MODEL } else { "" };
    append(env, [id, &seen_by.map(hash).unwrap_or_default(), author])
}

pub fn note_start(env: &Environment, session: &str, has_all_memories: bool) -> Result<()> {
    append(env, [START, &hash(session), if has_all_memories { WHOLE_BRIEF } else { "" }])
}

pub fn end(env: &Environment) -> u64 {
    store::size(&path(env))
}

/// A session whose start is not in the log begins at its end.
pub fn start_of(env: &Environment, session: &str) -> Start {
    let end = end(env);
    let log = read(env, 0..end).unwrap_or_default();
    let mark = format!("{START} {} ", hash(session));
    let rest = log.rfind(&mark).map_or("", |index| &log[index..]);
    let had_all_memories = rest.get(mark.len()..).is_some_and(|it| it.starts_with(WHOLE_BRIEF));
    Start { offset: end.saturating_sub(rest.len() as u64), had_all_memories }
}

/// Returns each memory in `bytes` of the log once, without those that `session` has seen changed.
pub fn unknown_to(env: &Environment, session: &str, bytes: Range<u64>) -> Result<Vec<Change>> {
    let own = hash(session);
    let mut changes: Vec<Change> = Vec::new();
    for line in read(env, bytes)?.lines() {
        let mut fields = line.split(' ');
        let Some(id) = fields.next().filter(|id| *id != START) else { continue };
        changes.retain(|known| known.id != id);
        if fields.next().is_some_and(|seen_by| seen_by != own) {
            changes
                .push(Change { id: id.to_owned(), is_by_model: fields.next() == Some(BY_MODEL) });
        }
    }
    Ok(changes)
}

fn append(env: &Environment, fields: [&str; 3]) -> Result<()> {
    store::create_private_dir(&env.data_dir())?;
    lines::append(&path(env), |_| Ok((fields.join(" ") + "\n").into_bytes())).map(drop)
}

/// Returns the whole lines at the end of `bytes`.
fn read(env: &Environment, bytes: Range<u64>) -> Result<String> {
    let log = if bytes.is_empty() { None } else { lines::open(&path(env))? };
    let Some((file, _)) = log else { return Ok(String::new()) };
    let start = bytes.start.max(bytes.end.saturating_sub(MAX_BYTES));
    let mut log =
        String::from_utf8_lossy(&lines::read_range(&file, start..bytes.end)?).into_owned();
    if start > bytes.start {
        log.drain(..log.find('\n').map_or(0, |end| end + 1));
    }
    Ok(log)
}

fn hash(session: &str) -> String {
    format!("{:x}", text::fingerprint(session))
}

fn path(env: &Environment) -> PathBuf {
    env.data_dir().join("memory-changes-1.txt")
}
