//! Decides whether a task goes to GitHub or comes from there, and asks for the user's consent.

use anyhow::Result;
use handoff_base::{text, tr};
use handoff_session::queued_commands;

use super::BoardCommands;
use crate::Task;
use crate::question::Question;
use crate::remote::{Remote, Source};
use crate::workspace::Workspace;

/// Each rebuilt task takes several requests, and GitHub limits their rate.
const MAX_REBUILT: usize = 10;

/// Says what a checkpoint does with the task's Issue.
#[derive(Clone, Copy, Debug, Default)]
pub struct BackupOptions {
    pub is_local: bool,
    /// This is the user's answer for this repository, if they give it now.
    pub consent: Option<bool>,
    pub replaces_issue: bool,
    pub closes: bool,
}

#[derive(Default)]
pub(super) struct Sent {
    /// The repository is set if the Issue there is up to date.
    pub repository: Option<String>,
    pub question: Option<Question>,
}

impl Sent {
    fn asking(remote: &Remote<'_>, task: &Task) -> Self {
        let question = Question::MayPost {
            repository: remote.current_repository().to_string(),
            preview: remote.preview(task),
            has_more_readers: remote.has_more_readers,
        };
        Self { repository: None, question: Some(question) }
    }
}

impl BoardCommands<'_> {
    /// Returns whether the user has allowed this repository's tasks to be posted. GitHub is not
    /// asked.
    pub fn may_post(&self) -> Result<bool> {
        Ok(Remote::of(&self.read()?)?.is_some_and(|remote| remote.consent() == Some(true)))
    }

    pub(super) fn send(
        &self,
        workspace: &mut Workspace<'_>,
        task: &mut Task,
        backup: BackupOptions,
    ) -> Result<Sent> {
        let language = self.language;
        let nothing_sent =
            |cause: String| tr!(language, "Nothing was sent: {cause}.", "未发送：{cause}。");
        let is_asked_for = backup.consent == Some(true) || backup.replaces_issue || backup.closes;
        if backup.is_local {
            return Ok(Sent::default());
        }
        let Some(mut remote) = Remote::of(workspace)? else {
            // A task that has an Issue is expected to reach it.
            if is_asked_for || task.issue().is_some() {
                workspace.notices.extend(Remote::why_none(workspace).map(nothing_sent));
            }
            return Ok(Sent::default());
        };
        if let Some(is_given) = backup.consent {
            remote.set_consent(is_given)?;
        }
        let repository = remote.repository().to_string();
        let is_open = workspace.task(&task.path).is_some();
        if remote.consent().is_none() && is_open {
            return Ok(Sent::asking(&remote, task));
        }
        if remote.consent() != Some(true) {
            if is_asked_for {
                workspace.notices.push(tr!(
                    language,
                    "Nothing was sent: `handoff task checkpoint --github on` allows posts to {repository}.",
                    "未发送：用 `handoff task checkpoint --github on` 允许发布到 {repository}。"
                ));
            }
            return Ok(Sent::default());
        }
        // A task that ends without ever having had an Issue needs none.
        if !is_open && task.issue().is_none() {
            return Ok(Sent::default());
        }
        if workspace.is_home_read_only {
            workspace.notices.push(nothing_sent(queued_commands::what_to_allow(self.env)));
            return Ok(Sent::default());
        }
        if backup.replaces_issue
            && let Err(error) = remote.replace_issue(workspace, task)
        {
            workspace.notices.push(tr!(
                language,
                "No new Issue was made: {error:#}.",
                "未能创建新的 Issue：{error:#}。"
            ));
            return Ok(Sent::default());
        }
        let is_sent = remote.send(workspace, task, backup.closes)?;
        if remote.has_more_readers && is_open {
            return Ok(Sent::asking(&remote, task));
        }
        // Sending also takes in what others have added to the Issue.
        self.file_records(workspace, task, &task.clone());
        let repository = is_sent.then(|| remote.current_repository().to_string());
        Ok(Sent { repository, question: None })
    }
}

/// Reading needs no consent, but stops once the user has said no.
pub(super) fn readable<'a>(workspace: &Workspace<'a>) -> Result<Option<Remote<'a>>> {
    Ok(Remote::of(workspace)?.filter(|remote| remote.consent() != Some(false)))
}

/// Rebuilds tasks from their Issues, and returns their paths. A failure becomes a notice, and ends
/// the attempt if GitHub is out of reach.
pub(super) fn rebuild_lost(workspace: &mut Workspace<'_>, issues: &[u64]) -> Result<Vec<String>> {
    if issues.is_empty() {
        return Ok(Vec::new());
    }
    let Some(mut remote) = readable(workspace)? else { return Ok(Vec::new()) };
    let (issues, left) = issues.split_at(issues.len().min(MAX_REBUILT));
    if !left.is_empty() {
        let left: Vec<String> = left.iter().map(|number| format!("#{number}")).collect();
        let left = text::clip(&left.join(" "), 400);
        workspace.notices.push(tr!(
            workspace.language,
            "More tasks are on GitHub: {left}. `handoff resume '#NUMBER'` fetches one.",
            "GitHub 上还有其他任务：{left}。用 `handoff resume '#编号'` 获取。"
        ));
    }
    let mut rebuilt = Vec::new();
    for number in issues {
        match remote.rebuild(workspace, *number, false) {
            Ok(task) => {
                let path = task.shown_path();
                workspace.notices.push(tr!(
                    workspace.language,
                    "Rebuilt {path} from Issue #{number}.",
                    "已从 Issue #{number} 重建 {path}。"
                ));
                rebuilt.push(task.path);
            }
            Err(error) => {
                workspace.notices.push(tr!(
                    workspace.language,
                    "#{number} was not rebuilt: {error:#}.",
                    "#{number} 未能重建：{error:#}。"
                ));
                if Remote::is_outage(&error) {
                    break;
                }
            }
        }
    }
    Ok(rebuilt)
}

/// Brings in what the task's Issue has. If that cannot be read, the file is used and a notice says
/// why.
pub(super) fn refresh(workspace: &mut Workspace<'_>, task: &mut Task) -> Result<Source> {
    let Some(number) = task.issue() else { return Ok(Source::Local) };
    let Some(mut remote) = readable(workspace)? else { return Ok(Source::Local) };
    Ok(remote.update(workspace, task, number).unwrap_or_else(|error| {
        workspace.notices.push(tr!(
            workspace.language,
            "Issue #{number} was not read, and may be newer: {error:#}.",
            "未能读取 Issue #{number}，它可能更新：{error:#}。"
        ));
        Source::Local
    }))
}
