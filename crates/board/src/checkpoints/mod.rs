//! [`Checkpoints`] is the file `.checkpoint`, which records the last save of each task. It has the
//! active task at its top level, and every open one under `active_tasks`.

mod layout;

use std::cmp::Reverse;

use anyhow::{Result, ensure};
use handoff_base::store::json;
use handoff_base::text::{Language, time};
use handoff_base::{Timestamp, tr_error};
use serde_json::{Map, Value, json};

use self::layout::Fields;
use crate::file::{issue_number, step_id};
use crate::{FOLDER, Task, git_merge};

pub const PATH: &str = ".checkpoint";
const FORMAT: u64 = 1;
const TASKS: &str = "active_tasks";
/// This key holds the next action as the board words it, where that differs from the task's file.
const ON_BOARD: &str = "next_on_board";
const OF_ONE_TASK: [&str; 8] =
    ["issue", "file", "phase", "completed", "next", "next_action", "git_ref", "timestamp"];

/// Holds the file as JSON, so that the fields of other tools are kept.
#[derive(Clone, Debug, Default)]
pub struct Checkpoints {
    fields: Map<String, Value>,
    /// This is true until a field is changed, if the fields were read from the file.
    is_saved: bool,
    /// The file's text is here if it is no JSON object. The next save keeps it as a backup.
    pub unreadable: Option<String>,
    /// This is true if the file has the lines of both sides of a merge.
    pub is_merged: bool,
    pub had_marks: bool,
    /// These entries gave way to a later one for the same task.
    superseded: Vec<Map<String, Value>>,
}

/// Holds what was recorded of one task. Other tools record less than we do.
#[derive(Clone, Debug, Default)]
pub struct Checkpoint {
    pub phase: Option<String>,
    /// The ids of the finished steps have no `CP-` here.
    pub completed: Option<Vec<String>>,
    pub next_action: Option<String>,
    pub next_on_board: Option<String>,
    pub git_ref: Option<String>,
    pub at: Option<Timestamp>,
}

impl Checkpoints {
    pub fn read(text: Option<String>) -> Result<Self> {
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else {
            return Ok(Self::default());
        };
        let had_marks = text.lines().any(|line| line.starts_with("<<<<<<< "));
        // Two sides of a conflict are each JSON, however the file was laid out.
        let versions =
            if had_marks { git_merge::sides(&text).to_vec() } else { vec![text.clone()] };
        let decoded = versions.iter().map(|version| json::decode::<Fields>(version.as_bytes()));
        let Ok(versions) = decoded.collect::<Result<Vec<_>, _>>() else {
            // A merge of a file that had several lines to a field may be no JSON at all.
            let is_merged = had_marks || text.matches("\n  \"timestamp\"").count() > 1;
            return Ok(Self { unreadable: Some(text), is_merged, had_marks, ..Self::default() });
        };
        let mut read = Self { is_saved: true, had_marks, ..Self::default() };
        let mut sides = Vec::new();
        for (name, value) in versions.into_iter().flat_map(|fields| fields.0) {
            if name == TASKS {
                sides.extend(value.as_array().cloned());
            }
            read.fields.insert(name, value);
        }
        let format = read.fields.get("format").and_then(Value::as_u64);
        ensure!(
            format.is_none_or(|format| format <= FORMAT),
            tr_error!(
                "{FOLDER}/{PATH} was written by a newer auto-handoff; update the plugin",
                "{FOLDER}/{PATH} 由更新版本的 auto-handoff 写入；请更新插件"
            )
        );
        if sides.len() > 1 {
            read.join(sides);
        } else if had_marks {
            read.is_merged = true;
            read.is_saved = false;
        }
        Ok(read)
    }

    /// Returns the file's new text, or `None` if there is nothing to write.
    pub fn text(&self) -> Option<String> {
        (!self.is_saved && !self.fields.is_empty()).then(|| layout::write(&self.fields))
    }

    pub fn unreadable_notice(language: Language) -> String {
        handoff_base::tr!(
            language,
            "{FOLDER}/{PATH} is not JSON, so it is not used. The next save keeps it as {PATH}.bak.",
            "{FOLDER}/{PATH} 不是 JSON，因此未使用。下次存档时会保留为 {PATH}.bak。"
        )
    }

    /// Returns the index of the task that was saved last.
    pub fn active(&self, tasks: &[Task]) -> Option<usize> {
        self.entries().find_map(|entry| tasks.iter().position(|task| is_of(entry, task)))
    }

    pub fn of(&self, task: &Task) -> Option<Checkpoint> {
        let mut entries = self.entries().filter(|entry| is_of(entry, task)).peekable();
        let entry = *entries.peek()?;
        let text =
            |entry: &Map<String, Value>, key: &str| entry.get(key)?.as_str().map(str::to_owned);
        // Another tool's list has one commit and one time for all its tasks.
        let shared = if entry.contains_key("timestamp") { entry } else { &self.fields };
        let id = |item: &Value| {
            item.as_str().map_or_else(|| item.to_string(), |id| step_id(id).to_owned())
        };
        let completed = entry.get("completed").and_then(Value::as_array);
        let on_board = entries.find_map(|entry| text(entry, ON_BOARD));
        Some(Checkpoint {
            phase: text(entry, "phase"),
            completed: completed.map(|items| items.iter().map(id).collect()),
            next_action: text(entry, "next_action"),
            next_on_board: on_board.or(text(entry, "next_action")),
            git_ref: text(shared, "git_ref"),
            at: text(shared, "timestamp").and_then(|at| time::read(&at)),
        })
    }

