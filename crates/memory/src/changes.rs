//! Logs the memories that the user has changed by a command, so that running sessions hear of it.
//!
//! A line has a memory's id, and a hash of the session whose model saw the command, if one did.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use handoff_base::store::lines;
use handoff_base::{Environment, store, text};

/// A session that has missed more hears only of the latest.
const MAX_BYTES: u64 = 8 << 10;

pub fn note(env: &Environment, id: &str, seen_by: Option<&str>) -> Result<()> {
    let line = format!("{id} {}\n", seen_by.map(hash).unwrap_or_default());
    store::create_private_dir(&env.data_dir())?;
    lines::append(&path(env), |_| Ok(line.into_bytes())).map(drop)
}

pub fn end(env: &Environment) -> u64 {
    store::size(&path(env))
}

/// Returns each id in `bytes` of the log once, without those that `session` has seen changed.
pub fn unknown_to(env: &Environment, session: &str, bytes: Range<u64>) -> Result<Vec<String>> {
    let log = if bytes.is_empty() { None } else { lines::open(&path(env))? };
    let Some((file, _)) = log else { return Ok(Vec::new()) };
    let start = bytes.start.max(bytes.end.saturating_sub(MAX_BYTES));
    let log = lines::read_range(&file, start..bytes.end)?;
    let mut ids = Vec::new();
    for (id, seen_by) in
        String::from_utf8_lossy(&log).lines().filter_map(|line| line.split_once(' '))
    {
        ids.retain(|known| known != id);
        if seen_by != hash(session) {
            ids.push(id.to_owned());
        }
    }
    Ok(ids)
}

fn hash(session: &str) -> String {
    format!("{:x}", text::fingerprint(session))
}

fn path(env: &Environment) -> PathBuf {
    env.data_dir().join("memory-changes-1.txt")
}
