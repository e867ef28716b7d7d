//! Carries changes from long-term memory to the tasks. A line follows its record when that is
//! edited, closed, forgotten or restored.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use handoff_base::config::Config;
use handoff_base::project::Project;
use handoff_base::text::{Language, inline};
use handoff_base::{Environment, text, tr};
use handoff_memory::store::{Store, Thoroughness};
use handoff_memory::{Kind, Memory};

use super::departed::{Departed, Departure};
use super::ledger::Ledger;
use super::{derived_id, entries, id_of, is_within_reach};
use crate::file::{Entry, Field};
use crate::workspace::Workspace;
use crate::{Task, workspace};

/// Updates the tasks after a memory was closed or edited. If the board is busy, its next command
/// does this.
pub fn update_tasks_from_memory(env: &Environment, project: &Path, language: Language) {
    let may_write = workspace::exists_in(project)
        && Config::load(env).is_ok_and(|config| config.is_on_in(project));
    if may_write
        && let Ok(mut workspace) = Workspace::open(env, project, language, Duration::from_secs(1))
    {
        reflect(&mut workspace);
    }
}

/// Gives each open task what has happened to its records. Trouble with the store does not stop the
/// board.
pub(crate) fn reflect(workspace: &mut Workspace<'_>) {
    if workspace.is_home_read_only {
        return;
    }
    if let Err(error) = try_reflect(workspace) {
        workspace.notices.push(tr!(
            workspace.language,
            "Long-term memory was not read: {error:#}",
            "未能读取长期记忆：{error:#}"
        ));
    }
}

/// Takes the lines whose records are closed or forgotten out of the tasks as they were read, for a
/// reader that writes nothing. If the store cannot be read, they stay.
pub fn leave_out_closed(workspace: &mut Workspace<'_>) {
    if workspace.tasks.iter().all(|task| entries(task).is_empty()) {
        return;
    }
    let Ok(store) = Store::open(workspace.env, false) else { return };
    let project = Project::at(workspace.project);
    let is_closed = |memory: &&Memory| !memory.is_active() && is_within_reach(memory, &project);
    let closed = store.memories().iter().filter(is_closed).map(|memory| memory.id.clone());
    let gone: HashSet<String> = closed.chain(store.forgotten()).collect();
    for task in &mut workspace.tasks {
        for entry in entries(task).iter().filter(|entry| gone.contains(&id_of(entry, &project))) {
            task.file.remove(entry.field, &entry.text);
        }
    }
}

fn try_reflect(workspace: &mut Workspace<'_>) -> Result<()> {
    let project = Project::at(workspace.project);
    let mut departed = Departed::load(workspace)?;
    let departures = departed.here(workspace);
    let listed = workspace.tasks.iter().flat_map(entries).map(|entry| id_of(&entry, &project));
    let wanted: HashSet<String> =
        listed.chain(departures.iter().map(|departure| departure.record.clone())).collect();
    if wanted.is_empty() {
        return Ok(());
    }
    let mut store = Store::open_with(workspace.env, true, Thoroughness::Quick)?;
    if store.memories().iter().any(|memory| wanted.contains(&memory.id) && store.is_stale(memory)) {
        store.check(true)?;
    }
    let known: HashMap<&str, &Memory> = store
        .memories()
        .iter()
        .filter(|memory| wanted.contains(&memory.id) && is_within_reach(memory, &project))
        .map(|memory| (&*memory.id, memory))
        .collect();
    let forgotten = store.forgotten();
    let mut ledger = Ledger::load(workspace)?;
    for index in 0..workspace.tasks.len() {
        let mut outdated = Vec::new();
        for entry in entries(&workspace.tasks[index]) {
            let id = id_of(&entry, &project);
            let memory = known.get(&*id).copied();
            let has_changed = match memory {
                Some(memory) => !memory.is_active() || !memory.says(&entry.text),
                None => forgotten.contains(&id),
            };
            // A line that was typed in again after its record was closed has come back.
            if has_changed && !ledger.lacks(&workspace.tasks[index], &id) {
                outdated.push(OutdatedLine { entry, id, memory });
            }
        }
        for line in outdated {
            let task = workspace.tasks[index].clone();
            let is_over =
                |memory: &Memory| !memory.is_active() && successor(&store, memory).is_none();
            if line.memory.is_some_and(is_over) {
                departed.add(workspace, task.name(), &line.id)?;
            }
            reflect_line(workspace, task, &line, &store, &mut ledger)?;
        }
    }
    for departure in &departures {
        if let Some(memory) = known.get(&*departure.record).filter(|memory| memory.is_active()) {
            bring_back(workspace, departure, memory, &project, &mut ledger)?;
            departed.remove(departure)?;
        }
    }
    store.drop_in_background();
    Ok(())
}

