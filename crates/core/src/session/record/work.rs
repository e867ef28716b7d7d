//! The files that were changed and read, and the work that was planned.

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::internal::session::call::{CallKind, Detail, Task, ToolCall};

const MOST_READS: usize = 40;
const MOST_EARLIER_PLANS: usize = 4;
const DIFFS_PER_FILE: usize = 3;
/// Only so many of the latest files keep their diffs, which would otherwise be most of a record.
pub(crate) const FILES_WITH_DIFFS: usize = 30;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// The latest last, as in `read`.
    pub changed: Vec<ChangedFile>,
    pub read: Vec<String>,
    pub plan: Option<Plan>,
    pub earlier_plans: Vec<Plan>,
    todos: Vec<Task>,
    tasks: Vec<Task>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub edits: u32,
    /// Where the latest edit starts, and the message that it followed.
    pub line: Option<u64>,
    pub after: u32,
    /// The latest few, if the file is among the latest. Layer 3 has them all.
    pub diffs: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub text: String,
    pub path: Option<String>,
    pub after: u32,
    #[serde(default)]
    pub at: Timestamp,
}

impl Work {
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().chain(&self.todos)
    }

    pub fn open_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks().filter(|task| task.is_open())
    }

    /// The files that were read and not changed, the latest first.
    pub fn only_read(&self) -> impl Iterator<Item = &str> {
        self.read
            .iter()
            .rev()
            .filter(|path| self.changed.iter().all(|file| file.path != **path))
            .map(String::as_str)
    }

    /// Takes in a call that succeeded after the message numbered `after`.
    pub(super) fn note(&mut self, call: &ToolCall, kind: CallKind, after: u32, at: Timestamp) {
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
                self.read.drain(..self.read.len().saturating_sub(MOST_READS));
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
    }

    pub(super) fn approve(
        &mut self,
        text: String,
        path: Option<String>,
        after: u32,
        at: Timestamp,
    ) {
        if !text.is_empty() || path.is_some() {
            self.earlier_plans.extend(self.plan.replace(Plan { text, path, after, at }));
            self.earlier_plans.drain(..self.earlier_plans.len().saturating_sub(MOST_EARLIER_PLANS));
        }
    }

    pub(super) fn note_edit(&mut self, call: &ToolCall, after: u32) {
        let place = self.changed.iter().rposition(|file| file.path == call.input);
        let mut file = place.map(|place| self.changed.remove(place)).unwrap_or_default();
        file.diffs.drain(..file.diffs.len().saturating_sub(DIFFS_PER_FILE - 1));
        file.diffs.push(call.output.clone());
        let line = if let Some(Detail::Line(line)) = call.detail { Some(line) } else { None };
        self.changed.push(ChangedFile {
            path: call.input.clone(),
            edits: file.edits + 1,
            line,
            after,
            diffs: file.diffs,
        });
        if let Some(older) = self.changed.iter_mut().rev().nth(FILES_WITH_DIFFS) {
            older.diffs = Vec::new();
        }
    }

    fn note_task(&mut self, change: &Task, is_new: bool) {
        // Ids start again once a list is finished, so an update means the latest task with that id.
        match self.tasks.iter_mut().rfind(|task| task.id == change.id).filter(|_| !is_new) {
            Some(task) => {
                for (field, value) in
                    [(&mut task.subject, &change.subject), (&mut task.status, &change.status)]
                {
                    if !value.is_empty() {
                        field.clone_from(value);
                    }
                }
            }
            None if change.subject.is_empty() => {}
            None => self.tasks.push(change.clone()),
        }
    }
}
