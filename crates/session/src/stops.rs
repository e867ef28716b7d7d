//! Logs the calls that broke a rule, in a file for each session.

use std::path::PathBuf;

use anyhow::Result;
use handoff_base::store::lines;
use handoff_base::{Timestamp, store};
use serde::{Deserialize, Serialize};

use crate::Session;

/// This stands in for the call where a duty interrupted the end of a turn.
pub const TURN_END: &str = "(end of turn)";
const HEADER: &str = "{\"version\":1}\n";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopOutcome {
    Stopped,
    /// The user was asked.
    Asked,
    /// It was made again, and let through.
    Repeated,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stop {
    pub at: Timestamp,
    pub rule: String,
    /// This is the command or the path, redacted.
    pub call: String,
    pub outcome: StopOutcome,
    pub subagent: Option<String>,
    /// This and `compactions` say how far the session had come.
    pub message: u32,
    pub compactions: usize,
    pub fingerprint: u64,
}

impl Stop {
    /// Returns whether its maker still has the reminder before it. A stop holds into the next turn,
    /// since the model may ask the user first.
    pub fn follows_reminder(&self, earlier: &[Self]) -> bool {
        self.like_it(earlier).find(|old| old.fingerprint == self.fingerprint).is_some_and(|old| {
            old.outcome == StopOutcome::Stopped && self.message.abs_diff(old.message) <= 1
        })
    }

    /// Returns whether such a call has been let through in this turn. Once an edit has passed, so do
    /// that turn's others of the file.
    pub fn follows_override(&self, earlier: &[Self]) -> bool {
        self.like_it(earlier)
            .any(|old| old.outcome == StopOutcome::Repeated && old.message == self.message)
    }

    fn like_it<'s>(&'s self, earlier: &'s [Self]) -> impl Iterator<Item = &'s Self> {
        earlier.iter().rev().filter(|old| {
            old.subagent == self.subagent
                && old.compactions == self.compactions
                && old.call == self.call
                && old.rule == self.rule
        })
    }
}

/// Returns the stops, the oldest first. The header and any damaged line are skipped.
pub fn read(session: &Session<'_>) -> Result<Vec<Stop>> {
    let log = store::read_text_lossy(&path(session))?.unwrap_or_default();
    Ok(log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect())
}

pub fn add(session: &Session<'_>, stop: &Stop) -> Result<()> {
    let line = format!("{}\n", serde_json::to_string(stop)?);
    let header = |is_new| if is_new { HEADER } else { "" };
    lines::append(&path(session), |is_new| Ok([header(is_new), &line].concat().into_bytes()))
        .map(drop)
}

pub(crate) fn exist(session: &Session<'_>) -> bool {
    path(session).exists()
}

fn path(session: &Session<'_>) -> PathBuf {
    session.folder.join("stops.jsonl")
}
