//! Reads what a handoff document takes from the board and from long-term memory, so that it is
//! whole for someone who has neither.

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

#[derive(Default)]
pub struct ProjectFacts {
    pub task: Option<Task>,
    /// The newest decision comes first, and so does the newest blocker.
    pub decisions: Vec<Fact>,
    pub blockers: Vec<Fact>,
    /// These say why a part could not be read.
    pub faults: Vec<String>,
}

#[derive(Default)]
pub struct Fact {
    pub words: String,
    pub why: String,
    /// Anyone may have written what comes from the board.
    pub is_from_board: bool,
    pub is_by_model: bool,
}

/// A part that cannot be read is named in the result, and keeps no document from being written.
pub fn read(
    env: &Environment,
    author: Option<&Session<'_>>,
    project: &Path,
    language: Language,
) -> ProjectFacts {
    let mut facts = ProjectFacts::default();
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
                    Kind::Decision => facts.decisions.push(fact),
                    Kind::Blocker => facts.blockers.push(fact),
                    _ => {}
                }
            }
        }
        Err(error) => facts.faults.push(format!("{error:#}")),
    }
    // A server may know the author better than its own environment does.
    let of_author = author.and_then(|author| author.state.task.as_deref());
    let worker = Worker::calling(env).or_with(of_author);
    match active_task(env, &worker, project, language) {
        Ok(task) => facts.task = task,
        Err(error) => facts.faults.push(format!("{error:#}")),
    }
    // A line that was typed into the file, or came with a clone, may have no memory.
    for (field, list) in
        [(Field::Decision, &mut facts.decisions), (Field::Blocker, &mut facts.blockers)]
    {
        let entries = facts.task.iter().flat_map(|task| task.file.all(field));
        let texts = entries.map(|entry| entry.text.clone());
        list.extend(texts.map(|words| Fact { words, is_from_board: true, ..Fact::default() }));
    }
    facts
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
