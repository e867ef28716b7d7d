//! What has happened in git since a state was saved.

use std::path::Path;

use handoff_base::{Timestamp, git, text};

use crate::handover::wording::GitChanges;

/// What a saved state knew of git.
pub struct Baseline<'a> {
    pub at: Timestamp,
    pub branch: Option<&'a str>,
    pub commit: Option<String>,
}

/// `None` outside a repository.
pub fn since(baseline: Baseline<'_>, project: &Path) -> Option<GitChanges> {
    let now = git::state(project)?;
    let is_ancestor = |commit: &String| {
        git::output(project, &["merge-base", "--is-ancestor", commit, "HEAD"]).is_some()
    };
    let (range, missing_commit) = match baseline.commit {
        Some(commit) if is_ancestor(&commit) => (format!("{commit}..HEAD"), None),
        missing => (format!("--max-age={}", baseline.at), missing),
    };
    Some(GitChanges {
        saved_branch: baseline.branch.map(|branch| text::clip(branch, 120)),
        missing_commit,
        new_commits: git::commits(project, &[&range]),
        uncommitted: now.uncommitted.iter().filter(|path| !path.starts_with(".claude/")).count(),
        unpushed: count_unpushed(project),
        branch: now.branch,
        commit: now.commit,
    })
}

/// `None` if there is no remote to push to.
fn count_unpushed(project: &Path) -> Option<usize> {
    if git::output(project, &["remote"])?.is_empty() {
        return None;
    }
    git::output(project, &["rev-list", "--count", "HEAD", "--not", "--remotes"])?
        .trim()
        .parse()
        .ok()
}
