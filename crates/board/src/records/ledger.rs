//! The [`Ledger`] lists the records that each task had when it was last saved here, which shows a
//! line that was added or removed by hand.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use handoff_base::git;
use handoff_base::store::versioned;
use handoff_base::store::versioned::Versioned;
use serde::{Deserialize, Serialize};

use crate::Task;
use crate::workspace::Workspace;

/// The ids are kept by branch and then by file name, since on another branch a task may lack a line
/// without having got past it.
#[derive(Default, Serialize, Deserialize)]
struct Stored(BTreeMap<String, BTreeMap<String, Vec<String>>>);

impl Versioned for Stored {
    const VERSION: u32 = 1;
}

pub struct Ledger {
    path: PathBuf,
    branch: String,
    stored: Stored,
}

impl Ledger {
    pub fn load(workspace: &Workspace<'_>) -> Result<Self> {
        let path = workspace.state_file("records.json");
        let stored = versioned::load(workspace.env, &path)?.unwrap_or_default();
        Ok(Self { path, branch: git::checked_out(workspace.project).unwrap_or_default(), stored })
    }

    pub fn ids(&self, task: &Task) -> Option<&Vec<String>> {
        self.stored.0.get(&self.branch)?.get(task.name())
    }

    /// Returns whether the task is known to have been without that record.
    pub fn lacks(&self, task: &Task, id: &String) -> bool {
        self.ids(task).is_some_and(|ids| !ids.contains(id))
    }

    pub fn set(&mut self, task: &Task, ids: Vec<String>) -> Result<()> {
        self.stored.0.entry(self.branch.clone()).or_default().insert(task.name().to_owned(), ids);
        versioned::save(&self.path, &self.stored)
    }
}
