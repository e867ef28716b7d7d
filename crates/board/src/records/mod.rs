//! A task's decisions and blockers are records of long-term memory. A line's record follows from its text, so that
//! every clone arrives at the same one; a comment in the line names it only where that fails.

mod departed;
mod ledger;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use handoff_base::config::Config;
use handoff_base::project::Project;
use handoff_base::text::{Language, inline};
use handoff_base::{Environment, text, tr};
use handoff_memory::actions::Draft;
use handoff_memory::store::{Care, Store};
use handoff_memory::{FROM_REPOSITORY, Kind, Memory};

use self::departed::{Departed, Departure};
use self::ledger::Ledger;
use crate::file::{Entry, Field};
use crate::workspace::Workspace;
use crate::{Task, workspace};

/// A task's footer gives its time only to the minute.
const FOOTER_PRECISION_SECONDS: i64 = 60;

/// After a memory was closed or edited. If the board is busy, its next command does this.
pub fn reflect_in(env: &Environment, project: &Path, language: Language) {
    let may_write = workspace::exists_in(project)
        && Config::load(env).is_ok_and(|config| config.is_on_in(project));
    if may_write
        && let Ok(mut workspace) = Workspace::open(env, project, language, Duration::from_secs(1))
    {
        reflect(&mut workspace);
    }
}

/// Gives each open task what has happened to its records. Trouble with the store does not stop the board.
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

/// For a reader that writes nothing: takes the lines whose records are closed or forgotten out of
/// the tasks as they were read. If the store cannot be read, they stay.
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

fn entries(task: &Task) -> Vec<Entry> {
    task.file.all(Field::Decision).chain(task.file.all(Field::Blocker)).cloned().collect()
}

fn kind_of(entry: &Entry) -> Kind {
    if entry.field == Field::Decision { Kind::Decision } else { Kind::Blocker }
}

fn id_of(entry: &Entry, project: &Project) -> String {
    entry.record.clone().unwrap_or_else(|| derived_id(entry, project))
}

/// A line may name any id, so it reaches only a decision or blocker of this project, and no rule.
fn is_within_reach(memory: &Memory, project: &Project) -> bool {
    matches!(memory.kind, Kind::Decision | Kind::Blocker)
        && memory.applies_to(project)
        && !memory.is_kept_rule()
}

fn derived_id(entry: &Entry, project: &Project) -> String {
    let said = format!(
        "{}\n{}\n{}",
        kind_of(entry).name(),
        project.repository.as_ref().unwrap_or(&project.name),
        entry.text
    );
    // The hash's last rounds must mix the whole text, since people name a memory by the start of its id.
    let [high, low] =
        ["high half", "low half"].map(|half| text::fingerprint(format!("{half}{said}{half}")));
    uuid::Uuid::from_u64_pair(high, low).to_string()
}

fn try_reflect(workspace: &mut Workspace<'_>) -> Result<()> {
    let project = Project::at(workspace.project);
    let mut departed = Departed::load(workspace)?;
    let departures = departed.here(workspace);
    let listed = workspace.tasks.iter().flat_map(entries).map(|entry| id_of(&entry, &project));
    let wanted: HashSet<String> =
        listed.chain(departures.iter().map(|it| it.record.clone())).collect();
    if wanted.is_empty() {
        return Ok(());
    }
    let mut store = Store::open_with(workspace.env, true, Care::Quick)?;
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
            if line
                .memory
                .is_some_and(|memory| !memory.is_active() && successor(&store, memory).is_none())
            {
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
    store.abandon();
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

/// A line of a task whose record was edited, closed or forgotten.
struct OutdatedLine<'a> {
    entry: Entry,
    id: String,
    /// `None` if it was forgotten.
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

/// Whether it is the line that was reworded, and not its record. The next save then carries that over.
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

/// Gives each line of `task` a record, and closes the records of the lines that it no longer has.
pub fn file(
    workspace: &mut Workspace<'_>,
    task: &mut Task,
    before: &Task,
    on_closed: &dyn Fn(&Memory) -> Result<()>,
) -> Result<()> {
    let project = Project::at(workspace.project);
    let ids_of = |task: &Task| -> Vec<String> {
        entries(task).iter().map(|entry| id_of(entry, &project)).collect()
    };
    let mut ledger = Ledger::load(workspace)?;
    let ids_before = ids_of(before);
    let earlier_ids = [ledger.ids(task).cloned().unwrap_or_default(), ids_before.clone()].concat();
    if earlier_ids.is_empty() && entries(task).is_empty() {
        return Ok(());
    }
    let mut store = Store::open_to_add(workspace.env)?;
    let as_saved = task.clone();
    record_lines(&mut store, task, before, &ledger, &project)?;
    let ids = ids_of(task);
    for id in earlier_ids.iter().filter(|id| !ids.contains(id)) {
        let found = store.memories().iter().find(|memory| memory.id == *id && memory.is_active());
        let Some(memory) = found.filter(|memory| is_within_reach(memory, &project)).cloned() else {
            continue;
        };
        // A file that was put back to an earlier state has not got past what came later.
        let is_newer_than_file = before
            .file
            .updated()
            .is_some_and(|updated| memory.at >= updated + FOOTER_PRECISION_SECONDS);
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
    store.abandon();
    ledger.set(task, ids)?;
    if *task == as_saved { Ok(()) } else { workspace.write_file(task) }
}

/// Makes a record for each new line, and carries a reworded line over to its record.
fn record_lines(
    store: &mut Store<'_>,
    task: &mut Task,
    before: &Task,
    ledger: &Ledger,
    project: &Project,
) -> Result<()> {
    let forgotten = store.forgotten();
    for entry in entries(task) {
        let id = id_of(&entry, project);
        let found = store.memories().iter().find(|memory| memory.id == id);
        // Only what this very command was given is known to be said here. A line that the file had
        // may have come with a clone, a pull or an Issue.
        let is_given_now = !before.file.has(entry.field, &entry.text);
        let is_out_of_reach = found.is_some_and(|memory| !is_within_reach(memory, project));
        if let Some(memory) = found.filter(|memory| memory.is_active() && !is_out_of_reach) {
            if !memory.says(&entry.text) {
                store.reword(&id, &entry.text, !is_given_now)?;
            }
            continue;
        }
        let is_closed = found.is_some() || forgotten.contains(&id);
        let is_added = is_given_now || is_out_of_reach || ledger.lacks(task, &id);
        if is_closed && !is_added {
            continue;
        }
        let tags = Vec::from_iter((!is_given_now).then(|| FROM_REPOSITORY.to_owned()));
        // What comes back after it was closed gets a new id, which its line must then name.
        let draft = Draft {
            text: &entry.text,
            kind: Some(kind_of(&entry)),
            tags: &tags,
            project: Some(project.clone()),
            id: (!is_closed).then(|| id.clone()),
            ..Draft::default()
        };
        let record = store.remember(&draft)?.memory.id;
        let named = if record == id { entry.record.as_deref() } else { Some(record.as_str()) };
        task.file.rewrite(&entry, &entry.text, named);
    }
    Ok(())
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
