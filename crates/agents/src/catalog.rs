//! Lists the sessions that the agents themselves have stored, whether or not a hook of ours saw them.
//!
//! Finding them can mean opening thousands of files, so no hook asks.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use handoff_base::cache::{Memo, Stamp};
use handoff_base::project::spelling;
use handoff_base::text::ErrorText;
use handoff_base::{Environment, Timestamp, git, parallel, tr_error};
use handoff_session::event::EventSource;
use handoff_session::worktree::Worktrees;
use serde::{Deserialize, Serialize};

use crate::claude::ClaudeCode;
use crate::codex::{self, Codex, RemovedWorktrees};
use crate::{ALL, Host};

/// Codex has a folder each for the year, the month and the day.
const DATED_DEPTH: usize = 3;
/// A file that is newer may not have its first line yet.
const SETTLING_SECONDS: i64 = 2;

/// A `Listed` is one session in its agent's history.
#[derive(Clone)]
pub struct Listed {
    pub host: &'static dyn Host,
    pub id: String,
    /// It was started in this folder, which is empty if the transcript does not say.
    pub project: PathBuf,
    pub transcript: PathBuf,
    pub changed: Timestamp,
    /// This is false for a file that the user has named.
    pub is_in_history: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Agents {
    All,
    /// This leaves out Claude Code. Its hooks come with the plugin, so a session that they did not see is
    /// from before it, or was meant not to be recorded.
    Others,
}

#[derive(Serialize, Deserialize)]
struct File {
    id: String,
    project: PathBuf,
    transcript: PathBuf,
}

/// These are Codex's files of one repository, as of when its folders last changed.
const CODEX_FILES: Memo<Vec<File>> = Memo::new("codex_files");
/// These are the folders that the transcripts of stored sessions name.
const PROJECTS: Memo<Option<PathBuf>> = Memo::new("transcripts");

impl Listed {
    /// Returns the start of the error for a session that cannot be read.
    pub fn cannot_read(&self) -> ErrorText {
        tr_error!(
            "cannot read the {} session in {}",
            "无法读取 {} 的会话 {}",
            self.host.title(),
            self.transcript.display()
        )
    }

    /// Returns the sessions at a path that may be anywhere, the latest to change first. Only a
    /// database has several.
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

    pub fn of_transcript(host: &'static dyn Host, transcript: &Path) -> Self {
        Self {
            host,
            id: host.session_of(transcript),
            project: spelling::real(&host.project_of(transcript).unwrap_or_default()),
            transcript: transcript.to_owned(),
            changed: host.last_changed(transcript).unwrap_or_default(),
            is_in_history: false,
        }
    }
}

/// Returns the sessions of one repository, or else all. The latest to change comes first.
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

/// Returns whether git tracks the transcript, so that anyone may have written it. A repository that
/// takes in the home is the user's own, and Codex's sandbox makes /tmp look like one.
pub fn is_tracked(env: &Environment, transcript: &Path) -> bool {
    let Some(file) = transcript.ancestors().take(2).find(|it| it.is_file()) else { return false };
    let real = dunce::canonicalize(file).ok().filter(|real| real != file);
    let is_own = |file: &Path| {
        [&env.home, env.real_home()].iter().any(|home| {
            file.starts_with(home) && git::top_level(file).is_none_or(|top| home.starts_with(top))
        })
    };
    [file].into_iter().chain(real.as_deref()).any(|file| !is_own(file) && git::is_tracked(file))
}

/// Returns whether it is one of `Agents::Others`.
pub fn is_other(agent: &str) -> bool {
    agent != ClaudeCode.agent()
}

fn files(env: &Environment, host: &'static dyn Host, within: Option<&Worktrees>) -> Vec<File> {
    let roots = match within.map(Worktrees::outermost) {
        // Codex opens every file whichever project is asked for, so it is asked once.
        Some(roots) if roots.len() == 1 || host.agent() != Codex.agent() => {
            roots.into_iter().map(Some).collect()
        }
        _ => vec![None],
    };
    let removed = within.map(|worktrees| RemovedWorktrees::of(env, worktrees.main()));
    let mut files = Vec::new();
    for root in roots {
        for (id, transcript, project) in
            with_projects_by(env, |_| host, host.transcripts(env, root))
        {
            // One that cannot be read does not say, and must not be passed over in silence.
            let project = project.or(root.map(Path::to_owned)).unwrap_or_default();
            let place = removed.as_ref().and_then(|it| it.place_of_session(&transcript, &project));
            let project = place.unwrap_or(project);
            if within.is_none_or(|worktrees| worktrees.holds(&project)) {
                files.push(File { id, project, transcript });
            }
        }
    }
    files
}

/// Returns each transcript between its session's id and its project's real folder.
pub fn with_projects(
    env: &Environment,
    transcripts: Vec<PathBuf>,
) -> Vec<(String, PathBuf, Option<PathBuf>)> {
    // Telling a file's agent by its content would mean opening it three times.
    let claude_folder = ClaudeCode.folder(env);
    let host_of = |transcript: &Path| -> &'static dyn Host {
        if transcript.starts_with(&claude_folder) {
            &ClaudeCode
        } else {
            crate::of_transcript(transcript)
        }
    };
    with_projects_by(env, host_of, transcripts)
}