/// Gives a task the line of a record that is active again.
fn bring_back(
    workspace: &mut Workspace<'_>,
    departure: &Departure,
    memory: &Memory,
    project: &Project,
    ledger: &mut Ledger,
) -> Result<()> {
    let field = if memory.kind == Kind::Decision { Field::Decision } else { Field::Blocker };
    let words = memory.text();
    let lacks_it = |task: &&Task| task.name() == departure.task && !task.file.has(field, &words);
    let Some(mut task) = workspace.tasks.iter().find(lacks_it).cloned() else { return Ok(()) };
    task.file.add(field, &words, None);
    let added = task.file.all(field).last().cloned();
    if let Some(entry) = added.filter(|entry| derived_id(entry, project) != memory.id) {
        task.file.rewrite(&entry, &words, Some(&memory.id));
    }
    workspace.write_file(&task)?;
    let ids = ledger.ids(&task).into_iter().flatten().chain([&memory.id]).cloned().collect();
    ledger.set(&task, ids)
}

/// Holds a line of a task whose record was edited, closed or forgotten.
struct OutdatedLine<'a> {
    entry: Entry,
    id: String,
    /// The record is `None` if it was forgotten.
    memory: Option<&'a Memory>,
}

/// Rewords the line as its record or that record's successor has it, or else removes it.
fn reflect_line(
    workspace: &mut Workspace<'_>,
    mut task: Task,
    line: &OutdatedLine<'_>,
    store: &Store<'_>,
    ledger: &mut Ledger,
) -> Result<()> {
    // The line is looked up again, since an earlier removal may have moved it.
    let found = task.file.all(line.entry.field).find(|entry| entry.text == line.entry.text);
    let Some(entry) = found.cloned() else { return Ok(()) };
    let current = match line.memory {
        Some(memory) if memory.is_active() => Some(memory),
        Some(closed) => successor(store, closed),
        None => None,
    };
    match current {
        Some(current) if !task.file.has(entry.field, &current.text()) => {
            let names_this_record = entry.record.is_some() && current.id == line.id;
            if names_this_record && is_edited_later(workspace, &task, current, store) {
                return Ok(());
            }
            task.file.rewrite(&entry, &current.text(), Some(&current.id));
        }
        _ => task.file.remove(entry.field, &entry.text),
    }
    workspace.write_file(&task)?;
    if let Some(mut ids) = ledger.ids(&task).cloned() {
        ids.retain(|id| *id != line.id);
        ids.extend(current.map(|current| current.id.clone()));
        ledger.set(&task, ids)?;
    }
    let label = task.label();
    let words = text::clip(&entry.text, 100);
    workspace.notices.push(match current {
        Some(_) => tr!(
            workspace.language,
            "{label}: \"{words}\" now reads as it does in long-term memory.",
            "{label}：“{words}”已按长期记忆更新。"
        ),
        None => tr!(
            workspace.language,
            "{label}: \"{words}\" is closed in long-term memory, and has left the task.",
            "{label}：“{words}”在长期记忆中已关闭，已从任务中移除。"
        ),
    });
    Ok(())
}

/// Returns whether it is the line that was reworded, and not its record. The next save then carries
/// that over.
fn is_edited_later(
    workspace: &Workspace<'_>,
    task: &Task,
    memory: &Memory,
    store: &Store<'_>,
) -> bool {
    let written = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let of_record = memory.file.as_ref().and_then(|file| written(&store.root.join(&file.path)));
    written(&workspace.project.join(task.shown_path())) > of_record
}

fn successor<'s>(store: &'s Store<'_>, memory: &Memory) -> Option<&'s Memory> {
    let (_, text) = store.file_of(memory).ok()?;
    let id = text.lines().find_map(|line| inline::labelled(line, "superseded_by"))?;
    store.find(id).ok().filter(|successor| successor.is_active() && successor.kind == memory.kind)
}
