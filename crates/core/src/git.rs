//! What we ask of git, and how we keep our files out of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::redact::redact;
use crate::{process, store, text};

const TIME_LIMIT: Duration = Duration::from_millis(500);
const PATIENT_TIME_LIMIT: Duration = Duration::from_secs(5);
const EXCLUDE_PATTERN: &str = "**/.claude/**/auto-handoff-*";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GitState {
    pub branch: String,
    /// Empty before the first commit.
    pub commit: String,
    pub unpushed: u32,
    pub uncommitted: Vec<String>,
}

/// The output of a git command; `None` if git is missing, fails or takes too long.
pub fn output(project: &Path, arguments: &[&str]) -> Option<String> {
    output_within(project, arguments, TIME_LIMIT)
}

/// For a command of the user's, which can wait longer than a hook.
pub fn patient_output(project: &Path, arguments: &[&str]) -> Option<String> {
    output_within(project, arguments, PATIENT_TIME_LIMIT)
}

fn output_within(project: &Path, arguments: &[&str], limit: Duration) -> Option<String> {
    let mut git = Command::new("git");
    git.current_dir(project)
        .env("GIT_OPTIONAL_LOCKS", "0")
        .args(["-c", "core.fsmonitor=false"])
        .args(arguments);
    let finished = process::run(&mut git, b"", limit).ok()?;
    finished.status.success().then_some(finished.stdout)
}

/// The worktree that holds `folder`.
pub fn top_level(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|ancestor| ancestor.join(".git").exists())
}

pub fn state(project: &Path) -> Option<GitState> {
    top_level(project)?;
    let status = output(project, &["status", "--porcelain=v2", "--branch", "--no-renames", "-z"])?;
    let mut state = GitState::default();
    for entry in redact(&status).split('\0') {
        let field = |place: usize| entry.splitn(place + 1, ' ').nth(place).unwrap_or_default();
        match entry.split(' ').take(2).collect::<Vec<_>>()[..] {
            ["#", "branch.head"] => state.branch = field(2).to_owned(),
            ["#", "branch.oid"] if field(2) != "(initial)" => {
                state.commit = text::head(field(2), 7).to_owned()
            }
            ["#", "branch.ab"] => state.unpushed = field(2).split(' ').next()?.parse().ok()?,
            ["1", _] => state.uncommitted.push(field(8).to_owned()),
            ["u", _] => state.uncommitted.push(field(10).to_owned()),
            ["?", _] => state.uncommitted.push(field(1).to_owned()),
            _ => {}
        }
    }
    Some(state)
}

/// The short hash of the commit that is checked out.
pub fn head(project: &Path) -> Option<String> {
    top_level(project)?;
    Some(
        text::head(patient_output(project, &["rev-parse", "--verify", "HEAD"])?.trim(), 7)
            .to_owned(),
    )
}

/// Short hashes with their subjects, the latest first. `selection` is for `git log`.
pub fn commits(project: &Path, selection: &[&str]) -> Vec<String> {
    let end_of_revisions: &[&str] = if selection.contains(&"--") { &[] } else { &["--"] };
    let log = output(
        project,
        &[&["log", "--no-show-signature", "--format=%h %s"], selection, end_of_revisions].concat(),
    );
    redact(&log.unwrap_or_default()).lines().map(|line| text::clip(line, 120)).collect()
}

/// Keeps the layers in `project` out of `git status` and `git add`.
pub fn hide_layers(project: &Path) -> Result<()> {
    let Some(repository) = common_dir(project) else {
        // `git init && git add -A` would otherwise commit them before any hook could step in.
        let ignore = project.join(".claude/.gitignore");
        let is_taken = ignore.symlink_metadata().is_ok();
        return if is_taken {
            Ok(())
        } else {
            store::replace(&ignore, b"auto-handoff-*\n/.gitignore\n")
        };
    };
    let info = repository.join("info");
    let exclude = info.join("exclude");
    let mut content = store::read(&exclude)?.unwrap_or_default();
    if String::from_utf8_lossy(&content).lines().any(|line| line.trim() == EXCLUDE_PATTERN) {
        return Ok(());
    }
    fs::create_dir_all(&info).with_context(|| format!("cannot create {}", info.display()))?;
    let separator = if content.is_empty() || content.ends_with(b"\n") { "" } else { "\n" };
    content.extend(format!("{separator}{EXCLUDE_PATTERN}\n").bytes());
    store::replace_users_file(&exclude, &content)
}

/// What `HEAD` says, which names the branch.
pub fn checked_out(project: &Path) -> Option<String> {
    Some(fs::read_to_string(own_dir(project)?.join("HEAD")).ok()?.trim().to_owned())
}

fn own_dir(project: &Path) -> Option<PathBuf> {
    let top = top_level(project)?;
    Some(match fs::read_to_string(top.join(".git")) {
        Ok(pointer) => top.join(pointer.strip_prefix("gitdir:")?.trim()),
        Err(_) => top.join(".git"),
    })
}

/// The folder that all worktrees share, found without the cost of starting git.
pub fn common_dir(project: &Path) -> Option<PathBuf> {
    let own = own_dir(project)?;
    let common = fs::read_to_string(own.join("commondir"))
        .map_or_else(|_| own.clone(), |path| own.join(path.trim()));
    common.join("HEAD").is_file().then_some(common)
}
