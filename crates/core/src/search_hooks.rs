//! Does search's part in a session: it keeps the index up to date, and recalls from it at a prompt.

use std::time::Duration;

use anyhow::Result;
use handoff_agents::hook_input::Response;
use handoff_search::{index, recall, wording};
use handoff_session::event::is_slash_command;

use crate::hook::HookCall;
use crate::reminders::unless_busy;

/// What is left waits for the next turn's end, or the next search.
const INDEX_TIMEOUT: Duration = Duration::from_millis(200);

pub(crate) fn index_session(call: &HookCall<'_>) {
    let session = &call.session;
    index::in_hook(session.env, Some(&session.id), &session.state.project, INDEX_TIMEOUT);
}

pub(crate) fn recall(call: &HookCall<'_>, words: &str) -> Result<Response> {
    let env = call.session.env;
    if is_slash_command(words) || !call.config.recall {
        return Ok(Response::default());
    }
    let hits = unless_busy(call, recall::at_prompt(&call.session, &call.config, words))?;
    let Some(first) = hits.first() else { return Ok(Response::default()) };
    let language = call.config.language(env);
    let notice = wording::recall_notice(first, language);
    Ok(Response::tell_both(wording::recalled(&hits, language), notice))
}
