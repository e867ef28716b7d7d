//! Resumes a task: chooses it, brings it up to date from its Issue, and makes it active.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use handoff_base::{Timestamp, git, tr};
use serde::{Serialize, Serializer};

use super::{BoardCommands, backup};
use crate::active::Worker;
use crate::integrity::{Drift, Side};
use crate::question::DoneOrAsk;
use crate::remote::{Remote, Repository, Source};
use crate::table::Block;
use crate::view::{BoardSummary, TaskView};
use crate::workspace::Workspace;
use crate::{Task, records, workspace};

/// Says which task to take up. The default is the active one.
#[derive(Default)]
pub struct TaskSelection<'a> {
    pub task: Option<&'a str>,
    /// The task is rebuilt from this Issue, whatever its file says.
    pub issue: Option<u64>,
    pub side: Option<Side>,
    pub is_local: bool,
    /// Nobody is there to ask, so a file that disagrees with its checkpoint is shown as it is.
    pub is_unattended: bool,
    /// A session that has no task of its own gets this one, the task of the session that it
    /// resumes.
    pub inherited: Option<PathBuf>,
}

#[derive(Default)]
pub struct TakenUp {
    pub summary: BoardSummary,
    pub notices: Vec<String>,
    /// The task is `None` if none is open.
    pub task: Option<ResumedTask>,
}

pub struct ResumedTask {
    pub task: Task,
    pub source: Source,
    pub saved_at: Option<Timestamp>,
    /// The baseline is the commit of the task's checkpoint.
    pub baseline: Option<String>,
    pub is_in_git: bool,
    pub drift: Option<Drift>,
}

impl BoardCommands<'_> {
    pub fn has_task(&self, name: &str) -> bool {
        self.read().is_ok_and(|workspace| !workspace.named(name).is_empty())
    }

    /// In a fresh clone, the user's Issues are looked through even before they have allowed posts.
    pub fn take_up(
        &self,
        selection: &TaskSelection<'_>,
        is_fresh_clone: bool,
    ) -> Result<DoneOrAsk<TakenUp>> {
        let is_on = self.is_on()?;
        let may_fetch = self.may_wait && !selection.is_local && is_on;
        // Locking writes nothing in the project, so a clone that has no board yet may be opened
        // too.
        let may_have_tasks =
            workspace::exists_in(self.project) || Repository::of(self.env, self.project).is_some();
        let mut workspace =
            if is_on && may_have_tasks { self.open_offline() } else { self.read() }?;

        let mut name = selection.task.map(str::to_owned);
        let mut rebuilt = Vec::new();
        match selection.issue {
            Some(number) if may_fetch => {
                let mut remote = Remote::of(&workspace)?
                    .with_context(|| Remote::why_none(&workspace).unwrap_or_default())?;
                let path = remote.rebuild(&mut workspace, number, true)?.path;
                name = Some(path.clone());
                rebuilt.push(path);
            }
            Some(number) => {
                ensure!(
                    !workspace.named(&format!("#{number}")).is_empty(),
                    tr!(
                        self.language,
                        "no task here has Issue #{number}; `handoff resume '#{number}'` in a terminal fetches it",
                        "这里没有任务对应 Issue #{number}；在终端运行 `handoff resume '#{number}'` 可以取回"
                    )
                );
                name = Some(format!("#{number}"));
            }
            None if may_fetch => {
                let missing = missing_issues(&mut workspace, is_fresh_clone)?;
                rebuilt = backup::rebuild_lost(&mut workspace, &missing)?;
            }
            None => {}
        }

        let chosen = match name {
            Some(name) => match workspace.select(Some(&name))? {
                DoneOrAsk::Done(task) => Some(task),
                DoneOrAsk::Ask(question) => return Ok(DoneOrAsk::Ask(question)),
            },
            None => {
                let worker = Worker::calling(self.env).or_with(selection.inherited.as_deref());
                let own = workspace.own_task(&worker).filter(|task| !task.is_finished());
                own.cloned().or_else(|| saved_last(&workspace, &rebuilt))
            }
        };
        let Some(mut task) = chosen else { return Ok(taken_up(workspace, None)) };
        let disagrees = is_on && workspace.find_disagreement(&task).is_some();
        let is_left_open = disagrees && selection.is_unattended;
        if is_left_open {
            workspace.notices.push(tr!(
                self.language,
                "The task's file disagrees with its checkpoint. This is the file; `handoff resume` asks which holds.",
                "任务文件与检查点不一致。以下是文件的内容；`handoff resume` 会询问以哪个为准。"
            ));
        } else if disagrees {
            if let Some(question) = workspace.take_side(&mut task, selection.side)? {
                return Ok(DoneOrAsk::Ask(question));
            }
            workspace.save(&mut task, None, self.env.now, true)?;
        }

        let source = if rebuilt.contains(&task.path) {
            Source::Remote
        } else if may_fetch {
            backup::refresh(&mut workspace, &mut task)?
        } else {
            Source::Local
        };
        if source != Source::Local {
            self.settle_fetched(&mut workspace, &mut task)?;
        }
        if is_on && !is_left_open {
            workspace.make_active(&task)?;
        }
        if is_on {
            self.take(&mut workspace, &task);
        }
        let head = git::head(self.project);
        let resumed = ResumedTask {
            source,
            saved_at: workspace.saved_at(&task),
            baseline: workspace.baseline(&task),
            is_in_git: head.is_some(),
            drift: workspace.drift(&task, head.as_deref()),
            task,
        };
        Ok(taken_up(workspace, Some(resumed)))
    }

    /// The Issue may bring records that are new or closed here, or say that the task is finished.
    fn settle_fetched(&self, workspace: &mut Workspace<'_>, task: &mut Task) -> Result<()> {
        self.file_records(workspace, task, &task.clone());
        records::reflect(workspace);
        workspace.reload(task);
        self.archive_if_finished(workspace, task)
    }
}

