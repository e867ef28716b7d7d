//! What a handoff document takes from the board and from long-term memory, so that it is whole for
//! someone who has neither.

use std::path::Path;

use anyhow::Result;
use handoff_base::Environment;
use handoff_base::project::Project;
use handoff_base::text::Language;
use handoff_board::active::Worker;
use handoff_board::file::Field;
use handoff_board::workspace::Workspace;
use handoff_board::{Task, records, workspace};
use handoff_memory::store::Store;
use handoff_memory::{Kind, Memory};
use handoff_session::Session;

use crate::handover::document::wording::{Fact, Standing};

/// A part that cannot be read is named in the result, and keeps no document from being written.
pub(crate) fn read(
    env: &Environment,
    author: Option<&Session<'_>>,
    project: &Path,
    language: Language,
) -> Standing {
    let mut standing = Standing::default();
    match Store::open(env, false) {
        Ok(store) => {
            let project = Project::at(project);
            // What holds for all projects is the user's own affair, as are preferences.
            let is_shared = |memory: &&Memory| memory.is_active() && memory.is_of(&project);
            for memory in store.memories().iter().filter(is_shared) {
                let fact = Fact {
                    words: memory.text(),
                    why: memory.why.clone(),
                    is_from_board: memory.is_from_repository(),
                    is_by_model: memory.is_by_model,
                };
                match memory.kind {
                    Kind::Decision => standing.decisions.push(fact),
                    Kind::Blocker => standing.blockers.push(fact),
                    _ => {}
                }
            }
        }
        Err(error) => standing.faults.push(format!("{error:#}")),
    }
    // A server may know the author better than its own environment does.
    let of_author = author.and_then(|author| author.state.task.as_deref());
    let worker = Worker::calling(env).or_with(of_author);
    match active_task(env, &worker, project, language) {
        Ok(task) => standing.task = task,
        Err(error) => standing.faults.push(format!("{error:#}")),
    }
    // A line that was typed into the file, or came with a clone, may have no memory.
    for (field, facts) in
        [(Field::Decision, &mut standing.decisions), (Field::Blocker, &mut standing.blockers)]
    {
        let entries = standing.task.iter().flat_map(|task| task.file.all(field));
        facts.extend(entries.map(|entry| Fact {
            words: entry.text.clone(),
            why: String::new(),
            is_from_board: true,
            is_by_model: false,
        }));
    }
    standing
}

fn active_task(
    env: &Environment,
    worker: &Worker<'_>,
    project: &Path,
    language: Language,
) -> Result<Option<Task>> {
    if !workspace::exists_in(project) || workspace::is_denied(env, project)? {
        return Ok(None);
    }
    let mut workspace = Workspace::read(env, project, language)?;
    records::leave_out_closed(&mut workspace);
    Ok(workspace.active(worker).cloned())
}
