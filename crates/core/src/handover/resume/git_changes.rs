//! Finds and words what has happened in git since a state was saved.

use std::path::Path;

use handoff_base::text::{Language, code_span};
use handoff_base::{Timestamp, git, text, tr};
use serde::Serialize;

const MAX_COMMITS: usize = 8;

/// This is `git` in `resume --json`.
#[derive(Serialize)]
pub struct GitChanges {
    branch: String,
    /// This commit is checked out. It is empty before the first commit.
    #[serde(skip)]
    commit: String,
    saved_branch: Option<String>,
    /// The saved commit is given here if it is not in this branch's history.
    pub(super) missing_commit: Option<String>,
    new_commits: Vec<String>,
    uncommitted: usize,
    /// This is `None` if there is no remote to push to.
    unpushed: Option<usize>,
}

/// Compares git with what a state knew of it. Returns `None` outside a repository.
pub fn since(
    saved_at: Timestamp,
    branch: Option<&str>,
    commit: Option<String>,
    project: &Path,
) -> Option<GitChanges> {
    let now = git::state(project)?;
    let is_ancestor = |commit: &String| {
        git::output(project, &["merge-base", "--is-ancestor", commit, "HEAD"]).is_some()
    };
    let (range, missing_commit) = match commit {
        Some(commit) if is_ancestor(&commit) => (format!("{commit}..HEAD"), None),
        missing => (format!("--max-age={saved_at}"), missing),
    };
    Some(GitChanges {
        saved_branch: branch.map(|branch| text::clip(branch, 120)),
        missing_commit,
        new_commits: git::commits(project, &[&range]),
        uncommitted: now.uncommitted.iter().filter(|path| !path.starts_with(".claude/")).count(),
        unpushed: count_unpushed(project),
        branch: now.branch,
        commit: now.commit,
    })
}

fn count_unpushed(project: &Path) -> Option<usize> {
    if git::output(project, &["remote"])?.is_empty() {
        return None;
    }
    let count = git::output(project, &["rev-list", "--count", "HEAD", "--not", "--remotes"])?;
    count.trim().parse().ok()
}

impl GitChanges {
    pub(super) fn lines(&self, language: Language) -> Vec<String> {
        let branch = code_span(&text::clip(&self.branch, 120));
        let commit = &self.commit;
        let mut lines = vec![match &self.saved_branch {
            Some(saved) if *saved != self.branch => {
                let saved = code_span(saved);
                tr!(
                    language,
                    "- The branch differs: it was {saved}, and is now {branch}.",
                    "- 分支不一致：当时是 {saved}，现在是 {branch}。"
                )
            }
            _ if commit.is_empty() => {
                tr!(language, "- On branch {branch}.", "- 当前分支 {branch}。")
            }
            _ => tr!(
                language,
                "- On branch {branch}, at {commit}.",
                "- 当前分支 {branch}，位于 {commit}。"
            ),
        }];
        if let Some(commit) = &self.missing_commit {
            lines.push(tr!(
                language,
                "- Its commit, {commit}, is not in this branch's history.",
                "- 当时的提交 {commit} 不在当前分支的历史中。"
            ));
        }
        lines.push(match self.new_commits.len() {
            0 => tr!(language, "- No new commits.", "- 没有新提交。"),
            count => tr!(
                language,
                "- New commits ({count}), the latest first:",
                "- 新提交（{count} 个，由近及远）："
            ),
        });
        lines.extend(self.new_commits.iter().take(MAX_COMMITS).map(|it| format!("  - {it}")));
        let uncommitted = self.uncommitted;
        lines.push(match self.unpushed {
            Some(unpushed) => tr!(
                language,
                "- Uncommitted paths: {uncommitted}. Unpushed commits: {unpushed}.",
                "- {uncommitted} 个文件有未提交的改动，{unpushed} 个提交尚未推送。"
            ),
            None => tr!(
                language,
                "- Uncommitted paths: {uncommitted}. There is no remote.",
                "- {uncommitted} 个文件有未提交的改动。没有远程仓库。"
            ),
        });
        lines
    }
}
