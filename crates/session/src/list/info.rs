//! A `SessionInfo` is what the list knows of a session. It is enough to choose and order sessions without opening any.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use handoff_base::cache::Stamp;
use handoff_base::project::{Identity, Repository, spelling};
use handoff_base::{Environment, Timestamp, git, store};
use serde::{Deserialize, Serialize};

use crate::{Ending, Session, State, stops};

/// A session that is open and was used within this time may add calls without leaving a mark.
const ACTIVE_SECONDS: i64 = 86_400;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionInfo {
    pub id: String,
    /// It is stored once for all the sessions that share it.
    #[serde(skip)]
    pub location: Arc<Location>,
    pub agent: String,
    /// This is the id of the agent's process, and is empty if that is not known.
    pub pid: String,
    pub is_imported: bool,
    pub is_closed: bool,
    pub has_stopped_calls: bool,
    pub transcript: Option<PathBuf>,
    /// These are the files of its active task and of its latest handoff document.
    pub task: Option<PathBuf>,
    pub document: Option<PathBuf>,
    /// Two sessions are often used within one second, so these times are kept whole.
    pub used_at: SystemTime,
    pub logged_at: Option<SystemTime>,
    pub saved_at: Option<SystemTime>,
    /// It covers the state, the record, Layer 3 and the dead ends.
    pub stamp: Stamp,
}

/// A `Location` is where a session worked. The fields are those of `State`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub project: PathBuf,
    main_checkout: Option<PathBuf>,
    repository: Option<Identity>,
    pub(super) folder_mark: Option<String>,
    pub(super) has_layers_in_project: bool,
}

impl SessionInfo {
    /// Reads it from the session's own files. Returns `None` if its state cannot be read.
    pub fn read(env: &Environment, id: &str) -> Option<Self> {
        let session = Session::find(env, id).ok()??;
        let files = session.files_of_use().map(|file| file.metadata().ok());
        let stamp = files.iter().fold(Stamp::default(), |it, file| it.with_metadata(file.as_ref()));
        let stamp = stamp.with_file(&session.dead_ends_file());
        let times = files.map(|file| file.as_ref().map(Metadata::modified)?.ok());
        let [_, saved_at, logged_at] = times;
        let has_stopped_calls = stops::exist(&session);
        let state = session.state;
        Some(Self {
            id: session.id,
            location: Arc::new(Location::of(&state)),
            agent: state.host.agent.unwrap_or_default(),
            pid: state.host.pid,
            is_imported: state.is_imported,
            is_closed: state.is_closed,
            has_stopped_calls,
            transcript: state.transcript,
            task: state.task,
            document: state.handoff.map(|handoff| handoff.path),
            used_at: times.into_iter().flatten().max().unwrap_or_else(SystemTime::now),
            logged_at,
            saved_at,
            stamp,
        })
    }

    /// Returns `None` if it has been removed since it was listed.
    pub fn open<'a>(&self, env: &'a Environment) -> Option<Session<'a>> {
        Session::find(env, &self.id).ok()?
    }

    pub fn last_used(&self) -> Timestamp {
        store::timestamp(self.used_at)
    }

    /// Returns when the last call or prompt was logged. Other use, such as a command that reads
    /// the session, counts only where there is no log.
    pub fn last_worked(&self) -> Timestamp {
        store::timestamp(self.logged_at.unwrap_or(self.used_at))
    }

    pub fn ending(&self, env: &Environment) -> Ending {
        Ending::of(env, &self.pid, self.is_imported, self.is_closed)
    }

    /// Returns the id and the stamp under which something that is read from the record is cached.
    /// The transcript counts too, since reading a record catches up with it.
    pub fn cache_key(&self, env: &Environment) -> (&str, Stamp) {
        let record = crate::catch_up::file::path(&super::folder(env).join(&self.id));
        let files = self.transcript.iter().chain([&record]);
        (&self.id, files.fold(self.stamp, |stamp, file| stamp.with_file(file)))
    }

    /// Puts a cached session at its location, which had the project `cached` before it was respelled.
    pub(super) fn placed_at(mut self, location: &Arc<Location>, cached: &Path) -> Self {
        for file in self.task.iter_mut().chain(&mut self.document) {
            spelling::rebase(file, cached, &location.project);
        }
        Self { location: location.clone(), ..self }
    }

    pub(super) fn is_active(&self, env: &Environment) -> bool {
        let is_recent = env.is_recent(self.last_used(), ACTIVE_SECONDS);
        !self.is_closed && (is_recent || self.ending(env) == Ending::Running)
    }
}

impl Location {
    pub fn of(state: &State) -> Self {
        Self {
            project: state.project.clone(),
            main_checkout: state.main_checkout.clone(),
            repository: state.repository.clone(),
            folder_mark: state.folder_mark.clone(),
            has_layers_in_project: state.layers.project().is_some(),
        }
    }

    /// A cached location keeps its spelling, while a folder above it may have become a link.
    pub(super) fn respelled(self) -> Self {
        let main_checkout = self.main_checkout.as_deref().map(spelling::real);
        Self { project: spelling::real(&self.project), main_checkout, ..self }
    }

    /// Returns the project, or the same place in the main checkout once its worktree is gone.
    pub fn existing_project(&self) -> &Path {
        match &self.main_checkout {
            Some(main_checkout) if !self.project.exists() => main_checkout,
            _ => &self.project,
        }
    }

    /// Returns whether `repository`, which is at the project's path now, is the one that was there.
    pub fn was_in(&self, repository: &Repository) -> bool {
        self.repository.as_ref().is_none_or(|identity| repository.is(identity))
    }

    /// Returns whether it is `project` or below it, in any worktree. A home folder that is a
    /// repository does not take in the projects below it.
    pub fn is_within(&self, env: &Environment, project: &Path) -> bool {
        let own = self.existing_project();
        let is_below = || {
            let (main, inner) = crate::worktree::main_place(project)?;
            let (own_main, own_inner) =
                crate::worktree::main_place(own).unwrap_or((own.to_owned(), PathBuf::new()));
            Some(main != env.real_home() && main == own_main && own_inner.starts_with(inner))
        };
        own == project || is_below() == Some(true)
    }

    pub(super) fn is_in_worktree(&self, top: &Path) -> bool {
        self.project.starts_with(top) && git::top_level(&self.project) == Some(top)
    }
}
