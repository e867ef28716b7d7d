//! Lists the files that have changed since a moment, whether or not they have been committed.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use super::{output, top_level};
use crate::redact::redact;

const MAX_CHANGES: usize = 200;
/// This bounds how many files' times are read.
const MAX_CANDIDATES: usize = 5_000;
/// These hold what we write ourselves, and the worktrees of other sessions.
const OWN_PATHS: &[&str] =
    &["auto-handoff-", ".claude/handoffs/", ".claude/worktrees/", ".working-memory/"];

/// Paths are absolute, with forward slashes.
#[derive(Debug, PartialEq)]
pub struct Change {
    pub path: String,
    pub moved_from: Option<String>,
}

/// This is a path from the worktree's top, and the one that it was renamed from.
type Listed<'a> = (&'a str, Option<&'a str>);

/// Returns the files that exist, were written after `start`, and are uncommitted or were committed
/// in this worktree since. A pull or a checkout adds none. Returns `None` if git cannot tell in
/// time.
pub fn since(project: &Path, start: SystemTime) -> Option<Vec<Change>> {
    let top = top_level(project)?;
    let since = format!("--since=@{} +0000", start.duration_since(UNIX_EPOCH).ok()?.as_secs());
    #[rustfmt::skip]
    let own_commits = [
        "log", "--walk-reflogs", "--grep-reflog=^commit", &since, "--max-count=200",
        "--no-show-signature", "--format=", "--name-status", "--find-renames", "-z", "HEAD", "--",
    ];
    let (status, log) = std::thread::scope(|scope| {
        let log = scope.spawn(|| output(top, &own_commits));
        let status =
            output(top, &["status", "--porcelain", "--untracked-files=all", "--renames", "-z"]);
        // Before the first commit there is no log.
        (status, log.join().ok().flatten().unwrap_or_default())
    });
    let status = status?;
    let (tracked, untracked) = read_status(&status);
    let mut seen = HashSet::new();
    let is_new = |(path, _): &Listed<'_>| {
        let written = top.join(path).symlink_metadata().ok().and_then(|file| last_change(&file));
        written.is_some_and(|written| written > start)
    };
    let whole =
        |path: &str| redact(&top.join(path).to_string_lossy().replace('\\', "/")).into_owned();
    let changes = tracked
        .into_iter()
        .chain(read_log(&log))
        .chain(untracked)
        .filter(|(path, _)| !OWN_PATHS.iter().any(|own| is_below(path, own)))
        .filter(|listed| !listed.0.ends_with('/') && seen.insert(*listed))
        .take(MAX_CANDIDATES)
        .filter(is_new)
        .map(|(path, from)| {
            // The old name may have been given to a new file since.
            let moved_from = from.filter(|from| !top.join(from).exists()).map(whole);
            Change { path: whole(path), moved_from }
        });
    Some(changes.take(MAX_CHANGES).collect())
}

fn is_below(path: &str, own: &str) -> bool {
    path.starts_with(own) || path.contains(&format!("/{own}"))
}

/// Returns the tracked and the untracked paths of `git status --porcelain -z`.
fn read_status(status: &str) -> (Vec<Listed<'_>>, Vec<Listed<'_>>) {
    let mut tracked = Vec::new();
    let mut untracked = Vec::new();
    let mut fields = status.split('\0');
    while let Some((state, path)) = fields.next().and_then(|entry| entry.split_at_checked(3)) {
        // A rename or a copy is followed by its source.
        let source = if state.contains(['R', 'C']) { fields.next() } else { None };
        let list = if state == "?? " { &mut untracked } else { &mut tracked };
        list.push((path, if state.contains('R') { source } else { None }));
    }
    (tracked, untracked)
}

/// Returns the paths of `git log --format= --name-status -z`.
fn read_log(log: &str) -> Vec<Listed<'_>> {
    let mut listed = Vec::new();
    let mut fields = log.split('\0').filter(|field| !field.is_empty());
    while let Some(state) = fields.next().map(str::trim) {
        let source = if state.starts_with(['R', 'C']) { fields.next() } else { None };
        let renamed_from = if state.starts_with('R') { source } else { None };
        listed.extend(fields.next().map(|path| (path, renamed_from)));
    }
    listed
}

/// A move keeps the time of a file's content, but not that of its status.
#[cfg(unix)]
fn last_change(file: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let seconds = file.ctime().try_into().ok()?;
    let nanoseconds = file.ctime_nsec().try_into().ok()?;
    UNIX_EPOCH.checked_add(std::time::Duration::new(seconds, nanoseconds))
}

#[cfg(not(unix))]
fn last_change(file: &Metadata) -> Option<SystemTime> {
    file.modified().ok()
}
