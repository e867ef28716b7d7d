//! A `Site` says where a call is made, and answers what a check asks of the disk and of git.

use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};
use std::time::Duration;

use handoff_base::project::spelling;
use handoff_base::{git, store};
use handoff_shell::folder;

/// The hook has 2.7 seconds in all, and git is not asked again once it has been late.
const GIT_TIMEOUT: Duration = Duration::from_millis(1_500);
const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Site {
    project: PathBuf,
    /// The shell is in this folder.
    pub(super) folder: String,
    pub(super) home: PathBuf,
    pub facts: Facts,
    roots: OnceCell<Vec<String>>,
    is_git_late: Cell<bool>,
}

pub enum Facts {
    /// The call is about to be made, so the disk and git can be asked.
    Live,
    /// The call is an example or lies in the past, and only this much is known of its time.
    Stated { branch: Option<String>, changed: Vec<String> },
}

impl Site {
    /// The paths must be absolute.
    pub fn new(project: &Path, folder: &Path, home: &Path, facts: Facts) -> Self {
        Self {
            project: project.to_owned(),
            folder: folder.to_string_lossy().into_owned(),
            home: home.to_owned(),
            facts,
            roots: OnceCell::new(),
            is_git_late: Cell::new(false),
        }
    }

    pub fn project(&self) -> &Path {
        &self.project
    }

    /// Returns whether a check went unjudged because git did not answer in time.
    pub fn is_git_late(&self) -> bool {
        self.is_git_late.get()
    }

    pub(super) fn is_live(&self) -> bool {
        matches!(self.facts, Facts::Live)
    }

    pub(super) fn resolve(&self, folder: &str, path: &str) -> String {
        folder::expand(folder, path, &self.home)
    }

    /// Returns the folders that a rule's paths start from: the shell's worktree, and the project.
    pub(super) fn roots(&self) -> &[String] {
        self.roots.get_or_init(|| {
            let project = self.project.as_path();
            let folder = spelling::real(Path::new(&self.folder));
            let is_ours = |top: &&Path| {
                *top == project || git::main_checkout(top) == git::main_checkout(project)
            };
            let roots = [Some(project), git::top_level(&folder).filter(is_ours)].into_iter();
            let roots = roots.flatten().map(|root| self.resolve("/", &root.to_string_lossy()));
            let mut roots = Vec::from_iter(roots);
            roots.sort_by_key(|root| std::cmp::Reverse(root.len()));
            roots.dedup();
            roots
        })
    }

    /// Returns `path` as it is spelled from one of the `roots`, if it leads through one.
    pub(super) fn respelled(&self, path: &str) -> String {
        let from_root = self.roots().iter().find_map(|root| {
            let rest = spelling::below(Path::new(path), Path::new(root))?.to_str()?;
            Some(folder::resolve(None, &format!("{root}/{rest}")))
        });
        from_root.unwrap_or_else(|| path.to_owned())
    }

    /// Returns the root that holds `path`, and the rest of the path from there.
    pub(super) fn split_at_root(&self, path: &str) -> Option<(&str, String)> {
        let path = self.respelled(path);
        let split = |root: &'_ String| Some(folder::below(&path, root)?.to_owned());
        self.roots().iter().find_map(|root| Some((root.as_str(), split(root)?)))
    }

    /// Returns where `path` really is, if it leads through a link.
    pub(super) fn behind_links(&self, path: &str) -> Option<String> {
        if !self.is_live() || !folder::is_literal(path) {
            return None;
        }
        let real = self.resolve("/", &spelling::real(Path::new(path)).to_string_lossy());
        (real != path).then_some(real)
    }

    /// Returns where a glob without wildcards leads, if it names a link in the project.
    pub(super) fn target_of(&self, glob: &str) -> Option<String> {
        let project = self.project.to_string_lossy();
        let named = glob.trim_end_matches('*').trim_matches('/');
        self.behind_links(&self.resolve(&project, named))
    }

    /// Returns `None` if it cannot be told.
    pub(super) fn exists(&self, path: &str) -> Option<bool> {
        self.is_live().then(|| Path::new(path).exists())
    }

    /// Returns what a file holds now, which is nothing for a new one.
    pub(super) fn content(&self, path: &str) -> Option<String> {
        let path = Path::new(path);
        // A pipe or a device could keep the hook waiting.
        let is_readable = !path.exists() || (path.is_file() && store::size(path) <= MAX_FILE_BYTES);
        if !self.is_live() || !is_readable {
            return None;
        }
        store::read_text_lossy(path).ok().map(Option::unwrap_or_default)
    }

    pub(super) fn branch_in(&self, folder: &str) -> Option<String> {
        match &self.facts {
            Facts::Stated { branch, .. } if self.is_this_checkout(folder) => branch.clone(),
            Facts::Stated { .. } => None,
            Facts::Live if !folder::is_literal(folder) => None,
            Facts::Live => {
                let head = git::checked_out(Path::new(folder))?;
                head.strip_prefix("ref: refs/heads/").map(str::to_owned)
            }
        }
    }

    /// A past call may have gone to another worktree, whose branch the transcript does not state.
    fn is_this_checkout(&self, folder: &str) -> bool {
        let rest = self.split_at_root(folder).map(|(_, rest)| rest);
        let is_nested = |rest: &str| rest.split('/').any(|name| name.ends_with("worktrees"));
        folder == self.folder || rest.is_some_and(|rest| !is_nested(&rest))
    }

    pub(super) fn git(&self, folder: &str, arguments: &[&str]) -> Option<String> {
        if !self.is_live() || self.is_git_late() {
            return None;
        }
        let started = std::time::Instant::now();
        let output = git::output_within(Path::new(folder), arguments, GIT_TIMEOUT);
        self.is_git_late.set(output.is_none() && started.elapsed() >= GIT_TIMEOUT);
        output
    }

    /// Returns the files that git lists, each ended by a zero byte. Where git cannot be asked, they
    /// are the ones that are stated to have changed.
    pub(super) fn files_by_git(&self, folder: &str, arguments: &[&str]) -> Vec<String> {
        if let Facts::Stated { changed, .. } = &self.facts {
            return changed.clone();
        }
        let listed = self.git(folder, arguments).unwrap_or_default();
        listed.split_terminator('\0').map(|path| self.resolve(folder, path)).collect()
    }
}
