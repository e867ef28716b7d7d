//! A [`Workspace`] is a project's board, tasks and checkpoints, read together. `repairing` brings
//! them in line, `selecting` finds the task that a command means, and `writing` saves one.

mod repairing;
mod selecting;
mod writing;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use handoff_base::store::Lock;
use handoff_base::text::Language;
use handoff_base::{Environment, Timestamp, store, text, tr};

use crate::checkpoints::Checkpoints;
use crate::file::TaskFile;
use crate::folder::Folder;
use crate::git_merge::MergeRepairs;
use crate::table::{Block, Board, Row};
use crate::{
    DONE, FOOTER_PRECISION_SECONDS, IMPLEMENTATION, Mark, PLANNING, Task, checkpoints, table,
};

pub(crate) const ARCHIVED_ROWS: usize = 3;

/// Holds what is in `.working-memory/`: `board.md`, the tasks' files and `.checkpoint`.
pub struct Workspace<'a> {
    pub env: &'a Environment,
    pub project: &'a Path,
    /// Messages are in this language. Files keep their own.
    pub language: Language,
    pub board: Board,
    /// Only the open tasks are here.
    pub tasks: Vec<Task>,
    /// These say what was repaired, or could not be read.
    pub notices: Vec<String>,
    /// These are the Issues of rows whose files were just found to be missing.
    pub(crate) lost_issues: Vec<u64>,
    pub(super) folder: Folder,
    pub(super) checkpoints: Checkpoints,
    /// These files could not be read, and their rows must not be taken for lost.
    pub(super) unreadable: Vec<String>,
    pub(super) merge_repairs: MergeRepairs,
    /// If this is true, neither long-term memory nor the `state_file`s can be written.
    pub(super) is_home_read_only: bool,
    lock: Option<Lock>,
}

pub fn exists_in(project: &Path) -> bool {
    Folder::of(project).exists()
}

/// The board's own file repeats each task's title and next action, so one denied file denies all.
pub fn is_denied(env: &Environment, project: &Path) -> Result<bool> {
    if env.denied_reads().is_empty() {
        return Ok(false);
    }
    let mut files = Folder::of(project).markdown_below("ongoing")?;
    files.push("board.md".to_owned());
    let mut paths = files.iter().map(|file| project.join(crate::FOLDER).join(file));
    Ok(paths.any(|path| path.exists() && handoff_base::access::is_denied(env, &path)))
}

fn state_dir(env: &Environment, project: &Path) -> PathBuf {
    let real = dunce::canonicalize(project).unwrap_or_else(|_| project.to_owned());
    let hash = text::fingerprint(real.as_os_str().as_encoded_bytes());
    env.data_dir().join("boards").join(format!("{hash:016x}"))
}

impl<'a> Workspace<'a> {
    /// Reads the board without locking or repairing it, for a caller that only looks.
    pub fn read(env: &'a Environment, project: &'a Path, language: Language) -> Result<Self> {
        let folder = Folder::of(project);
        anyhow::ensure!(
            !is_denied(env, project)?,
            tr!(
                language,
                "the task board was not read, because the user's settings deny reading its files",
                "没有读取任务看板，因为用户的设置不允许读取它的文件"
            )
        );
        let mut workspace = Self {
            env,
            project,
            language,
            board: Board::read(None, language),
            tasks: Vec::new(),
            notices: Vec::new(),
            lost_issues: Vec::new(),
            checkpoints: Checkpoints::read(folder.read(checkpoints::PATH)?)?,
            folder,
            unreadable: Vec::new(),
            merge_repairs: MergeRepairs::default(),
            is_home_read_only: false,
            lock: None,
        };
        workspace.read_board()?;
        workspace.read_tasks()?;
        if workspace.checkpoints.unreadable.is_some() {
            workspace.notices.push(Checkpoints::unreadable_notice(language));
        }
        Ok(workspace)
    }

    /// Locks and reads the board, and brings it in line with the files.
    pub(crate) fn open(
        env: &'a Environment,
        project: &'a Path,
        language: Language,
        timeout: Duration,
    ) -> Result<Self> {
        let state = state_dir(env, project);
        let is_home_read_only = store::is_read_only(&state);
        let lock = Some(if is_home_read_only {
            Lock::acquire_read_only(&state.join("lock"), project, timeout)?
        } else {
            store::create_private_dir(&state)?;
            Lock::acquire(&state.join("lock"), timeout)?
        });
        let mut workspace = Self { lock, is_home_read_only, ..Self::read(env, project, language)? };
        workspace.settle_merge()?;
        workspace.finish_interrupted_save()?;
        workspace.repair()?;
        Ok(workspace)
    }

    /// Returns where this machine keeps something that it knows of the board, outside the project.
    pub(crate) fn state_file(&self, name: &str) -> PathBuf {
        state_dir(self.env, self.project).join(name)
    }

