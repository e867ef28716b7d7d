//! [`Remote`] backs tasks up in GitHub Issues, and takes them from there. The local save always
//! comes first.
//!
//! `gh` makes the requests, `body` and `comment` write what is sent, `contents` reads the task in
//! an Issue, and `reconcile` merges that with the task's file.

mod body;
mod comment;
mod consent;
mod contents;
mod gh;
mod layout;
mod markdown;
mod reconcile;
mod report;
mod repository;
mod state;
mod trust;

use anyhow::{Result, bail, ensure};
use handoff_base::outbound::Allowed;
use handoff_base::redact::redact;
use handoff_base::{Environment, text, tr, tr_error};
use serde_json::json;

use self::body::{Body, FiveLines, MAX_BYTES, Snapshot};
use self::contents::IssueContents;
use self::gh::{Client, Locked, Outage};
use self::layout::OtherText;
use self::reconcile::take_in;
pub use self::repository::Repository;
pub(super) use self::state::unbind_issue;
use self::state::{RepositoryState, Unsent};
use crate::Task;
use crate::workspace::Workspace;

pub struct Remote<'a> {
    env: &'a Environment,
    client: Client<'a>,
    state: RepositoryState,
    /// This is true if the user has said yes in this very command, to the repository as it is now.
    is_consent_fresh: bool,
    /// This is true once the repository was found to be one that the consent covers.
    is_confirmed: bool,
    /// This is true if a post was held back because more people can read it than the consent
    /// covers.
    pub(super) has_more_readers: bool,
}

/// Says where a resumed task came from.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Local,
    Remote,
    Both,
}

impl<'a> Remote<'a> {
    /// Returns `None` if the project is not on GitHub.
    pub fn of(workspace: &Workspace<'a>) -> Result<Option<Self>> {
        let Some(repository) = Repository::of(workspace.env, workspace.project) else {
            return Ok(None);
        };
        Ok(Some(Self {
            env: workspace.env,
            state: RepositoryState::load(workspace.env, &repository)?,
            client: Client::new(workspace.env, repository),
            is_consent_fresh: false,
            is_confirmed: false,
            has_more_readers: false,
        }))
    }

    /// Returns whether every other request would fail too.
    pub fn is_outage(error: &anyhow::Error) -> bool {
        error.is::<Outage>()
    }

    pub fn repository(&self) -> &Repository {
        &self.client.repository
    }

    /// Returns the repository under the name that it has today, if GitHub has been asked.
    pub(crate) fn current_repository(&self) -> Repository {
        let Repository { host, name } = self.repository().clone();
        let known = self.client.cached_info.as_ref().map(|found| found.full_name.to_lowercase());
        Repository { host, name: known.unwrap_or(name) }
    }

    /// Says why `of` gives `None`, and what to do about it.
    pub(crate) fn why_none(workspace: &Workspace<'_>) -> Option<String> {
        let cause = Repository::find(workspace.env, workspace.project).err()?;
        Some(cause.explain(workspace.language))
    }

    /// Returns whether tasks may be posted there, or `None` until the user has said.
    pub fn consent(&self) -> Option<bool> {
        self.state.consent
    }

    pub fn set_consent(&mut self, is_given: bool) -> Result<()> {
        let set = |state: &mut RepositoryState| {
            state.consent = Some(is_given);
            state.allowed = None;
        };
        set(&mut self.state);
        self.is_consent_fresh = is_given;
        RepositoryState::change(self.env, self.repository(), set)
    }

    /// Returns all that a first post of `task` would hold.
    pub fn preview(&self, task: &Task) -> String {
        let snapshot = Snapshot::of(task, self.env.now, MAX_BYTES);
        let comment = comment::write(&snapshot.task(), None, &[], "")
            .and_then(|text| Some(format!("\n\n{}", text.rsplit_once("\n\n")?.0)));
        let lines = FiveLines::of(&snapshot.task()).lines();
        format!("{lines}\n\n{}{}", snapshot.text.trim_end(), comment.unwrap_or_default())
    }

