//! One session: its state, its record, and where its layers are. It knows no agent.

pub mod call;
mod catch_up;
pub mod compaction;
pub mod describe;
pub mod event;
pub mod forgotten;
pub mod gauge;
pub mod glance;
pub mod handed_over;
pub mod journal;
pub mod layers;
pub mod list;
pub mod news;
mod old_markers;
pub mod private;
pub mod purged;
pub mod record;
pub mod relocation;
pub mod replay;
pub mod secret_values;
mod seen;
mod state;
pub mod stops;
pub mod trip;
pub mod worktree;
pub mod writer_state;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
pub use catch_up::OpenRecord;
use handoff_base::config::{Config, LayersPlace};
use handoff_base::project::Identity;
use handoff_base::store::{Lock, problems, versioned};
use handoff_base::{Environment, Timestamp, process, store, text};
pub use layers::Layers;
pub use state::{Handoff, LastImport, Restore, State};

use self::gauge::HostFacts;
use self::list::{Location, changed};
use self::purged::Purged;

const STATE: &str = "state.json";
const SPARE_STATE: &str = "state.spare.json";
const STATE_TIMEOUT: Duration = Duration::from_millis(500);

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

impl Ending {
    fn of(env: &Environment, pid: &str, is_imported: bool, is_closed: bool) -> Self {
        // No hook saw an imported session begin or end.
        if is_imported {
            return Self::Unknown;
        }
        if is_closed {
            return Self::Closed;
        }
        match process::is_alive(pid) {
            Some(true) => Self::Running,
            Some(false) if !env.is_sandboxed() => Self::Killed,
            _ => Self::Unknown,
        }
    }
}

impl<'a> Session<'a> {
    /// A session that is known already.
    pub fn find(env: &'a Environment, id: &str) -> Result<Option<Self>> {
        let folder = folder_of(env, id)?;
        let state = match load_state(env, &folder, STATE)? {
            None => load_state(env, &folder, SPARE_STATE)?,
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
        let known = match Self::find(env, id)? {
            Some(known) if !known.state.is_imported => return Ok(known),
            known => known.map(|known| known.state).unwrap_or_default(),
        };
        let mut session = Self::unsaved(env, agent, id, project, transcript)?;
        session.state.task = known.task;
        session.state.last_import = known.last_import;
        session.state.main_checkout = worktree::main_checkout_of(project).or(known.main_checkout);
        session.state.repository = Identity::note(project);
        session.state.folder_mark = relocation::folder_mark(project);
        store::create_private_dir(&session.folder)?;
        versioned::save(&session.folder.join(STATE), &session.state)?;
        changed::mark(env, id);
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
            ..State::new()
        };
        Ok(Self { env, id: id.to_owned(), folder, state })
    }

    /// Also gives a new home to a session whose project was moved or removed.
    fn begin(env: &'a Environment, id: &str, project: &Path) -> Result<Self> {
        let folder = folder_of(env, id)?;
        let lock = store::create_private_dir(&folder)
            .and_then(|()| Lock::acquire(&folder.join("state.lock"), STATE_TIMEOUT));
        let _lock = problems::or_log(env, lock);
        let mut state = load_state(env, &folder, STATE)?.unwrap_or_else(State::new);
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
            state.main_checkout = worktree::main_checkout_of(project).or(state.main_checkout);
            problems::or_log(env, versioned::save(&folder.join(STATE), &state));
            changed::mark(env, id);
        }
        Ok(Self { env, id: id.to_owned(), folder, state })
    }

    /// Takes in what other processes, or copies of this value, have changed in its state.
    pub fn reload(&mut self) -> Result<()> {
        if let Some(stored) = Self::find(self.env, &self.id)? {
            self.state = stored.state;
        }
        Ok(())
    }

    pub fn location(&self) -> Location {
        Location::of(&self.state)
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
            main_checkout: self.state.main_checkout.clone(),
            ..State::new()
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
        [self.folder.join(STATE), self.record_file(), self.state.layers.journal()]
    }

    pub fn ending(&self) -> Ending {
        let State { host, is_imported, is_closed, .. } = &self.state;
        Ending::of(self.env, &host.pid, *is_imported, *is_closed)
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
        self.store_change(change)
    }

    fn store_change<T>(&mut self, change: impl Fn(&mut State) -> T) -> Result<T> {
        let _lock = Lock::acquire(&self.folder.join("state.lock"), STATE_TIMEOUT)?;
        let mut state =
            load_state(self.env, &self.folder, STATE)?.unwrap_or_else(|| self.state.clone());
        let outcome = change(&mut state);
        versioned::save(&self.folder.join(STATE), &state)?;
        changed::mark(self.env, &self.id);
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

    /// Tells the guard to read the rules again. Call this after the change is on disk.
    ///
    /// Removing its checks is enough unless it is making them at this moment, which the count covers.
    pub fn note_rule_change(&self) -> Result<()> {
        let removed = store::remove(&self.checks_file());
        self.clone().try_change(|state| state.rule_changes += 1).and(removed)
    }

    /// The guard keeps the session's checks in this file, which is quicker to read than the record.
    pub fn checks_file(&self) -> PathBuf {
        self.folder.join("rules.json")
    }

    /// Appends to Layer 3.
    pub fn log(&self, entries: &[journal::Entry]) -> Result<std::ops::Range<u64>> {
        self.state.layers.ensure_folder()?;
        journal::append(&self.state.layers.journal(), &self.id, entries)
    }
}

fn load_state(env: &Environment, folder: &Path, name: &str) -> Result<Option<State>> {
    let mut state = versioned::load(env, &folder.join(name))?;
    if let Some(state) = &mut state {
        old_markers::take_in(state, folder);
    }
    Ok(state)
}

/// The id becomes part of paths, so it may hold nothing that a path would interpret.
pub fn folder_of(env: &Environment, id: &str) -> Result<PathBuf> {
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    ensure!(
        is_plain && (1..=128).contains(&id.len()),
        "{:?} is not a session id",
        text::clip(id, 60)
    );
    Ok(list::folder(env).join(id))
}
