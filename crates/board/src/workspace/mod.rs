//! A project's board, tasks and checkpoints, as they are read together.

mod writing;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow};
use handoff_base::store::Lock;
use handoff_base::text::Language;
use handoff_base::{Environment, Timestamp, store, text, tr};

use crate::checkpoints::Checkpoints;
use crate::file::TaskFile;
use crate::folder::Folder;
use crate::git_merge::Aftermath;
use crate::question::Outcome;
use crate::table::{Block, Board, Row};
use crate::{DONE, IMPLEMENTATION, Mark, PLANNING, Task, active, checkpoints, table};

pub const ARCHIVED_ROWS: usize = 3;

/// What `.working-memory/` holds: `board.md`, the tasks' files and `.checkpoint`.
pub struct Workspace<'a> {
    pub env: &'a Environment,
    pub project: &'a Path,
    /// Of messages. Files keep their own.
    pub language: Language,
    pub board: Board,
    /// The open ones.
    pub tasks: Vec<Task>,
    /// What was repaired, or could not be read.
    pub notices: Vec<String>,
    /// The Issues of rows whose files were just found to be missing.
    pub lost_issues: Vec<u64>,
    pub(super) folder: Folder,
    pub(super) checkpoints: Checkpoints,
    /// Files whose rows must not be taken for lost.
    pub(super) unreadable: Vec<String>,
    pub(super) aftermath: Aftermath,
    /// What this machine knows of the board, and long-term memory, cannot be written from here.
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

/// Where this machine keeps what it knows of a project's board. None of it is in the project.
pub(crate) fn state_dir(env: &Environment, project: &Path) -> PathBuf {
    let real = project.canonicalize().unwrap_or_else(|_| project.to_owned());
    env.data_dir()
        .join("boards")
        .join(format!("{:016x}", text::fingerprint(real.as_os_str().as_encoded_bytes())))
}

impl<'a> Workspace<'a> {
    /// Only for looking.
    pub fn read(env: &'a Environment, project: &'a Path, language: Language) -> Result<Self> {
        let folder = Folder::of(project);
        anyhow::ensure!(
            !is_denied(env, project)?,
            "the task board was not read, because the user's settings deny reading its files"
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
            aftermath: Aftermath::default(),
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

    /// Locks it, and brings the board in line with the files.
    pub fn open(
        env: &'a Environment,
        project: &'a Path,
        language: Language,
        patience: Duration,
    ) -> Result<Self> {
        let state = state_dir(env, project);
        let is_home_read_only = store::is_read_only(&state);
        let lock = Some(if is_home_read_only {
            Lock::acquire_read_only(&state.join("lock"), project, patience)?
        } else {
            store::create_private_dir(&state)?;
            Lock::acquire(&state.join("lock"), patience)?
        });
        let mut workspace = Self { lock, is_home_read_only, ..Self::read(env, project, language)? };
        workspace.settle_merge()?;
        workspace.finish_interrupted_save()?;
        workspace.repair()?;
        Ok(workspace)
    }

    /// After a wait, in which someone may have edited the files.
    pub fn read_again(&mut self) -> Result<()> {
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

    /// With the phase and status that it has if the board gives none.
    pub fn task_at(&self, path: &str) -> Result<Task> {
        Ok(self.task_with(path, self.read_task_file(path)?))
    }

    fn task_with(&self, path: &str, file: TaskFile) -> Task {
        let is_begun = file.steps.iter().any(|step| step.mark != Mark::NotStarted);
        let (phase, mark) = if is_begun {
            (IMPLEMENTATION, Mark::InProgress)
        } else {
            (PLANNING, Mark::NotStarted)
        };
        let mut task = Task {
            path: path.to_owned(),
            file,
            phase: phase.to_owned(),
            status: mark.symbol().to_owned(),
        };
        task.phase = self
            .checkpoints
            .of(&task)
            .and_then(|checkpoint| checkpoint.phase)
            .unwrap_or(task.phase);
        task
    }

    /// With the result that the board gives it.
    pub(super) fn archived_task(&self, path: &str) -> Result<Task> {
        let row = self
            .board
            .rows(Block::Archived)
            .into_iter()
            .find(|row| row.path.as_deref() == Some(path));
        let status = row.map_or(Mark::Done.symbol().to_owned(), |row| row.status);
        Ok(Task { phase: DONE.to_owned(), status, ..self.task_at(path)? })
    }

    pub fn archived_tasks(&self) -> Result<Vec<Task>> {
        Ok(self
            .folder
            .markdown_below("archive")?
            .iter()
            .filter_map(|path| self.task_at(path).ok())
            .collect())
    }

    pub fn task(&self, path: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.path == path)
    }

    /// Makes a copy of an open task what the task now is.
    pub(super) fn reload(&self, task: &mut Task) {
        if let Some(fresh) = self.task(&task.path) {
            task.clone_from(fresh);
        }
    }

    pub fn row_of(&self, task: &Task) -> Option<Row> {
        let rows = self.board.rows(Block::Open);
        let index = table::pair(&rows, &self.tasks)
            .iter()
            .position(|paired| paired.is_some_and(|other| self.tasks[other].path == task.path))?;
        rows.into_iter().nth(index)
    }

    /// The rows of open tasks, each with its task unless the file is lost.
    pub fn listing(&self) -> Vec<(Row, Option<&Task>)> {
        let rows = self.board.rows(Block::Open);
        let pairs = table::pair(&rows, &self.tasks);
        rows.into_iter()
            .zip(pairs)
            .map(|(row, task)| (row, task.map(|task| &self.tasks[task])))
            .collect()
    }

    /// The task that was saved last, or else the one in progress with the latest time.
    pub fn latest(&self) -> Option<&Task> {
        let saved = self
            .checkpoints
            .active(&self.tasks)
            .map(|task| &self.tasks[task])
            .filter(|task| !task.is_finished());
        let open = self.tasks.iter().filter(|task| !task.is_finished());
        let latest =
            open.max_by_key(|task| (task.mark() == Some(Mark::InProgress), task.file.updated()));
        // A task that was edited after another tool's last checkpoint is the one in hand.
        let is_outdated = |saved: &&Task| {
            latest.is_some_and(|latest| {
                self.saved_at(latest) > self.saved_at(saved)
                    && self.checkpoints.of(latest).is_none()
            })
        };
        saved.filter(|saved| !is_outdated(saved)).or(latest)
    }

    /// When it was last saved, as recorded. The footer has only minutes.
    pub fn saved_at(&self, task: &Task) -> Option<Timestamp> {
        let footer = task.file.updated();
        let exact = self.checkpoints.of(task).and_then(|checkpoint| checkpoint.at);
        exact
            .filter(|exact| footer.is_none_or(|footer| (0..60).contains(&(exact - footer))))
            .or(footer)
    }

    /// Those that `name` fits best: as an Issue number, a file, a title or a part of one.
    pub fn named(&self, name: &str) -> Vec<&Task> {
        Self::named_among(&self.tasks, name)
    }

    fn named_among<'t>(tasks: &'t [Task], name: &str) -> Vec<&'t Task> {
        let name = name.trim().to_lowercase();
        let Some(best) = tasks.iter().filter_map(|task| Fit::of(task, &name)).max() else {
            return Vec::new();
        };
        tasks.iter().filter(|task| Fit::of(task, &name) == Some(best)).collect()
    }

