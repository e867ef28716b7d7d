//! Checks that the user's consent still holds: that a name means the repository and the readers
//! that they allowed posts to, and that a number means the same Issue.

use anyhow::{Result, bail, ensure};
use handoff_base::{tr, tr_error};

use super::Remote;
use super::gh::{Audience, Issue, RepositoryInfo};
use super::state::{self, RepositoryState};
use crate::workspace::Workspace;

impl Remote<'_> {
    /// After a rename, anyone who may make a repository there can take the old name.
    pub(super) fn ensure_same_repository(&mut self) -> Result<()> {
        let Some(RepositoryInfo { id, .. }) = self.state.allowed else { return Ok(()) };
        let is_same = self.client.info()?.is_none_or(|found| found.id == id);
        ensure!(
            is_same,
            tr_error!(
                "{} is now another repository than the one that you allowed posts to; correct the remote with `git remote set-url`, or allow this one with `handoff task checkpoint --github on --issue new`",
                "{} 已不是你当初允许发布的那个仓库；请用 `git remote set-url` 改正远程地址，或用 `handoff task checkpoint --github on --issue new` 允许发布到这个仓库",
                self.repository()
            )
        );
        Ok(())
    }

    /// Consent follows a new name. It does not follow to a new owner, who decides who may read, nor
    /// to more readers.
    pub(super) fn ensure_may_post(&mut self, workspace: &mut Workspace<'_>) -> Result<()> {
        if self.is_confirmed {
            return Ok(());
        }
        self.ensure_same_repository()?;
        let Some(found) = self.client.info()? else {
            bail!(tr_error!(
                "{} does not exist, or your login may not see it; check with `gh auth status`",
                "{} 不存在，或你的账号无权查看；请用 `gh auth status` 检查",
                self.repository()
            ));
        };
        let old = self.repository().clone();
        let new = self.current_repository();
        if !self.is_consent_fresh {
            let allowed = self.state.allowed.as_ref().map_or(&old.name, |repo| &repo.full_name);
            ensure!(
                owner(allowed).eq_ignore_ascii_case(owner(&found.full_name)),
                tr_error!(
                    "{old} has moved to another owner, and is now {new}; `handoff task checkpoint --github on` allows posts there",
                    "{old} 已转给其他所有者，现在是 {new}；用 `handoff task checkpoint --github on` 允许发布到那里"
                )
            );
            ensure!(
                RepositoryState::load(self.env, &new)?.consent != Some(false),
                tr_error!(
                    "{old} is now {new}, for which you turned posts off; `handoff task checkpoint --github on` allows them",
                    "{old} 现在是 {new}，而你关闭了向它发布；用 `handoff task checkpoint --github on` 允许发布"
                )
            );
            let agreed = self.state.allowed.as_ref().map(RepositoryInfo::audience);
            if found.audience() > agreed.unwrap_or(Audience::Collaborators) {
                self.has_more_readers = true;
                let readers = match found.audience() {
                    Audience::Everyone => tr_error!("public", "是公开的"),
                    _ => tr_error!("open to its whole enterprise", "对整个企业开放"),
                };
                bail!(tr_error!(
                    "{new} is {readers}, which your consent is not known to cover; `handoff task checkpoint --github on` allows posts there",
                    "{new} {readers}，无法确定你之前的同意是否包括这种情况；用 `handoff task checkpoint --github on` 允许发布到那里"
                ));
            }
        }
        if new != old {
            workspace.notices.push(tr!(
                workspace.language,
                "{old} is now {new}, and the backup has followed it. `git remote set-url` gives git the new name.",
                "{old} 已更名为 {new}，备份已随之转移。可用 `git remote set-url` 更新 git 中的地址。"
            ));
        }
        self.is_confirmed = true;
        self.pin(found)
    }

    fn pin(&mut self, found: RepositoryInfo) -> Result<()> {
        if self.state.allowed.as_ref() == Some(&found) {
            return Ok(());
        }
        self.state.allowed = Some(found.clone());
        RepositoryState::change(self.env, self.repository(), |state| state.allowed = Some(found))
    }

    /// A task names its Issue only by number, which means another Issue once the remote has
    /// changed.
    pub(super) fn ensure_same_issue(&self, workspace: &Workspace<'_>, issue: &Issue) -> Result<()> {
        let number = issue.number;
        ensure!(
            state::issue_id(workspace, number)?.is_none_or(|id| id == issue.post.id),
            tr_error!(
                "Issue #{number} of {} is not the one that this task was backed up in, which is in another repository; `handoff task checkpoint --issue new` makes one here",
                "{} 的 Issue #{number} 不是备份这个任务的那一个，那个在别的仓库里；用 `handoff task checkpoint --issue new` 在这里新建一个",
                self.repository()
            )
        );
        state::bind_issue(workspace, number, issue.post.id)
    }
}

pub(super) fn owner(full_name: &str) -> &str {
    full_name.split('/').next().unwrap_or(full_name)
}
