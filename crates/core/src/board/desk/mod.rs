//! A project's board, tasks and checkpoints, as they are read together.

mod writing;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::checkpoints::Checkpoints;
use super::file::TaskFile;
use super::folder::Folder;
use super::table::{Block, Board, Row};
use super::{Choice, Mark, PHASES, Question, Task, checkpoints, table};
use crate::store::Lock;
use crate::text::Language;
use crate::{Environment, Timestamp, store, text, tr};

pub const ARCHIVED_ROWS: usize = 3;
const MOST_CHOICES: usize = 12;

pub struct Desk<'a> {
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
    lock: Option<Lock>,
}

pub fn exists_in(project: &Path) -> bool {
    Folder::of(project).exists()
}

/// Where this machine keeps what it knows of a project's board. None of it is in the project.
pub(crate) fn state_dir(env: &Environment, project: &Path) -> PathBuf {
    let real = project.canonicalize().unwrap_or_else(|_| project.to_owned());
    env.data_dir()
        .join("boards")
        .join(format!("{:016x}", text::fingerprint(real.as_os_str().as_encoded_bytes())))
}

impl<'a> Desk<'a> {
    /// Only for looking.
    pub fn read(env: &'a Environment, project: &'a Path, language: Language) -> Result<Self> {
        let folder = Folder::of(project);
        let mut desk = Self {
            env,
            project,
            language,
            board: Board::read(folder.read_sheet(table::PATH)?, language),
            tasks: Vec::new(),
            notices: Vec::new(),
            lost_issues: Vec::new(),
            checkpoints: Checkpoints::read(folder.read(checkpoints::PATH)?)?,
            folder,
            unreadable: Vec::new(),
            lock: None,
        };
        desk.read_tasks()?;
        desk.notices.extend(
            desk.checkpoints.unreadable.as_ref().map(|_| Checkpoints::unreadable_notice(language)),
        );
        Ok(desk)
    }

    /// Locks it, and brings the board in line with the files.
    pub fn open(
        env: &'a Environment,
        project: &'a Path,
        language: Language,
        patience: Duration,
    ) -> Result<Self> {
        let state = state_dir(env, project);
        store::create_private_dir(&state)?;
        let lock = Some(Lock::acquire(&state.join("lock"), patience)?);
        let mut desk = Self { lock, ..Self::read(env, project, language)? };
        desk.finish_interrupted_save()?;
        desk.repair()?;
        Ok(desk)
    }

    /// After a wait, in which someone may have edited the files.
    pub fn read_again(&mut self) -> Result<()> {
        let fresh = Self::read(self.env, self.project, self.language)?;
        *self =
            Self { lock: self.lock.take(), notices: std::mem::take(&mut self.notices), ..fresh };
        Ok(())
    }

