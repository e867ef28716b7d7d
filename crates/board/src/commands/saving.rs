//! Implements `handoff task`, which makes, changes and saves a task as a [`TaskRequest`] says.

use anyhow::{Result, bail, ensure};
use handoff_base::redact::redact;
use handoff_base::{git, text, tr, tr_error};

use super::backup::Sent;
use super::receipt::{Action, Baseline, Receipt};
use super::{BackupOptions, BoardCommands};
use crate::active::Worker;
use crate::changes::{TaskChanges, storable};
use crate::integrity::Side;
use crate::question::{Answer, DoneOrAsk};
use crate::table::Block;
use crate::view::BoardSummary;
use crate::workspace::Workspace;
use crate::{Mark, Task, remote};

/// Says what to do to which task.
#[derive(Default)]
pub struct TaskRequest {
    pub task: Option<String>,
    pub changes: TaskChanges,
    pub side: Option<Side>,
    /// Each note is an analysis or an insight.
    pub notes: Vec<(Block, String)>,
}

/// Holds a task that has been changed and saved here, with the board still locked.
struct LocalSave<'a> {
    workspace: Workspace<'a>,
    board_before: BoardSummary,
    task: Task,
    notes: Vec<String>,
    is_in_git: bool,
}

impl TaskRequest {
    /// Takes in the user's answer, so that the request can be made again.
    pub fn answer(&mut self, answer: Answer) {
        match answer {
            Answer::Task(path) => self.task = Some(path),
            Answer::Side(side) => self.side = Some(side),
            // Consent is given in `BackupOptions`.
            Answer::MayPost(_) => {}
        }
    }
}

impl<'a> BoardCommands<'a> {
    pub fn new_task(&self, kind: &str, title: &str, request: &TaskRequest) -> Result<Receipt> {
        let (mut workspace, head) = self.with_head(|| self.open())?;
        let title = storable(title)?;
        ensure!(
            !title.is_empty(),
            tr!(
                self.language,
                "a task needs a title: `handoff task new TITLE`",
                "任务需要标题：`handoff task new 标题`"
            )
        );
        if let Some(same) = workspace.tasks.iter().find(|task| task.title() == title) {
            bail!(tr_error!(
                "{} has that title already; go on with `handoff task update`, or choose another",
                "{} 已经用了这个标题；请用 `handoff task update` 继续，或换一个标题",
                same.shown_path()
            ));
        }
        let board_before = BoardSummary::of(&workspace);
        let mut task = workspace.blank_task(&storable(kind)?, &title)?;
        let notes = self.apply(&mut workspace, &mut task, request, head.as_deref())?;
        let saved = LocalSave { workspace, board_before, task, notes, is_in_git: head.is_some() };
        self.finish(saved, Action::Created, Sent::default())
    }

    /// Changes the task, and leaves its baseline and its Issue as they are.
    pub fn update(&self, request: &TaskRequest) -> Result<DoneOrAsk<Receipt>> {
        let saved = match self.save(request, None)? {
            DoneOrAsk::Done(saved) => saved,
            DoneOrAsk::Ask(question) => return Ok(DoneOrAsk::Ask(question)),
        };
        self.finish(saved, Action::Updated, Sent::default()).map(DoneOrAsk::Done)
    }

    /// Saves the task at the present commit, and backs it up. A finished task is archived.
    pub fn checkpoint(
        &self,
        request: &TaskRequest,
        backup: BackupOptions,
    ) -> Result<DoneOrAsk<Receipt>> {
        let mut saved = match self.save(request, Some(backup))? {
            DoneOrAsk::Done(saved) => saved,
            DoneOrAsk::Ask(question) => return Ok(DoneOrAsk::Ask(question)),
        };
        self.archive_if_finished(&mut saved.workspace, &mut saved.task)?;
        let sent = self.send(&mut saved.workspace, &mut saved.task, backup)?;
        self.finish(saved, Action::Saved, sent).map(DoneOrAsk::Done)
    }

