//! Answers the start of a session with a fresh context, or with a copy of another's.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use handoff_agents::hook_input::{HookInput, Response, open_session};
use handoff_base::config::Config;
use handoff_base::store::problems;
use handoff_base::{Environment, store};

use super::HookCall;
use crate::handover::brief;
use crate::handover::brief::NewSession;
use crate::handover::saved::StateFinder;
use crate::sessions::{self, Update};

/// A fork has its whole context, so nothing is said. Its record is taken from its parent's as soon
/// as its transcript shows which session that is.
pub(super) fn forked(call: &mut HookCall<'_>) -> Result<Response> {
    call.session.mark_as_fork()?;
    if call.session.state.transcript.as_deref().is_some_and(|path| store::size(path) > 0) {
        Update::until(call.deadline).run(&mut call.session)?;
    }
    Ok(Response::default())
}

pub(super) fn respond(
    env: &Environment,
    input: &dyn HookInput,
    config: &Config,
    project: &Path,
    follows_clear: bool,
    deadline: Instant,
) -> Result<Response> {
    let search = StateFinder { env, project, current: Some(input.session_id()?), deadline };
    let new = NewSession {
        agent: input.host().agent(),
        cleared_process: if follows_clear { input.process() } else { None },
        max_bytes: input.abilities().max_bytes,
    };
    let open = || open_session(env, input, project);
    let mut cleared = brief::cleared(&search, &new);
    let mut own = None;
    if let Some(cleared) = &mut cleared {
        problems::or_log(env, brief::carry_task(cleared, open));
        let document = brief::after_clear(&search, config, &new, cleared, open);
        if let Some(text) = problems::or_log(env, document).flatten() {
            return Ok(Response::tell_model(text));
        }
        let in_same_process = || {
            let mut session = open()?;
            session.change(|state| state.host.pid.clone_from(&cleared.state.host.pid));
            Ok(session)
        };
        own =
            problems::or_log(env, brief::carry_rules(&search, cleared, in_same_process)).flatten();
    }
    if let Some(leader) = input.leader() {
        let mut teammate = open()?;
        teammate.change(|state| state.leader = Some(leader.clone()));
        own = problems::or_log(env, sessions::read(&teammate, deadline));
    }
    brief::brief(&search, config, &new, cleared.as_ref(), own, open)
}
