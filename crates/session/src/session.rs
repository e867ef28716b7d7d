//! Finds or begins a session, and names its files.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use handoff_base::config::{Config, LayersPlace};
use handoff_base::store::{problems, versioned};
use handoff_base::{Environment, Timestamp, process, store, text, tr_error};

use crate::gauge::HostFacts;
use crate::list::{Location, changed};
use crate::purged::Purged;
use crate::state::{SPARE_STATE_FILE, STATE_FILE};
use crate::{Layers, State, catch_up, journal, list, state};

#[derive(Clone)]
pub struct Session<'a> {
    pub env: &'a Environment,
    pub id: String,
    /// This holds its state and its record, and by default its layers.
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
    pub(crate) fn of(env: &Environment, pid: &str, is_imported: bool, is_closed: bool) -> Self {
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
    pub fn find(env: &'a Environment, id: &str) -> Result<Option<Self>> {
        let folder = folder_of(env, id)?;
        let state = match state::load(env, &folder, STATE_FILE)? {
            None => state::load(env, &folder, SPARE_STATE_FILE)?,
            state => state,
        };
        Ok(state.map(|state| Self { env, id: id.to_owned(), folder, state }))
    }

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

    /// Stores a session that is known from its transcript alone, unless the hooks know it too.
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
        session.state.main_checkout = known.main_checkout;
        session.state.set_project(project);
        store::create_private_dir(&session.folder)?;
        versioned::save(&session.folder.join(STATE_FILE), &session.state)?;
        changed::mark(env, id);
        Ok(session)
    }

    /// Does what `of_transcript` does, for a reader that writes nothing.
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

    /// Begins a session, or gives a new home to one whose project was moved or removed.
    fn begin(env: &'a Environment, id: &str, project: &Path) -> Result<Self> {
        let folder = folder_of(env, id)?;
        let lock = store::create_private_dir(&folder).and_then(|()| state::lock(&folder));
        let _lock = problems::or_log(env, lock);
        let mut state = state::load(env, &folder, STATE_FILE)?.unwrap_or_else(State::new);
        if state.project != project {
            if state.project.as_os_str().is_empty() {
                state.purged_bytes =
                    problems::or_log(env, Purged::load(env)).map_or(0, |it| it.bytes_of(id));
            }
            state.set_project(project);
            let is_in_project = Config::load(env).is_ok_and(|it| it.layers == LayersPlace::Project);
            let moved = state.layers.moved_to(project);
            if state.layers.project().is_some() && moved.belong_to(id) {
                state.layers = moved;
            } else if state.layers.folder != folder {
                state.layers = Layers::named(&folder, text::head(id, 8));
                if is_in_project
                    && let Some(claimed) =
                        problems::or_log(env, Layers::claim_in_project(project, id))
                {
                    state.layers = claimed;
                }
            }
            problems::or_log(env, versioned::save(&folder.join(STATE_FILE), &state));
            changed::mark(env, id);
        }
        Ok(Self { env, id: id.to_owned(), folder, state })
    }

    pub fn location(&self) -> Location {
        Location::of(&self.state)
    }

    pub fn state_file(&self) -> PathBuf {
        self.folder.join(STATE_FILE)
    }

    pub fn record_file(&self) -> PathBuf {
        catch_up::file::path(&self.folder)
    }

    /// This file holds the text that the next restore is to give.
    pub fn prepared_restore(&self) -> PathBuf {
        self.folder.join("restore.md")
    }

    pub fn last_used(&self) -> Timestamp {
        let files = self.files_of_use();
        files.iter().filter_map(|file| store::modified(file)).max().unwrap_or(self.env.now)
    }

    /// Returns the files whose times tell when it was last used.
    pub fn files_of_use(&self) -> [PathBuf; 3] {
        [self.state_file(), self.record_file(), self.state.layers.journal()]
    }

    pub fn ending(&self) -> Ending {
        let State { host, is_imported, is_closed, .. } = &self.state;
        Ending::of(self.env, &host.pid, *is_imported, *is_closed)
    }

    /// Goes on with the task of an earlier session, unless it has one of its own.
    pub fn inherit_task(&self, file: Option<&Path>) {
        self.clone().change(|state| {
            state.task = state.task.take().or(file.map(Path::to_owned));
        });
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

    pub fn dead_ends_file(&self) -> PathBuf {
        self.folder.join("dead-ends.json")
    }

    /// Appends to Layer 3, and returns where the lines went.
    pub fn log(&self, entries: &[journal::Entry]) -> Result<std::ops::Range<u64>> {
        self.state.layers.ensure_folder()?;
        journal::append(&self.state.layers.journal(), &self.id, entries)
    }
}

/// The id becomes part of paths, so it may hold nothing that a path would interpret.
pub fn is_plain_id(id: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    (1..=128).contains(&id.len()) && id.bytes().all(is_plain)
}

pub fn folder_of(env: &Environment, id: &str) -> Result<PathBuf> {
    ensure!(
        is_plain_id(id),
        tr_error!("{:?} is not a session id", "{:?} 不是会话编号", text::clip(id, 60))
    );
    Ok(list::folder(env).join(id))
}
