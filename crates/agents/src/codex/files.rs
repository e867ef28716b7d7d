//! Where Codex keeps its sessions, and what a whole file says of itself.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::store::{json, lines};
use handoff_base::{Environment, Tokens};
use handoff_session::gauge::Window;
use serde::Deserialize;
use serde_json::Value;

use super::rollout::Line;
use crate::{Curve, Point, find_in_opening, time_of};

const FOLDERS: [&str; 2] = ["sessions", "archived_sessions"];
/// A folder each for the year, the month and the day.
const FOLDER_DEPTH: usize = 3;
/// What the default model reports (0.177.3).
pub const USUAL_WINDOW: Tokens = Tokens(258_400);
/// Codex reports 95% of the model's size as its window, and compacts at 90% of that size.
const COMPACTS_AT_PERCENT: u64 = 94;

/// The first line of a session.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Header {
    pub id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub cli_version: Option<String>,
    pub history_mode: Option<String>,
    pub history_base: Option<HistoryBase>,
    thread_source: Value,
    source: Value,
}

/// Where the lines before a rewind or a fork are.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HistoryBase {
    /// That file's name ends with it.
    pub thread_id: String,
    pub end_byte_offset: u64,
}

pub fn home(env: &Environment) -> PathBuf {
    env.var("CODEX_HOME").map_or_else(|| env.home.join(".codex"), PathBuf::from)
}

/// `None` if the file is not one of Codex's.
pub fn header(transcript: &Path) -> Option<Header> {
    let first = find_in_opening(transcript, Some)?;
    (first["type"] == "session_meta").then(|| Header::deserialize(&first["payload"]).ok())?
}

pub fn transcripts(env: &Environment, project: Option<&Path>) -> Vec<PathBuf> {
    let mut files = all_in(&home(env));
    let is_wanted = |header: Header| {
        let is_subagent =
            header.thread_source == "subagent" || !header.source["subagent"].is_null();
        let is_in = |project| header.cwd.is_some_and(|folder| folder.starts_with(project));
        !is_subagent && project.is_none_or(is_in)
    };
    files.retain(|file| header(file).is_some_and(is_wanted));
    // A rewind leaves the session's earlier file behind, under a name with an earlier time.
    files.sort_by(|one, other| other.file_name().cmp(&one.file_name()));
    let mut sessions = HashSet::new();
    files.retain(|file| session_in_name(file).is_none_or(|id| sessions.insert(id.to_owned())));
    files
}

/// Of `rollout-TIME-SESSION.jsonl` or `rollout-TIME-SESSION_ID.jsonl`.
fn session_in_name(file: &Path) -> Option<&str> {
    let name = file.file_stem()?.to_str()?.split('_').next()?;
    let id = name.get(name.len().checked_sub(uuid::fmt::Hyphenated::LENGTH)?..)?;
    uuid::Uuid::try_parse(id).is_ok().then_some(id)
}

/// Whether it is named as Codex names its files, in any format that it has had.
pub fn is_named_so(file: &Path) -> bool {
    file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("rollout-2"))
}

/// The file with this id, of the same Codex as `file`. Most are of the same day.
pub fn sibling(file: &Path, id: &str) -> Option<PathBuf> {
    let has_id = |other: &PathBuf| {
        other != file && other.file_stem().is_some_and(|it| it.to_string_lossy().ends_with(id))
    };
    let mut of_day = Vec::new();
    list(file.parent().filter(|_| !id.is_empty())?, 0, &mut of_day);
    of_day.into_iter().find(has_id).or_else(|| {
        let folder = file.ancestors().find(|it| FOLDERS.iter().any(|name| it.ends_with(name)))?;
        all_in(folder.parent()?).into_iter().find(has_id)
    })
}

fn all_in(home: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in FOLDERS {
        list(&home.join(folder), FOLDER_DEPTH, &mut files);
    }
    files
}

fn list(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) {
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.extension().is_some_and(|extension| extension == "jsonl") {
            files.push(path);
        } else if depth > 0 {
            list(&path, depth - 1, files);
        }
    }
}

pub fn usage_history(transcript: &Path) -> Result<(Curve, Window)> {
    let mut curve = Curve::default();
    let mut window = USUAL_WINDOW;
    let mut compactions = 0;
    if let Some((file, length)) = lines::open(transcript)? {
        let mut reader = lines::Forward::new(file, 0..length)?;
        while let Some(bytes) = reader.next_line()? {
            let Ok(line) = json::decode::<Line>(bytes) else { continue };
            compactions += usize::from(line.kind == "compacted");
            let info = &line.payload["info"];
            if let Some(tokens) = info["last_token_usage"]["total_tokens"].as_u64().map(Tokens) {
                let at = time_of(&line.timestamp).unwrap_or_default();
                curve.points.push(Point { at, tokens, compactions });
                window = info["model_context_window"].as_u64().map_or(window, Tokens);
            }
        }
    }
    Ok((curve, window_of(window)))
}

pub fn window_of(reported: Tokens) -> Window {
    Window { tokens: reported, compacts_at: reported.share(COMPACTS_AT_PERCENT) }
}
