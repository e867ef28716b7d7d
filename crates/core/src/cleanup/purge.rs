//! Removes a session from every file of ours but the search index, which the caller sees to.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::store::problems;
use handoff_base::{Environment, LAYERS_FOLDER, store};
use handoff_memory::summaries;
use handoff_session::list::changed;
use handoff_session::trip::Owner;
use handoff_session::{Session, layers, queued_commands, trip};

/// Returns the layers that there were.
pub fn remove_session(session: &Session<'_>) -> Result<Vec<PathBuf>> {
    queued_commands::discard(session)?;
    let files = session.state.layers.files();
    files.iter().rev().try_for_each(|file| store::remove(file))?;
    if let Some(project) = session.state.layers.project() {
        remove_leftovers_in(project)?;
        session.state.layers.stop_hiding()?;
    }
    remove_traces(session.env, &session.id)?;
    Ok(files)
}

/// Removes what is kept of a session outside its project, even if its state is lost.
pub fn remove_traces(env: &Environment, id: &str) -> Result<()> {
    // The last report may be of any session.
    store::remove(&env.data_dir().join("report.html"))?;
    summaries::remove(env, id)?;
    trip::remove_those_of(env, Owner::Session(id))?;
    problems::remove_those_naming(env, id)?;
    let folder = handoff_session::folder_of(env, id)?;
    // The state goes last, so that a removal which is cut off leaves a session that can be found.
    for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            store::remove_dir(&entry.path())?;
        } else if !entry.file_name().to_string_lossy().starts_with("state.") {
            store::remove(&entry.path())?;
        }
    }
    store::remove_dir(&folder)?;
    changed::clear(env, id);
    Ok(())
}

/// Removes the temporary files of killed writers, which may quote any session.
pub fn remove_leftovers(env: &Environment, project: &Path) -> Result<()> {
    store::remove_leftovers(&env.data_dir())?;
    store::remove_leftovers(&summaries::folder(env))?;
    remove_leftovers_in(project)
}

fn remove_leftovers_in(project: &Path) -> Result<()> {
    let folder = project.join(LAYERS_FOLDER);
    if layers::ensure_inside(&folder).is_err() {
        return Ok(());
    }
    store::remove_leftovers(&folder)?;
    let documents = folder.join("handoffs");
    if documents.is_symlink() {
        return Ok(());
    }
    store::remove_leftovers(&documents)
}
