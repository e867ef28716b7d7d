//! A `PathBan` names a file or folder that must not be edited, deleted or committed.

use std::path::Path;

use handoff_shell::folder;

use crate::check::globs::{components, is_within};
use crate::check::{Check, Moment};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Act {
    Edit,
    Delete,
    Commit,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PathBan {
    pub acts: Vec<Act>,
    /// The pattern is as the user wrote it. It also holds for all that is below it.
    pub pattern: String,
    pub allowed: Vec<String>,
    /// A new file may still be added.
    pub spares_new: bool,
}

impl PathBan {
    pub(super) fn new(acts: Vec<Act>, pattern: String, spares_new: bool) -> Self {
        Self { acts, pattern, allowed: Vec::new(), spares_new }
    }

    /// A path that is only mentioned is an exception if it lies within the ban.
    pub(super) fn allow(&mut self, path: &str, is_permitted: bool) {
        let own = components(&self.pattern);
        let other = components(path);
        let is_wider = is_within(&other, &own, false);
        if !is_wider
            && (is_permitted || is_within(&own, &other, false))
            && !self.allowed.iter().any(|allowed| allowed == path)
        {
            self.allowed.push(path.to_owned());
        }
    }

    /// Returns whether `path` is only a part of what is banned.
    pub(super) fn has_within(&self, path: &str) -> bool {
        let own = components(&self.pattern);
        let other = components(path);
        is_within(&own, &other, false)
            && !is_within(&other, &own, false)
            && other.last() != own.last()
    }

    /// A name that exists in the project's root means only that one, unless it is a hidden file.
    pub(super) fn compile(&self, project: &Path) -> Check {
        let moment = |act: &Act| match act {
            Act::Edit if self.spares_new => Moment::Modify,
            Act::Edit => Moment::Edit,
            Act::Delete => Moment::Delete,
            Act::Commit => Moment::Commit,
        };
        let pattern = &self.pattern;
        let is_of_root = !pattern.starts_with('.')
            && !folder::is_rooted(pattern)
            && project.join(pattern).exists();
        let banned = if is_of_root { format!("./{pattern}") } else { pattern.clone() };
        let allowed = self.allowed.iter().map(|path| format!("!{path}"));
        Check {
            on: self.acts.iter().map(moment).collect(),
            path: std::iter::once(banned).chain(allowed).collect(),
            ..Check::default()
        }
    }
}