    /// Sends `task`, and then those that could not be sent before. What fails gets a notice, and is
    /// sent next time. Returns whether the Issue of `task` is up to date.
    pub fn send(
        &mut self,
        workspace: &mut Workspace<'_>,
        task: &mut Task,
        closes: bool,
    ) -> Result<bool> {
        let mut unsent = Unsent::load(workspace)?;
        let language = workspace.language;
        unsent.0.retain(|path, _| workspace.folder.has(path));
        *unsent.0.entry(task.path.clone()).or_default() |= closes;
        unsent.save(workspace)?;
        let mut queue: Vec<_> = unsent.0.clone().into_iter().collect();
        queue.sort_by_key(|(path, _)| *path != task.path);
        for (path, closes) in queue {
            let open = workspace.task(&path).cloned();
            let mut other = open.map_or_else(|| workspace.archived_task(&path), Ok)?;
            let own = if path == task.path { &mut *task } else { &mut other };
            match self.unless_rate_limited(|remote| remote.push(workspace, own, closes)) {
                Ok(()) => _ = unsent.0.remove(&path),
                Err(error) => {
                    let label = own.label();
                    workspace.notices.push(tr!(
                        language,
                        "{label} is saved here, but not on GitHub: {error:#}. The next checkpoint tries again.",
                        "{label} 已存到本地，但未同步到 GitHub：{error:#}。下次存档时会重试。"
                    ));
                    if Self::is_outage(&error) {
                        break;
                    }
                }
            }
        }
        unsent.save(workspace).map(|()| !unsent.0.contains_key(&task.path))
    }

    /// Brings in what the Issue has and `task` lacks.
    pub fn update(
        &mut self,
        workspace: &mut Workspace<'_>,
        task: &mut Task,
        number: u64,
    ) -> Result<Source> {
        self.unless_rate_limited(|remote| {
            let contents = remote.read(workspace, number, Some(task))?;
            take_in(workspace, task, &contents)
        })
    }

    /// Makes the task what its Issue says. A file that says something else is kept as a backup.
    pub fn rebuild(
        &mut self,
        workspace: &mut Workspace<'_>,
        number: u64,
        makes_active: bool,
    ) -> Result<Task> {
        let contents = self.unless_rate_limited(|remote| remote.read(workspace, number, None))?;
        reconcile::rebuild(workspace, &contents, makes_active)
    }

    /// Gives `task` another Issue than the one that it has.
    pub fn replace_issue(&mut self, workspace: &mut Workspace<'_>, task: &mut Task) -> Result<()> {
        self.unless_rate_limited(|remote| remote.open_issue(workspace, task)).map(drop)
    }

    /// Returns the user's open Issues that hold an unfinished task which this clone has never had,
    /// the latest last.
    pub fn unknown_issues(&mut self, workspace: &Workspace<'_>) -> Result<Vec<u64>> {
        let issues = self.unless_rate_limited(|remote| remote.client.own_issues())?;
        let archived = workspace.archived_tasks()?;
        let is_known = |number: u64| {
            workspace.tasks.iter().chain(&archived).any(|task| task.issue() == Some(number))
                || state::base(workspace, number).is_ok_and(|base| base.is_some())
        };
        let is_open_task =
            |text: &str| Snapshot::in_body(text).is_some_and(|sent| !sent.task().is_finished());
        let open = issues.iter().rev().filter(|issue| is_open_task(&issue.post.text()));
        Ok(open.map(|issue| issue.number).filter(|number| !is_known(*number)).collect())
    }

