//! Search's part in a session: keeping the index up to date, and recalling from it at a prompt.

use std::time::Duration;

use anyhow::Result;
use handoff_agents::hook_input::Response;
use handoff_base::cache;
use handoff_search::{index, recall, wording};
use handoff_session::event::is_slash_command;

use crate::hook::Call;

/// What is left waits for the next turn's end, or the next search.
const INDEXING_TIME: Duration = Duration::from_millis(200);

pub(crate) fn index_session(call: &Call<'_>) {
    let session = &call.session;
    index::in_hook(session.env, Some(&session.id), &session.state.project, INDEXING_TIME);
}

pub(crate) fn at_prompt(call: &Call<'_>, words: &str) -> Result<Response> {
    let env = call.session.env;
    if is_slash_command(words) || !call.config.recall {
        return Ok(Response::default());
    }
    let hits = match recall::at_prompt(&call.session, &call.config, words) {
        Err(error) if cache::is_busy(&error) || cache::discard_if_damaged(env, &error) => {
            Vec::new()
        }
        hits => hits?,
    };
    let language = call.config.language(env);
    let tell = |first| {
        Response::tell_both(
            wording::recalled(&hits, language),
            wording::recall_notice(first, language),
        )
    };
    Ok(hits.first().map(tell).unwrap_or_default())
}