fn taken_up(workspace: Workspace<'_>, task: Option<ResumedTask>) -> DoneOrAsk<TakenUp> {
    DoneOrAsk::Done(TakenUp {
        summary: BoardSummary::of(&workspace),
        notices: workspace.notices,
        task,
    })
}

/// Returns whichever was saved last, of the latest task and those that were just rebuilt.
fn saved_last(workspace: &Workspace<'_>, rebuilt: &[String]) -> Option<Task> {
    rebuilt
        .iter()
        .filter_map(|path| workspace.task(path))
        .filter(|task| !task.is_finished())
        .chain(workspace.latest())
        .max_by_key(|task| workspace.saved_at(task))
        .cloned()
}

/// Returns the Issues of rows without a file, and the user's own that this clone has not seen.
fn missing_issues(workspace: &mut Workspace<'_>, is_fresh_clone: bool) -> Result<Vec<u64>> {
    let rows = workspace.board.rows(Block::Open);
    let mut issues: Vec<u64> =
        rows.iter().filter(|row| row.is_to_rebuild()).filter_map(|row| row.issue).collect();
    let Some(mut remote) = backup::readable(workspace)? else { return Ok(issues) };
    let knows_nothing_yet = is_fresh_clone && workspace.tasks.is_empty();
    if remote.consent() != Some(true) && !knows_nothing_yet {
        return Ok(issues);
    }
    match remote.unknown_issues(workspace) {
        Ok(unknown) => {
            for number in unknown.into_iter().rev() {
                if !issues.contains(&number) {
                    issues.push(number);
                }
            }
        }
        Err(error) => workspace.notices.push(tr!(
            workspace.language,
            "GitHub was not asked for tasks: {error:#}.",
            "未能从 GitHub 查找任务：{error:#}。"
        )),
    }
    Ok(issues)
}

/// This gives the field `task` of `resume --json`.
impl Serialize for ResumedTask {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct WithSource {
            #[serde(flatten)]
            task: TaskView,
            source: Source,
        }
        WithSource { task: TaskView::of(&self.task, true), source: self.source }
            .serialize(serializer)
    }
}
