//! Writes a task together with its row and its checkpoint.

use anyhow::Result;
use handoff_base::text::time;
use handoff_base::{Timestamp, store, text};

use super::{ARCHIVED_ROWS, Workspace};
use crate::file::TaskFile;
use crate::question::DoneOrAsk;
use crate::table::{Block, Row};
use crate::{
    DONE, FOLDER, Mark, PLANNING, Task, checkpoints, file, file_name, folder, git_merge, remote,
    table,
};

impl Workspace<'_> {
    /// Returns a task that is not saved yet, under today's next number.
    pub(crate) fn blank_task(&self, kind: &str, title: &str) -> Result<Task> {
        let day = time::day(self.env.now);
        let kind = name_part(kind, 20);
        let files =
            [self.folder.markdown_below("ongoing")?, self.folder.markdown_below("archive")?]
                .concat();
        let number = |path: &String| {
            file::leading_number(file_name(path).strip_prefix(&day)?.strip_prefix('-')?)
        };
        let number = files.iter().filter_map(number).max().unwrap_or(0).saturating_add(1);
        let path = format!("ongoing/{day}-{number:02}_【{kind}】{}.md", name_part(title, 50));
        let file = TaskFile::blank(&kind, title, self.board.language);
        Ok(Task::new(path, file, PLANNING, Mark::NotStarted))
    }

    /// Writes the task's file, checkpoint and row, as of `at`. Without `git_ref` the baseline
    /// stays.
    pub(crate) fn save(
        &mut self,
        task: &mut Task,
        git_ref: Option<&str>,
        at: Timestamp,
        makes_active: bool,
    ) -> Result<()> {
        let was = self.task(&task.path).cloned();
        if let Some(was) = &was {
            remote::keep_ancestor(self, was)?;
        }
        let git_ref = git_ref.map(str::to_owned).or_else(|| self.baseline(task));
        let issue = task.issue().or(was.as_ref().and_then(Task::issue));
        task.file.set_in_footer("Updated", &time::absolute(at));
        if let Some(commit) = &git_ref {
            task.file.set_in_footer("Git", commit);
        }
        if let (Some(number), None) = (issue, task.file.issue) {
            task.file.set_issue(number);
        }
        self.while_marked(task, |workspace| {
            workspace.folder.write(&task.path, &task.file.sheet().text())?;
            workspace.list(was.as_ref(), task, git_ref.as_deref(), at, makes_active)
        })
    }

    /// Saves a task that may be in the archive, where it has only its file. The active task stays
    /// the same.
    pub(crate) fn save_anywhere(
        &mut self,
        task: &mut Task,
        git_ref: Option<&str>,
        at: Timestamp,
    ) -> Result<()> {
        if task.path.starts_with("archive/") {
            self.write_file(task)
        } else {
            self.save(task, git_ref, at, false)
        }
    }

    /// Writes a change that is no progress, and so leaves times, row and checkpoint alone.
    pub(crate) fn write_file(&mut self, task: &Task) -> Result<()> {
        self.replace_loaded(task);
        self.folder.write(&task.path, &task.file.sheet().text())
    }

    fn replace_loaded(&mut self, task: &Task) {
        if let Some(loaded) = self.tasks.iter_mut().find(|loaded| loaded.path == task.path) {
            loaded.clone_from(task);
        }
    }

    /// Makes later commands in a terminal mean this task.
    pub(crate) fn make_active(&mut self, task: &Task) -> Result<()> {
        let is_meant_already =
            matches!(self.select(None), Ok(DoneOrAsk::Done(meant)) if meant.path == task.path);
        if is_meant_already || self.task(&task.path).is_none() {
            return Ok(());
        }
        let commit = self.baseline(task);
        let at = self.saved_at(task).unwrap_or(self.env.now);
        let on_board = self.row_of(task).map(|row| row.next);
        self.checkpoints.record(task, on_board, commit.as_deref(), at, true);
        self.write_lists()
    }

    /// Returns whether the task's file and, if it is open, its checkpoint read back as they were
    /// written.
    pub(crate) fn is_on_disk(&self, task: &Task) -> bool {
        let holds = |path: &str, text: String| {
            self.folder.read(path).is_ok_and(|found| found == Some(text))
        };
        holds(&task.path, task.file.sheet().text())
            && self.checkpoints.text().is_none_or(|text| holds(checkpoints::PATH, text))
    }

    /// Writes the task's row and its checkpoint.
    fn list(
        &mut self,
        was: Option<&Task>,
        task: &Task,
        git_ref: Option<&str>,
        at: Timestamp,
        makes_active: bool,
    ) -> Result<()> {
        if was.is_none() {
            self.tasks.push(task.clone());
        }
        match self.row_of(task) {
            Some(row) => self.board.update(&row, was, task, at),
            None => self.board.add(Block::Open, task, at),
        }
        self.replace_loaded(task);
        let on_board = self.row_of(task).map(|row| row.next);
        self.checkpoints.record(task, on_board, git_ref, at, makes_active);
        self.write_lists()
    }

    /// Moves the task to this month's archive, with `mark` as its result.
    pub(crate) fn archive(&mut self, task: &Task, mark: Mark) -> Result<Task> {
        let month = &time::day(self.env.now)[..7];
        let path = self.move_file(task, &format!("archive/{month}"))?;
        let archived = Task::new(path, task.file.clone(), DONE, mark);
        self.board.remove(&self.row_of(task).iter().collect::<Vec<_>>());
        self.tasks.retain(|open| open.path != task.path);
        self.checkpoints.remove(task);
        self.list_archived(&archived, self.env.now)?;
        self.write_lists().map(|()| archived)
    }

    /// Takes the one archived task that `name` fits back among the open ones, unless it fits one of
    /// those.
    pub(crate) fn reopen(&mut self, name: &str) -> Result<()> {
        let archived =
            if self.named(name).is_empty() { self.archived_tasks()? } else { Vec::new() };
        let [task] = Self::named_among(&archived, name)[..] else { return Ok(()) };
        let path = self.move_file(task, "ongoing")?;
        let rows = self.board.rows(Block::Archived);
        let own: Vec<_> = rows.iter().filter(|row| row.path.as_ref() == Some(&task.path)).collect();
        self.board.remove(&own);
        self.save(&mut Task { path, ..task.clone() }, None, self.env.now, true)
    }

    /// Moves the task's file into `folder`, under a name that is free, and returns its new path.
    fn move_file(&self, task: &Task, folder: &str) -> Result<String> {
        let stem = &task.name()[..task.name().len() - ".md".len()];
        let path = self.folder.unused(&format!("{folder}/{stem}"), "md");
        self.folder.rename(&task.path, &path)?;
        git_merge::keep_folder_of(&self.folder, &task.path)?;
        Ok(path)
    }

    /// Adds an archived task's row. Older rows go, unless the row is all that is left of its task.
    pub(crate) fn list_archived(&mut self, task: &Task, at: Timestamp) -> Result<()> {
        self.board.add(Block::Archived, task, at);
        let rows = self.board.rows(Block::Archived);
        let older = rows.get(ARCHIVED_ROWS..).unwrap_or_default();
        let is_filed = |row: &Row| row.path.as_ref().is_some_and(|path| self.folder.has(path));
        let files = if older.iter().all(is_filed) { Vec::new() } else { self.archived_tasks()? };
        let paired = older.iter().zip(table::pair(older, &files));
        let filed = paired.filter(|(row, task)| task.is_some() || is_filed(row));
        let filed: Vec<&Row> = filed.map(|(row, _)| row).collect();
        self.board.remove(&filed);
        Ok(())
    }

    /// Writes a dated note in `analysis/` or `aha-moments/`, and links it on the board.
    pub(crate) fn add_note(&mut self, block: Block, note: &str) -> Result<String> {
        let folder = if block == Block::Analysis { "analysis" } else { "aha-moments" };
        let title = text::clip(note.lines().next().unwrap_or_default(), 80);
        let stem = format!("{folder}/{}_{}", time::day(self.env.now), name_part(&title, 40));
        let content = format!("{}\n", note.trim());
        let is_written = self.folder.read(&format!("{stem}.md"))?.is_some_and(|old| old == content);
        let target =
            if is_written { format!("{stem}.md") } else { self.folder.unused(&stem, "md") };
        self.folder.write(&target, &content)?;
        self.board.add_link(block, &text::inline::Link { title, target: target.clone() });
        self.write_lists().map(|()| format!("{FOLDER}/{target}"))
    }

    pub(crate) fn back_up(&self, task: &Task) -> Result<String> {
        self.folder.back_up(&task.path, &task.file.sheet().text())
    }

    /// Writes `.checkpoint` and `board.md`, with whatever a new board needs beside them.
    pub(crate) fn write_lists(&mut self) -> Result<()> {
        if let Some(text) = self.checkpoints.text() {
            if let Some(unreadable) = self.checkpoints.unreadable.take() {
                self.folder.back_up(checkpoints::PATH, &unreadable)?;
            }
            self.folder.write(checkpoints::PATH, &text)?;
        }
        if !self.folder.has(table::PATH) {
            for name in folder::SUBFOLDERS {
                self.folder.create_dir(name)?;
            }
        }
        git_merge::ask_git_to_keep_both_sides(&self.folder)?;
        self.folder.write(table::PATH, &self.board.text())
    }

    /// Three files cannot be replaced at once. The mark tells the next run that the task's file is
    /// the one to go by.
    fn while_marked(
        &mut self,
        task: &Task,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.is_home_read_only {
            return write(self);
        }
        let mark = self.state_file("saving");
        store::replace(&mark, task.path.as_bytes())?;
        write(self)?;
        store::remove(&mark)
    }

    pub(super) fn finish_interrupted_save(&mut self) -> Result<()> {
        let mark = self.state_file("saving");
        let Some(path) = store::read_text_lossy(&mark)? else { return Ok(()) };
        if self.is_home_read_only {
            return Ok(());
        }
        self.folder.remove_leftovers()?;
        if let Some(task) = self.task(&path).cloned() {
            let commit = task.file.in_footer("git").map(str::to_owned);
            let at = task.file.updated().unwrap_or(self.env.now);
            self.list(Some(&task), &task, commit.as_deref(), at, true)?;
            if let Some(row) = self.row_of(&task) {
                self.board.set_next(&row, &task.next_action().unwrap_or_default(), at);
            }
            self.write_lists()?;
        }
        store::remove(&mark)
    }
}

/// Returns the letters and digits of `text`, with `-` for whatever is between them.
fn name_part(text: &str, units: usize) -> String {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let name = text::head(&words.join("-"), units).trim_end_matches('-').to_owned();
    if name.is_empty() { "task".to_owned() } else { name }
}