    /// Runs `work` unless a rate limit lasts, during which GitHub asks that nothing be sent.
    fn unless_rate_limited<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let until = self.state.rate_limited_until;
        if (1..=3_600).contains(&(until - self.env.now)) {
            bail!(Outage::RateLimited(until));
        }
        let outcome = work(self);
        if let Some(&Outage::RateLimited(until)) =
            outcome.as_ref().err().and_then(|error| error.downcast_ref())
        {
            self.state.rate_limited_until = until;
            RepositoryState::change(self.env, self.repository(), |state| {
                state.rate_limited_until = until
            })?;
        }
        outcome
    }

    /// Fetches an Issue. It also reads the workspace and `task` again, since the user may have
    /// edited them meanwhile.
    fn read(
        &mut self,
        workspace: &mut Workspace<'_>,
        number: u64,
        task: Option<&mut Task>,
    ) -> Result<IssueContents> {
        let issue = self.client.issue(number)?;
        self.ensure_same_repository()?;
        match task {
            Some(_) => self.ensure_same_issue(workspace, &issue)?,
            None => state::bind_issue(workspace, number, issue.post.id)?,
        }
        let mut comments = self.client.trusted_comments(&issue)?;
        workspace.read_again()?;
        if let Some(task) = task {
            workspace.reload(task);
        }
        if issue.state == "closed" {
            workspace.notices.push(tr!(
                workspace.language,
                "Issue #{number} is closed.",
                "Issue #{number} 已关闭。"
            ));
        }
        if !comments.unchecked_authors.is_empty() {
            comments.unchecked_authors.sort();
            comments.unchecked_authors.dedup();
            let authors = text::clip(&comments.unchecked_authors.join(", "), 200);
            workspace.notices.push(tr!(
                workspace.language,
                "Comments of {authors} on Issue #{number} were not taken: your login may not ask GitHub who is a collaborator. One with push access may.",
                "Issue #{number} 中 {authors} 的评论未被采纳：你的账号无权向 GitHub 查询协作者。有推送权限的账号可以查询。"
            ));
        }
        let clone = state::clone_id(workspace)?;
        IssueContents::of(&issue, comments.trusted, &clone, workspace.board.language)
    }

    /// Writes the task to its Issue. The comment goes first, because once the body is written,
    /// nothing would show that it is missing.
    fn push(&mut self, workspace: &mut Workspace<'_>, task: &mut Task, closes: bool) -> Result<()> {
        // A new consent is noted with its readers first, whatever fails later.
        if self.is_consent_fresh {
            self.ensure_may_post(workspace)?;
        }
        self.ensure_no_secret(task)?;
        let number = task.issue().map_or_else(|| self.open_issue(workspace, task), Ok)?;
        let base = state::base(workspace, number)?;
        let mut contents = self.read(workspace, number, Some(task))?;
        self.ensure_may_post(workspace)?;
        contents.keep_lines_of_other_task(task);
        take_in(workspace, task, &contents)?;
        let mut snapshot =
            Snapshot::of(task, workspace.saved_at(task).unwrap_or(self.env.now), contents.room());
        let told = base.filter(|base| !base.writes.is_empty()).map(|base| base.task());
        let clone = state::clone_id(workspace)?;
        let comment = comment::write(&snapshot.task(), told.as_ref(), &contents.comments, &clone);
        // A body that cannot be written must fail before the comment is posted.
        Body::write(&snapshot, &contents.other_text)?;
        // The author of a locked Issue may still edit its body, which has the whole task.
        let (posted, is_locked) = match comment.map(|text| self.client.comment(number, &text)) {
            Some(Err(error)) if error.is::<Locked>() => (None, true),
            posted => (posted.transpose()?, false),
        };
        snapshot.stated = contents.stated(posted.as_ref());
        snapshot.seen = contents.snapshot.seen;
        snapshot.writes = contents.snapshot.writes;
        let count = snapshot.writes.entry(clone).or_default();
        *count = count.saturating_add(1);
        snapshot.own_comment = posted.map(|post| post.id).unwrap_or_default();
        let body = Body::write(&snapshot, &contents.other_text)?;
        // Reading the comments and posting one takes long enough for a person to save an edit.
        ensure!(
            self.client.issue(number)?.post.exact_text() == contents.body,
            tr_error!("someone has just edited Issue #{number}", "有人刚刚编辑了 Issue #{number}")
        );
        let mut fields = json!({ "body": body });
        if closes {
            fields["state"] = "closed".into();
        }
        let written = self.client.update(number, fields)?;
        ensure!(
            Body::read(&written.post.text())?.snapshot.as_ref() == Some(&snapshot),
            tr_error!(
                "Issue #{number} did not take the new text, and may have moved; `handoff task checkpoint --issue new` makes another",
                "Issue #{number} 没有接受新的内容，可能已被转移；可用 `handoff task checkpoint --issue new` 另建一个"
            )
        );
        if is_locked {
            workspace.notices.push(tr!(
                workspace.language,
                "Issue #{number} is locked, so it got no comment. Its body has the whole task.",
                "Issue #{number} 已锁定，因此没有添加评论。正文中有完整的任务。"
            ));
        }
        if snapshot.is_partial {
            workspace.notices.push(tr!(
                workspace.language,
                "The task's file is too long for an Issue, which has only its goal, checkpoints and context.",
                "任务文件超出 Issue 的长度上限，Issue 中只有目标、Checkpoint 和当前上下文。"
            ));
        }
        state::save_base(workspace, number, &snapshot)
    }

    /// What is surely a secret is taken out on the way. What only may be one is for the user to
    /// judge.
    fn ensure_no_secret(&self, task: &Task) -> Result<()> {
        let snapshot = Snapshot::of(task, self.env.now, MAX_BYTES);
        Allowed::load(self.env)?.ensure_no_secret(&task.shown_path(), &snapshot.text)
    }

    /// Gives the task an Issue. It looks for one first, since an earlier try may have made it and
    /// lost the answer, and so may another clone.
    fn open_issue(&mut self, workspace: &mut Workspace<'_>, task: &mut Task) -> Result<u64> {
        self.ensure_no_secret(task)?;
        let snapshot =
            Snapshot::of(task, workspace.saved_at(task).unwrap_or(self.env.now), MAX_BYTES);
        let is_it =
            |text: &str| Snapshot::in_body(text).is_some_and(|sent| sent.path == snapshot.path);
        let is_later = |number: u64| task.issue().is_none_or(|replaced| number > replaced);
        let mut issues = self.client.own_issues()?.into_iter();
        let earlier = issues.find(|issue| is_later(issue.number) && is_it(&issue.post.text()));
        self.ensure_may_post(workspace)?;
        let title = text::clip(&markdown::without_references(&redact(task.title())), 250);
        let issue = match earlier {
            Some(issue) => issue,
            None => self.client.create(&title, &Body::write(&snapshot, &OtherText::default())?)?,
        };
        workspace.read_again()?;
        workspace.reload(task);
        task.file.set_issue(issue.number);
        workspace.save_anywhere(task, None, snapshot.at)?;
        state::bind_issue(workspace, issue.number, issue.post.id)?;
        Ok(issue.number)
    }
}

/// Queues an archived task. It has no later checkpoint of its own, so that of any other task
/// updates its Issue.
pub fn send_later(workspace: &Workspace<'_>, task: &Task) -> Result<()> {
    if workspace.is_home_read_only {
        return Ok(());
    }
    let mut unsent = Unsent::load(workspace)?;
    unsent.0.entry(task.path.clone()).or_default();
    unsent.save(workspace)
}

/// Stores a task that came with a clone before it is first changed, as the base of a later merge.
pub(super) fn keep_ancestor(workspace: &Workspace<'_>, task: &Task) -> Result<()> {
    let Some(number) = task.issue() else { return Ok(()) };
    if workspace.is_home_read_only || state::base(workspace, number)?.is_some() {
        return Ok(());
    }
    let at = workspace.saved_at(task).unwrap_or_default();
    state::save_base(workspace, number, &Snapshot::of(task, at, MAX_BYTES))
}
