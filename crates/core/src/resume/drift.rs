//! What has happened in git since a state was saved.

use std::path::Path;

use serde::Serialize;

use crate::text::{Language, code_span};
use crate::{Timestamp, git, text, tr};

const MOST_COMMITS: usize = 8;

/// What a saved state knew of git.
pub struct Baseline<'a> {
    pub at: Timestamp,
    pub branch: Option<&'a str>,
    pub commit: Option<String>,
}

/// Its fields are those of `resume --json`.
#[derive(Serialize)]
pub struct Drift {
    branch: String,
    saved_branch: Option<String>,
    /// Set if the saved commit is not in this branch's history.
    missing_commit: Option<String>,
    new_commits: Vec<String>,
    uncommitted: usize,
    /// `None` if there is no remote to push to.
    unpushed: Option<usize>,
}

impl Drift {
    pub fn since(baseline: Baseline<'_>, project: &Path) -> Option<Self> {
        let now = git::state(project)?;
        let is_ancestor = |commit: &String| {
            git::output(project, &["merge-base", "--is-ancestor", commit, "HEAD"]).is_some()
        };
        let (range, missing_commit) = match baseline.commit {
            Some(commit) if is_ancestor(&commit) => (format!("{commit}..HEAD"), None),
            missing => (format!("--max-age={}", baseline.at), missing),
        };
        let has_remote =
            git::output(project, &["remote"]).is_some_and(|remotes| !remotes.is_empty());
        let unpushed = has_remote
            .then(|| git::output(project, &["rev-list", "--count", "HEAD", "--not", "--remotes"]))
            .flatten();
        Some(Self {
            saved_branch: baseline.branch.map(|branch| text::clip(branch, 120)),
            missing_commit,
            new_commits: git::commits(project, &[&range]),
            uncommitted: now
                .uncommitted
                .iter()
                .filter(|path| !path.starts_with(".claude/"))
                .count(),
            unpushed: unpushed.and_then(|count| count.trim().parse().ok()),
            branch: now.branch,
        })
    }

    pub fn lines(&self, language: Language) -> Vec<String> {
        let (branch, count, uncommitted) =
            (code_span(&text::clip(&self.branch, 120)), self.new_commits.len(), self.uncommitted);
        let mut lines = vec![match self
            .saved_branch
            .as_ref()
            .filter(|saved| **saved != self.branch)
            .map(|saved| code_span(saved))
        {
            Some(saved) => tr!(
                language,
                "- The branch differs: it was {saved}, and is now {branch}.",
                "- 分支不一致：当时是 {saved}，现在是 {branch}。"
            ),
            None => tr!(language, "- On branch {branch}.", "- 当前分支 {branch}。"),
        }];
        lines.extend(self.missing_commit.iter().map(|commit| {
            tr!(
                language,
                "- Its commit, {commit}, is not in this branch's history.",
                "- 当时的提交 {commit} 不在当前分支的历史中。"
            )
        }));
        lines.push(match count {
            0 => tr!(language, "- No new commits.", "- 没有新提交。"),
            _ => tr!(
                language,
                "- New commits ({count}), the latest first:",
                "- 新提交（{count} 个，由近及远）："
            ),
        });
        lines.extend(
            self.new_commits.iter().take(MOST_COMMITS).map(|commit| format!("  - {commit}")),
        );
        lines.push(match self.unpushed {
            Some(unpushed) => tr!(
                language,
                "- Uncommitted paths: {uncommitted}. Unpushed commits: {unpushed}.",
                "- 未提交路径：{uncommitted}。未推送提交：{unpushed}。"
            ),
            None => tr!(
                language,
                "- Uncommitted paths: {uncommitted}. There is no remote.",
                "- 未提交路径：{uncommitted}。没有远程仓库。"
            ),
        });
        lines
    }
}
