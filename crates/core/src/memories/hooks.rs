//! Does long-term memory's part in a session: requests in a prompt, known errors, and the summary
//! at the end.

use anyhow::Result;
use handoff_agents::hook_input::Response;
use handoff_base::project::Project;
use handoff_base::{text, tr};
use handoff_memory::{known_errors, summaries};
use handoff_rules::memory_request;
use handoff_session::describe::Describer;
use handoff_session::record::Record;
use handoff_session::record::notes::{NoteKind, Status};
use handoff_session::record::review::Entry;

use super::{MemoryCommands, wording};
use crate::hook::HookCall;

const MAX_SUMMARY_ITEMS_PER_KIND: usize = 10;

/// `words` are the user's own. A request that fails is answered too, so that nobody takes it for done.
pub(crate) fn requested(call: &HookCall<'_>, words: &str) -> Option<Response> {
    let request = memory_request::read(words)?;
    let env = call.session.env.clone().with_session(&call.session.id);
    let language = call.config.language(&env);
    if request == memory_request::Request::RememberMeant {
        return Some(Response::tell_model(wording::save_what_is_meant(language)));
    }
    let commands = MemoryCommands::for_prompt(&env, &call.session.state.project, language);
    Some(match commands.carry_out(request).transpose()? {
        Ok(outcome) => {
            let receipt = wording::effect(&outcome.effect, env.now, language);
            Response::tell_both(wording::already_done(&receipt, language), receipt)
        }
        Err(error) => {
            let failure = wording::not_changed(&error, language);
            Response::tell_both(failure.clone(), failure)
        }
    })
}

/// Tells the model of a memory once in a session.
pub(crate) fn known_error(call: &mut HookCall<'_>, error: &str) -> Result<Response> {
    let env = call.session.env;
    let state = &call.session.state;
    let Some(memory) = known_errors::matching(env, error, &state.project, &state.told)? else {
        return Ok(Response::default());
    };
    if !call.is_first_telling(&memory.id) {
        return Ok(Response::default());
    }
    let language = call.config.language(env);
    Ok(Response::tell_model(handoff_memory::wording::familiar_error(&memory, env.now, language)))
}

/// A kept note that the latest summary has retired is retired as a memory too.
pub(crate) fn close_retired(call: &HookCall<'_>, record: &Record) -> Result<()> {
    let Describer { language, project } = call.describer();
    let commands = MemoryCommands::for_prompt(call.session.env, project, language);
    let latest = Some(record.summaries.len() as u32);
    let is_due = |entry: &Entry| {
        matches!(entry.status, Status::Superseded | Status::Resolved) && entry.summary == latest
    };
    let retired = record.kept_entries().into_iter().filter(is_due);
    retired.filter_map(|entry| entry.memory).try_for_each(|id| commands.retire(&id))
}

/// Adds the session to the day's summaries, if it did any work.
pub(crate) fn summarize(call: &HookCall<'_>, record: &Record) -> Result<()> {
    let describer = call.describer();
    let language = describer.language;
    let mut lines = Vec::new();
    if let Some(subject) = record.subject() {
        lines.push(tr!(language, "- Began with: {subject}", "- 起点：{subject}"));
    }
    let changed = record.work.changed.iter().rev().take(MAX_SUMMARY_ITEMS_PER_KIND);
    let files = changed.map(|file| describer.path(&file.path)).collect::<Vec<_>>().join(", ");
    if !files.is_empty() {
        lines.push(tr!(language, "- Changed: {files}", "- 改动：{files}"));
    }
    for note in record.notes.in_force(NoteKind::Decision).rev().take(MAX_SUMMARY_ITEMS_PER_KIND) {
        let decision = text::clip(&note.text, 200);
        lines.push(tr!(language, "- Decided: {decision}", "- 决定：{decision}"));
    }
    lines.extend(
        record.work.open_tasks().take(MAX_SUMMARY_ITEMS_PER_KIND).map(|it| describer.task(it)),
    );
    if record.commands.calls == 0 || lines.is_empty() {
        return Ok(());
    }
    summaries::write(
        call.session.env,
        &call.session.id,
        &Project::at(describer.project).name,
        &lines,
    )
}