    /// The task that `name` means. Without a name, that is the one saved last, or the only one.
    pub fn select(&self, name: Option<&str>) -> Result<Outcome<Task>> {
        let saved_last = self.checkpoints.active(&self.tasks).map(|index| &self.tasks[index]);
        let fitting = match (name, saved_last) {
            (Some(name), _) => self.named(name),
            (None, Some(task)) if self.latest() == Some(task) => vec![task],
            (None, _) => self.tasks.iter().collect(),
        };
        match fitting[..] {
            [] => Err(self.no_such_task(name)),
            [task] => Ok(Outcome::Done(task.clone())),
            _ => Ok(active::which_of(fitting.into_iter())),
        }
    }

    fn no_such_task(&self, name: Option<&str>) -> anyhow::Error {
        let mut message = match name {
            Some(name) if self.has_row_without_file(name) => tr!(
                self.language,
                "the file of {name:?} is lost; `handoff resume` tries its Issue, `handoff task new` makes it again, or delete its row in board.md",
                "{name:?} 的任务文件已丢失；可用 `handoff resume` 从 Issue 重建、用 `handoff task new` 重新创建，或删除 board.md 中的那一行"
            ),
            Some(name) => tr!(
                self.language,
                "no open task fits {name:?}; `handoff board` lists them",
                "没有与 {name:?} 相符的进行中任务；用 `handoff board` 查看"
            ),
            None => tr!(
                self.language,
                "there is no open task; make one with `handoff task new TITLE`",
                "没有进行中的任务；用 `handoff task new 标题` 创建"
            ),
        };
        // The task may be in a file that could not be read, and the notices say why.
        if !self.unreadable.is_empty() {
            for notice in &self.notices {
                message += &format!("\n{notice}");
            }
        }
        anyhow!(message)
    }

    fn has_row_without_file(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.listing()
            .iter()
            .any(|(row, task)| task.is_none() && row.label().to_lowercase().contains(&name))
    }
}

/// How well a name fits a task, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Part,
    Whole,
    Issue,
}

impl Fit {
    /// `name` is in lower case.
    fn of(task: &Task, name: &str) -> Option<Self> {
        let title = task.title().to_lowercase();
        if let Ok(number) = name.trim_start_matches('#').parse::<u64>() {
            if task.issue() == Some(number) {
                return Some(Self::Issue);
            }
            // A number must be a whole word of the title, since every file's name has a date.
            return title.split(' ').any(|word| word == name).then_some(Self::Part);
        }
        if name.ends_with(&task.path.to_lowercase()) || title == name {
            return Some(Self::Whole);
        }
        let is_part = title.contains(name) || task.name().to_lowercase().contains(name);
        (is_part && !name.is_empty()).then_some(Self::Part)
    }
}
