//! This module finds the repository of a session whose worktree Codex has removed.
//!
//! Codex makes a worktree at `worktrees/ID/NAME` in its home, where NAME is that of the repository's
//! folder (0.177.3). Once that is gone, only the session's first line tells which repository it was.

use std::path::{Path, PathBuf};

use handoff_base::project::{Identity, Repository};
use handoff_base::{Environment, git};

use super::files::{self, Header};
use crate::calls::values::string;

pub struct RemovedWorktrees {
    /// Codex may name its home with the links resolved, so this has both spellings.
    folders: Vec<PathBuf>,
    /// This is the repository that is asked about, with its main checkout.
    repository: Option<(Repository, PathBuf)>,
}

pub fn folder(env: &Environment) -> PathBuf {
    files::home(env).join("worktrees")
}

impl RemovedWorktrees {
    pub fn of(env: &Environment, project: &Path) -> Self {
        let real = dunce::canonicalize(files::home(env)).map(|home| home.join("worktrees"));
        let main = git::main_checkout(project).filter(|main| *main != env.home);
        Self {
            folders: real.into_iter().chain([folder(env)]).collect(),
            repository: main.map(|main| (Repository::at(&main), main)),
        }
    }

    /// Returns the same place in the main checkout, if the session began in `project` and that was
    /// in such a worktree of this repository.
    pub fn place_of_session(&self, transcript: &Path, project: &Path) -> Option<PathBuf> {
        self.split(project)?;
        self.place_of(&files::header(transcript)?)
    }

    pub(super) fn place_of(&self, header: &Header) -> Option<PathBuf> {
        let (repository, main) = self.repository.as_ref()?;
        let (top, inner) = self.split(header.cwd.as_deref()?)?;
        // Asking for a commit starts git, so that is done only where the name agrees.
        let is_named_alike = top.file_name() == main.file_name();
        let commit = if is_named_alike { string(&header.git["commit_hash"]) } else { "" };
        if !repository.is(&Identity::stated(commit, header.git["repository_url"].as_str())) {
            return None;
        }
        Some(main.iter().chain(inner).collect())
    }

    /// Returns the top of the removed worktree that held `folder`, and the rest of the path.
    fn split<'f>(&self, folder: &'f Path) -> Option<(&'f Path, &'f Path)> {
        let is_top = |top: &&Path| {
            top.ancestors().nth(2).is_some_and(|above| self.folders.iter().any(|it| it == above))
        };
        let top = folder.ancestors().find(is_top).filter(|top| !top.join(".git").exists())?;
        Some((top, folder.strip_prefix(top).ok()?))
    }
}
