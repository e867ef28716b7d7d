//! Long-term memory's part in a session: requests in a prompt, familiar errors, and the summary at the end.

use anyhow::Result;
use handoff_agents::hook_input::Response;
use handoff_base::project::Project;
use handoff_memory::{familiar, summaries};
use handoff_rules::memory_request;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::notes::Status;
use handoff_session::record::review::Entry;

use crate::hook::Call;
use crate::memories;
use crate::memories::{MemoryCommands, session_summary};

/// `words` are the user's own. A request that fails is answered too, so that nobody takes it for done.
pub(crate) fn requested(call: &Call<'_>, words: &str) -> Response {
    let Some(request) = memory_request::read(words) else { return Response::default() };
    let env = call.session.env.clone().with_session(&call.session.id);
    let language = call.config.language(&env);
    let service = MemoryCommands::for_prompt(&env, &call.session.state.project, language);
    let (notice, text) = match service.carry_out(request) {
        Ok(None) => return Response::default(),
        Ok(Some(outcome)) => {
            let receipt = memories::wording::effect(&outcome.effect, env.now, language);
            let text = memories::wording::already_done(&receipt, language);
            (receipt, text)
        }
        Err(error) => {
            let failure = memories::wording::not_changed(&error, language);
            (failure.clone(), failure)
        }
    };
    Response::tell_both(text, notice)
}

/// Tells the model of a memory once in a session.
pub(crate) fn familiar_error(call: &mut Call<'_>, error: &str) -> Result<Response> {
    let (env, state) = (call.session.env, &call.session.state);
    let Some(memory) = familiar::matching(env, error, &state.project, &state.told)? else {
        return Ok(Response::default());
    };
    let is_first = call.session.change(|state| {
        let is_first = !state.told.contains(&memory.id);
        state.told.extend(is_first.then(|| memory.id.clone()));
        is_first
    });
    let advice =
        || handoff_memory::wording::familiar_error(&memory, env.now, call.config.language(env));
    Ok(Response { for_model: is_first.then(advice), ..Response::default() })
}

/// A kept note that the latest summary has retired is retired as a memory too.
pub(crate) fn close_retired(call: &Call<'_>, record: &Record) -> Result<()> {
    let (env, project) = (call.session.env, &call.session.state.project);
    let service = MemoryCommands::for_prompt(env, project, call.config.language(env));
    let latest = Some(record.summaries.len() as u32);
    let is_due = |entry: &Entry| {
        matches!(entry.status, Status::Superseded | Status::Resolved) && entry.summary == latest
    };
    let retired = record.kept_entries().into_iter().filter(is_due);
    retired.filter_map(|entry| entry.memory).try_for_each(|id| service.retire(&id))
}

/// Adds the session to the day's summaries, if it did any work.
pub(crate) fn summarize(call: &Call<'_>, record: &Record) -> Result<()> {
    let session = &call.session;
    let project = &session.state.project;
    let say = Describer { language: call.config.language(session.env), project };
    let lines = session_summary::lines(record, say);
    if record.commands.calls == 0 || lines.is_empty() {
        return Ok(());
    }
    summaries::write(session.env, &session.id, &Project::at(project).name, &lines)
}
