//! A project's board, tasks and checkpoints, read together and written together.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::board::{self, Block, Board, Row};
use super::checkpoints::{self, Checkpoints};
use super::file::TaskFile;
use super::folder::Folder;
use super::{Choice, FOLDER, Mark, PHASES, Question, Task};
use crate::store::{self, Lock};
use crate::text::{self, Language, time};
use crate::{Environment, Timestamp, tr};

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
    env.data_dir().join("boards").join(format!("{:016x}", text::fingerprint(real.as_os_str().as_encoded_bytes())))
}

impl<'a> Desk<'a> {
    /// Only for looking.
    pub fn read(env: &'a Environment, project: &'a Path, language: Language) -> Result<Self> {
        let folder = Folder::of(project);
        let mut desk = Self {
            env,
            project,
            language,
            board: Board::read(folder.read_sheet(board::PATH)?, language),
            tasks: Vec::new(),
            notices: Vec::new(),
            lost_issues: Vec::new(),
            checkpoints: Checkpoints::read(folder.read(checkpoints::PATH)?)?,
            folder,
            unreadable: Vec::new(),
            lock: None,
        };
        desk.read_tasks()?;
        desk.notices.extend(desk.checkpoints.unreadable.as_ref().map(|_| Checkpoints::unreadable_notice(language)));
        Ok(desk)
    }

    /// Locks it, and brings the board in line with the files.
    pub fn open(env: &'a Environment, project: &'a Path, language: Language, patience: Duration) -> Result<Self> {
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
        *self = Self { lock: self.lock.take(), notices: std::mem::take(&mut self.notices), ..fresh };
        Ok(())
    }

