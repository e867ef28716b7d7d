//! Where Claude Code keeps transcripts, and which project each is of.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::internal::host::claude::own_memory::{SLUG_UNITS, slug};
use crate::store::{json, lines};
use crate::{Environment, store, text};

/// Bookkeeping lines come first, and have no folder.
const OPENING_BYTES: u64 = 8 << 20;

/// Those of sessions started in `project` or below it, or else all. The oldest first, and none of a subagent.
pub fn transcripts(env: &Environment, project: Option<&Path>) -> Vec<PathBuf> {
    let listed = |folder: &Path| {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
    };
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let start = project.map(slug).unwrap_or_default();
    let folders = listed(&env.config_dir.join("projects"))
        .filter(|folder| name(folder).starts_with(&start[..start.len().min(SLUG_UNITS)]));
    let mut files: Vec<PathBuf> =
        folders.flat_map(|folder| listed(&folder).collect::<Vec<_>>()).collect();
    files.retain(|file| {
        name(file).ends_with(".jsonl") && !name(file).starts_with("agent-") && store::size(file) > 0
    });
    // A folder's name has `-` for every sign and Chinese character, so two projects can share one.
    files.retain(|file| {
        project.is_none_or(|project| project_of(file).is_none_or(|own| own.starts_with(project)))
    });
    files.sort_by_cached_key(|file| (store::modified(file), file.clone()));
    files
}

/// The folder that its session was started in.
pub fn project_of(transcript: &Path) -> Option<PathBuf> {
    first_stated(transcript, "cwd").map(PathBuf::from)
}

/// A transcript is named after its session, and may open with lines of an earlier one. A copy may have any name.
pub fn session_of(transcript: &Path) -> String {
    let stem = transcript.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let is_id = |id: &String| id.len() == 36 && uuid::Uuid::try_parse(id).is_ok();
    let of_place = || {
        format!(
            "{:016x}",
            text::fingerprint(
                transcript.canonicalize().unwrap_or_default().as_os_str().as_encoded_bytes()
            )
        )
    };
    Some(stem)
        .filter(is_id)
        .or_else(|| first_stated(transcript, "sessionId").filter(is_id))
        .unwrap_or_else(of_place)
}

fn first_stated(transcript: &Path, key: &str) -> Option<String> {
    let (file, length) = lines::open(transcript).ok()??;
    let mut reader = lines::Forward::new(file, 0..length.min(OPENING_BYTES)).ok()?;
    while let Some(line) = reader.next_line().ok()? {
        if let Some(value) = json::decode::<Value>(line).unwrap_or_default()[key].as_str() {
            return Some(value.to_owned());
        }
    }
    None
}