/// Nothing is cached of a session that is not stored here.
fn with_projects_by(
    env: &Environment,
    host_of: impl Sync + Fn(&Path) -> &'static dyn Host,
    transcripts: Vec<PathBuf>,
) -> Vec<(String, PathBuf, Option<PathBuf>)> {
    let named = transcripts
        .into_iter()
        .map(|transcript| (host_of(&transcript).session_of(&transcript), transcript));
    let (stored, others): (Vec<_>, Vec<_>) = named.partition(|(id, transcript)| {
        transcript.is_file() && handoff_session::folder_of(env, id).is_ok_and(|it| it.is_dir())
    });
    let cached = PROJECTS.get_or_compute(
        env,
        &stored,
        |(id, transcript)| (id, Stamp::of_file(transcript)),
        |(_, transcript)| Ok(host_of(transcript).project_of(transcript).into()),
    );
    let read = parallel::map(&others, |(_, transcript)| host_of(transcript).project_of(transcript));
    let projects = cached.into_iter().map(|project| project.ok().flatten()).chain(read);
    // Thousands of sessions have few folders between them.
    let mut known = BTreeMap::new();
    let projects = projects.map(|stated| {
        Some(known.entry(stated?).or_insert_with_key(|it: &PathBuf| spelling::real(it)).clone())
    });
    let all = stored.into_iter().chain(others).zip(projects);
    all.map(|((id, transcript), project)| (id, transcript, project)).collect()
}

/// Codex files its sessions by date, and only their first lines say which project each is of.
fn remembered_files(env: &Environment, worktrees: &Worktrees, may_write: bool) -> Vec<File> {
    let mut folders = Vec::new();
    time_folders(&Codex.folder(env), DATED_DEPTH, &mut folders);
    if folders.is_empty() {
        return Vec::new();
    }
    time_folders(&codex::worktrees_folder(env), 1, &mut folders);
    let name = worktrees.main().to_string_lossy();
    // Another release may list other files.
    let stamp = Stamp::default().with(env!("CARGO_PKG_VERSION"));
    let stamp = stamp.with(format!("{folders:?}{:?}", worktrees.outermost()));
    let key = (&*name, stamp);
    if let Some(Some(known)) = CODEX_FILES.get(env, &[key]).pop() {
        return known;
    }
    let found = files(env, &Codex, Some(worktrees));
    let latest = folders.iter().map(|(_, changed)| changed.as_secs() as Timestamp).max();
    if may_write && latest.is_some_and(|latest| !env.is_recent(latest, SETTLING_SECONDS)) {
        CODEX_FILES.put(env, std::iter::once((key, &found)));
    }
    found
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
