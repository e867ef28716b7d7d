//! Finds the task that a command means, by the name that it was given or by what was saved last.

use anyhow::{Result, anyhow};
use handoff_base::tr;

use super::Workspace;
use crate::question::DoneOrAsk;
use crate::{Mark, Task, active};

impl Workspace<'_> {
    /// Returns the task that was saved last, or else the one in progress with the latest time.
    pub fn latest(&self) -> Option<&Task> {
        let saved = self.checkpoints.active(&self.tasks).map(|index| &self.tasks[index]);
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
        saved.filter(|saved| !saved.is_finished() && !is_outdated(saved)).or(latest)
    }

    /// Returns the tasks that `name` fits best: as an Issue number, a file, a title or a part of
    /// one.
    pub(crate) fn named(&self, name: &str) -> Vec<&Task> {
        Self::named_among(&self.tasks, name)
    }

    pub(super) fn named_among<'t>(tasks: &'t [Task], name: &str) -> Vec<&'t Task> {
        let name = name.trim().to_lowercase();
        let Some(best) = tasks.iter().filter_map(|task| Fit::of(task, &name)).max() else {
            return Vec::new();
        };
        tasks.iter().filter(|task| Fit::of(task, &name) == Some(best)).collect()
    }

    /// Returns the task that `name` means. Without a name, that is the one saved last, or the only
    /// one.
    pub(crate) fn select(&self, name: Option<&str>) -> Result<DoneOrAsk<Task>> {
        let saved_last = self.checkpoints.active(&self.tasks).map(|index| &self.tasks[index]);
        let fitting = match (name, saved_last) {
            (Some(name), _) => self.named(name),
            (None, Some(task)) if self.latest() == Some(task) => vec![task],
            (None, _) => self.tasks.iter().collect(),
        };
        match fitting[..] {
            [] => Err(self.no_such_task(name)),
            [task] => Ok(DoneOrAsk::Done(task.clone())),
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

/// Says how well a name fits a task, from worst to best.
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
