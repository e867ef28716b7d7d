//! Makes the three checks that each command starts with. `repair` compares the board with the
//! tasks' files, a [`Disagreement`] is a task that differs from its checkpoint, and [`Drift`] is
//! code that has left the checkpoint's commit.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, bail};
use handoff_base::text::{Language, time};
use handoff_base::{Timestamp, git, tr};

use crate::file::Field;
use crate::question::Question;
use crate::table::{Block, Row};
use crate::workspace::Workspace;
use crate::{FOLDER, FOOTER_PRECISION_SECONDS, Mark, Task, table};

const SHOWN_COMMITS: usize = 5;

/// Says which to believe when a task's file and its checkpoint disagree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    File,
    Checkpoint,
    /// Neither is believed, and the user edits the file first.
    Manual,
}

/// A task's file and its checkpoint were saved at different times, and say different things.
#[derive(Debug)]
pub struct Disagreement {
    /// A receipt names the task by this label.
    pub label: String,
    pub file: SavedProgress,
    pub checkpoint: SavedProgress,
}

/// Says how far a task had come when it was saved.
#[derive(Debug)]
pub struct SavedProgress {
    pub at: Timestamp,
    /// These are the ids of the steps that were done, in order.
    pub done: Vec<String>,
    pub next: Option<String>,
}

/// Says how the code has moved since a task's checkpoint.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Drift {
    pub baseline: String,
    /// The count is `None` if this clone lacks the baseline commit.
    pub changed_files: Option<usize>,
    pub commits: Vec<String>,
}

