//! Holds and stores the little that every hook needs to know about its session.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use handoff_base::project::{Identity, spelling};
use handoff_base::store::versioned::Versioned;
use handoff_base::store::{Lock, problems, versioned};
use handoff_base::text::{self, Language};
use handoff_base::{Environment, Timestamp, Tokens};
use serde::{Deserialize, Serialize};

use crate::claude_mod::ModState;
use crate::compaction::Compaction;
use crate::gauge::{HostFacts, UsageMark, Window};
use crate::list::changed;
use crate::news::News;
use crate::reader_state::ReaderState;
use crate::record::written::Place;
use crate::writer_state::WriterState;
use crate::{Layers, Session, old_markers, relocation, worktree};

pub const STATE_FILE: &str = "state.json";
pub const SPARE_STATE_FILE: &str = "state.spare.json";
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);
/// Every hook reads the state, so it keeps only the latest of a session that schedules without end.
const MAX_SCHEDULED: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub project: PathBuf,
    /// This is the repository that was in `project`, since another may take its place.
    pub repository: Option<Identity>,
    /// By this the project's folder is recognised after a rename.
    pub folder_mark: Option<String>,
    pub layers: Layers,
    /// A command in the agent's sandbox can leave work for a hook in this folder.
    pub scratch: Option<PathBuf>,
    /// This much of the transcript was there when the user purged the session. That part is not
    /// read.
    pub purged_bytes: u64,
    pub transcript: Option<PathBuf>,
    /// The language of the layers is fixed when they are first written.
    pub language: Option<Language>,
    pub host: HostFacts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claude_mod: Option<ModState>,
    /// The hooks store this, since the command line lacks the host's environment to work it out.
    pub window: Option<Window>,
    pub usage: UsageMark,
    /// This is when a save was last begun since usage passed the save point.
    pub save_attempt: Option<Timestamp>,
    /// This says whether one of those saves reached the disk.
    pub is_saved: bool,
    pub compacting: Compaction,
    pub last_restore: Option<Restore>,
    pub writer: WriterState,
    #[serde(skip_serializing_if = "ReaderState::is_unused")]
    pub reader: ReaderState,
    /// A teammate has the id of its leader's session here, whose rules hold for it too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leader: Option<String>,
    pub handoff: Option<Handoff>,
    /// This is the file of its active task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<PathBuf>,
    /// The model has been reminded of these memories, and of the errors and files with these hashes.
    pub told: Vec<String>,
    pub news: News,
    /// The agent sets this by ending the session, which a crash never does. A resume clears it.
    pub is_closed: bool,
    /// It is there to be searched, and is never taken for the latest.
    pub is_imported: bool,
    /// A session that began in another worktree belongs to this place in the main checkout once
    /// that worktree is removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub main_checkout: Option<PathBuf>,
    /// A fork has the time at which it began here, until its copy of its parent has been read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_at: Option<Timestamp>,
    /// This goes up whenever it may have gained a rule, so that the guard need not read the record.
    pub rule_changes: u64,
    /// The transcript whose path has this hash was searched up to this offset for words of the user's
    /// that came without a hook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub searched: Option<(u64, u64)>,
    /// These are hashes of the prompts that the model has set up for later. A hook gets such a
    /// prompt as if the user had typed it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scheduled: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_import: Option<LastImport>,
    /// It is false in the state of a release that kept the fields above in files of their own.
    pub has_taken_in_markers: bool,
}

/// This is the last whole reading of a session that no hook follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastImport {
    /// It tells the transcript as it was then from a later one.
    pub stamp: String,
    pub at: Timestamp,
}

impl State {
    pub(crate) fn new() -> Self {
        Self { has_taken_in_markers: true, ..Self::default() }
    }

    pub(crate) fn set_project(&mut self, project: &Path) {
        self.project = project.to_owned();
        self.repository = Identity::note(project);
        self.folder_mark = relocation::folder_mark(project);
        self.main_checkout = worktree::main_checkout_of(project).or(self.main_checkout.take());
    }

