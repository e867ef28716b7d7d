//! The status line. It is told the true usage and window, and passes them on to the hooks.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::config::Config;
use crate::internal::host::claude::{Payload, Reply};
use crate::internal::render::status_line;
use crate::internal::session::gauge::Reading;
use crate::internal::session::{Session, State};
use crate::internal::writer;
use crate::store::problems;
use crate::{Environment, process};

const THEIR_TIME_LIMIT: Duration = Duration::from_secs(2);

/// The same as `Hook::StatusLine.run`, for a program that links none of the other hooks.
pub fn run(env: &Environment, payload: &Payload) -> Result<Reply> {
    let config = Config::load(env)?;
    let project = payload.project(env).context("the hook's input names no project")?;
    if !config.is_on_in(&project) || env.flag(writer::MARK) {
        return Ok(Reply::Nothing);
    }
    reply(env, payload, &config, &project)
}

pub(super) fn reply(
    env: &Environment,
    payload: &Payload,
    config: &Config,
    project: &Path,
) -> Result<Reply> {
    let session = payload.session().and_then(|id| Session::find(env, id));
    let (gauge, is_saved) = match problems::or_log(env, session).flatten() {
        Some(mut session) => {
            let reading = Reading::take(env, payload, &session.state);
            (
                session.change(|state| reading.apply(state, config.threshold)),
                session.state.has_saved_layers(),
            )
        }
        None => {
            let mut state = State { project: project.to_owned(), ..State::default() };
            (Reading::take(env, payload, &state).apply(&mut state, config.threshold), false)
        }
    };
    Ok(Reply::Plain(status_line::coloured(
        &gauge,
        gauge.level(is_saved),
        config.language(env),
        env,
    )))
}

/// The output of the status line that the user had before ours, given the same input.
pub fn theirs(env: &Environment, command: &str, input: &[u8]) -> Result<String> {
    let finished = process::run(&mut process::shell(env, command), input, THEIR_TIME_LIMIT)?;
    Ok(finished.stdout.trim_end_matches(['\r', '\n']).to_owned())
}