    /// Records a save of `task`. `on_board` is the next action that its row gives.
    pub fn record(
        &mut self,
        task: &Task,
        on_board: Option<String>,
        git_ref: Option<&str>,
        at: Timestamp,
        makes_active: bool,
    ) {
        let was_active = is_of(&self.fields, task);
        let mut entries = self.complete_entries();
        let index = entries
            .iter()
            .position(|entry| entry.as_object().is_some_and(|entry| is_of(entry, task)));
        let mut entry = index.map_or_else(|| json!({}), |index| entries.remove(index));
        let values = [
            json!(task.issue()),
            json!(task.path),
            json!(task.phase),
            task.file.done_steps().map(|step| format!("CP-{}", step.id)).collect(),
            json!(task.file.open_step().map(|step| format!("CP-{}: {}", step.id, step.text))),
            json!(task.next_action()),
            json!(git_ref),
            json!(time::iso(at)),
        ];
        for (key, value) in OF_ONE_TASK.into_iter().zip(values) {
            entry[key] = value;
        }
        match on_board.filter(|next| *next != task.next_action().unwrap_or_default()) {
            Some(next) => entry[ON_BOARD] = next.into(),
            None => _ = entry.as_object_mut().map(|entry| entry.shift_remove(ON_BOARD)),
        }
        let index = if makes_active || was_active { 0 } else { index.unwrap_or(entries.len()) };
        entries.insert(index, entry);
        self.set_entries(entries);
    }

    pub fn remove(&mut self, task: &Task) {
        if self.of(task).is_some() {
            let mut entries = self.complete_entries();
            entries.retain(|entry| !entry.as_object().is_some_and(|entry| is_of(entry, task)));
            self.set_entries(entries);
        }
    }

    /// Returns whether the two sides of a merge recorded different things of the task.
    pub fn was_on_both_sides(&self, task: &Task) -> bool {
        self.superseded.iter().any(|entry| is_of(entry, task))
    }

    /// Forgets the tasks that one side of a merge has archived.
    pub fn retain_files(&mut self, exists: impl Fn(&str) -> bool) {
        let mut entries = self.complete_entries();
        let is_gone = |path: &str| path.starts_with("ongoing/") && !exists(path);
        entries.retain(|entry| !entry["file"].as_str().is_some_and(is_gone));
        self.set_entries(entries);
    }

    /// Joins the two sides of a merge. Each task keeps its later entry, and the task that was saved
    /// last on either side is the active one.
    fn join(&mut self, mut sides: Vec<Vec<Value>>) {
        let time = |entry: &Value| entry["timestamp"].as_str().and_then(time::read);
        sides.sort_by_key(|side| Reverse(side.first().and_then(time)));
        let mut joined = Vec::<Value>::new();
        for mut entry in sides.into_iter().flatten() {
            let key = if entry["file"].is_null() { "issue" } else { "file" };
            match joined.iter_mut().find(|known| known[key] == entry[key]) {
                None => joined.push(entry),
                Some(known) if *known == entry => {}
                Some(known) => {
                    if time(&entry) > time(known) {
                        std::mem::swap(known, &mut entry);
                    }
                    self.superseded.extend(entry.as_object().cloned());
                }
            }
        }
        self.set_entries(joined);
        self.is_merged = true;
    }

    fn entries(&self) -> impl Iterator<Item = &Map<String, Value>> {
        let listed = self.fields.get(TASKS).and_then(Value::as_array).into_iter().flatten();
        std::iter::once(&self.fields).chain(listed.filter_map(Value::as_object))
    }

    /// Returns a copy of the entries, each complete in itself. The top level's task comes first,
    /// since another tool may have changed only that.
    fn complete_entries(&self) -> Vec<Value> {
        let mut entries =
            self.fields.get(TASKS).and_then(Value::as_array).cloned().unwrap_or_default();
        let field = |key: &str| Some((key.to_owned(), self.fields.get(key)?.clone()));
        for entry in entries.iter_mut().filter_map(Value::as_object_mut) {
            if !entry.contains_key("timestamp") {
                entry.extend(["git_ref", "timestamp"].into_iter().filter_map(field));
            }
        }
        let top: Map<_, _> = OF_ONE_TASK.into_iter().filter_map(field).collect();
        let is_set = |key: &&str| top.get(*key).is_some_and(|value| !value.is_null());
        if let Some(key) = ["file", "issue"].into_iter().find(is_set) {
            let index = entries.iter().position(|entry| entry[key] == top[key]);
            let mut entry = index.map_or_else(|| json!({}), |index| entries.remove(index));
            for (key, value) in top {
                entry[key] = value;
            }
            entries.insert(0, entry);
        }
        entries
    }

    fn set_entries(&mut self, entries: Vec<Value>) {
        for key in OF_ONE_TASK {
            let value = entries.first().map(|active| active[key].clone());
            self.fields.insert(key.to_owned(), value.unwrap_or_default());
        }
        self.fields.insert("format".to_owned(), FORMAT.into());
        self.fields.insert(TASKS.to_owned(), entries.into());
        self.is_saved = false;
    }
}

fn is_of(entry: &Map<String, Value>, task: &Task) -> bool {
    let file = entry.get("file").and_then(Value::as_str);
    let issue = entry
        .get("issue")
        .and_then(|issue| issue.as_u64().or_else(|| issue_number(issue.as_str()?)));
    // Our own entries go by file alone, since two tasks may share a number.
    let may_go_by_issue = file.is_none() || !entry.contains_key("next_action");
    file.is_some_and(|file| file.ends_with(&task.path))
        || (may_go_by_issue && issue.is_some() && issue == task.issue())
}
