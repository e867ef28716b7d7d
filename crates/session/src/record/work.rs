//! Tracks in `Work` the files that were changed and read, and the plans and tasks.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use handoff_base::Timestamp;
use handoff_base::git::changes::Change;
use handoff_shell::writes::Write;
use handoff_shell::{folder, writes};
use serde::{Deserialize, Serialize};

use super::shell_run::ShellRun;
use crate::call::{CallKind, Detail, Task, ToolCall};

const MAX_READS: usize = 40;
const MAX_EARLIER_PLANS: usize = 4;
const MESSAGES_PAST_TASKS: u32 = 3;
const DIFFS_PER_FILE: usize = 3;
/// Only so many of the latest files keep their diffs, which would otherwise be most of a record.
pub const FILES_WITH_DIFFS: usize = 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// The latest comes last, here and in `read`.
    pub changed: Vec<ChangedFile>,
    pub read: Vec<String>,
    pub plan: Option<Plan>,
    pub earlier_plans: Vec<Plan>,
    todos: Vec<Task>,
    tasks: Vec<Task>,
    /// The last change to either list followed the message with this number.
    #[serde(skip_serializing_if = "Option::is_none")]
    tasks_changed_after: Option<u32>,
    /// This maps the new path of an edited file that has moved to its old one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    former_names: BTreeMap<String, String>,
    /// Only git has named these changed files. Each save asks again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    named_by_git: Vec<String>,
    /// A call may have changed files that it does not name.
    may_have_unseen_changes: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    /// This counts the calls of an editing tool. It is 0 if only a command changed the file.
    pub edits: u32,
    /// The latest edit starts at `line`, and followed the message numbered `after`.
    pub line: Option<u64>,
    pub after: u32,
    /// Only the latest files keep their latest few diffs. Layer 3 has them all.
    pub diffs: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub text: String,
    pub path: Option<String>,
    pub after: u32,
    #[serde(default)]
    pub at: Timestamp,
    /// It was approved in a session that this one took over.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_inherited: bool,
}

/// Returns whether a path of the record no longer exists. One that starts at `~` is not looked for.
pub fn is_gone(project: &Path, path: &str) -> bool {
    !path.starts_with('~') && !project.join(path).exists()
}