    /// Reads everything again after a wait, in which someone may have edited the files.
    pub(crate) fn read_again(&mut self) -> Result<()> {
        let fresh = Self::read(self.env, self.project, self.language)?;
        *self = Self {
            lock: self.lock.take(),
            is_home_read_only: self.is_home_read_only,
            notices: std::mem::take(&mut self.notices),
            ..fresh
        };
        Ok(())
    }

    fn read_tasks(&mut self) -> Result<()> {
        let rows = self.board.rows(Block::Open);
        let linked: HashSet<&String> = rows.iter().filter_map(|row| row.path.as_ref()).collect();
        for path in self.folder.markdown_below("ongoing")? {
            let name = path.to_lowercase();
            let is_surely_task = linked.contains(&path)
                || (path.matches('/').count() == 1
                    && !name.ends_with("/readme.md")
                    && !name.ends_with("/index.md"));
            match self.read_and_note(&path).map(|file| self.task_with(&path, file)) {
                Ok(task) if is_surely_task || task.file.is_task() => self.tasks.push(task),
                Ok(_) => {}
                Err(error) => {
                    self.notices.push(format!("{error:#}"));
                    self.unreadable.push(path);
                }
            }
        }
        for (row, task) in rows.iter().zip(table::pair(&rows, &self.tasks)) {
            let Some(task) = task.map(|task| &mut self.tasks[task]) else { continue };
            if !row.phase.is_empty() {
                task.phase.clone_from(&row.phase);
            }
            // "To rebuild" is our own mark on a row, and no status of its task.
            if !row.status.is_empty() && !row.is_to_rebuild() {
                task.status.clone_from(&row.status);
            }
            task.file.issue = task.issue().or(row.issue);
        }
        Ok(())
    }

    /// Reads a task, with the phase and status that it has if the board gives none.
    pub(crate) fn task_at(&self, path: &str) -> Result<Task> {
        Ok(self.task_with(path, self.read_repaired(path)?.0))
    }

    fn task_with(&self, path: &str, file: TaskFile) -> Task {
        let is_begun = file.steps.iter().any(|step| step.mark != Mark::NotStarted);
        let (phase, mark) = if is_begun {
            (IMPLEMENTATION, Mark::InProgress)
        } else {
            (PLANNING, Mark::NotStarted)
        };
        let mut task = Task::new(path.to_owned(), file, phase, mark);
        if let Some(phase) = self.checkpoints.of(&task).and_then(|checkpoint| checkpoint.phase) {
            task.phase = phase;
        }
        task
    }

    /// Reads an archived task, with the result that the board gives it.
    pub(super) fn archived_task(&self, path: &str) -> Result<Task> {
        let rows = self.board.rows(Block::Archived);
        let row = rows.into_iter().find(|row| row.path.as_deref() == Some(path));
        let status = row.map_or(Mark::Done.symbol().to_owned(), |row| row.status);
        Ok(Task { phase: DONE.to_owned(), status, ..self.task_at(path)? })
    }

    pub(crate) fn archived_tasks(&self) -> Result<Vec<Task>> {
        let paths = self.folder.markdown_below("archive")?;
        Ok(paths.iter().filter_map(|path| self.task_at(path).ok()).collect())
    }

    pub(crate) fn task(&self, path: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.path == path)
    }

    /// Makes a copy of an open task what the task now is.
    pub(super) fn reload(&self, task: &mut Task) {
        if let Some(fresh) = self.task(&task.path) {
            task.clone_from(fresh);
        }
    }

    pub(crate) fn row_of(&self, task: &Task) -> Option<Row> {
        let mut listing = self.listing().into_iter();
        let (row, _) =
            listing.find(|(_, other)| other.is_some_and(|other| other.path == task.path))?;
        Some(row)
    }

    /// Returns the rows of open tasks, each with its task unless the file is lost.
    pub fn listing(&self) -> Vec<(Row, Option<&Task>)> {
        let rows = self.board.rows(Block::Open);
        let pairs = table::pair(&rows, &self.tasks);
        let tasks = pairs.into_iter().map(|index| Some(&self.tasks[index?]));
        rows.into_iter().zip(tasks).collect()
    }

    /// Returns when the task was last saved. The checkpoint has the seconds that the footer lacks.
    pub fn saved_at(&self, task: &Task) -> Option<Timestamp> {
        let footer = task.file.updated();
        let exact = self.checkpoints.of(task).and_then(|checkpoint| checkpoint.at);
        match exact.zip(footer) {
            Some((exact, at)) if !(0..FOOTER_PRECISION_SECONDS).contains(&(exact - at)) => footer,
            _ => exact.or(footer),
        }
    }
}
