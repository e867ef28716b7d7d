//! Lists sessions, in a time that does not grow with those of other projects.
//!
//! `list` returns a `SessionInfo` for each session of a `Scope`, from the cache's table. `scan`
//! opens every session instead, for work that must miss none, such as a purge.

pub mod changed;
mod info;
mod table;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use handoff_base::cache::{self, Cache, READ_TIMEOUT};
use handoff_base::project::{Repository, spelling};
use handoff_base::store::{self, problems};
use handoff_base::{Environment, git, tr_error};
pub use info::{Location, SessionInfo};
use table::Changes;

use crate::worktree::Worktrees;
use crate::{Session, relocation};

/// A `Scope` says which sessions are listed, as seen from a project's folder. Another repository may have been at
/// the same path before. Its sessions are only in the last two.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// They were started in that very folder.
    Folder,
    /// They were started in any folder of its worktree.
    Worktree,
    /// They were started in any worktree of its repository.
    Repository,
    /// They were started at the path of any of those worktrees, or in one that has been removed.
    RepositoryPaths,
    Everywhere,
}

/// Returns the sessions of `scope`, the most recently used first. Those that worked in `project`
/// under another name follow it first.
pub fn list(env: &Environment, project: &Path, scope: Scope) -> Vec<SessionInfo> {
    let project: &Path = &spelling::real(project);
    let worktrees = Worktrees::around(env, project);
    let top = git::top_level(project).filter(|top| *top != env.real_home());
    let repository = Repository::at(project);
    let is_in_scope = |location: &Location| match scope {
        Scope::Everywhere => true,
        Scope::RepositoryPaths => worktrees.holds(location.existing_project()),
        _ if location.project == project => location.was_in(&repository),
        Scope::Folder => false,
        Scope::Worktree => {
            top.is_some_and(|top| location.is_in_worktree(top)) && location.was_in(&repository)
        }
        Scope::Repository => worktrees.holds(&location.project) && location.was_in(&repository),
    };
    let mark = relocation::folder_mark(project);
    let may_be_renamed = |location: &Location| {
        (location.has_layers_in_project || (mark.is_some() && location.folder_mark == mark))
            && location.project != project
            && !location.project.exists()
    };
    let mut found = select(env, &|location| may_be_renamed(location) || is_in_scope(location));
    found.retain_mut(|info| {
        if !may_be_renamed(&info.location) {
            return true;
        }
        if let Some(mut session) = info.open(env) {
            session.follow_rename(project, mark.as_deref());
            info.location = session.location().into();
        }
        is_in_scope(&info.location)
    });
    found.sort_by_key(|info| Reverse(info.used_at));
    found
}

/// Lets the sessions that worked in `project` under another name follow it.
pub fn follow_rename(env: &Environment, project: &Path) {
    list(env, project, Scope::Folder);
}

/// Returns every folder that a session was held in.
pub fn projects(env: &Environment) -> BTreeSet<PathBuf> {
    let projects = RefCell::new(BTreeSet::new());
    select(env, &|location| {
        projects.borrow_mut().insert(location.project.clone());
        false
    });
    projects.into_inner()
}

/// Returns the name of every session's folder, even if its state is lost.
pub fn ids(env: &Environment) -> Vec<String> {
    names_in(&folder(env))
}

/// Opens every session without the cache.
pub fn scan(env: &Environment) -> Result<Vec<Session<'_>>> {
    let root = folder(env);
    let listed = store::unless_missing(fs::read_dir(&root));
    listed.with_context(|| tr_error!("cannot list {}", "无法列出 {}", root.display()))?;
    let mut sessions: Vec<_> =
        ids(env).iter().filter_map(|id| Session::find(env, id).ok()?).collect();
    sessions.sort_by_cached_key(|session| Reverse(session.last_used()));
    Ok(sessions)
}

/// Brings the table up to date, and returns the sessions that may still change without a mark.
pub fn refresh(env: &Environment, cache: &Cache) -> Result<Vec<String>> {
    cache.read(|| Changes::find(env, cache))?.store(env, cache)?;
    table::active_ids(cache)
}

/// Marks each session whose files were changed by something that left no mark, such as a restored backup.
pub fn mark_unnoticed_changes(env: &Environment, deadline: Instant) {
    for info in select(env, &|_| true).iter().take_while(|_| Instant::now() < deadline) {
        if SessionInfo::read(env, &info.id).is_none_or(|now| now.stamp != info.stamp) {
            changed::mark(env, &info.id);
        }
    }
}

/// Each session has a folder of its own in this one.
pub fn folder(env: &Environment) -> PathBuf {
    env.data_dir().join("sessions")
}

/// Where the cache cannot be used, an empty one in memory stands in, so that every session is read.
fn select(env: &Environment, is_wanted: &dyn Fn(&Location) -> bool) -> Vec<SessionInfo> {
    if !folder(env).is_dir() {
        return Vec::new();
    }
    let read = |cache: &Cache| {
        cache.read(|| {
            let changes = Changes::find(env, cache)?;
            Ok((changes.select(cache, is_wanted)?, changes))
        })
    };
    let from_file = Cache::open_to_speed_up(env, READ_TIMEOUT).and_then(|mut cache| {
        let (found, changes) = read(&cache)?;
        // The marks stay if this fails, so the next listing only has as much to read.
        _ = cache.set_timeout(Duration::ZERO).and_then(|()| changes.store(env, &cache));
        Ok(found)
    });
    from_file.unwrap_or_else(|error| {
        cache::discard_if_damaged(env, &error);
        let from_memory = Cache::temporary().and_then(|cache| read(&cache));
        problems::or_log(env, from_memory).map(|(found, _)| found).unwrap_or_default()
    })
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    names.filter(|name| !name.starts_with('.')).collect()
}
