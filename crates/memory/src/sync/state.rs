//! `State` is what one sync leaves for the next.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::store::versioned::{self, Versioned};
use handoff_base::{Environment, store};
use serde::{Deserialize, Serialize};

use super::repository::{FOLDER_PREFIX, git_in};
use crate::store::{LOCAL, root};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub remote: Option<String>,
    /// The files here have taken in these commits, the latest first. The first of them that the
    /// remote has is what both sides began from. The latest may never have got there.
    pub commits: Vec<String>,
}

impl Versioned for State {
    const VERSION: u32 = 1;
}

impl State {
    /// Loads the state and removes the repositories of earlier syncs, so the caller must hold the
    /// sync's lock.
    pub fn take_over(env: &Environment) -> Result<Self> {
        let root = root(env);
        let local = root.join(LOCAL);
        // Earlier releases kept one repository for good.
        let kept = local.join("git");
        if kept.is_dir() {
            let lines = |arguments: &[&str]| -> Vec<String> {
                let output = git_in(&root, &kept, arguments).unwrap_or_default();
                output.lines().map(str::to_owned).collect()
            };
            // A merge that was interrupted may have left conflict marks in the files.
            lines(&["--work-tree=.", "merge", "--abort"]);
            if let Some(remote) = lines(&["config", "handoff.remote"]).pop() {
                let commits = lines(&["rev-list", "--max-count=1000", "HEAD", "--"]);
                Self { remote: Some(remote), commits }.save(&root)?;
            }
            store::remove_dir(&kept)?;
        }
        for entry in fs::read_dir(&local)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX) {
                // The git of a killed sync may still be writing there, which must not stop this
                // one.
                store::problems::or_log(env, store::remove_dir(&entry.path()));
            }
        }
        Ok(versioned::load(env, &path(&root))?.unwrap_or_default())
    }

    pub fn save(&self, root: &Path) -> Result<()> {
        versioned::save(&path(root), self)
    }
}

fn path(root: &Path) -> PathBuf {
    root.join(LOCAL).join("sync.json")
}