    fn read_tasks(&mut self) -> Result<()> {
        let rows = self.board.rows(Block::Open);
        for path in self.folder.markdown_below("ongoing")? {
            let name = path.to_lowercase();
            let is_surely_task = rows.iter().any(|row| row.path.as_ref() == Some(&path))
                || (path.matches('/').count() == 1 && !name.ends_with("/readme.md") && !name.ends_with("/index.md"));
            match self.task_at(&path) {
                Ok(task) if is_surely_task || task.file.is_task() => self.tasks.push(task),
                Ok(_) => {}
                Err(error) => {
                    self.notices.push(format!("{error:#}"));
                    self.unreadable.push(path);
                }
            }
        }
        for (row, task) in rows.iter().zip(board::pair(&rows, &self.tasks)) {
            let Some(task) = task.map(|task| &mut self.tasks[task]) else { continue };
            for (field, cell) in [(&mut task.phase, &row.phase), (&mut task.status, &row.status)] {
                if !cell.is_empty() && !(cell == &row.status && row.is_to_rebuild()) {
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
        let (phase, mark) = if is_begun { (PHASES[1], Mark::InProgress) } else { (PHASES[0], Mark::NotStarted) };
        let mut task = Task { path: path.to_owned(), file, phase: phase.to_owned(), status: mark.symbol().to_owned() };
        task.phase = self.checkpoints.of(&task).and_then(|checkpoint| checkpoint.phase).unwrap_or(task.phase);
        Ok(task)
    }

    /// With the result that the board gives it.
    pub(super) fn archived_task(&self, path: &str) -> Result<Task> {
        let row = self.board.rows(Block::Archived).into_iter().find(|row| row.path.as_deref() == Some(path));
        let status = row.map_or(Mark::Done.symbol().to_owned(), |row| row.status);
        Ok(Task { phase: PHASES[3].to_owned(), status, ..self.task_at(path)? })
    }

    pub fn archived_tasks(&self) -> Result<Vec<Task>> {
        Ok(self.folder.markdown_below("archive")?.iter().filter_map(|path| self.task_at(path).ok()).collect())
    }

    pub fn task(&self, path: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.path == path)
    }

    pub fn row_of(&self, task: &Task) -> Option<Row> {
        let rows = self.board.rows(Block::Open);
        let place = board::pair(&rows, &self.tasks)
            .iter()
            .position(|paired| paired.is_some_and(|other| self.tasks[other].path == task.path))?;
        rows.into_iter().nth(place)
    }

    /// The rows of open tasks, each with its task unless the file is lost.
    pub fn listing(&self) -> Vec<(Row, Option<&Task>)> {
        let rows = self.board.rows(Block::Open);
        let pairs = board::pair(&rows, &self.tasks);
        rows.into_iter().zip(pairs).map(|(row, task)| (row, task.map(|task| &self.tasks[task]))).collect()
    }

    /// The task that was saved last, or else the one in progress with the latest time.
    pub fn active(&self) -> Option<&Task> {
        let saved =
            self.checkpoints.active(&self.tasks).map(|task| &self.tasks[task]).filter(|task| !task.is_finished());
        let open = self.tasks.iter().filter(|task| !task.is_finished());
        let latest = open.max_by_key(|task| (task.mark() == Some(Mark::InProgress), task.file.updated()));
        // A task that was edited after another tool's last checkpoint is the one in hand.
        let is_outdated = |saved: &&Task| {
            latest.is_some_and(|latest| {
                self.saved_at(latest) > self.saved_at(saved) && self.checkpoints.of(latest).is_none()
            })
        };
        saved.filter(|saved| !is_outdated(saved)).or(latest)
    }

    /// When it was last saved, as recorded. The footer has only minutes.
    pub fn saved_at(&self, task: &Task) -> Option<Timestamp> {
        let (footer, exact) = (task.file.updated(), self.checkpoints.of(task).and_then(|checkpoint| checkpoint.at));
        exact.filter(|exact| footer.is_none_or(|footer| (0..60).contains(&(exact - footer)))).or(footer)
    }

    /// Those that `name` fits best: as an Issue number, a file, a title or a part of one.
    pub fn named(&self, name: &str) -> Vec<&Task> {
        let (name, number) = (name.trim().to_lowercase(), name.trim().trim_start_matches('#').parse::<u64>().ok());
        let fit = |task: &Task| {
            let (path, title) = (task.path.to_lowercase(), task.title().to_lowercase());
            match number {
                Some(number) => usize::from(task.issue() == Some(number)),
                None if name.ends_with(&path) || title == name => 2,
                None => usize::from(
                    !name.is_empty() && (title.contains(&name) || task.name().to_lowercase().contains(&name)),
                ),
            }
        };
        let best = self.tasks.iter().map(fit).max().unwrap_or(0).max(1);
        self.tasks.iter().filter(|task| fit(task) == best).collect()
    }

    pub fn choose(&self, name: Option<&str>) -> Result<Task> {
        let saved = self.checkpoints.active(&self.tasks).map(|task| &self.tasks[task]);
        let fitting = match (name, saved.filter(|saved| self.active() == Some(saved))) {
            (Some(name), _) => self.named(name),
            (None, Some(saved)) => vec![saved],
            (None, None) => self.tasks.iter().collect(),
        };
        let unreadable =
            self.notices.iter().filter(|_| !self.unreadable.is_empty()).map(|notice| format!("\n{notice}"));
        let (language, unreadable) = (self.language, unreadable.collect::<String>());
        let choice = |task: &&Task| {
            Choice::new(&["--task", &task.path], format!("{} {}", task.status, text::clip(task.title(), 80)))
        };
        match (&fitting[..], name) {
            ([task], _) => Ok((*task).clone()),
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
                choices: fitting.iter().take(MOST_CHOICES).map(choice).collect(),
            }),
        }
    }

    /// A task that is not saved yet, under today's next number.
    pub fn blank_task(&self, kind: &str, title: &str) -> Result<Task> {
        let (day, kind) = (time::day(self.env.now), name_part(kind, 20));
        let files = [self.folder.markdown_below("ongoing")?, self.folder.markdown_below("archive")?].concat();
        let number = |path: &String| {
            super::file::leading_number(path.rsplit('/').next()?.strip_prefix(&day)?.strip_prefix('-')?)
        };
        let number = files.iter().filter_map(number).max().unwrap_or(0).saturating_add(1);
        Ok(Task {
            path: format!("ongoing/{day}-{number:02}_【{kind}】{}.md", name_part(title, 50)),
            file: TaskFile::blank(&kind, title, self.board.language),
            phase: PHASES[0].to_owned(),
            status: Mark::NotStarted.symbol().to_owned(),
        })
    }

