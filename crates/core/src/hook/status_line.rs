//! The status line. It is told the true usage and window, and passes them on to the hooks.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::config::Config;
use crate::internal::host::claude::{self, Hook, Payload, Reply};
use crate::internal::host::hook_input::{HookInput, Response};
use crate::internal::render::status_line;

use crate::internal::session::{Session, State};
use crate::store::problems;
use crate::{Environment, process};

/// Claude Code itself sets none, and ends a status line only when it starts the next.
pub const THEIR_TIME_LIMIT: Duration = Duration::from_secs(8);

/// The same as `Hook::StatusLine.run`, for a program that links none of the other hooks.
pub fn run(env: &Environment, payload: &Payload) -> Result<Reply> {
    let input = claude::Input::new(env, Hook::StatusLine, payload);
    let Some((config, project)) = super::where_on(env, &input)? else { return Ok(Reply::Nothing) };
    Ok(input.reply(respond(env, &input, &config, &project)))
}

pub(super) fn respond(
    env: &Environment,
    input: &dyn HookInput,
    config: &Config,
    project: &Path,
) -> Response {
    let session = input.session_id().and_then(|id| Session::find(env, id));
    let (gauge, is_saved) = match problems::or_log(env, session).flatten() {
        Some(mut session) => {
            let measurement = input.measure(&session.state);
            let gauge = session.change(|state| measurement.apply(state, config.threshold));
            (gauge, session.state.has_saved_layers())
        }
        None => {
            let mut state = State { project: project.to_owned(), ..State::default() };
            (input.measure(&state).apply(&mut state, config.threshold), false)
        }
    };
    let language = config.language(env);
    Response::tell_user(status_line::coloured(&gauge, gauge.level(is_saved), language, env))
}

/// The output of the status line that the user had before ours, given the same input.
pub fn theirs(env: &Environment, command: &str, input: &[u8]) -> Result<String> {
    let finished = process::run_tied(&mut process::shell(env, command), input, THEIR_TIME_LIMIT)?;
    Ok(finished.stdout.trim_end_matches(['\r', '\n']).to_owned())
}
