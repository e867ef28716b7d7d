//! A task's decisions and blockers are records of long-term memory. A line's record follows from its text, so that
//! every clone arrives at the same one; a comment in the line names it only where that fails.

mod ledger;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use self::ledger::Ledger;
use crate::config::Config;
use crate::internal::board::desk::Desk;
use crate::internal::board::file::{Entry, Field};
use crate::internal::board::{Task, desk};
use crate::internal::host::claude::promote;
use crate::internal::memory::actions::Draft;
use crate::internal::memory::store::{Care, Store};
use crate::internal::memory::{Kind, Memory};
use crate::project::Project;
use crate::text::{Language, inline};
use crate::{Environment, text, tr};

/// After a memory was closed or edited. If the board is busy, its next command does this.
pub fn reflect_in(env: &Environment, project: &Path, language: Language) {
    let may_write =
        desk::exists_in(project) && Config::load(env).is_ok_and(|config| config.is_on_in(project));
    if let Some(Ok(mut desk)) =
        may_write.then(|| Desk::open(env, project, language, Duration::from_secs(1)))
    {
        reflect(&mut desk);
    }
}

/// Gives each open task what has happened to its records. Trouble with the store does not stop the board.
pub(crate) fn reflect(desk: &mut Desk<'_>) {
    if let Err(error) = try_reflect(desk) {
        desk.notices.push(tr!(
            desk.language,
            "Long-term memory was not read: {error:#}",
            "未能读取长期记忆：{error:#}"
        ));
    }
}

