//! This module finds Claude Code's transcripts, and the session and project that each is of.

use std::path::{Path, PathBuf};

use handoff_base::project::spelling;
use handoff_base::{Environment, store};

use crate::blocks::files::list_folder;
use crate::claude::own_memory::{SLUG_UNITS, chosen_folder_name, slug};
use crate::{find_in_opening, id_of_path};

/// Returns the transcripts of sessions started in `project` or below it, or else of all, the oldest
/// first. Those of subagents are left out.
pub fn transcripts(env: &Environment, project: Option<&Path>) -> Vec<PathBuf> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let start = project.map(slug).unwrap_or_default();
    let folders = list_folder(&env.config_dir.join("projects")).filter(|folder| {
        name(folder).starts_with(&start[..start.len().min(SLUG_UNITS)])
            || chosen_folder_name(env) == Some(&name(folder))
            || project.is_some_and(|project| is_of_other_spelling(folder, project))
    });
    let mut files: Vec<PathBuf> = folders.flat_map(|folder| list_folder(&folder)).collect();
    files.retain(|file| {
        name(file).ends_with(".jsonl") && !name(file).starts_with("agent-") && store::size(file) > 0
    });
    // A folder's name has `-` for every sign and Chinese character, so two projects can share one.
    if let Some(project) = project {
        let mut all = crate::catalog::with_projects(env, files);
        all.retain(|(_, _, own)| own.as_ref().is_none_or(|own| spelling::is_within(own, project)));
        files = all.into_iter().map(|(_, file, _)| file).collect();
    }
    files.sort_by_cached_key(|file| (store::modified(file), file.clone()));
    files
}

/// A folder is named after the path as Claude Code had it then, so one transcript is asked for that.
fn is_of_other_spelling(folder: &Path, project: &Path) -> bool {
    let mut files = list_folder(folder).filter(|it| it.extension().is_some_and(|it| it == "jsonl"));
    files.find_map(|file| project_of(&file)).is_some_and(|own| spelling::is_within(&own, project))
}

/// Returns the folder that the session was started in.
pub fn project_of(transcript: &Path) -> Option<PathBuf> {
    first_stated(transcript, "cwd").map(PathBuf::from)
}

/// A transcript is named after its session, and may open with lines of an earlier one. A copy may
/// have any name.
pub fn session_of(transcript: &Path) -> String {
    let stem = transcript.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let is_id = |id: &String| id.len() == 36 && uuid::Uuid::try_parse(id).is_ok();
    if is_id(&stem) {
        return stem;
    }
    first_stated(transcript, "sessionId").filter(is_id).unwrap_or_else(|| id_of_path(transcript))
}

fn first_stated(transcript: &Path, key: &str) -> Option<String> {
    find_in_opening(transcript, |line| line[key].as_str().map(str::to_owned))
}
