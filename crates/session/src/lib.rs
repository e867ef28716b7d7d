//! One session: its state, its record, and where its layers are. It knows no agent.

pub mod call;
mod catch_up;
pub mod changed;
pub mod compaction;
pub mod describe;
pub mod event;
pub mod forgotten;
pub mod gauge;
pub mod glance;
pub mod handed_over;
pub mod journal;
pub mod layers;
pub mod news;
pub mod private;
pub mod purged;
pub mod record;
pub mod relocation;
pub mod replay;
pub mod rule_changes;
mod scheduled;
pub mod secret_values;
mod seen;
mod state;
pub mod stops;
pub mod trip;
pub mod worktree;
pub mod writer_state;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use catch_up::OpenRecord;
use handoff_base::config::{Config, LayersPlace};
use handoff_base::project::{Identity, Repository};
use handoff_base::store::{Lock, problems, versioned};
use handoff_base::{Environment, Timestamp, process, store, text};
pub use layers::Layers;
pub use state::{Handoff, Restore, State};

use self::gauge::HostFacts;
use self::purged::Purged;

const SPARE_STATE: &str = "state.spare.json";
const STATE_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Session<'a> {
    pub env: &'a Environment,
    pub id: String,
    /// Where its state and its record are, and by default its layers.
    pub folder: PathBuf,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Running,
    Closed,
    Killed,
    Unknown,
}

impl<'a> Session<'a> {
    /// A session that is known already.
    pub fn find(env: &'a Environment, id: &str) -> Result<Option<Self>> {
        let folder = folder_of(env, id)?;
        let state = match versioned::load(env, &folder.join("state.json"))? {
            None => versioned::load(env, &folder.join(SPARE_STATE))?,
            state => state,
        };
        Ok(state.map(|state| Self { env, id: id.to_owned(), folder, state }))
    }

    /// The session that a hook was called for, begun if it is new.
    pub fn find_or_begin(env: &'a Environment, id: &str, project: &Path) -> Result<Self> {
        let has_project =
            |session: &Self| session.state.project == project || session.state.project.is_dir();
        Self::find(env, id)?.filter(has_project).map_or_else(|| Self::begin(env, id, project), Ok)
    }

    /// Notes which agent's hooks serve it, and where that agent writes its transcript.
    pub fn follow(&mut self, agent: &str, transcript: Option<&Path>) {
        self.change(|state| {
            state.host.agent = Some(agent.to_owned());
            if let Some(transcript) = transcript {
                state.transcript = Some(transcript.to_owned());
                state.is_imported = false;
            }
        });
    }

    /// One that is known from its transcript alone, unless the hooks know it too.
    pub fn of_transcript(
        env: &'a Environment,
        agent: &str,
        id: &str,
        project: &Path,
        transcript: &Path,
    ) -> Result<Self> {
        let task = match Self::find(env, id)? {
            Some(known) if !known.state.is_imported => return Ok(known),
            known => known.and_then(|known| known.state.task),
        };
        let mut session = Self::unsaved(env, agent, id, project, transcript)?;
        session.state.task = task;
        session.state.repository = Identity::note(project);
        session.state.folder_mark = relocation::folder_mark(project);
        store::create_private_dir(&session.folder)?;
        versioned::save(&session.folder.join("state.json"), &session.state)?;
        Ok(session)
    }

    /// The same for a reader that writes nothing.
    pub fn unsaved(
        env: &'a Environment,
        agent: &str,
        id: &str,
        project: &Path,
        transcript: &Path,
    ) -> Result<Self> {
        let folder = folder_of(env, id)?;
        let state = State {
            project: project.to_owned(),
            layers: Layers::named(&folder, text::head(id, 8)),
            transcript: Some(transcript.to_owned()),
            host: HostFacts { agent: Some(agent.to_owned()), ..HostFacts::default() },
            is_closed: true,
            is_imported: true,
            ..State::default()
        };
        Ok(Self { env, id: id.to_owned(), folder, state })
    }

    /// Also gives a new home to a session whose project was moved or removed.
    fn begin(env: &'a Environment, id: &str, project: &Path) -> Result<Self> {
        let folder = folder_of(env, id)?;
        let lock = store::create_private_dir(&folder)
            .and_then(|()| Lock::acquire(&folder.join("state.lock"), STATE_PATIENCE));
        let _lock = problems::or_log(env, lock);
        let mut state: State =
            versioned::load(env, &folder.join("state.json"))?.unwrap_or_default();
        if state.project != project {
            if state.project.as_os_str().is_empty() {
                state.purged_bytes =
                    problems::or_log(env, Purged::load(env)).map_or(0, |it| it.bytes_of(id));
            }
            state.project = project.to_owned();
            state.repository = Identity::note(project);
            state.folder_mark = relocation::folder_mark(project);
            let is_in_project = Config::load(env).is_ok_and(|it| it.layers == LayersPlace::Project);
            let moved = state.layers.moved_to(project);
            if state.layers.project().is_some() && moved.belong_to(id) {
                state.layers = moved;
            } else if !state.layers.are_in(&folder) {
                let claim = || problems::or_log(env, Layers::claim_in_project(project, id));
                let claimed = is_in_project.then(claim).flatten();
                state.layers = claimed.unwrap_or_else(|| Layers::named(&folder, text::head(id, 8)));
            }
            problems::or_log(env, versioned::save(&folder.join("state.json"), &state));
            problems::or_log(env, worktree::note_main_checkout(&folder, project));
            changed::mark(env, id);
        }
        Ok(Self { env, id: id.to_owned(), folder, state })
    }

