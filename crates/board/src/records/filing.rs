//! Carries a saved task's decisions and blockers to long-term memory.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use handoff_base::project::Project;
use handoff_base::text::Language;
use handoff_base::{text, tr};
use handoff_memory::actions::Draft;
use handoff_memory::store::Store;
use handoff_memory::{FROM_REPOSITORY, Kind, Memory};

use super::ledger::Ledger;
use super::{entries, id_of, is_within_reach, kind_of};
use crate::file::{Entry, Field};
use crate::workspace::Workspace;
use crate::{FOOTER_PRECISION_SECONDS, Task};

/// Gives each line of `task` a record, and closes the records of the lines that it no longer has.
pub fn file(
    workspace: &mut Workspace<'_>,
    task: &mut Task,
    before: &Task,
    on_closed: &dyn Fn(&Memory) -> Result<()>,
) -> Result<()> {
    let project = Project::at(workspace.project);
    let ids_of = |task: &Task| -> Vec<String> {
        task.file.decisions_and_blockers().map(|entry| id_of(entry, &project)).collect()
    };
    let mut ledger = Ledger::load(workspace)?;
    let ids_before = ids_of(before);
    let earlier_ids = [ledger.ids(task).cloned().unwrap_or_default(), ids_before.clone()].concat();
    if earlier_ids.is_empty() && entries(task).is_empty() {
        return Ok(());
    }
    let mut store = Store::open_to_add(workspace.env)?;
    let relinked = store.batch(|store| record_lines(store, task, before, &ledger, &project))?;
    if !relinked.is_empty() {
        task.file.write_entries(&relinked);
    }
    let ids = ids_of(task);
    let kept: HashSet<&String> = ids.iter().collect();
    for id in earlier_ids.iter().filter(|id| !kept.contains(id)) {
        let found = store.memories().iter().find(|memory| memory.id == *id && memory.is_active());
        let Some(memory) = found.filter(|memory| is_within_reach(memory, &project)).cloned() else {
            continue;
        };
        // A file that was put back to an earlier state has not got past what came later.
        let updated = before.file.updated();
        let is_newer_than_file =
            updated.is_some_and(|at| memory.at >= at + FOOTER_PRECISION_SECONDS);
        if is_newer_than_file && !ids_before.contains(id) {
            continue;
        }
        let mut others = workspace.tasks.iter().filter(|other| other.path != task.path);
        if let Some(other) = others.find(|other| ids_of(other).contains(id)).map(Task::label) {
            let words = text::clip(&memory.content, 100);
            workspace.notices.push(tr!(
                workspace.language,
                "\"{words}\" still holds for {other}, and so stays in long-term memory.",
                "“{words}”对 {other} 仍然有效，因此保留在长期记忆中。"
            ));
        } else {
            on_closed(&close(&mut store, &memory, task, workspace.language)?)?;
        }
    }
    store.drop_in_background();
    ledger.set(task, ids)?;
    if relinked.is_empty() { Ok(()) } else { workspace.write_file(task) }
}

/// Makes a record for each new line, and carries a reworded line over to its record. Returns the
/// entries whose lines must now name another record.
fn record_lines(
    store: &mut Store<'_>,
    task: &Task,
    before: &Task,
    ledger: &Ledger,
    project: &Project,
) -> Result<Vec<Entry>> {
    let forgotten = store.forgotten();
    let lines_before: HashSet<(Field, &str)> =
        before.file.decisions_and_blockers().map(|entry| (entry.field, &*entry.text)).collect();
    let entries = entries(task);
    let ids: HashSet<String> = entries.iter().map(|entry| id_of(entry, project)).collect();
    let named = store.memories().iter().filter(|memory| ids.contains(&memory.id));
    // Of two memories with one id, the newer is inserted last, and so wins.
    let mut records: HashMap<String, Memory> =
        named.rev().map(|memory| (memory.id.clone(), memory.clone())).collect();
    let mut relinked = Vec::new();
    for mut entry in entries {
        let id = id_of(&entry, project);
        let found = records.get(&id);
        // Only what this very command was given is known to be said here. A line that the file had
        // may have come with a clone, a pull or an Issue.
        let is_given_now = !lines_before.contains(&(entry.field, &entry.text));
        let is_out_of_reach = found.is_some_and(|memory| !is_within_reach(memory, project));
        if let Some(memory) = found.filter(|memory| memory.is_active() && !is_out_of_reach) {
            if !memory.says(&entry.text) {
                let reworded = store.reword(&id, &entry.text, !is_given_now)?;
                records.insert(id, reworded);
            }
            continue;
        }
        let is_closed = found.is_some() || forgotten.contains(&id);
        if is_closed && !is_given_now && !is_out_of_reach && !ledger.lacks(task, &id) {
            continue;
        }
        let tags = if is_given_now { Vec::new() } else { vec![FROM_REPOSITORY.to_owned()] };
        // What comes back after it was closed gets a new id, which its line must then name.
        let draft = Draft {
            text: &entry.text,
            kind: Some(kind_of(&entry)),
            tags: &tags,
            project: Some(project.clone()),
            id: if is_closed { None } else { Some(id.clone()) },
            ..Draft::default()
        };
        let record = store.remember(&draft)?.memory;
        if record.id != id {
            entry.record = Some(record.id.clone());
            relinked.push(entry);
        }
        records.insert(record.id.clone(), record);
    }
    Ok(relinked)
}

fn close(
    store: &mut Store<'_>,
    memory: &Memory,
    task: &Task,
    language: Language,
) -> Result<Memory> {
    if memory.kind != Kind::Blocker {
        return store.archive(&memory.id, None);
    }
    let title = task.title();
    let fix = tr!(language, "No longer blocks the task \"{title}\".", "已不再阻塞任务“{title}”。");
    store.resolve(&memory.id, &fix)
}
