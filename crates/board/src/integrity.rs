//! The three checks: the board against the files, a task against its checkpoint, and git against the baseline.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, bail};
use handoff_base::text::{Language, time};
use handoff_base::{Timestamp, git, tr};

use crate::file::Field;
use crate::question::Question;
use crate::table::{Block, Row};
use crate::workspace::Workspace;
use crate::{FOLDER, Mark, Task, table};

const SHOWN_COMMITS: usize = 5;

/// Which to believe when a task's file and its checkpoint disagree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    File,
    Checkpoint,
    /// Neither: the user edits the file first.
    Manual,
}

/// A task's file and its checkpoint were saved at different times, and say different things.
#[derive(Debug)]
pub struct Disagreement {
    /// How a receipt names the task.
    pub label: String,
    pub file: SavedProgress,
    pub checkpoint: SavedProgress,
}

/// How far a task had come when it was saved.
#[derive(Debug)]
pub struct SavedProgress {
    pub at: Timestamp,
    /// The ids of the steps that were done, in order.
    pub done: Vec<String>,
    pub next: Option<String>,
}

/// How the code has moved since a task's checkpoint.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Drift {
    pub baseline: String,
    /// `None` if this clone lacks that commit.
    pub changed_files: Option<usize>,
    pub commits: Vec<String>,
}

impl Workspace<'_> {
    /// The first check, which asks nothing.
    pub fn repair(&mut self) -> Result<()> {
        let before = self.board.text();
        let language = self.language;
        self.set_copies_aside()?;
        let rows = self.board.rows(Block::Open);
        let pairs = table::pair(&rows, &self.tasks);
        let mut lost = Vec::new();
        for (row, task) in rows.iter().zip(&pairs) {
            match task {
                Some(task) => self.settle(row, *task)?,
                None if self.unreadable.is_empty()
                    || row.path.as_ref().is_some_and(|path| !self.unreadable.contains(path)) =>
                {
                    lost.push(row.clone())
                }
                None => {}
            }
        }
        self.settle_lost(&lost)?;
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

    /// Of two files with one name and title, the one that records the earlier time becomes a backup.
    fn set_copies_aside(&mut self) -> Result<()> {
        let is_outdone = |task: &&Task| {
            let is_later = |other: &Task| other.file.updated() > task.file.updated();
            task.file.updated().is_some()
                && self.tasks.iter().any(|other| {
                    other.name() == task.name() && other.title() == task.title() && is_later(other)
                })
        };
        let has_subfolders = self.tasks.iter().any(|task| task.path.matches('/').count() > 1);
        let older: Vec<Task> =
            self.tasks.iter().filter(|task| has_subfolders && is_outdone(task)).cloned().collect();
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

    /// Where row and file name different next actions, the one that has changed since the checkpoint wins, or else
    /// the one with the later date. With neither sign, the row may only be shorter, and both stay.
    fn settle(&mut self, row: &Row, index: usize) -> Result<()> {
        let task = &self.tasks[index];
        let language = self.language;
        if row.is_to_rebuild() {
            self.board.set_status(row, &task.status);
        }
        let Some(next) =
            &task.next_action().filter(|next| *next != row.next && !row.next.is_empty())
        else {
            return Ok(());
        };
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
            _ => is_row_later.filter(|_| task.file.next().is_some()),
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
                self.notices.push(tr!(language, "{label}: its file now has the board's later next action. The old one is {backup}.", "{label}：任务文件已改用看板上较新的下一动作，旧文件为 {backup}。"));
            }
            None => {}
        }
        Ok(())
    }

    /// A row whose file is in the archive follows it there. Any other is marked.
    fn settle_lost(&mut self, lost: &[Row]) -> Result<()> {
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
            let mark = Mark::read(&row.status)
                .filter(|mark| *mark == Mark::Cancelled)
                .unwrap_or(Mark::Done);
            self.list_archived(
                &Task { status: mark.symbol().to_owned(), ..task.clone() },
                task.file.updated().unwrap_or(self.env.now),
            )?;
        }
        Ok(())
    }

    /// The second check. Different times alone leave nothing to choose; a file that was edited by hand keeps its time.
    pub(crate) fn find_disagreement(&self, task: &Task) -> Option<Disagreement> {
        let recorded = self.checkpoints.of(task)?;
        let done = task.file.done_steps().map(|step| step.id.clone()).collect();
        let file = SavedProgress::new(task.file.updated()?, done, task.next_action());
        let next = recorded.next_action.or(task.next_action());
        let checkpoint = SavedProgress::new(recorded.at?, recorded.completed?, next);
        // The file's footer gives its time only to the minute.
        let is_same_time = (file.at - checkpoint.at).abs() < 60;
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

    /// The commit of its last checkpoint. It goes on a command line, so it must be a hash.
    pub fn baseline(&self, task: &Task) -> Option<String> {
        let recorded = self.checkpoints.of(task).and_then(|checkpoint| checkpoint.git_ref);
        let is_hash = |commit: &String| {
            (4..=64).contains(&commit.len())
                && commit.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        task.file
            .in_footer("git")
            .map(|commit| commit.trim_matches('`').to_owned())
            .filter(is_hash)
            .or(recorded.filter(is_hash))
    }

    /// The third check. Commits that touch only the board are no drift.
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
        let changed = git::patient_output(
            project,
            &[&["diff", "--name-only", "--no-renames", "-z", &baseline, "HEAD"], &code[..]]
                .concat(),
        );
        let changed_files = changed.map(|names| names.matches('\0').count());
        let range =
            [&format!("-{SHOWN_COMMITS}"), &format!("{baseline}..HEAD"), code[0], code[1], code[2]];
        (changed_files != Some(0)).then(|| Self {
            commits: git::commits(project, &range),
            changed_files,
            baseline: baseline.clone(),
        })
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