    /// `checkpoint` is `None` for a mere update, which does not move the baseline.
    fn save(
        &self,
        request: &TaskRequest,
        checkpoint: Option<BackupOptions>,
    ) -> Result<DoneOrAsk<LocalSave<'a>>> {
        let is_local = checkpoint.is_some_and(|backup| backup.is_local);
        let (mut workspace, head) =
            self.with_head(|| if is_local { self.open_offline() } else { self.open() })?;
        if let (Some(name), Some(Mark::NotStarted | Mark::InProgress | Mark::Paused)) =
            (&request.task, request.changes.status)
        {
            workspace.reopen(name)?;
        }
        let board_before = BoardSummary::of(&workspace);
        let mut task =
            match workspace.select_for(&Worker::calling(self.env), request.task.as_deref())? {
                DoneOrAsk::Done(task) => task,
                DoneOrAsk::Ask(question) => return Ok(DoneOrAsk::Ask(question)),
            };
        if let Some(question) = workspace.take_side(&mut task, request.side)? {
            return Ok(DoneOrAsk::Ask(question));
        }
        if let Some(drift) = workspace.drift(&task, head.as_deref()) {
            workspace.notices.push(drift.warning(self.language));
        }
        let baseline = if checkpoint.is_some() { head.as_deref() } else { None };
        let notes = self.apply(&mut workspace, &mut task, request, baseline)?;
        let is_in_git = head.is_some();
        Ok(DoneOrAsk::Done(LocalSave { workspace, board_before, task, notes, is_in_git }))
    }

    /// Changes the task and writes it. Returns the paths of the notes that were written too.
    fn apply(
        &self,
        workspace: &mut Workspace<'_>,
        task: &mut Task,
        request: &TaskRequest,
        baseline: Option<&str>,
    ) -> Result<Vec<String>> {
        let before = task.clone();
        request.changes.apply(task)?;
        for (_, note) in &request.notes {
            ensure!(
                !text::says_nothing(note),
                tr!(self.language, "an analysis or insight needs its text", "分析或心得需要有内容")
            );
        }
        if request.changes.next.is_none() && may_have_outdated_next_action(&before, task) {
            workspace.notices.push(tr!(
                self.language,
                "The next action is as it was. If that is done too, give --next.",
                "下一步没有变；如果它也已完成，请用 --next 更新。"
            ));
        }
        if let Some(number) = request.changes.issue {
            remote::unbind_issue(workspace, number)?;
        }
        workspace.save(task, baseline, self.env.now, true)?;
        self.take(workspace, task);
        self.file_records(workspace, task, &before);
        let mut paths = Vec::new();
        for (block, note) in &request.notes {
            paths.push(workspace.add_note(*block, &redact(note))?);
        }
        Ok(paths)
    }

    /// Reads back what was written and looks at git again, so that the receipt says what is so.
    fn finish(&self, saved: LocalSave<'_>, action: Action, sent: Sent) -> Result<Receipt> {
        let LocalSave { mut workspace, board_before, mut task, notes, is_in_git } = saved;
        // The Issue may have said that another clone finished it.
        self.archive_if_finished(&mut workspace, &mut task)?;
        let is_on_disk = workspace.is_on_disk(&task);
        if !is_on_disk {
            let path = task.shown_path();
            workspace.notices.push(tr!(
                self.language,
                "{path} or its checkpoint was changed during the save; check it, and save again.",
                "{path} 或其 checkpoint 在存档期间被改动；请检查后重新存档。"
            ));
        }
        let commit = if is_in_git { workspace.baseline(&task) } else { None };
        let baseline = commit.map(|commit| {
            let head = git::head(self.project);
            Baseline { commit, has_drifted: workspace.drift(&task, head.as_deref()).is_some() }
        });
        Ok(Receipt {
            action: if task.is_finished() { Action::Archived } else { action },
            task,
            board_before,
            notes,
            notices: workspace.notices,
            is_on_disk,
            baseline,
            repository: sent.repository,
            question: sent.question,
        })
    }
}

/// Returns whether a step was finished while the stated next action stayed the same.
fn may_have_outdated_next_action(before: &Task, after: &Task) -> bool {
    let has_finished_a_step = after.file.done_steps().count() > before.file.done_steps().count();
    has_finished_a_step && after.file.next().is_some() && after.file.next() == before.file.next()
}