/// Gives each line of `task` a record, and closes those that it no longer has.
pub(crate) fn file(desk: &mut Desk<'_>, task: &mut Task, before: &Task) {
    if let Err(error) = try_file(desk, task, before) {
        desk.notices.push(tr!(
            desk.language,
            "Long-term memory was not changed: {error:#}",
            "长期记忆没有改动：{error:#}"
        ));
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

fn try_reflect(desk: &mut Desk<'_>) -> Result<()> {
    let project = Project::at(desk.project);
    let wanted: HashSet<String> =
        desk.tasks.iter().flat_map(entries).map(|entry| id_of(&entry, &project)).collect();
    if wanted.is_empty() {
        return Ok(());
    }
    let mut store = Store::open_with(desk.env, true, Care::Quick)?;
    if store.memories().iter().any(|memory| wanted.contains(&memory.id) && store.is_stale(memory)) {
        store.check(true)?;
    }
    let known: HashMap<&str, &Memory> = store
        .memories()
        .iter()
        .filter(|memory| wanted.contains(&memory.id))
        .map(|memory| (&*memory.id, memory))
        .collect();
    let (forgotten, language, mut ledger) = (store.forgotten(), desk.language, Ledger::load(desk)?);
    for place in 0..desk.tasks.len() {
        let is_outdated = |entry: &Entry| {
            let id = id_of(entry, &project);
            // A line that was typed in again after its record was closed has come back.
            !ledger.lacks(&desk.tasks[place], &id)
                && known.get(&*id).map_or(forgotten.contains(&id), |memory| {
                    !memory.is_active() || !memory.says(&entry.text)
                })
        };
        for old in entries(&desk.tasks[place]).into_iter().filter(is_outdated).collect::<Vec<_>>() {
            let (mut task, memory) =
                (desk.tasks[place].clone(), known.get(&*id_of(&old, &project)).copied());
            // Lines have moved since the list was made.
            let Some(entry) =
                task.file.all(old.field).find(|entry| entry.text == old.text).cloned()
            else {
                continue;
            };
            let current = memory.and_then(|memory| {
                if memory.is_active() { Some(memory) } else { successor(&store, memory) }
            });
            match current.filter(|current| !task.file.has(entry.field, &current.text())) {
                Some(current)
                    if entry.record.is_some()
                        && memory.is_some_and(Memory::is_active)
                        && is_edited_later(desk, &task, current, &store) =>
                {
                    continue;
                }
                Some(current) => task.file.rewrite(&entry, &current.text(), Some(&current.id)),
                None => task.file.remove(entry.field, &entry.text),
            }
            desk.write_file(&task)?;
            let others =
                ledger.ids(&task).into_iter().flatten().filter(|id| **id != id_of(&old, &project));
            let ids = others.cloned().chain(current.map(|current| current.id.clone())).collect();
            if ledger.ids(&task).is_some() {
                ledger.set(&task, ids)?;
            }
            let (label, words) = (task.label(), text::clip(&old.text, 100));
            desk.notices.push(match current {
                Some(_) => tr!(
                    language,
                    "{label}: \"{words}\" now reads as it does in long-term memory.",
                    "{label}：“{words}”已按长期记忆更新。"
                ),
                None => tr!(
                    language,
                    "{label}: \"{words}\" is closed in long-term memory, and has left the task.",
                    "{label}：“{words}”在长期记忆中已关闭，已从任务中移除。"
                ),
            });
        }
    }
    store.abandon();
    Ok(())
}

/// Whether it is the line that was reworded, and not its record. The next save then carries that over.
fn is_edited_later(desk: &Desk<'_>, task: &Task, memory: &Memory, store: &Store<'_>) -> bool {
    let written = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let of_record = memory.file.as_ref().and_then(|file| written(&store.root.join(&file.path)));
    written(&desk.project.join(task.shown_path())) > of_record
}

fn successor<'s>(store: &'s Store<'_>, memory: &Memory) -> Option<&'s Memory> {
    let (_, text) = store.file_of(memory).ok()?;
    let id = text.lines().find_map(|line| inline::labelled(line, "superseded_by"))?;
    store.find(id).ok().filter(|successor| successor.is_active() && successor.kind == memory.kind)
}

fn try_file(desk: &mut Desk<'_>, task: &mut Task, before: &Task) -> Result<()> {
    let (env, project) = (desk.env, Project::at(desk.project));
    let (mut ledger, ids_of) = (Ledger::load(desk)?, |task: &Task| {
        entries(task).iter().map(|entry| id_of(entry, &project)).collect::<Vec<_>>()
    });
    let had = [ledger.ids(task).cloned().unwrap_or_default(), ids_of(before)].concat();
    if had.is_empty() && entries(task).is_empty() {
        return Ok(());
    }
    let (mut store, as_saved) = (Store::open_to_add(env)?, task.clone());
    let forgotten = store.forgotten();
    for entry in entries(task) {
        let id = id_of(&entry, &project);
        let found = store.memories().iter().find(|memory| memory.id == id);
        let is_added = !before.file.has(entry.field, &entry.text) || ledger.lacks(task, &id);
        let is_closed = found.map_or(forgotten.contains(&id), |memory| !memory.is_active());
        match found {
            Some(memory) if !is_closed && !memory.says(&entry.text) => {
                _ = store.edit(&id, &entry.text)?
            }
            Some(_) if !is_closed => {}
            _ if is_closed && !is_added => {}
            _ => {
                let draft = Draft {
                    text: &entry.text,
                    kind: Some(kind_of(&entry)),
                    project: Some(project.clone()),
                    id: (!is_closed).then(|| id.clone()),
                    ..Draft::default()
                };
                let record = store.remember(&draft)?.memory.id;
                task.file.rewrite(
                    &entry,
                    &entry.text,
                    if record == id { entry.record.as_deref() } else { Some(&record) },
                );
            }
        }
    }
    let has = ids_of(task);
    for id in had.iter().filter(|id| !has.contains(id)) {
        let gone =
            store.memories().iter().find(|memory| memory.id == *id && memory.is_active()).cloned();
        // A file that was put back to an earlier state has not got past what came later.
        let is_over = |memory: &Memory| {
            ids_of(before).contains(id)
                || before.file.updated().is_none_or(|updated| updated + 60 > memory.at)
        };
        let Some(gone) = gone.filter(is_over) else { continue };
        match desk
            .tasks
            .iter()
            .find(|other| other.path != task.path && ids_of(other).contains(id))
            .map(Task::label)
        {
            Some(other) => {
                let words = text::clip(&gone.content, 100);
                desk.notices.push(tr!(
                    desk.language,
                    "\"{words}\" still holds for {other}, and so stays in long-term memory.",
                    "“{words}”对 {other} 仍然有效，因此保留在长期记忆中。"
                ));
            }
            None => close(desk, &mut store, &gone, task)?,
        }
    }
    store.abandon();
    ledger.set(task, has)?;
    if *task == as_saved { Ok(()) } else { desk.write_file(task) }
}

fn close(desk: &Desk<'_>, store: &mut Store<'_>, gone: &Memory, task: &Task) -> Result<()> {
    let title = task.title();
    let closed = match gone.kind {
        Kind::Blocker => store.resolve(
            &gone.id,
            &tr!(
                desk.language,
                "No longer blocks the task \"{title}\".",
                "已不再阻塞任务“{title}”。"
            ),
        ),
        _ => store.archive(&gone.id, None),
    }?;
    promote::withdraw(desk.env, &closed, desk.project).map(drop)
}
