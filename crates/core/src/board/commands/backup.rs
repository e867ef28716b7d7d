//! Whether a task goes to GitHub or comes from there, and the user's say in that.

use anyhow::Result;

use crate::internal::board::desk::Desk;
use crate::internal::board::remote::{Remote, Source};
use crate::internal::board::{Choice, Question, Task, records};
use crate::{text, tr};

/// Each takes several requests, and GitHub limits their rate.
const MOST_REBUILT: usize = 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Backup {
    pub is_local: bool,
    /// The user's answer for this repository, if they give it now.
    pub consent: Option<bool>,
    pub replaces_issue: bool,
    pub closes: bool,
}

#[derive(Default)]
pub(crate) struct Sent {
    /// Set if the Issue there is up to date.
    pub repository: Option<String>,
    pub question: Option<Question>,
}

pub(crate) fn send(desk: &mut Desk<'_>, task: &mut Task, backup: Backup) -> Result<Sent> {
    let (language, is_asked_for) =
        (desk.language, backup.consent == Some(true) || backup.replaces_issue || backup.closes);
    let Some(mut remote) = Remote::of(desk)?.filter(|_| !backup.is_local) else {
        desk.notices.extend(is_asked_for.then(|| tr!(language, "Nothing was sent, since the origin is not on GitHub; GH_REPO can name a repository.", "未发送：origin 不在 GitHub 上；可用 GH_REPO 指定仓库。")));
        return Ok(Sent::default());
    };
    backup.consent.into_iter().try_for_each(|is_given| remote.set_consent(is_given))?;
    let (repository, is_open) = (remote.repository().to_string(), desk.task(&task.path).is_some());
    if remote.consent().is_none() && is_open {
        return Ok(Sent {
            repository: None,
            question: Some(consent_question(&remote, task, desk)),
        });
    }
    if remote.consent() != Some(true) {
        desk.notices.extend(is_asked_for.then(|| tr!(language, "Nothing was sent: `handoff task checkpoint --github on` allows posts to {repository}.", "未发送：用 `handoff task checkpoint --github on` 允许发布到 {repository}。")));
        return Ok(Sent::default());
    }
    // A task that ends without ever having had an Issue needs none.
    if !is_open && task.issue().is_none() {
        return Ok(Sent::default());
    }
    if let Some(Err(error)) = backup.replaces_issue.then(|| remote.replace_issue(desk, task)) {
        desk.notices.push(tr!(
            language,
            "No new Issue was made: {error:#}.",
            "未能创建新的 Issue：{error:#}。"
        ));
        return Ok(Sent::default());
    }
    let is_sent = remote.send(desk, task, backup.closes)?;
    records::file(desk, task, &task.clone());
    Ok(Sent { repository: is_sent.then_some(repository), question: None })
}

fn consent_question(remote: &Remote<'_>, task: &Task, desk: &Desk<'_>) -> Question {
    let (language, repository, preview) =
        (desk.language, remote.repository(), text::block_quote(&remote.preview(task)));
    Question {
        text: tr!(
            language,
            "Nothing has been sent to GitHub. Back this project's tasks up as Issues of {repository}? Anyone who can see that repository can read them. This would be sent now:\n{preview}",
            "尚未向 GitHub 发送任何内容。要把本项目的任务备份为 {repository} 的 Issue 吗？能看到该仓库的人都能读到。现在会发送：\n{preview}"
        ),
        choices: vec![
            Choice::new(
                &["--github", "on"],
                tr!(language, "Send this, and each later checkpoint", "发送，以后每次存档也发送"),
            ),
            Choice::new(
                &["--github", "off"],
                tr!(language, "Keep tasks local, and do not ask again", "只存本地，不再询问"),
            ),
        ],
    }
}

/// Reading needs no consent, but stops once the user has said no.
pub(crate) fn readable<'a>(desk: &Desk<'a>) -> Result<Option<Remote<'a>>> {
    Ok(Remote::of(desk)?.filter(|remote| remote.consent() != Some(false)))
}

/// Returns the paths of those that were rebuilt. A failure is told, and ends the attempt if GitHub is out of reach.
pub(crate) fn rebuild_lost(desk: &mut Desk<'_>, issues: &[u64]) -> Result<Vec<String>> {
    let Some(mut remote) = (if issues.is_empty() { None } else { readable(desk)? }) else {
        return Ok(Vec::new());
    };
    let mut rebuilt = Vec::new();
    for number in issues.iter().take(MOST_REBUILT) {
        match remote.rebuild(desk, *number, false) {
            Ok(task) => {
                let path = task.shown_path();
                desk.notices.push(tr!(
                    desk.language,
                    "Rebuilt {path} from Issue #{number}.",
                    "已从 Issue #{number} 重建 {path}。"
                ));
                rebuilt.push(task.path);
            }
            Err(error) => {
                desk.notices.push(tr!(
                    desk.language,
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

/// Hot or warm. If the Issue cannot be read, the file is used and the cause is told.
pub(crate) fn refresh(desk: &mut Desk<'_>, task: &mut Task) -> Result<Source> {
    let Some((mut remote, number)) = readable(desk)?.zip(task.issue()) else {
        return Ok(Source::Local);
    };
    Ok(remote.update(desk, task, number).unwrap_or_else(|error| {
        desk.notices.push(tr!(
            desk.language,
            "Issue #{number} was not read, and may be newer: {error:#}.",
            "未能读取 Issue #{number}，它可能更新：{error:#}。"
        ));
        Source::Local
    }))
}
