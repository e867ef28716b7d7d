//! Runs git with a timeout, reads its own folder where that is quicker, and keeps our files out of
//! it.

pub mod batch;
pub mod changes;
mod hiding;
pub mod remote;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::hiding::{ensure_hidden, hide_layers, stop_hiding};
use crate::redact::redact;
use crate::{process, text};

const TIMEOUT: Duration = Duration::from_millis(500);
const LONG_TIMEOUT: Duration = Duration::from_secs(5);
const SHORT_HASH_UNITS: usize = 7;
const COMMIT_LINE_UNITS: usize = 120;
/// In a line of `git status`, these states, modes and hashes stand between its kind and its path.
const FIELDS_OF_A_CHANGE: usize = 7;
const FIELDS_OF_A_CONFLICT: usize = 9;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GitState {
    pub branch: String,
    /// The commit is empty before the first one is made.
    pub commit: String,
    pub unpushed: u32,
    pub uncommitted: Vec<String>,
}

/// Returns the output of a git command, or `None` if git is missing, fails or takes too long.
pub fn output(project: &Path, arguments: &[&str]) -> Option<String> {
    run(project, arguments, "", TIMEOUT)
}

/// Does the same as `output` for a command of the user's, which can wait longer than a hook.
pub fn output_with_long_timeout(project: &Path, arguments: &[&str]) -> Option<String> {
    run(project, arguments, "", LONG_TIMEOUT)
}

/// Does the same as `output`, for a caller that has a limit of its own.
pub fn output_within(project: &Path, arguments: &[&str], timeout: Duration) -> Option<String> {
    run(project, arguments, "", timeout)
}

fn run(project: &Path, arguments: &[&str], input: &str, timeout: Duration) -> Option<String> {
    let mut git = Command::new("git");
    git.current_dir(project)
        .env("GIT_OPTIONAL_LOCKS", "0")
        .args(["-c", "core.fsmonitor=false"])
        .args(arguments);
    let finished = process::run(&mut git, input.as_bytes(), timeout).ok()?;
    finished.status.success().then_some(finished.stdout)
}

/// Returns the top of the worktree that holds `folder`.
pub fn top_level(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|ancestor| ancestor.join(".git").exists())
}

pub fn state(project: &Path) -> Option<GitState> {
    top_level(project)?;
    let status = output(project, &["status", "--porcelain=v2", "--branch", "--no-renames", "-z"])?;
    Some(read_status(&redact(&status)))
}

/// Reads the output of `git status --porcelain=v2 --branch -z`.
fn read_status(status: &str) -> GitState {
    let mut state = GitState::default();
    for entry in status.split('\0') {
        if let Some(branch) = entry.strip_prefix("# branch.head ") {
            state.branch = branch.to_owned();
        } else if let Some(commit) = entry.strip_prefix("# branch.oid ") {
            state.commit = if commit == "(initial)" { String::new() } else { short_hash(commit) };
        } else if let Some(counts) = entry.strip_prefix("# branch.ab +") {
            let ahead = counts.split(' ').next().unwrap_or_default();
            state.unpushed = ahead.parse().unwrap_or_default();
        } else if let Some(path) = changed_path(entry) {
            state.uncommitted.push(path.to_owned());
        }
    }
    state
}

/// The path is an entry's last field, and may hold spaces.
fn changed_path(entry: &str) -> Option<&str> {
    let (kind, fields) = entry.split_once(' ')?;
    let fields_before_path = match kind {
        "?" => 0,
        "1" => FIELDS_OF_A_CHANGE,
        "u" => FIELDS_OF_A_CONFLICT,
        _ => return None,
    };
    fields.splitn(fields_before_path + 1, ' ').nth(fields_before_path)
}

fn short_hash(hash: &str) -> String {
    text::head(hash, SHORT_HASH_UNITS).to_owned()
}

/// Returns the short hash of the commit that is checked out.
pub fn head(project: &Path) -> Option<String> {
    top_level(project)?;
    Some(short_hash(output_with_long_timeout(project, &["rev-parse", "--verify", "HEAD"])?.trim()))
}

/// Returns short hashes with their subjects, the latest first. `selection` is for `git log`.
pub fn commits(project: &Path, selection: &[&str]) -> Vec<String> {
    let mut arguments = vec!["log", "--no-show-signature", "--format=%h %s"];
    arguments.extend(selection);
    // Without this, a file with the name of a revision would make it ambiguous.
    if !selection.contains(&"--") {
        arguments.push("--");
    }
    let log = output(project, &arguments).unwrap_or_default();
    redact(&log).lines().map(|line| text::clip(line, COMMIT_LINE_UNITS)).collect()
}

/// Returns what `HEAD` says, which names the branch.
pub fn checked_out(project: &Path) -> Option<String> {
    let head = fs::read_to_string(own_dir(project)?.join("HEAD")).ok()?;
    // A repository that keeps its references in a reftable has only this placeholder there.
    if head.trim() != "ref: refs/heads/.invalid" {
        return Some(head.trim().to_owned());
    }
    let branch =
        output(project, &["symbolic-ref", "--quiet", "HEAD"]).map(|name| format!("ref: {name}"));
    Some(branch.or_else(|| output(project, &["rev-parse", "HEAD"]))?.trim().to_owned())
}

fn own_dir(project: &Path) -> Option<PathBuf> {
    let top = top_level(project)?;
    Some(match fs::read_to_string(top.join(".git")) {
        Ok(pointer) => top.join(pointer.strip_prefix("gitdir:")?.trim()),
        Err(_) => top.join(".git"),
    })
}

/// Returns git's folder that all worktrees share, without the cost of starting git.
pub fn common_dir(project: &Path) -> Option<PathBuf> {
    let own = own_dir(project)?;
    let common = fs::read_to_string(own.join("commondir"))
        .map_or_else(|_| own.clone(), |path| own.join(path.trim()));
    common.join("HEAD").is_file().then_some(common)
}

/// Returns what all worktrees of a repository go by: the main checkout, or the repository if it is
/// bare.
pub fn main_checkout(project: &Path) -> Option<PathBuf> {
    let top = top_level(project)?;
    let is_linked = own_dir(project)?.join("commondir").is_file();
    let shared = if is_linked { common_dir(project) } else { None };
    let Some(shared) = shared.and_then(|shared| dunce::canonicalize(shared).ok()) else {
        return Some(top.to_owned());
    };
    if shared.ends_with(".git") { shared.parent().map(Path::to_owned) } else { Some(shared) }
}

/// Also returns true if git cannot say, since a tracked file is the less trusted one.
pub fn is_tracked(file: &Path) -> bool {
    let Some((folder, name)) = file.parent().zip(file.file_name()) else { return false };
    let arguments = ["--literal-pathspecs", "ls-files", "--", &name.to_string_lossy()];
    top_level(folder).is_some() && output(folder, &arguments).is_none_or(|found| !found.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_gives_the_branch_and_every_changed_path() {
        let entries = [
            "# branch.oid 936d147aabbcc",
            "# branch.head feature/x",
            "# branch.ab +2 -1",
            "1 .M N... 100644 100644 100644 aaa aaa src/a b.rs",
            "u UU N... 100644 100644 100644 100644 aaa bbb ccc both.rs",
            "? new file",
        ];
        let expected = GitState {
            branch: "feature/x".into(),
            commit: "936d147".into(),
            unpushed: 2,
            uncommitted: vec!["src/a b.rs".into(), "both.rs".into(), "new file".into()],
        };
        assert_eq!(read_status(&entries.join("\0")), expected);
        assert_eq!(read_status("# branch.oid (initial)\0"), GitState::default());
    }
}
