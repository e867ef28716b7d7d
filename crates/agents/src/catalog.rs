//! The sessions that the agents themselves have stored, whether or not a hook of ours saw them.
//!
//! Finding them can mean opening thousands of files, so no hook asks.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use handoff_base::store::json;
use handoff_base::{Environment, Timestamp, git, store, text};
use handoff_session::event::EventSource;
use handoff_session::worktree::Worktrees;
use serde::{Deserialize, Serialize};

use crate::claude::ClaudeCode;
use crate::codex::Codex;
use crate::{ALL, Host};

/// Codex has a folder each for the year, the month and the day.
const DATED_DEPTH: usize = 3;
/// A file that is newer may not have its first line yet.
const SETTLING_SECONDS: i64 = 2;

/// One session in its agent's history.
#[derive(Clone)]
pub struct Listed {
    pub host: &'static dyn Host,
    pub id: String,
    /// The folder that it was started in. Empty if the transcript does not say.
    pub project: PathBuf,
    pub transcript: PathBuf,
    pub changed: Timestamp,
    /// False for a file that the user has named.
    pub is_in_history: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Agents {
    All,
    /// Without Claude Code. Its hooks come with the plugin, so a session that they did not see is
    /// from before it, or was meant not to be recorded.
    Others,
}

#[derive(Serialize, Deserialize)]
struct File {
    id: String,
    project: PathBuf,
    transcript: PathBuf,
}

/// Codex's files of one repository, as of when its folders last changed.
#[derive(Serialize, Deserialize)]
struct Remembered {
    stamp: u64,
    files: Vec<File>,
}

impl Listed {
    /// What comes before the cause, if it cannot be read.
    pub fn cannot_read(&self) -> String {
        format!("cannot read the {} session in {}", self.host.title(), self.transcript.display())
    }

    /// The sessions at a path that may be anywhere, the latest to change first. Only a database has
    /// several. Empty if there is nothing.
    pub fn at(path: &Path) -> Vec<Self> {
        if !path.ancestors().take(2).any(Path::is_file) {
            return Vec::new();
        }
        let host = crate::of_transcript(path);
        let mut all = host.sessions_in(path);
        all.retain(|transcript| host.last_changed(transcript).is_some());
        let mut all = Vec::from_iter(all.iter().map(|it| Self::of_transcript(host, it)));
        all.sort_by_key(|listed| std::cmp::Reverse(listed.changed));
        all
    }

