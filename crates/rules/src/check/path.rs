//! A `PathCheck` names a file or folder that must not be edited, deleted or committed.

use std::path::Path;

use handoff_base::project::spelling;
use handoff_shell::folder;
use serde::{Deserialize, Serialize};

use super::attempt::Attempt;

/// `.env.example` is there to be edited and committed.
const TEMPLATE_SUFFIXES: [&str; 3] = [".example", ".sample", ".template"];
/// Tools leave these in any folder.
const LITTER: [&str; 4] = ["__pycache__", ".pytest_cache", ".DS_Store", ".pyc"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    Edit,
    Delete,
    Commit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PathCheck {
    pub acts: Vec<Act>,
    /// The pattern is as the user wrote it. It also holds for all that is below it.
    pub pattern: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<String>,
    /// A new file may still be added.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spares_new: bool,
}

impl PathCheck {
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

    /// Returns whether `path` is only a part of what the check bans.
    pub(super) fn has_within(&self, path: &str) -> bool {
        let own = components(&self.pattern);
        let other = components(path);
        is_within(&own, &other, false)
            && !is_within(&other, &own, false)
            && other.last() != own.last()
    }

    pub(super) fn breach_in(&self, attempt: &Attempt<'_>) -> Option<String> {
        let changes = attempt.changes.iter().filter(|change| self.acts.contains(&change.act));
        let mut changed = changes.filter(|change| {
            let is_spared =
                || self.spares_new && change.may_be_new && !Path::new(&change.path).exists();
            (self.covers(&change.path, attempt) && !is_spared())
                || (change.act == Act::Delete && self.is_below(&change.path, attempt))
        });
        if let Some(change) = changed.next() {
            return Some(change.path.clone());
        }
        if !self.acts.contains(&Act::Commit) {
            return None;
        }
        attempt.committed().iter().find(|file| self.covers(file, attempt)).cloned()
    }

    fn covers(&self, path: &str, attempt: &Attempt<'_>) -> bool {
        let is_template =
            |name: &str| TEMPLATE_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
        let is_litter = |name: &str| LITTER.iter().any(|litter| name.contains(litter));
        names(&self.pattern, path, attempt, true)
            && (!is_litter(path) || is_litter(&self.pattern))
            && !self.allowed.iter().any(|allowed| names(allowed, path, attempt, false))
            && (!is_template(path) || !self.pattern.ends_with(".*"))
    }

    /// Returns whether the banned path is inside a folder that is removed, and so goes with it.
    fn is_below(&self, removed: &str, attempt: &Attempt<'_>) -> bool {
        let removed = &attempt.respelled(removed);
        attempt.roots().iter().any(|root| {
            let banned = attempt.respelled(&attempt.resolve(root, &self.pattern));
            let is_inner = folder::below(removed, root).is_some_and(|rest| !rest.is_empty());
            folder::below(&banned, removed).is_some() && (is_inner || Path::new(&banned).exists())
        })
    }
}

/// Returns whether `pattern` names `path`. With `prefers_root`, a name that exists in the project's
/// root means only that one. Any other name is looked for at every depth.
fn names(pattern: &str, path: &str, attempt: &Attempt<'_>, prefers_root: bool) -> bool {
    let wanted = components(pattern.trim_start_matches('~'));
    if folder::is_rooted(pattern) && names_whole(&attempt.resolve("/", pattern), path, attempt) {
        return true;
    }
    if !is_within(&wanted, &components(path), false) {
        return false;
    }
    let path = &attempt.respelled(path);
    let inner = attempt.roots().iter().find_map(|root| Some((root, folder::below(path, root)?)));
    inner.is_some_and(|(root, inner)| {
        let is_in_root = || Path::new(root).join(wanted.join("/")).exists();
        let is_anchored = pattern.starts_with(['/', '~']) || pattern.starts_with("./");
        is_within(&wanted, &components(inner), true)
            || (is_within(&wanted, &components(inner), false)
                && !is_anchored
                && !(prefers_root && is_in_root() && !wanted[0].starts_with('.')))
    })
}

/// Returns whether an absolute `pattern` names `path`, in whichever spelling either has the project.
fn names_whole(pattern: &str, path: &str, attempt: &Attempt<'_>) -> bool {
    let names =
        |pattern: &str, path: &str| is_within(&components(pattern), &components(path), true);
    names(pattern, path) || names(&attempt.respelled(pattern), &attempt.respelled(path))
}

fn components(path: &str) -> Vec<&str> {
    path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect()
}

/// Returns whether `path` is what `pattern` names, or below it.
fn is_within(pattern: &[&str], path: &[&str], is_anchored: bool) -> bool {
    if pattern.is_empty() {
        return false;
    }
    let mut rest = path;
    for (index, run) in
        pattern.split(|part| *part == "**").enumerate().filter(|(_, run)| !run.is_empty())
    {
        let is_match = |window: &[&str]| {
            run.iter().zip(window).all(|(wanted, name)| matches_glob(wanted, name))
        };
        match rest.windows(run.len()).position(is_match) {
            Some(start) if start == 0 || index > 0 || !is_anchored => {
                rest = &rest[start + run.len()..]
            }
            _ => return false,
        }
    }
    true
}

/// Returns whether `name` matches `pattern`, in which `*` is any text.
pub(super) fn matches_glob(pattern: &str, name: &str) -> bool {
    pattern.eq_ignore_ascii_case(name)
        || spelling::is_same_name(pattern, name)
        || (pattern.contains('*')
            && glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(name)))
}