    /// Whether `repository`, which is at its project's path now, is the one that it worked in.
    pub fn worked_in(&self, repository: &Repository) -> bool {
        self.state.repository.as_ref().is_none_or(|identity| repository.is(identity))
    }

    /// The same as `find`, for a command in `project`, which may be its project under a new name.
    pub fn find_from(env: &'a Environment, id: &str, project: &Path) -> Result<Option<Self>> {
        let mut session = Self::find(env, id)?;
        if let Some(session) = &mut session {
            session.follow_rename(project, relocation::folder_mark(project).as_deref());
        }
        Ok(session)
    }

    /// Every known session, once those that worked in `project` under another name have followed it.
    pub fn all_seen_from(env: &'a Environment, project: &Path) -> Result<Vec<Self>> {
        let mut sessions = Self::all(env)?;
        let mark = relocation::folder_mark(project);
        for session in &mut sessions {
            session.follow_rename(project, mark.as_deref());
        }
        Ok(sessions)
    }

    /// Every known session, the most recently used first.
    pub fn all(env: &'a Environment) -> Result<Vec<Self>> {
        let root = changed::sessions_folder(env);
        let entries = store::unless_missing(fs::read_dir(&root))
            .with_context(|| format!("cannot list {}", root.display()))?;
        let ids = entries
            .into_iter()
            .flatten()
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let mut sessions: Vec<Self> = ids.filter_map(|id| Self::find(env, &id).ok()?).collect();
        // Two sessions are often used within one second, so the times are compared whole.
        sessions.sort_by_cached_key(|session| {
            let times = session.files_of_use().map(|file| file.metadata().ok()?.modified().ok());
            std::cmp::Reverse(times.into_iter().max())
        });
        Ok(sessions)
    }

    /// A session that has ended gets no hook that could make its state again, and without one its
    /// record would not be found. The spare holds only what seldom changes.
    fn save_spare_state(&self) -> Result<()> {
        let spare = State {
            project: self.state.project.clone(),
            repository: self.state.repository.clone(),
            purged_bytes: self.state.purged_bytes,
            layers: self.state.layers.clone(),
            transcript: self.state.transcript.clone(),
            language: self.state.language,
            host: HostFacts { agent: self.state.host.agent.clone(), ..HostFacts::default() },
            is_imported: self.state.is_imported,
            ..State::default()
        };
        let path = self.folder.join(SPARE_STATE);
        if versioned::load(self.env, &path)?.as_ref() == Some(&spare) {
            return Ok(());
        }
        versioned::save(&path, &spare)
    }

    pub fn record_file(&self) -> PathBuf {
        catch_up::file::path(&self.folder)
    }

    /// The text that the next restore is to give.
    pub fn prepared_restore(&self) -> PathBuf {
        self.folder.join("restore.md")
    }

    pub fn last_used(&self) -> Timestamp {
        let files = self.files_of_use();
        files.iter().filter_map(|file| store::modified(file)).max().unwrap_or(self.env.now)
    }

    /// Those whose times tell when it was last used.
    pub fn files_of_use(&self) -> [PathBuf; 3] {
        [self.folder.join("state.json"), self.record_file(), self.state.layers.journal()]
    }

    pub fn ending(&self) -> Ending {
        match process::is_alive(&self.state.host.pid) {
            // No hook saw it begin or end.
            _ if self.state.is_imported => Ending::Unknown,
            _ if self.state.is_closed => Ending::Closed,
            Some(true) => Ending::Running,
            Some(false) if !self.env.is_sandboxed() => Ending::Killed,
            _ => Ending::Unknown,
        }
    }

    /// Applies `change` to the state as it is on disk now, so that of two racing hooks only one sees the old value.
    ///
    /// Most calls change nothing and take no lock. If the state cannot be written, this process still has it.
    pub fn change<T>(&mut self, change: impl Fn(&mut State) -> T) -> T {
        let stored = self.try_change(&change);
        problems::or_log(self.env, stored).unwrap_or_else(|| change(&mut self.state))
    }

    /// The same for a change that means nothing unless it is stored.
    pub fn try_change<T>(&mut self, change: impl Fn(&mut State) -> T) -> Result<T> {
        let mut changed = self.state.clone();
        let unlocked_outcome = change(&mut changed);
        if changed == self.state {
            return Ok(unlocked_outcome);
        }
        let path = self.folder.join("state.json");
        let _lock = Lock::acquire(&self.folder.join("state.lock"), STATE_PATIENCE)?;
        let mut state = versioned::load(self.env, &path)?.unwrap_or_else(|| self.state.clone());
        let outcome = change(&mut state);
        versioned::save(&path, &state)?;
        self.state = state;
        Ok(outcome)
    }

    /// Goes on with the task of an earlier session, unless it has one of its own.
    pub fn inherit_task(&self, file: Option<&Path>) {
        let inherit = |state: &mut State| {
            if state.task.is_none() {
                state.task = file.map(Path::to_owned);
            }
        };
        self.clone().change(inherit);
    }

    /// Appends to Layer 3.
    pub fn log(&self, entries: &[journal::Entry]) -> Result<std::ops::Range<u64>> {
        self.state.layers.ensure_folder()?;
        journal::append(&self.state.layers.journal(), &self.id, entries)
    }
}

/// The id becomes part of paths, so it may hold nothing that a path would interpret.
pub fn folder_of(env: &Environment, id: &str) -> Result<PathBuf> {
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    ensure!(
        is_plain && (1..=128).contains(&id.len()),
        "{:?} is not a session id",
        text::clip(id, 60)
    );
    Ok(changed::sessions_folder(env).join(id))
}
