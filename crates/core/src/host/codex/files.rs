//! Where Codex keeps its sessions, and what a whole file says of itself.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::rollout::Line;
use crate::internal::host::{Curve, Point, find_in_opening, time_of};
use crate::internal::session::gauge::Window;
use crate::store::{json, lines};
use crate::{Environment, Tokens};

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
    thread_source: Value,
    source: Value,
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
    let mut files = Vec::new();
    for folder in ["sessions", "archived_sessions"] {
        list(&home(env).join(folder), FOLDER_DEPTH, &mut files);
    }
    let is_wanted = |header: Header| {
        let is_subagent =
            header.thread_source == "subagent" || !header.source["subagent"].is_null();
        let is_in = |project| header.cwd.is_some_and(|folder| folder.starts_with(project));
        !is_subagent && project.is_none_or(is_in)
    };
    files.retain(|file| header(file).is_some_and(is_wanted));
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