    fn of_transcript(host: &'static dyn Host, transcript: &Path) -> Self {
        Self {
            host,
            id: host.session_of(transcript),
            project: host.project_of(transcript).unwrap_or_default(),
            transcript: transcript.to_owned(),
            changed: host.last_changed(transcript).unwrap_or_default(),
            is_in_history: false,
        }
    }
}

/// Those of one repository, or else all. The latest to change comes first.
pub fn list(
    env: &Environment,
    agents: Agents,
    within: Option<&Worktrees>,
    may_write: bool,
) -> Vec<Listed> {
    let mut sessions = Vec::new();
    for host in ALL.into_iter().filter(|it| agents == Agents::All || is_other(it.agent())) {
        let files = match within {
            Some(worktrees) if host.agent() == Codex.agent() => {
                remembered_files(env, worktrees, may_write)
            }
            _ => files(env, host, within),
        };
        sessions.extend(by_session(host, files));
    }
    sessions.sort_by_key(|listed| std::cmp::Reverse(listed.changed));
    sessions
}

/// Whether git tracks the file that holds it, so that anyone may have written it. A repository that
/// takes in the home is the user's own, and Codex's sandbox makes /tmp look like one.
pub fn is_tracked(env: &Environment, transcript: &Path) -> bool {
    let Some(file) = transcript.ancestors().take(2).find(|it| it.is_file()) else { return false };
    let real = dunce::canonicalize(file).ok().filter(|real| real != file);
    let is_own = |file: &Path| {
        file.starts_with(&env.home)
            && git::top_level(file).is_none_or(|top| env.home.starts_with(top))
    };
    [file].into_iter().chain(real.as_deref()).any(|file| !is_own(file) && git::is_tracked(file))
}

/// Whether it is one of `Agents::Others`.
pub fn is_other(agent: &str) -> bool {
    agent != ClaudeCode.agent()
}

/// Removes what `list` has written.
pub fn forget(env: &Environment) -> Result<()> {
    store::remove_dir(&cache_folder(env))
}

fn files(env: &Environment, host: &dyn Host, within: Option<&Worktrees>) -> Vec<File> {
    let roots = match within.map(Worktrees::outermost) {
        // Codex opens every file whichever project is asked for, so it is asked once.
        Some(roots) if roots.len() == 1 || host.agent() != Codex.agent() => {
            roots.into_iter().map(Some).collect()
        }
        _ => vec![None],
    };
    let mut files = Vec::new();
    for root in roots {
        for transcript in host.transcripts(env, root) {
            // One that cannot be read does not say, and must not be passed over in silence.
            let project = host.project_of(&transcript).or(root.map(Path::to_owned));
            let project = project.unwrap_or_default();
            if within.is_none_or(|worktrees| worktrees.holds(&project)) {
                files.push(File { id: host.session_of(&transcript), project, transcript });
            }
        }
    }
    files
}

/// Codex files its sessions by date, and only their first lines say which project each is of.
fn remembered_files(env: &Environment, worktrees: &Worktrees, may_write: bool) -> Vec<File> {
    let mut folders = Vec::new();
    time_folders(&Codex.folder(env), DATED_DEPTH, &mut folders);
    let roots = worktrees.outermost();
    let stamp = text::fingerprint(format!("{folders:?}{roots:?}"));
    let name = text::fingerprint(worktrees.main().as_os_str().as_encoded_bytes());
    let path = cache_folder(env).join(format!("{name:016x}.json"));
    let known = fs::read(&path).ok().and_then(|bytes| json::decode::<Remembered>(&bytes).ok());
    if let Some(known) = known.filter(|known| known.stamp == stamp) {
        return known.files;
    }
    let found = Remembered { stamp, files: files(env, &Codex, Some(worktrees)) };
    let latest = folders.iter().map(|(_, changed)| changed.as_secs() as Timestamp).max();
    if may_write && latest.is_some_and(|latest| !env.is_recent(latest, SETTLING_SECONDS)) {
        // Without it, the next listing only takes as long as this one.
        _ = store::create_private_dir(&cache_folder(env))
            .and_then(|()| store::replace(&path, &serde_json::to_vec(&found)?));
    }
    found.files
}

/// A folder's time changes when a file is added to it or taken out.
fn time_folders(folder: &Path, depth: usize, times: &mut Vec<(PathBuf, std::time::Duration)>) {
    let Some(found) = folder.metadata().ok().filter(fs::Metadata::is_dir) else { return };
    let changed = found.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    times.push((folder.to_owned(), changed.unwrap_or_default()));
    if depth > 0 {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            time_folders(&entry.path(), depth - 1, times);
        }
    }
}

/// Of two files with one session, the one that changed last is taken.
fn by_session(host: &'static dyn Host, files: Vec<File>) -> impl Iterator<Item = Listed> {
    let mut sessions = BTreeMap::<String, Listed>::new();
    for File { id, project, transcript } in files {
        let Some(changed) = host.last_changed(&transcript) else { continue };
        if sessions.get(&id).is_none_or(|other| other.changed < changed) {
            let is_in_history = true;
            sessions.insert(
                id.clone(),
                Listed { host, id, project, transcript, changed, is_in_history },
            );
        }
    }
    sessions.into_values()
}

/// The name has the version of its files.
fn cache_folder(env: &Environment) -> PathBuf {
    env.data_dir().join("listings-1")
}
