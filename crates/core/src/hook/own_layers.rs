//! Lets the model read its session's layers, which are outside the project, without a prompt.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use handoff_agents::hook_input::{HookInput, Response};
use handoff_base::Environment;
use handoff_session::Session;

use crate::sessions;

/// Those of the session that it took over count too, since it has been pointed to them. For any
/// other file, the agent decides as usual.
pub(super) fn approve(
    env: &Environment,
    input: &dyn HookInput,
    files: &[PathBuf],
    deadline: Instant,
) -> Result<Response> {
    let Some(session) = Session::find(env, input.session_id()?)? else {
        return Ok(Response::default());
    };
    let is_in = |folder: &Path, file: &PathBuf| file.parent() == Some(folder) && !file.is_symlink();
    let mut others = files.iter().filter(|file| !is_in(&session.folder, file)).peekable();
    if others.peek().is_some() {
        let source = sessions::read(&session, deadline)?.resumed_from;
        let folder = source.as_ref().and_then(|source| source.path.parent());
        let folder = folder.filter(|folder| folder.parent() == session.folder.parent());
        if !folder.is_some_and(|folder| others.all(|file| is_in(folder, file))) {
            return Ok(Response::default());
        }
    }
    Ok(Response { is_approved: true, ..Response::default() })
}