    /// Writes its file, its checkpoint and its row, as of `at`. Without `git_ref` the baseline stays.
    pub fn save(&mut self, task: &mut Task, git_ref: Option<&str>, at: Timestamp, makes_active: bool) -> Result<()> {
        let was = self.task(&task.path).cloned();
        was.iter().try_for_each(|was| super::remote::keep_ancestor(self, was))?;
        let git_ref = git_ref.map(str::to_owned).or_else(|| self.baseline(task));
        let issue = task.issue().or(was.as_ref().and_then(Task::issue));
        task.file.set_in_footer("Updated", &time::absolute(at));
        git_ref.iter().for_each(|commit| task.file.set_in_footer("Git", commit));
        issue
            .filter(|_| task.file.issue.is_none())
            .iter()
            .for_each(|number| task.file.set_in_footer("Issue", &format!("#{number}")));
        self.while_marked(task, |desk| {
            desk.folder.write(&task.path, &task.file.sheet().text())?;
            desk.list(was.as_ref(), task, git_ref.as_deref(), at, makes_active)
        })
    }

    /// For a task that may be in the archive, where it has only its file. The active task stays the same.
    pub(super) fn save_anywhere(&mut self, task: &mut Task, git_ref: Option<&str>, at: Timestamp) -> Result<()> {
        if task.path.starts_with("archive/") { self.write_file(task) } else { self.save(task, git_ref, at, false) }
    }

    /// For a change that is no progress, and so leaves times, row and checkpoint alone.
    pub fn write_file(&mut self, task: &Task) -> Result<()> {
        self.tasks.iter_mut().filter(|known| known.path == task.path).for_each(|known| known.clone_from(task));
        self.folder.write(&task.path, &task.file.sheet().text())
    }

    /// Later commands then mean this task.
    pub fn make_active(&mut self, task: &Task) -> Result<()> {
        if self.task(&task.path).is_none() || self.choose(None).is_ok_and(|meant| meant.path == task.path) {
            return Ok(());
        }
        let (commit, at) = (self.baseline(task), self.saved_at(task).unwrap_or(self.env.now));
        self.checkpoints.record(task, commit.as_deref(), at, true);
        self.write_lists()
    }

    /// Whether its file and, for an open task, its checkpoint read back as they were written.
    pub fn is_on_disk(&self, task: &Task) -> bool {
        let holds = |path: &str, text: String| self.folder.read(path).is_ok_and(|found| found == Some(text));
        holds(&task.path, task.file.sheet().text())
            && self.checkpoints.text().is_none_or(|text| holds(checkpoints::PATH, text))
    }

    fn list(
        &mut self,
        was: Option<&Task>,
        task: &Task,
        git_ref: Option<&str>,
        at: Timestamp,
        makes_active: bool,
    ) -> Result<()> {
        self.tasks.extend(was.is_none().then(|| task.clone()));
        match self.row_of(task) {
            Some(row) => self.board.update(&row, was, task, at),
            None => self.board.add(Block::Open, task, at),
        }
        self.tasks.iter_mut().filter(|known| known.path == task.path).for_each(|known| known.clone_from(task));
        self.checkpoints.record(task, git_ref, at, makes_active);
        self.write_lists()
    }

    /// Moves it to this month's archive, with `mark` as its result.
    pub fn archive(&mut self, task: &Task, mark: Mark) -> Result<Task> {
        let month = &time::day(self.env.now)[..7];
        let path = self.folder.unused(&format!("archive/{month}/{}", &task.name()[..task.name().len() - 3]), "md");
        let archived = Task { path, phase: PHASES[3].to_owned(), status: mark.symbol().to_owned(), ..task.clone() };
        self.folder.rename(&task.path, &archived.path)?;
        self.board.remove(&self.row_of(task).iter().collect::<Vec<_>>());
        self.tasks.retain(|open| open.path != task.path);
        self.checkpoints.remove(task);
        self.list_archived(&archived, self.env.now)?;
        self.write_lists().map(|()| archived)
    }

