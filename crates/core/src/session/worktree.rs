//! Which repository a session belongs to, when it moves between worktrees or its worktree is removed.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Session;
use crate::{git, store};

/// Names the same place in the main checkout, for a session that began in another worktree.
const MAIN_PLACE: &str = "main-checkout";

impl Session<'_> {
    /// From now on the session's branch, board and documents are those of `folder`, if that is in
    /// another worktree of its repository. Its layers stay where they are.
    pub(crate) fn enter_worktree(&mut self, folder: &Path) {
        let before = &self.state.project;
        if before == folder || git::top_level(before) == git::top_level(folder) {
            return;
        }
        let main = git::main_checkout(folder);
        if main.is_some() && main == git::main_checkout(before) {
            store::problems::or_log(self.env, note_main_checkout(&self.folder, folder));
            self.change(|state| folder.clone_into(&mut state.project));
        }
    }

    /// Its project, or the main checkout once its worktree is gone.
    pub fn existing_project(&self) -> PathBuf {
        let project = &self.state.project;
        let noted = || store::read_text(&self.folder.join(MAIN_PLACE)).ok().flatten();
        (!project.exists()).then(noted).flatten().map_or_else(|| project.clone(), PathBuf::from)
    }

    /// Whether it worked in `project` or below it, in any worktree. A home folder that is a
    /// repository does not take in the projects below it.
    pub fn is_of(&self, project: &Path) -> bool {
        let own = self.existing_project();
        let is_below = || {
            let (main, inner) = main_place(project)?;
            let (own_main, own_inner) = main_place(&own).unwrap_or((own.clone(), PathBuf::new()));
            Some(main != self.env.home && main == own_main && own_inner.starts_with(inner))
        };
        own == project || is_below() == Some(true)
    }
}

pub(super) fn note_main_checkout(session_folder: &Path, project: &Path) -> Result<()> {
    let place = main_place(project).map(|(main, inner)| main.iter().chain(&inner).collect());
    match place.filter(|place: &PathBuf| place != project) {
        Some(place) => {
            store::replace(&session_folder.join(MAIN_PLACE), place.to_string_lossy().as_bytes())
        }
        None => Ok(()),
    }
}

/// The main checkout, and where `folder` is within its own worktree.
fn main_place(folder: &Path) -> Option<(PathBuf, PathBuf)> {
    let inner = folder.strip_prefix(git::top_level(folder)?).ok()?;
    Some((git::main_checkout(folder)?, inner.to_owned()))
}
