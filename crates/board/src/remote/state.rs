//! Stores what this machine knows of a repository and of each Issue. It is kept outside the
//! project, where no clone can plant it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use handoff_base::store::versioned;
use handoff_base::store::versioned::Versioned;
use handoff_base::{Environment, Timestamp, store};
use serde::{Deserialize, Serialize};

use super::Repository;
use super::body::Snapshot;
use super::gh::RepositoryInfo;
use crate::workspace::Workspace;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RepositoryState {
    /// The consent is `None` until the user has been asked.
    pub consent: Option<bool>,
    /// This repository had the name when posts were last made with that consent.
    pub allowed: Option<RepositoryInfo>,
    pub rate_limited_until: Timestamp,
}

/// Maps the path of each task that is still to be sent to whether its Issue is then closed.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Unsent(pub BTreeMap<String, bool>);

impl Versioned for RepositoryState {
    const VERSION: u32 = 1;
}

impl Versioned for Unsent {
    const VERSION: u32 = 1;
}

impl Versioned for Snapshot {
    const VERSION: u32 = 1;
}

impl RepositoryState {
    fn path(env: &Environment, repository: &Repository) -> PathBuf {
        env.data_dir().join("github").join(format!("{repository}.json"))
    }

    pub fn load(env: &Environment, repository: &Repository) -> Result<Self> {
        Ok(versioned::load(env, &Self::path(env, repository))?.unwrap_or_default())
    }

    pub fn change(
        env: &Environment,
        repository: &Repository,
        change: impl FnOnce(&mut Self),
    ) -> Result<()> {
        let path = Self::path(env, repository);
        let mut state = Self::load(env, repository)?;
        change(&mut state);
        if let Some(folder) = path.parent() {
            store::create_private_dir(folder)?;
        }
        versioned::save(&path, &state)
    }
}

impl Unsent {
    pub fn load(workspace: &Workspace<'_>) -> Result<Self> {
        let path = workspace.state_file("unsent.json");
        Ok(versioned::load(workspace.env, &path)?.unwrap_or_default())
    }

    pub fn save(&self, workspace: &Workspace<'_>) -> Result<()> {
        versioned::save(&workspace.state_file("unsent.json"), self)
    }
}

/// Returns a name for this clone that says nothing of the machine.
pub fn clone_id(workspace: &Workspace<'_>) -> Result<String> {
    let path = workspace.state_file("clone");
    let mark = store::read_text_lossy(&path)?
        .unwrap_or_else(|| uuid::Uuid::new_v4().to_string()[..8].to_owned());
    store::replace(&path, mark.as_bytes()).map(|()| mark)
}

fn base_path(workspace: &Workspace<'_>, issue: u64) -> PathBuf {
    workspace.state_file(&format!("issue-{issue}.json"))
}

fn id_path(workspace: &Workspace<'_>, issue: u64) -> PathBuf {
    base_path(workspace, issue).with_extension("id")
}

/// Returns GitHub's own id of the Issue that this number has meant here.
pub fn issue_id(workspace: &Workspace<'_>, issue: u64) -> Result<Option<u64>> {
    Ok(store::read_text_lossy(&id_path(workspace, issue))?.and_then(|id| id.trim().parse().ok()))
}

/// If the number has meant another Issue, what was known of that one is forgotten.
pub fn bind_issue(workspace: &Workspace<'_>, issue: u64, id: u64) -> Result<()> {
    if issue_id(workspace, issue)?.is_some_and(|old| old != id) {
        store::remove(&base_path(workspace, issue))?;
    }
    store::replace(&id_path(workspace, issue), id.to_string().as_bytes())
}

/// The user has named the Issue, so it is the right one whatever the number meant before.
pub fn unbind_issue(workspace: &Workspace<'_>, issue: u64) -> Result<()> {
    store::remove(&id_path(workspace, issue))
}

/// Returns the last version that both this clone and the Issue had.
pub fn base(workspace: &Workspace<'_>, issue: u64) -> Result<Option<Snapshot>> {
    versioned::load(workspace.env, &base_path(workspace, issue))
}

pub fn save_base(workspace: &Workspace<'_>, issue: u64, base: &Snapshot) -> Result<()> {
    versioned::save(&base_path(workspace, issue), base)
}
