//! The little that every hook needs to know about its session.

use std::path::PathBuf;

use handoff_base::project::Identity;
use handoff_base::store::versioned::Versioned;
use handoff_base::text::{self, Language};
use handoff_base::{Timestamp, Tokens};
use serde::{Deserialize, Serialize};

use crate::Layers;
use crate::compaction::Compaction;
use crate::gauge::{HostFacts, UsageMark, Window};
use crate::news::News;
use crate::record::written::Place;
use crate::writer_state::WriterState;

/// Every hook reads the state, so it keeps only the latest of a session that schedules without end.
const MAX_SCHEDULED: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub project: PathBuf,
    /// The repository that was in `project`, since another may take its place.
    pub repository: Option<Identity>,
    /// By this the project's folder is known again after a rename.
    pub folder_mark: Option<String>,
    pub layers: Layers,
    /// Where a command in the agent's sandbox can leave work for a hook.
    pub scratch: Option<PathBuf>,
    /// How much of the transcript was there when the user purged the session. That part is not read.
    pub purged_bytes: u64,
    pub transcript: Option<PathBuf>,
    /// The language of the layers, fixed when they are first written.
    pub language: Option<Language>,
    pub host: HostFacts,
    /// As the hooks last saw it. The command line lacks the host's environment, and cannot work it out.
    pub window: Option<Window>,
    pub usage: UsageMark,
    /// When a save was last begun since usage passed the save point.
    pub save_attempt: Option<Timestamp>,
    /// Whether one of those saves reached the disk.
    pub is_saved: bool,
    pub compacting: Compaction,
    pub last_restore: Option<Restore>,
    pub writer: WriterState,
    pub handoff: Option<Handoff>,
    /// The file of its active task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<PathBuf>,
    /// The memories that the model has been told match an error.
    pub told: Vec<String>,
    pub news: News,
    /// Set when the agent ends it, which a crash never does, and cleared when it is resumed.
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
    /// These are hashes of the prompts that the model has set up for later. A hook gets such a
    /// prompt as if the user had typed it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scheduled: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_import: Option<LastImport>,
    /// It is false in the state of a release that kept the fields above in files of their own.
    pub has_taken_in_markers: bool,
}

/// The last whole reading of a session that no hook follows.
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

    /// `prompt` is redacted.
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
    /// How long the transcript was at the time.
    pub transcript_bytes: u64,
    /// What the conversation in it took.
    #[serde(default)]
    pub conversation: Tokens,
    /// Nothing reads it, but this version of the format requires it.
    #[serde(default)]
    pub journal_bytes: u64,
}

/// The session's latest handoff document.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handoff {
    pub path: PathBuf,
    pub place: Place,
    pub awaits_notes: bool,
    /// Whether a `/clear` has brought it back.
    pub is_restored: bool,
}
