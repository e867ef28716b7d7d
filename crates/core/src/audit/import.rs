//! Making a past session searchable.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use handoff_agents::Host;
use handoff_agents::claude::ClaudeCode;
use handoff_base::config::Config;
use handoff_base::project::Project;
use handoff_base::{Environment, git};
use handoff_session::purged::Purged;
use handoff_session::{Session, changed};

use super::Audit;
use crate::sessions::save;

/// Longer than any transcript takes.
const READING_TIME: Duration = Duration::from_secs(3_600);

/// What stands between a checkout and its worktrees, in the layouts that agents and people use.
const WORKTREE_FOLDERS: [&str; 6] = [
    "/.claude/worktrees/",
    "/.worktrees/",
    "/worktrees/",
    "/.conductor/",
    ".worktrees/",
    "-worktrees/",
];

/// Returns false where we are turned off. A session whose folder is not here may belong to one of
/// the `local_projects`.
pub fn import(
    env: &Environment,
    config: &Config,
    audit: &Audit,
    local: &[PathBuf],
) -> Result<bool> {
    let project = home_of(env, &audit.project, local);
    if !config.is_on_in(&audit.project) || !config.is_on_in(&project) {
        return Ok(false);
    }
    let transcript =
        std::path::absolute(&audit.transcript).context("the current folder is gone")?;
    let agent = handoff_agents::of_transcript(&transcript).agent();
    let mut session = Session::of_transcript(env, agent, &audit.session, &project, &transcript)?;
    let saved = save::save_for_good(&mut session, config, Instant::now() + READING_TIME)?;
    saved.written?;
    // Its layers are as old as the session, and not as the import.
    let last = saved.record.conversation.messages().next_back();
    let ended = last.and_then(|last| chrono::DateTime::from_timestamp(last.at, 0));
    if let Some(ended) = ended.filter(|_| session.state.is_imported) {
        for layer in session.state.layers.files() {
            let file = std::fs::File::options().write(true).open(layer);
            file.and_then(|file| file.set_modified(ended.into()))
                .context("cannot set the time of its layers")?;
        }
    }
    Ok(true)
}

/// How many of Claude Code's transcripts belong to no session of ours, and were not purged. A
/// search reads the other agents' by itself.
pub fn count_unimported(env: &Environment) -> usize {
    let (known, purged) = (changed::all_ids(env), Purged::load(env).unwrap_or_default());
    let transcripts = ClaudeCode.transcripts(env, None);
    let ids = transcripts.iter().map(|file| ClaudeCode.session_of(file));
    ids.filter(|id| !known.contains(id) && !purged.has(id)).count()
}

/// The folders on this machine that sessions were held in.
pub fn local_projects(env: &Environment, here: &Path) -> Result<Vec<PathBuf>> {
    let of_sessions = Session::all(env)?.into_iter().map(|session| session.state.project);
    let transcripts = handoff_agents::transcripts(env, None);
    let of_transcripts =
        transcripts.iter().filter_map(|it| handoff_agents::of_transcript(it).project_of(it));
    let others = BTreeSet::from_iter(of_sessions.chain(of_transcripts));
    Ok(std::iter::once(here.to_owned()).chain(others).filter(|folder| folder.is_dir()).collect())
}

/// The folder to file a session under. Its own may be a worktree that is gone, or on another machine.
fn home_of(env: &Environment, folder: &Path, local: &[PathBuf]) -> PathBuf {
    if folder.is_dir() {
        return folder.to_owned();
    }
    let path = folder.to_string_lossy().replace('\\', "/");
    let mut ends = WORKTREE_FOLDERS.iter().filter_map(|inner| path.find(inner));
    let main = Path::new(ends.next().map_or(path.as_str(), |end| &path[..end]));
    if main.is_dir() {
        return main.to_owned();
    }
    // What was below a home that is a repository was a project of its own.
    let top = git::top_level(main).filter(|top| main.is_absolute() && *top != env.home);
    let name_of = |folder: &Path| Project::of_missing(folder).name;
    let projects = || local.iter().map(|folder| Project::at(folder));
    let named = |name: String| {
        let mut roots = projects().filter(|it| it.is(&name, None)).map(|it| it.root);
        let first = roots.next()?;
        roots
            .all(|other| Project::at(&other).address() == Project::at(&first).address())
            .then_some(first)
    };
    // `git worktree add ../kiln-export` is the usual way to name one.
    let is_main_of_sibling = |project: &Project| {
        project.root.parent() == main.parent()
            && name_of(main)
                .strip_prefix(&name_of(&project.root))
                .is_some_and(|it| it.starts_with(['-', '_', '.']))
    };
    (top.map(Path::to_owned))
        .or_else(|| named(name_of(main)))
        .or_else(|| projects().find(is_main_of_sibling).map(|project| project.root))
        .unwrap_or_else(|| main.to_owned())
}