    /// Older rows go, unless the row is all that is left of its task.
    pub(super) fn list_archived(&mut self, task: &Task, at: Timestamp) -> Result<()> {
        self.board.add(Block::Archived, task, at);
        let rows = self.board.rows(Block::Archived);
        let older = rows.get(ARCHIVED_ROWS..).unwrap_or_default();
        let is_filed = |row: &Row| row.path.as_ref().is_some_and(|path| self.folder.has(path));
        let files = if older.iter().all(is_filed) { Vec::new() } else { self.archived_tasks()? };
        let filed = older.iter().zip(board::pair(older, &files)).filter(|(row, task)| task.is_some() || is_filed(row));
        let filed: Vec<&Row> = filed.map(|(row, _)| row).collect();
        self.board.remove(&filed);
        Ok(())
    }

    /// Writes a dated note in `analysis/` or `aha-moments/`, and links it on the board.
    pub fn add_note(&mut self, block: Block, note: &str) -> Result<String> {
        let folder = if block == Block::Analysis { "analysis" } else { "aha-moments" };
        let title = text::clip(note.lines().next().unwrap_or_default(), 80);
        let (stem, content) =
            (format!("{folder}/{}_{}", time::day(self.env.now), name_part(&title, 40)), format!("{}\n", note.trim()));
        let is_written = self.folder.read(&format!("{stem}.md"))?.is_some_and(|old| old == content);
        let target = if is_written { format!("{stem}.md") } else { self.folder.unused(&stem, "md") };
        self.folder.write(&target, &content)?;
        self.board.add_link(block, &text::inline::Link { title, target: target.clone() });
        self.write_lists().map(|()| format!("{FOLDER}/{target}"))
    }

    pub fn back_up(&self, task: &Task) -> Result<String> {
        self.folder.back_up(&task.path, &task.file.sheet().text())
    }

    pub(super) fn write_lists(&mut self) -> Result<()> {
        if let Some(text) = self.checkpoints.text() {
            if let Some(unreadable) = self.checkpoints.unreadable.take() {
                self.folder.back_up(checkpoints::PATH, &unreadable)?;
            }
            self.folder.write(checkpoints::PATH, &text)?;
        }
        if !self.folder.has(board::PATH) {
            ["ongoing", "archive", "analysis", "aha-moments"]
                .iter()
                .try_for_each(|folder| self.folder.create_dir(folder))?;
        }
        self.folder.write(board::PATH, &self.board.text())
    }

    /// Three files cannot be replaced at once. The mark tells the next run that the task's file is the one to go by.
    fn while_marked(&mut self, task: &Task, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mark = state_dir(self.env, self.project).join("saving");
        store::replace(&mark, task.path.as_bytes())?;
        write(self)?;
        store::remove(&mark)
    }

    fn finish_interrupted_save(&mut self) -> Result<()> {
        let mark = state_dir(self.env, self.project).join("saving");
        let Some(path) = store::read_text(&mark)? else { return Ok(()) };
        self.folder.remove_leftovers()?;
        if let Some(task) = self.task(&path).cloned() {
            let (commit, at) =
                (task.file.in_footer("git").map(str::to_owned), task.file.updated().unwrap_or(self.env.now));
            self.list(Some(&task), &task, commit.as_deref(), at, true)?;
            self.row_of(&task)
                .iter()
                .for_each(|row| self.board.set_next(row, &task.next_action().unwrap_or_default(), at));
            self.write_lists()?;
        }
        store::remove(&mark)
    }
}

/// Letters and digits, with `-` for whatever is between them.
fn name_part(text: &str, units: usize) -> String {
    let words: Vec<&str> =
        text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = text::head(&words.join("-"), units).trim_end_matches('-').to_owned();
    if name.is_empty() { "task".to_owned() } else { name }
}
