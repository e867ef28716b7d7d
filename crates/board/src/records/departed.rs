//! [`Departed`] lists the lines that lately left a task because their record was closed, so that an
//! undo can bring them back.

use std::path::PathBuf;

use anyhow::Result;
use handoff_base::git;
use handoff_base::store::versioned;
use handoff_base::store::versioned::Versioned;
use serde::{Deserialize, Serialize};

use crate::workspace::Workspace;

/// Only the last change to memory can be undone, and one record may stand in a few tasks.
const MAX_KEPT: usize = 20;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    branch: String,
    /// The task is named by its file's name.
    pub task: String,
    pub record: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored(Vec<Departure>);

impl Versioned for Stored {
    const VERSION: u32 = 1;
}

pub struct Departed {
    path: PathBuf,
    stored: Stored,
}

impl Departed {
    pub fn load(workspace: &Workspace<'_>) -> Result<Self> {
        let path = workspace.state_file("departed.json");
        Ok(Self { stored: versioned::load(workspace.env, &path)?.unwrap_or_default(), path })
    }

    /// Returns the departures on the branch that is checked out.
    pub fn here(&self, workspace: &Workspace<'_>) -> Vec<Departure> {
        if self.stored.0.is_empty() {
            return Vec::new();
        }
        let branch = git::checked_out(workspace.project).unwrap_or_default();
        self.stored.0.iter().filter(|departure| departure.branch == branch).cloned().collect()
    }

    pub fn add(&mut self, workspace: &Workspace<'_>, task: &str, record: &str) -> Result<()> {
        let branch = git::checked_out(workspace.project).unwrap_or_default();
        let all = &mut self.stored.0;
        all.drain(..all.len().saturating_sub(MAX_KEPT - 1));
        all.push(Departure { branch, task: task.to_owned(), record: record.to_owned() });
        versioned::save(&self.path, &self.stored)
    }

    pub fn remove(&mut self, departure: &Departure) -> Result<()> {
        self.stored.0.retain(|other| other != departure);
        versioned::save(&self.path, &self.stored)
    }
}
