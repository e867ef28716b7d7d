//! Compares a task with its last checkpoint. A [`Disagreement`] is a file that says something
//! else, and [`Drift`] is code that has moved on from the checkpoint's commit.

use std::path::Path;

use anyhow::{Result, bail};
use handoff_base::text::Language;
use handoff_base::{Timestamp, git, tr};

use crate::file::Field;
use crate::question::Question;
use crate::workspace::Workspace;
use crate::{FOLDER, FOOTER_PRECISION_SECONDS, Mark, Task};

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
    /// Compares the file with its checkpoint. Different times alone leave nothing to choose, and a
    /// file that was edited by hand keeps its time.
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
    pub(crate) fn baseline(&self, task: &Task) -> Option<String> {
        let recorded = self.checkpoints.of(task).and_then(|checkpoint| checkpoint.git_ref);
        let is_hash = |commit: &String| {
            (4..=64).contains(&commit.len())
                && commit.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        let in_footer =
            task.file.in_footer("git").map(|commit| commit.trim_matches('`').to_owned());
        in_footer.filter(is_hash).or(recorded.filter(is_hash))
    }

    /// Compares `head` with the baseline. Commits that touch only the board are no drift.
    pub(crate) fn drift(&self, task: &Task, head: Option<&str>) -> Option<Drift> {
        let (baseline, head) = self.baseline(task).zip(head)?;
        if baseline.starts_with(head) || head.starts_with(&baseline) {
            return None;
        }
        Drift::between(self.project, baseline)
    }
}

impl Disagreement {
    pub(crate) fn headline(&self, language: Language) -> String {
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
        let changed = git::output_with_long_timeout(project, &[&diff[..], &code].concat());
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
