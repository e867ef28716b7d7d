//! This module finds Codex's session files, and reads the `Header` of each.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use handoff_base::project::spelling;
use handoff_base::store::json;
use handoff_base::{Environment, Tokens};
use handoff_session::gauge::Window;
use serde::Deserialize;
use serde_json::Value;

use super::compressed;
use super::worktree::RemovedWorktrees;
use crate::MAX_OPENING_BYTES;
use crate::blocks::files::list_folder;

const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];
/// Codex has a folder each for the year, the month and the day.
const FOLDER_DEPTH: usize = 3;
/// The first line has the model's instructions, which take about 20 KB.
const USUAL_HEADER_BYTES: u64 = 64 << 10;
/// The default model reports this window (0.177.3).
pub const USUAL_WINDOW: Tokens = Tokens(258_400);
/// Codex reports 95% of the model's size as its window, and compacts at 90% of that size.
const COMPACTS_AT_PERCENT: u64 = 94;

/// This is the first line of a session.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Header {
    pub id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub cli_version: Option<String>,
    pub history_mode: Option<String>,
    pub history_base: Option<HistoryBase>,
    pub git: Value,
    thread_source: Value,
    source: Value,
}

/// This says where the lines before a rewind or a fork are.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HistoryBase {
    /// The name of the file that has them ends with this id.
    pub thread_id: String,
    pub end_byte_offset: u64,
}

pub fn home(env: &Environment) -> PathBuf {
    env.var("CODEX_HOME").map_or_else(|| env.home.join(".codex"), PathBuf::from)
}

/// Returns `None` if the file is not one of Codex's.
pub fn header(transcript: &Path) -> Option<Header> {
    let first_within = |max_len| -> Option<Value> {
        let (content, length) = compressed::open(transcript, max_len).ok()??;
        let mut lines = content.lines(0..length).ok()?;
        loop {
            if let Ok(line) = json::decode(lines.next_line().ok()??) {
                return Some(line);
            }
        }
    };
    let first = first_within(USUAL_HEADER_BYTES).or_else(|| first_within(MAX_OPENING_BYTES))?;
    if first["type"] == "session_meta" { Header::deserialize(&first["payload"]).ok() } else { None }
}

pub fn transcripts(env: &Environment, project: Option<&Path>) -> Vec<PathBuf> {
    let mut files = all_in(&home(env));
    let removed = project.map(|project| RemovedWorktrees::of(env, project));
    let is_wanted = |header: Header| {
        let is_subagent =
            header.thread_source == "subagent" || !header.source["subagent"].is_null();
        let place = removed.as_ref().and_then(|removed| removed.place_of(&header));
        let is_in =
            |project| place.iter().chain(&header.cwd).any(|it| spelling::is_within(it, project));
        !is_subagent && project.is_none_or(is_in)
    };
    files.retain(|file| header(file).is_some_and(is_wanted));
    // A rewind leaves the session's earlier file behind, under a name with an earlier time.
    files.sort_by(|one, other| other.file_name().cmp(&one.file_name()));
    let mut sessions = HashSet::new();
    files.retain(|file| session_in_name(file).is_none_or(|id| sessions.insert(id.to_owned())));
    files
}

/// Returns the SESSION of `rollout-TIME-SESSION.jsonl` or `rollout-TIME-SESSION_ID.jsonl`.
fn session_in_name(file: &Path) -> Option<&str> {
    let name = stem(file)?.split('_').next()?;
    let id = name.get(name.len().checked_sub(uuid::fmt::Hyphenated::LENGTH)?..)?;
    uuid::Uuid::try_parse(id).is_ok().then_some(id)
}

/// Returns the name of a session's file without its endings.
fn stem(file: &Path) -> Option<&str> {
    let name = file.file_name()?.to_str()?;
    name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")
}

/// Returns whether a file is named as Codex names its sessions, in any format that it has had.
pub fn has_rollout_name(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("rollout-2"))
}

/// Finds the file with this id in the same Codex home as `file`. Most are of the same day.
pub fn sibling(file: &Path, id: &str) -> Option<PathBuf> {
    if id.is_empty() {
        return None;
    }
    let has_id = |other: &PathBuf| {
        stem(other) != stem(file) && stem(other).is_some_and(|stem| stem.ends_with(id))
    };
    let mut of_day = Vec::new();
    list(file.parent()?, 0, &mut of_day);
    of_day.into_iter().find(has_id).or_else(|| all_in(home_of(file)?).into_iter().find(has_id))
}

/// Returns the Codex home that a session's file is in.
pub fn home_of(file: &Path) -> Option<&Path> {
    file.ancestors().find(|folder| FOLDERS.iter().any(|name| folder.ends_with(name)))?.parent()
}

fn all_in(home: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in FOLDERS {
        list(&home.join(folder), FOLDER_DEPTH, &mut files);
    }
    files
}

fn list(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) {
    for path in list_folder(folder) {
        if stem(&path).is_some() {
            // Both forms exist while Codex makes one from the other.
            if !(compressed::is_compressed(&path) && path.with_extension("").exists()) {
                files.push(path);
            }
        } else if depth > 0 {
            list(&path, depth - 1, files);
        }
    }
}

pub fn window_of(reported: Tokens) -> Window {
    Window { tokens: reported, compacts_at: reported.share(COMPACTS_AT_PERCENT) }
}
