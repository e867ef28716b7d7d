//! The `Ledger` records what was read in a repository's files of instructions, and what the user
//! chose. The rules themselves are memories.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::project::{Identity, Repository};
use handoff_base::store::versioned::{self, Versioned};
use handoff_base::{Environment, git, store, text};
use handoff_rules::check::WrittenCheck;
use handoff_session::reader_state::Failures;
use serde::{Deserialize, Serialize};

/// Older readings are kept so that a switch of branches does not have a model asked again.
const MAX_READINGS: usize = 150;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    /// Another repository at the same path starts afresh.
    repository: Option<Identity>,
    /// The user took all that was offered, so a new file is followed too.
    pub follows_all: bool,
    /// The user took rules from the files with these names.
    pub followed: Vec<String>,
    /// The user has left or dropped the rules with these words.
    pub declined: Vec<String>,
    /// This has the fingerprint that each file of each worktree had when its rules last followed it.
    pub applied: BTreeMap<PathBuf, u64>,
    /// These are by the fingerprint of the file that a model was asked about.
    pub failures: Failures,
    readings: Vec<FileReading>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FileReading {
    pub fingerprint: u64,
    pub is_by_model: bool,
    pub rules: Vec<ReadRule>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ReadRule {
    pub words: String,
    pub checks: Vec<WrittenCheck>,
}

impl Versioned for Ledger {
    const VERSION: u32 = 1;
}

impl Ledger {
    /// All worktrees of a repository share one file.
    pub fn path(env: &Environment, project: &Path) -> PathBuf {
        let main = git::main_checkout(project).unwrap_or(project.to_owned());
        let hash = text::fingerprint(main.as_os_str().as_encoded_bytes());
        env.data_dir().join("imports").join(format!("{hash:016x}.json"))
    }

    /// Returns `None` if nothing has been offered or read here yet.
    pub fn load(env: &Environment, project: &Path) -> Result<Option<Self>> {
        let ledger = versioned::load::<Self>(env, &Self::path(env, project))?;
        Ok(ledger
            .filter(|it| it.repository.as_ref().is_none_or(|it| Repository::at(project).is(it))))
    }

    pub fn save(&mut self, env: &Environment, project: &Path) -> Result<()> {
        let path = Self::path(env, project);
        self.repository = self.repository.take().or_else(|| Identity::note(project));
        self.applied.retain(|file, _| file.parent().is_some_and(Path::exists));
        path.parent().into_iter().try_for_each(store::create_private_dir)?;
        versioned::save(&path, self)
    }

    pub fn follows(&self, name: &str) -> bool {
        self.follows_all || self.followed.iter().any(|followed| followed == name)
    }

    pub fn follows_any(&self) -> bool {
        self.follows_all || !self.followed.is_empty()
    }

    pub fn reading(&self, fingerprint: u64) -> Option<&FileReading> {
        self.readings.iter().find(|reading| reading.fingerprint == fingerprint)
    }

    /// Returns the rules that a file had when they last followed it.
    pub fn applied_to(&self, file: &Path) -> &[ReadRule] {
        let reading = self.applied.get(file).and_then(|hash| self.reading(*hash));
        reading.map_or(&[], |reading| &reading.rules)
    }

    pub fn add_reading(&mut self, reading: FileReading) {
        self.readings.retain(|known| known.fingerprint != reading.fingerprint);
        self.readings.push(reading);
        let is_in_use =
            |it: &FileReading| self.applied.values().any(|hash| *hash == it.fingerprint);
        if self.readings.len() > MAX_READINGS
            && let Some(oldest) = self.readings.iter().position(|it| !is_in_use(it))
        {
            self.readings.remove(oldest);
        }
    }
}