    /// Earlier releases stored the project as the agent spelled it, and a folder above it may have
    /// become a link since.
    fn respell(&mut self) {
        self.main_checkout = self.main_checkout.as_deref().map(spelling::real);
        let real = spelling::real(&self.project);
        if real == self.project {
            return;
        }
        let document = self.handoff.as_mut().map(|handoff| &mut handoff.path);
        for file in self.task.iter_mut().chain(document) {
            spelling::rebase(file, &self.project, &real);
        }
        if self.layers.project() == Some(&self.project) {
            self.layers = self.layers.moved_to(&real);
        }
        self.project = real;
    }

    /// `prompt` must be redacted.
    pub fn note_scheduled(&mut self, prompt: &str) {
        if !self.is_scheduled(prompt) {
            self.scheduled.push(text::fingerprint(prompt.trim()));
            self.scheduled.drain(..self.scheduled.len().saturating_sub(MAX_SCHEDULED));
        }
    }

    pub fn is_scheduled(&self, prompt: &str) -> bool {
        self.scheduled.contains(&text::fingerprint(prompt.trim()))
    }

    pub fn has_saved_layers(&self) -> bool {
        self.is_saved && self.layers.digest().is_file() && self.layers.full().is_file()
    }
}

impl Versioned for State {
    const VERSION: u32 = 1;
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restore {
    pub at: Timestamp,
    pub units: usize,
    /// The transcript had this length at the time.
    pub transcript_bytes: u64,
    /// The conversation in the restore took so many tokens.
    #[serde(default)]
    pub conversation: Tokens,
    /// Nothing reads it, but this version of the format requires it.
    #[serde(default)]
    pub journal_bytes: u64,
}

/// This is the session's latest handoff document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handoff {
    pub path: PathBuf,
    pub place: Place,
    pub awaits_notes: bool,
    /// This says whether a `/clear` has brought it back.
    pub is_restored: bool,
}

impl Session<'_> {
    /// Takes in what other processes, or copies of this value, have changed in its state.
    pub fn reload(&mut self) -> Result<()> {
        if let Some(stored) = Self::find(self.env, &self.id)? {
            self.state = stored.state;
        }
        Ok(())
    }

    /// Applies `change` to the state as it is on disk now, so that of two racing hooks only one
    /// sees the old value.
    ///
    /// Most calls change nothing and take no lock. If the state cannot be written, this process
    /// still has it.
    pub fn change<T>(&mut self, change: impl Fn(&mut State) -> T) -> T {
        let stored = self.try_change(&change);
        problems::or_log(self.env, stored).unwrap_or_else(|| change(&mut self.state))
    }

    /// Does what `change` does, but fails if the state cannot be written.
    pub fn try_change<T>(&mut self, change: impl Fn(&mut State) -> T) -> Result<T> {
        let mut changed = self.state.clone();
        let unlocked_outcome = change(&mut changed);
        if changed == self.state {
            return Ok(unlocked_outcome);
        }
        self.store_change(change)
    }

    pub(crate) fn store_change<T>(&mut self, change: impl Fn(&mut State) -> T) -> Result<T> {
        let _lock = lock(&self.folder)?;
        let mut state =
            load(self.env, &self.folder, STATE_FILE)?.unwrap_or_else(|| self.state.clone());
        let outcome = change(&mut state);
        versioned::save(&self.folder.join(STATE_FILE), &state)?;
        changed::mark(self.env, &self.id);
        self.state = state;
        Ok(outcome)
    }

    /// A session that has ended gets no hook that could make its state again, and without one its
    /// record would not be found. The spare holds only what seldom changes.
    pub(crate) fn save_spare_state(&self) -> Result<()> {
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
        let path = self.folder.join(SPARE_STATE_FILE);
        if versioned::load(self.env, &path)?.as_ref() == Some(&spare) {
            return Ok(());
        }
        versioned::save(&path, &spare)
    }
}

pub fn load(env: &Environment, folder: &Path, name: &str) -> Result<Option<State>> {
    let Some(mut state) = versioned::load::<State>(env, &folder.join(name))? else {
        return Ok(None);
    };
    old_markers::take_in(&mut state, folder);
    state.respell();
    Ok(Some(state))
}

pub fn lock(folder: &Path) -> Result<Lock> {
    Lock::acquire(&folder.join("state.lock"), LOCK_TIMEOUT)
}