impl Workspace<'_> {
    /// Makes the first check: brings the rows in line with the files, without asking anything.
    pub fn repair(&mut self) -> Result<()> {
        let before = self.board.text();
        let language = self.language;
        self.set_copies_aside()?;
        let rows = self.board.rows(Block::Open);
        let pairs = table::pair(&rows, &self.tasks);
        let mut lost = Vec::new();
        for (row, task) in rows.iter().zip(&pairs) {
            if let Some(task) = task {
                self.repair_row(row, *task)?;
            } else if self.unreadable.is_empty()
                || row.path.as_ref().is_some_and(|path| !self.unreadable.contains(path))
            {
                lost.push(row.clone());
            }
        }
        self.repair_lost_rows(&lost)?;
        for path in self.list_unpaired_tasks(&pairs) {
            self.notices.push(tr!(
                language,
                "Added {path} to the board.",
                "已把 {path} 加入看板。"
            ));
        }
        if self.board.text() == before { Ok(()) } else { self.write_lists() }
    }

    /// Gives a row to each task that has none, and returns the paths of those tasks.
    pub(crate) fn list_unpaired_tasks(&mut self, pairs: &[Option<usize>]) -> Vec<String> {
        let listed: HashSet<&usize> = pairs.iter().flatten().collect();
        let unlisted = (0..self.tasks.len()).filter(|index| !listed.contains(index));
        let unlisted: Vec<&Task> = unlisted.map(|index| &self.tasks[index]).collect();
        self.board.add_open_tasks(&unlisted, self.env.now);
        unlisted.into_iter().map(Task::shown_path).collect()
    }

    /// Of two files with one name and title, the one that records the earlier time becomes a
    /// backup.
    fn set_copies_aside(&mut self) -> Result<()> {
        let is_superseded = |task: &&Task| {
            let is_later = |other: &Task| other.file.updated() > task.file.updated();
            task.file.updated().is_some()
                && self.tasks.iter().any(|other| {
                    other.name() == task.name() && other.title() == task.title() && is_later(other)
                })
        };
        let has_subfolders = self.tasks.iter().any(|task| task.path.matches('/').count() > 1);
        let older: Vec<Task> = self
            .tasks
            .iter()
            .filter(|task| has_subfolders && is_superseded(task))
            .cloned()
            .collect();
        for task in older {
            let backup = self.folder.unused(&task.path, "bak");
            self.folder.rename(&task.path, &backup)?;
            self.tasks.retain(|other| other.path != task.path);
            self.notices.push(tr!(
                self.language,
                "Kept an older copy of a task as {FOLDER}/{backup}.",
                "较旧的同名任务已保留为 {FOLDER}/{backup}。"
            ));
        }
        Ok(())
    }

    /// Where row and file name different next actions, the one that has changed since the
    /// checkpoint wins, or else the one with the later date. With neither sign, the row may only be
    /// shorter, and both stay.
    fn repair_row(&mut self, row: &Row, index: usize) -> Result<()> {
        let task = &self.tasks[index];
        let language = self.language;
        if row.is_to_rebuild() {
            self.board.set_status(row, &task.status);
        }
        let Some(next) = &task.next_action() else { return Ok(()) };
        if row.next.is_empty() || *next == row.next {
            return Ok(());
        }
        let saved = self.checkpoints.of(task).unwrap_or_default();
        let updated = task.file.updated();
        let has_changed = |was: Option<String>, is: &String| was.map(|was| was != *is);
        let changes =
            has_changed(saved.next_on_board, &row.next).zip(has_changed(saved.next_action, next));
        let days = updated.and_then(|updated| row.day_near(updated).zip(time::date(updated)));
        let is_row_later = days
            .filter(|(of_row, of_file)| of_row != of_file)
            .map(|(of_row, of_file)| of_row > of_file);
        let label = task.label();
        let does_row_win = match changes {
            Some((false, false)) => None,
            Some((of_row, of_file)) if of_row != of_file => Some(of_row),
            _ if task.file.next().is_some() => is_row_later,
            _ => None,
        };
        match does_row_win {
            Some(false) => {
                self.board.set_next(row, next, updated.unwrap_or(self.env.now));
                let old = &row.next;
                self.notices.push(tr!(
                    language,
                    "{label}: the board now has its file's next action, in place of \"{old}\".",
                    "{label}：看板已改用任务文件中的下一动作（原为“{old}”）。"
                ));
            }
            Some(true) => {
                let backup = self.back_up(task)?;
                let task = &mut self.tasks[index];
                task.file.set(Field::Next, &row.next);
                self.folder.write(&task.path, &task.file.sheet().text())?;
                self.notices.push(tr!(
                    language,
                    "{label}: its file now has the board's later next action. The old one is {backup}.",
                    "{label}：任务文件已改用看板上较新的下一动作，旧文件为 {backup}。"
                ));
            }
            None => {}
        }
        Ok(())
    }

    /// A row whose file is in the archive follows it there. Any other is marked.
    fn repair_lost_rows(&mut self, lost: &[Row]) -> Result<()> {
        let lost: Vec<Row> = lost.iter().filter(|row| !row.is_to_rebuild()).cloned().collect();
        if lost.is_empty() {
            return Ok(());
        }
        let language = self.language;
        let archived = self.archived_tasks()?;
        let pairs = table::pair(&lost, &archived);
        let mut moved = Vec::new();
        for (row, task) in lost.iter().zip(pairs) {
            let label = row.label();
            let is_it = |task: &&Task| {
                row.issue.is_some()
                    || row.path.as_ref().is_none_or(|path| path.ends_with(task.name()))
            };
            if let Some(task) = task.map(|task| &archived[task]).filter(is_it) {
                moved.push((row, task));
                self.notices.push(tr!(
                    language,
                    "{label} is in the archive, and its row has followed.",
                    "{label} 已在归档中，看板已同步。"
                ));
            } else {
                self.board.mark_to_rebuild(row);
                self.lost_issues.extend(row.issue);
                let status = &row.status;
                self.notices.push(tr!(
                    language,
                    "{label} ({status}) has no file, and is marked to rebuild.",
                    "{label}（{status}）没有任务文件，已标为待重建。"
                ));
            }
        }
        self.board.remove(&moved.iter().map(|(row, _)| *row).collect::<Vec<_>>());
        for (row, task) in moved {
            let is_cancelled = Mark::read(&row.status) == Some(Mark::Cancelled);
            let mark = if is_cancelled { Mark::Cancelled } else { Mark::Done };
            let task = Task { status: mark.symbol().to_owned(), ..task.clone() };
            self.list_archived(&task, task.file.updated().unwrap_or(self.env.now))?;
        }
        Ok(())
    }

    /// Makes the second check. Different times alone leave nothing to choose, and a file that was
    /// edited by hand keeps its time.
    pub(crate) fn find_disagreement(&self, task: &Task) -> Option<Disagreement> {
        let recorded = self.checkpoints.of(task)?;
        let done = task.file.done_steps().map(|step| step.id.clone()).collect();
        let file = SavedProgress::new(task.file.updated()?, done, task.next_action());
        let next = recorded.next_action.or(task.next_action());
        let checkpoint = SavedProgress::new(recorded.at?, recorded.completed?, next);
        let is_same_time = (file.at - checkpoint.at).abs() < FOOTER_PRECISION_SECONDS;
        let says_the_same = file.done == checkpoint.done && file.next == checkpoint.next;
        if is_same_time || says_the_same {
            return None;
        }
        Some(Disagreement { label: task.label(), file, checkpoint })
    }

    /// Makes `task` what `side` says. Returns the question if a side is needed and none is given.
    pub(crate) fn take_side(
        &mut self,
        task: &mut Task,
        side: Option<Side>,
    ) -> Result<Option<Question>> {
        let Some(disagreement) = self.find_disagreement(task) else { return Ok(None) };
        let path = task.shown_path();
        match side {
            None => return Ok(Some(Question::WhichSide(Box::new(disagreement)))),
            Some(Side::File) => {}
            Some(Side::Checkpoint) => self.restore_checkpoint(task)?,
            Some(Side::Manual) => bail!(tr!(
                self.language,
                "nothing was changed; edit {path} until it is right, and run this again with `--use file`",
                "没有改动；请把 {path} 改正确，再加上 `--use file` 重新运行"
            )),
        }
        Ok(None)
    }

    fn restore_checkpoint(&mut self, task: &mut Task) -> Result<()> {
        let Some(checkpoint) = self.checkpoints.of(task) else { return Ok(()) };
        let backup = self.back_up(task)?;
        self.notices.push(tr!(
            self.language,
            "The file as it was is {backup}.",
            "原文件已保留为 {backup}。"
        ));
        let completed = checkpoint.completed.unwrap_or_default();
        for step in task.file.steps.clone() {
            let mark = match step.mark {
                _ if completed.contains(&step.id) => Mark::Done,
                Mark::Done => Mark::NotStarted,
                open => open,
            };
            task.file.set_mark(&step, mark);
        }
        if let Some(next) = &checkpoint.next_action {
            task.file.set(Field::Next, next);
        }
        if let Some(phase) = checkpoint.phase {
            task.phase = phase;
        }
        Ok(())
    }

    /// Returns the commit of the task's last checkpoint. It goes on a command line, so it must be a
    /// hash.
    pub fn baseline(&self, task: &Task) -> Option<String> {
        let recorded = self.checkpoints.of(task).and_then(|checkpoint| checkpoint.git_ref);
        let is_hash = |commit: &String| {
            (4..=64).contains(&commit.len())
                && commit.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        let in_footer =
            task.file.in_footer("git").map(|commit| commit.trim_matches('`').to_owned());
        in_footer.filter(is_hash).or(recorded.filter(is_hash))
    }

    /// Makes the third check. Commits that touch only the board are no drift.
    pub fn drift(&self, task: &Task, head: Option<&str>) -> Option<Drift> {
        let (baseline, head) = self.baseline(task).zip(head)?;
        if baseline.starts_with(head) || head.starts_with(&baseline) {
            return None;
        }
        Drift::between(self.project, baseline)
    }
}

