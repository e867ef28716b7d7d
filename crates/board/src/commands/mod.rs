//! [`BoardCommands`] has a method for each of the board's commands. Each runs the checks, keeps
//! tasks, long-term memory and Issues in step, and returns what it has done.

mod backup;
pub mod overview;
pub mod plans;
pub mod receipt;
pub mod resume;
mod saving;
#[cfg(test)]
mod tests;
pub mod worktrees;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use handoff_base::config::Config;
use handoff_base::text::Language;
use handoff_base::text::sheet::Sheet;
use handoff_base::{Environment, git, text, tr};
use handoff_memory::Memory;

pub use self::backup::BackupOptions;
pub use self::saving::TaskRequest;
use crate::file::{Field, TaskFile};
use crate::workspace::Workspace;
use crate::{Mark, Task, active, records, remote, workspace};

/// The lock may be held by another command that is waiting for GitHub.
const LOCK_TIMEOUT: Duration = Duration::from_secs(90);
const HOOK_LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// Removes the copies of a memory that an agent would go on loading in a project.
pub(crate) type WithdrawCopies = fn(&Environment, &Memory, &Path) -> Result<Vec<PathBuf>>;

#[derive(Clone, Copy)]
pub struct BoardCommands<'a> {
    pub env: &'a Environment,
    pub project: &'a Path,
    pub language: Language,
    /// This is false in a hook, which must not wait for the network or for a command that does.
    pub may_wait: bool,
    /// This is called as soon as a task has closed a memory, so that a later failure cannot skip
    /// it.
    pub withdraw_copies: WithdrawCopies,
    /// In a read-only home, this arranges for `finish_save` to be called elsewhere with the same
    /// two texts.
    pub postpone: fn(&Environment, &str, &str) -> Result<()>,
}

impl<'a> BoardCommands<'a> {
    /// Does what a save had to leave to `postpone`. The task may have been archived since.
    pub fn finish_save(&self, path: &str, file_before: &str) -> Result<Vec<String>> {
        Config::load(self.env)?.ensure_on_in(self.project)?;
        let mut workspace =
            Workspace::open(self.env, self.project, self.language, HOOK_LOCK_TIMEOUT)?;
        let name = Path::new(path).file_name();
        let archived = workspace.folder.markdown_below("archive")?;
        let archived = archived.iter().find(|archived| Path::new(archived).file_name() == name);
        let mut task = match (workspace.task(path), archived) {
            (Some(task), _) => task.clone(),
            (None, Some(archived)) => workspace.task_at(archived)?,
            (None, None) => return Ok(Vec::new()),
        };
        let before = Task { file: TaskFile::read(Sheet::new(file_before)), ..task.clone() };
        remote::keep_ancestor(&workspace, &before)?;
        self.file_records(&mut workspace, &mut task, &before);
        if task.path != path && task.issue().is_some() {
            remote::send_later(&workspace, &task)?;
        }
        Ok(workspace.notices)
    }

    /// Locks and repairs the board, and gives each task its records as long-term memory has them.
    fn open_offline(&self) -> Result<Workspace<'a>> {
        Config::load(self.env)?.ensure_on_in(self.project)?;
        let timeout = if self.may_wait { LOCK_TIMEOUT } else { HOOK_LOCK_TIMEOUT };
        let mut workspace = Workspace::open(self.env, self.project, self.language, timeout)?;
        records::reflect(&mut workspace);
        Ok(workspace)
    }

    /// Does the same as `open_offline`, and also looks on GitHub, once, for a file that is found to
    /// be lost.
    fn open(&self) -> Result<Workspace<'a>> {
        let mut workspace = self.open_offline()?;
        if self.may_wait {
            let lost = std::mem::take(&mut workspace.lost_issues);
            backup::rebuild_lost(&mut workspace, &lost)?;
        }
        Ok(workspace)
    }

    /// Does the same as `open`, but writes nothing where there is no board or where we are turned
    /// off.
    fn open_to_look(&self) -> Result<Workspace<'a>> {
        if workspace::exists_in(self.project) && self.is_on()? { self.open() } else { self.read() }
    }

    fn read(&self) -> Result<Workspace<'a>> {
        Workspace::read(self.env, self.project, self.language)
    }

    /// Asks git for the present commit while `open` is at work.
    fn with_head(
        &self,
        open: impl FnOnce() -> Result<Workspace<'a>>,
    ) -> Result<(Workspace<'a>, Option<String>)> {
        std::thread::scope(|scope| {
            let head = scope.spawn(|| git::head(self.project));
            Ok((open()?, head.join().unwrap_or_default()))
        })
    }

    fn is_on(&self) -> Result<bool> {
        Ok(Config::load(self.env)?.is_on_in(self.project))
    }

    /// Brings long-term memory in line with `task`. Trouble there does not stop the board.
    fn file_records(&self, workspace: &mut Workspace<'_>, task: &mut Task, before: &Task) {
        let on_closed =
            |memory: &Memory| (self.withdraw_copies)(self.env, memory, self.project).map(drop);
        let filed = if workspace.is_home_read_only {
            (self.postpone)(self.env, &task.path, &before.file.sheet().text())
        } else {
            records::file(workspace, task, before, &on_closed)
        };
        if let Err(error) = filed {
            workspace.notices.push(tr!(
                self.language,
                "Long-term memory was not changed: {error:#}",
                "长期记忆没有改动：{error:#}"
            ));
        }
    }

    /// Makes later commands of the same session mean this task. A failure does not stop the board.
    fn take(&self, workspace: &mut Workspace<'_>, task: &Task) {
        if !task.is_finished()
            && let Err(error) = active::take(self.env, self.project, &task.path)
        {
            workspace.notices.push(tr!(
                self.language,
                "It was not made this session's active task, so name it with --task: {error:#}",
                "未能把它设为本会话的当前任务，请用 --task 指明：{error:#}"
            ));
        }
    }

    fn archive_if_finished(&self, workspace: &mut Workspace<'_>, task: &mut Task) -> Result<()> {
        if !task.is_finished() || workspace.task(&task.path).is_none() {
            return Ok(());
        }
        let result =
            if task.mark() == Some(Mark::Cancelled) { Mark::Cancelled } else { Mark::Done };
        *task = workspace.archive(task, result)?;
        if task.issue().is_some() {
            remote::send_later(workspace, task)?;
        }
        for blocker in task.file.all(Field::Blocker) {
            let blocker = text::clip(&blocker.text, 100);
            workspace.notices.push(tr!(
                self.language,
                "Its blocker \"{blocker}\" stays in long-term memory; `handoff search --type blocker` gives the id to resolve.",
                "它的阻碍“{blocker}”仍在长期记忆中；用 `handoff search --type blocker` 查到编号后可以解决。"
            ));
        }
        Ok(())
    }
}