    fn read_tasks(&mut self) -> Result<()> {
        let rows = self.board.rows(Block::Open);
        for path in self.folder.markdown_below("ongoing")? {
            let name = path.to_lowercase();
            let is_surely_task = rows.iter().any(|row| row.path.as_ref() == Some(&path))
                || (path.matches('/').count() == 1
                    && !name.ends_with("/readme.md")
                    && !name.ends_with("/index.md"));
            match self.task_at(&path) {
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
            for (field, cell) in [(&mut task.phase, &row.phase), (&mut task.status, &row.status)] {
                let is_our_mark = cell == &row.status && row.is_to_rebuild();
                if !cell.is_empty() && !is_our_mark {
                    field.clone_from(cell);
                }
            }
            task.file.issue = task.issue().or(row.issue);
        }
        Ok(())
    }

    /// With the phase and status that it has if the board gives none.
    pub fn task_at(&self, path: &str) -> Result<Task> {
        let file = TaskFile::read(self.folder.read_sheet(path)?.unwrap_or_default());
        let is_begun = file.steps.iter().any(|step| step.mark != Mark::NotStarted);
        let (phase, mark) =
            if is_begun { (PHASES[1], Mark::InProgress) } else { (PHASES[0], Mark::NotStarted) };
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
        Ok(task)
    }

    /// With the result that the board gives it.
    pub(super) fn archived_task(&self, path: &str) -> Result<Task> {
        let row = self
            .board
            .rows(Block::Archived)
            .into_iter()
            .find(|row| row.path.as_deref() == Some(path));
        let status = row.map_or(Mark::Done.symbol().to_owned(), |row| row.status);
        Ok(Task { phase: PHASES[3].to_owned(), status, ..self.task_at(path)? })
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

    pub fn row_of(&self, task: &Task) -> Option<Row> {
        let rows = self.board.rows(Block::Open);
        let place = table::pair(&rows, &self.tasks)
            .iter()
            .position(|paired| paired.is_some_and(|other| self.tasks[other].path == task.path))?;
        rows.into_iter().nth(place)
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
    pub fn active(&self) -> Option<&Task> {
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
        let (footer, exact) =
            (task.file.updated(), self.checkpoints.of(task).and_then(|checkpoint| checkpoint.at));
        exact
            .filter(|exact| footer.is_none_or(|footer| (0..60).contains(&(exact - footer))))
            .or(footer)
    }

    /// Those that `name` fits best: as an Issue number, a file, a title or a part of one.
    pub fn named(&self, name: &str) -> Vec<&Task> {
        Self::named_among(&self.tasks, name)
    }

    fn named_among<'t>(tasks: &'t [Task], name: &str) -> Vec<&'t Task> {
        let (name, number) =
            (name.trim().to_lowercase(), name.trim().trim_start_matches('#').parse::<u64>().ok());
        let fit = |task: &Task| {
            let (path, title) = (task.path.to_lowercase(), task.title().to_lowercase());
            match number {
                Some(number) if task.issue() == Some(number) => 3,
                Some(_) => usize::from(title.split(' ').any(|word| word == name)),
                None if name.ends_with(&path) || title == name => 2,
                None => usize::from(
                    !name.is_empty()
                        && (title.contains(&name) || task.name().to_lowercase().contains(&name)),
                ),
            }
        };
        let best = tasks.iter().map(fit).max().unwrap_or(0).max(1);
        tasks.iter().filter(|task| fit(task) == best).collect()
    }

    pub fn choose(&self, name: Option<&str>) -> Result<Task> {
        let saved = self.checkpoints.active(&self.tasks).map(|task| &self.tasks[task]);
        let fitting = match (name, saved.filter(|saved| self.active() == Some(saved))) {
            (Some(name), _) => self.named(name),
            (None, Some(saved)) => vec![saved],
            (None, None) => self.tasks.iter().collect(),
        };
        let unreadable = self
            .notices
            .iter()
            .filter(|_| !self.unreadable.is_empty())
            .map(|notice| format!("\n{notice}"));
        let (language, unreadable) = (self.language, unreadable.collect::<String>());
        let choice = |task: &&Task| {
            Choice::new(
                &["--task", &task.path],
                format!("{} {}", task.status, text::clip(task.title(), 80)),
            )
        };
        match (&fitting[..], name) {
            ([task], _) => Ok((*task).clone()),
            ([], Some(name))
                if self.listing().iter().any(|(row, task)| {
                    task.is_none() && row.label().to_lowercase().contains(&name.to_lowercase())
                }) =>
            {
                bail!(tr!(
                    language,
                    "the file of {name:?} is lost; `handoff resume` tries its Issue, `handoff task new` makes it again, or delete its row in board.md{unreadable}",
                    "{name:?} 的任务文件已丢失；可用 `handoff resume` 从 Issue 重建、用 `handoff task new` 重新创建，或删除 board.md 中的那一行{unreadable}"
                ))
            }
            ([], Some(name)) => bail!(tr!(
                language,
                "no open task fits {name:?}; `handoff board` lists them{unreadable}",
                "没有与 {name:?} 相符的进行中任务；用 `handoff board` 查看{unreadable}"
            )),
            ([], None) => bail!(tr!(
                language,
                "there is no open task; make one with `handoff task new TITLE`{unreadable}",
                "没有进行中的任务；用 `handoff task new 标题` 创建{unreadable}"
            )),
            _ => bail!(Question {
                text: tr!(language, "Which task is meant?", "指的是哪个任务？"),
                choices: fitting.iter().take(MOST_CHOICES).map(choice).collect()
            }),
        }
    }
}