impl Disagreement {
    pub fn headline(&self, language: Language) -> String {
        let label = &self.label;
        tr!(
            language,
            "The file of {label} and its checkpoint disagree.",
            "{label} 的任务文件与 checkpoint 不一致。"
        )
    }
}

impl SavedProgress {
    fn new(at: Timestamp, mut done: Vec<String>, next: Option<String>) -> Self {
        done.sort_by_key(|id| (id.len(), id.clone()));
        Self { at, done, next }
    }
}

impl Drift {
    fn between(project: &Path, baseline: String) -> Option<Self> {
        let code = ["--", ":/", &format!(":(exclude){FOLDER}")];
        let diff = ["diff", "--name-only", "--no-renames", "-z", &baseline, "HEAD"];
        let changed = git::patient_output(project, &[&diff[..], &code].concat());
        let changed_files = changed.map(|names| names.matches('\0').count());
        if changed_files == Some(0) {
            return None;
        }
        let range = [&*format!("-{SHOWN_COMMITS}"), &format!("{baseline}..HEAD")];
        let commits = git::commits(project, &[&range[..], &code].concat());
        Some(Self { baseline, changed_files, commits })
    }

    pub fn warning(&self, language: Language) -> String {
        let baseline = &self.baseline;
        let detail = match self.changed_files {
            Some(count) => tr!(
                language,
                "Files changed: {count}; see `git diff {baseline} HEAD`.",
                "改动的文件：{count} 个；见 `git diff {baseline} HEAD`。"
            ),
            None => tr!(
                language,
                "This clone lacks that commit; fetch it, or push it where it was made.",
                "当前克隆中没有该提交；请 fetch，或在原处 push。"
            ),
        };
        let commits: String = self.commits.iter().map(|commit| format!("\n  {commit}")).collect();
        tr!(
            language,
            "The code has left the checkpoint's baseline, {baseline}. {detail}{commits}",
            "代码状态偏离 checkpoint 时的基线（{baseline}）。{detail}{commits}"
        )
    }
}
