//! Brings the rows of `board.md` in line with the tasks' files, whenever the board is opened.

use std::collections::HashSet;

use anyhow::Result;
use handoff_base::text::time;
use handoff_base::tr;

use super::Workspace;
use crate::file::Field;
use crate::table::{Block, Row};
use crate::{FOLDER, Mark, Task, table};

impl Workspace<'_> {
    /// This check asks the user nothing. Each repair leaves a notice.
    pub(crate) fn repair(&mut self) -> Result<()> {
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
                    "{label}：看板已改用任务文件中的下一步（原为“{old}”）。"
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
                    "{label}：任务文件已改用看板上较新的下一步，旧文件为 {backup}。"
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
}
