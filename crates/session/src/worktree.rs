//! Finds a session's repository, also after it moves between worktrees or its worktree is removed.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use handoff_base::project::spelling;
use handoff_base::{Environment, git, store};

use crate::Session;

/// These are the worktrees of one repository, or one folder that is in none.
pub struct Worktrees {
    /// The main checkout comes first.
    tops: Vec<PathBuf>,
    is_repository: bool,
}

impl Worktrees {
    /// A home folder that is a repository does not take in the projects below it.
    pub fn around(env: &Environment, project: &Path) -> Self {
        let Some(top) = git::top_level(project).filter(|top| *top != env.real_home()) else {
            return Self { tops: vec![project.to_owned()], is_repository: false };
        };
        let notes = git::common_dir(top).and_then(|git| fs::read_dir(git.join("worktrees")).ok());
        let linked = notes.into_iter().flatten().flatten().filter_map(|note| {
            let pointer = store::read_text_lossy(&note.path().join("gitdir")).ok()??;
            let top = note.path().join(pointer.trim()).parent()?.to_owned();
            Some(spelling::real(&top))
        });
        let main = git::main_checkout(top).unwrap_or_else(|| top.to_owned());
        let others = BTreeSet::from_iter(linked.chain([top.to_owned()]).filter(|it| *it != main));
        Self { tops: std::iter::once(main).chain(others).collect(), is_repository: true }
    }

    pub fn main(&self) -> &Path {
        &self.tops[0]
    }

    /// Returns `folder`, and then the same folder in each other worktree that has it.
    pub fn places_like(&self, folder: &Path) -> Vec<PathBuf> {
        let own = self.of(folder).unwrap_or(folder);
        let inner = folder.strip_prefix(own).unwrap_or(folder);
        let others = self.tops.iter().filter(|top| *top != own && top.join(".git").exists());
        let places = others.map(|top| PathBuf::from_iter(top.iter().chain(inner)));
        std::iter::once(folder.to_owned()).chain(places.filter(|place| place.is_dir())).collect()
    }

    /// Returns the worktree that `folder` is in. A repository within it is not part of it.
    pub fn of(&self, folder: &Path) -> Option<&Path> {
        // This spares the folders of other projects any look at the disk.
        if !self.tops.iter().any(|top| folder.starts_with(top)) {
            return None;
        }
        let is_top = |ancestor: &&Path| {
            self.tops.iter().any(|top| top == ancestor) || ancestor.join(".git").exists()
        };
        let top = if self.is_repository { folder.ancestors().find(is_top)? } else { folder };
        self.tops.iter().map(PathBuf::as_path).find(|known| *known == top)
    }

    pub fn holds(&self, folder: &Path) -> bool {
        self.of(folder).is_some()
    }

    /// Returns the worktrees that lie in no other.
    pub fn outermost(&self) -> Vec<&Path> {
        let is_inner = |top: &Path| self.tops.iter().any(|it| it != top && top.starts_with(it));
        self.tops.iter().map(PathBuf::as_path).filter(|top| !is_inner(top)).collect()
    }
}

impl Session<'_> {
    /// From now on the session's branch, board and documents are those of `folder`, if that is in
    /// another worktree of its repository. Its layers stay where they are.
    pub fn enter_worktree(&mut self, folder: &Path) {
        let folder: &Path = &spelling::real(folder);
        let before = &self.state.project;
        if before == folder || git::top_level(before) == git::top_level(folder) {
            return;
        }
        let main = git::main_checkout(folder);
        if main.is_some() && main == git::main_checkout(before) {
            let main_checkout = main_checkout_of(folder);
            let mark = crate::relocation::folder_mark(folder);
            self.change(|state| {
                folder.clone_into(&mut state.project);
                state.folder_mark.clone_from(&mark);
                state.main_checkout = main_checkout.clone().or(state.main_checkout.take());
            });
        }
    }
}

/// Returns the same place in the main checkout, for a folder of another worktree.
pub(crate) fn main_checkout_of(project: &Path) -> Option<PathBuf> {
    let (main, inner) = main_place(project)?;
    Some(main.iter().chain(&inner).collect()).filter(|place: &PathBuf| place != project)
}

/// Returns the main checkout, and where `folder` is within its own worktree.
pub(crate) fn main_place(folder: &Path) -> Option<(PathBuf, PathBuf)> {
    let inner = folder.strip_prefix(git::top_level(folder)?).ok()?;
    Some((git::main_checkout(folder)?, inner.to_owned()))
}