impl Work {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().chain(&self.todos)
    }

    pub fn open_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks().filter(|task| task.is_open())
    }

    /// Returns whether the work has gone on for several of the `messages` with no change to the
    /// tasks. Models often finish a list without ticking it off.
    pub fn has_left_tasks_behind(&self, messages: u32) -> bool {
        let has_edit_since = |after: u32| self.changed.iter().any(|file| file.after > after);
        self.tasks_changed_after
            .is_some_and(|after| messages >= after + MESSAGES_PAST_TASKS && has_edit_since(after))
    }

    /// Returns whether the list of tasks has been changed since the message of this number.
    pub(crate) fn has_changed_tasks_since(&self, message: u32) -> bool {
        self.tasks_changed_after.is_some_and(|after| after >= message)
    }

    /// Returns the files that were read and not changed, the latest first.
    pub fn only_read(&self) -> impl Iterator<Item = &str> {
        self.read
            .iter()
            .rev()
            .filter(|path| self.changed.iter().all(|file| file.path != **path))
            .map(String::as_str)
    }

    pub fn former_name(&self, path: &str) -> Option<&str> {
        self.former_names.get(path).map(String::as_str)
    }

    pub fn may_have_unseen_changes(&self) -> bool {
        self.may_have_unseen_changes
    }

    /// Replaces what git said before. Its files count as the oldest, since less is known of them.
    pub fn take_from_git(
        &mut self,
        project: &str,
        changes: &[Change],
        is_gone: impl Fn(&str) -> bool,
    ) {
        let earlier: HashSet<String> = self.named_by_git.drain(..).collect();
        self.changed.retain(|file| {
            file.edits > 0 || !(earlier.contains(&file.path) || is_gone(&file.path))
        });
        for change in changes {
            if let Some(from) = &change.moved_from {
                self.note_move(from, &change.path);
            }
        }
        let whole = |file: &ChangedFile| folder::resolve(Some(project), &file.path);
        let mut known: HashSet<String> = self.changed.iter().map(whole).collect();
        let paths = changes.iter().map(|change| change.path.clone());
        self.named_by_git = paths.filter(|path| known.insert(path.clone())).collect();
        let files = self.named_by_git.iter().rev().cloned();
        self.changed.splice(..0, files.map(|path| ChangedFile { path, ..ChangedFile::default() }));
    }

    pub(super) fn note_kind(&mut self, kind: CallKind) {
        self.may_have_unseen_changes |=
            matches!(kind, CallKind::Shell | CallKind::Subagent | CallKind::Other);
    }

    /// Returns whether the command wrote or moved a file.
    pub(super) fn note_command(&mut self, run: &ShellRun<'_>, after: u32) -> bool {
        let mut has_written = false;
        for step in run.steps.iter().filter(|step| run.has_reached(step)) {
            for write in writes::of(step, run.start.as_deref()) {
                has_written = true;
                match write {
                    _ if run.is_blamed(step) => {}
                    Write::File(path) => self.note_write(path, after),
                    Write::Removal(path) => {
                        self.changed.retain(|file| folder::below(&file.path, &path).is_none());
                    }
                    Write::Move { from, to } => {
                        let is_file = to.rsplit('/').next().is_some_and(|name| name.contains('.'));
                        if !self.note_move(&from, &to) && is_file {
                            self.note_write(to, after);
                        }
                    }
                }
            }
        }
        has_written
    }

    fn note_write(&mut self, path: String, after: u32) {
        let file = self.take_file(&path).unwrap_or(ChangedFile { path, ..ChangedFile::default() });
        self.push_file(ChangedFile { line: None, after, ..file });
    }

    /// Follows the move of a file or a whole folder. Returns whether a changed file has moved.
    fn note_move(&mut self, from: &str, to: &str) -> bool {
        let moved = |file: &ChangedFile| {
            let (start, rest) = file.path.split_at_checked(from.len())?;
            let is_below = rest.is_empty() || rest.starts_with(['/', '\\']);
            (is_below && folder::is_same(start, from))
                .then(|| (file.path.clone(), format!("{to}{rest}")))
        };
        let moves: Vec<(String, String)> = self.changed.iter().filter_map(moved).collect();
        for (old, new) in &moves {
            let Some(file) = self.take_file(old) else { continue };
            let former = self.former_names.remove(old).unwrap_or_else(|| old.clone());
            if file.edits > 0 && former != *new {
                self.former_names.insert(new.clone(), former);
            }
            // A file that is written through a temporary one keeps its own history.
            let file = self.take_file(new).unwrap_or(file);
            self.push_file(ChangedFile { path: new.clone(), ..file });
        }
        !moves.is_empty()
    }

    fn take_file(&mut self, path: &str) -> Option<ChangedFile> {
        self.named_by_git.retain(|named| !folder::is_same(named, path));
        let index = self.changed.iter().rposition(|file| folder::is_same(&file.path, path))?;
        Some(self.changed.remove(index))
    }

    fn push_file(&mut self, file: ChangedFile) {
        self.changed.push(file);
        if let Some(older) = self.changed.iter_mut().rev().nth(FILES_WITH_DIFFS) {
            older.diffs = Vec::new();
        }
    }

    /// Takes in a call that succeeded after the message numbered `after`.
    pub(super) fn note(&mut self, call: &ToolCall, kind: CallKind, after: u32, at: Timestamp) {
        if matches!(call.detail, Some(Detail::Todos(_) | Detail::Task(_))) {
            self.tasks_changed_after = Some(after);
        }
        match (&call.detail, kind) {
            (Some(Detail::Todos(todos)), _) => self.todos.clone_from(todos),
            (Some(Detail::Task(task)), _) => self.note_task(task, kind == CallKind::NewTask),
            (Some(Detail::Plan { text, path }), _) => {
                self.approve(text.clone(), path.clone(), after, at)
            }
            (_, CallKind::Edit) => self.note_edit(call, after),
            (_, CallKind::Read) => {
                self.read.retain(|path| *path != call.input);
                self.read.push(call.input.clone());
                self.read.drain(..self.read.len().saturating_sub(MAX_READS));
            }
            _ => {}
        }
    }

    pub(super) fn inherit(&mut self, earlier: &Self) {
        let is_new = |file: &&ChangedFile| self.changed.iter().all(|known| known.path != file.path);
        let files: Vec<_> = earlier
            .changed
            .iter()
            .filter(is_new)
            .map(|file| ChangedFile { after: 0, ..file.clone() })
            .collect();
        self.changed.splice(..0, files);
        if self.plan.is_none() {
            self.plan =
                earlier.plan.clone().map(|plan| Plan { after: 0, is_inherited: true, ..plan });
        }
    }

    pub(super) fn approve(
        &mut self,
        text: String,
        path: Option<String>,
        after: u32,
        at: Timestamp,
    ) {
        if text.is_empty() && path.is_none() {
            return;
        }
        let plan = Plan { text, path, after, at, is_inherited: false };
        self.earlier_plans.extend(self.plan.replace(plan));
        self.earlier_plans.drain(..self.earlier_plans.len().saturating_sub(MAX_EARLIER_PLANS));
    }

    pub(super) fn note_edit(&mut self, call: &ToolCall, after: u32) {
        let mut file = self.take_file(&call.input).unwrap_or_default();
        file.diffs.drain(..file.diffs.len().saturating_sub(DIFFS_PER_FILE - 1));
        file.diffs.push(call.output.clone());
        let line = if let Some(Detail::Line(line)) = call.detail { Some(line) } else { None };
        self.push_file(ChangedFile {
            path: call.input.clone(),
            edits: file.edits + 1,
            line,
            after,
            diffs: file.diffs,
        });
    }

    fn note_task(&mut self, change: &Task, is_new: bool) {
        // Ids start again once a list is finished, so an update means the latest task with that id.
        if !is_new && let Some(task) = self.tasks.iter_mut().rfind(|task| task.id == change.id) {
            if !change.subject.is_empty() {
                task.subject.clone_from(&change.subject);
            }
            if !change.status.is_empty() {
                task.status.clone_from(&change.status);
            }
        } else if !change.subject.is_empty() {
            self.tasks.push(change.clone());
        }
    }
}
