//! Logs what happens between compactions, and catches up when a turn or the session ends.

use std::path::Path;

use anyhow::Result;
use handoff_agents::hook_input::Response;
use handoff_base::store::problems;
use handoff_base::{text, tr};
use handoff_rules::memory_request;
use handoff_session::call::{CallKind, Detail, ToolCall};
use handoff_session::compaction::Event;
use handoff_session::event::{Speech, is_our_command, storable};
use handoff_session::journal;
use handoff_session::list::changed;

use super::{HookCall, queued_commands};
use crate::compaction::{restore, save_point};
use crate::handover::{arrival, document};
use crate::notes::news;
use crate::rules::reader;
use crate::sessions::Update;
use crate::{first_start, guard, memories, reminders, search_hooks, sessions};

const HANDOFF_COMMANDS: [&str; 2] = ["/handoff", "/auto-handoff:handoff"];

pub(super) fn call_ended(call: &mut HookCall<'_>, tool_calls: Vec<ToolCall>) -> Result<Response> {
    let env = call.session.env;
    note_scheduled(call);
    let mut entries = Vec::new();
    let mut error = None;
    let mut edited = Vec::new();
    let mut may_state_rule = false;
    for mut tool_call in tool_calls {
        problems::or_log(env, call.session.hide_in_call(&mut tool_call));
        call.session.forgotten().hide_in_call(&mut tool_call);
        match call.input.host().kind_of(&tool_call.tool) {
            CallKind::Shell => error.clone_from(&tool_call.error),
            CallKind::Edit if tool_call.has_succeeded() => edited.push(tool_call.input.clone()),
            _ => {}
        }
        may_state_rule |= matches!(tool_call.detail, Some(Detail::Answers(_)));
        let mut entry = journal::Entry::of_call(env.now, tool_call);
        entry.agent = call.input.subagent().map(str::to_owned);
        entries.push(entry);
    }
    problems::or_log(env, call.session.log(&entries));
    if may_state_rule {
        problems::or_log(env, call.session.note_rule_change());
        reader::note_message(call);
    }
    let mut response = queued_commands::finish(call);
    for file in edited {
        let reminder = reminders::after_edit(call, Path::new(&file));
        response = response.and(problems::or_log(env, reminder).unwrap_or_default());
    }
    if call.input.subagent().is_some() {
        return Ok(with_owed_restore(call, response));
    }
    if let Some(error) = &error {
        for advice in
            [memories::hooks::known_error(call, error), reminders::after_error(call, error)]
        {
            response = response.and(problems::or_log(env, advice).unwrap_or_default());
        }
    }
    let response = with_owed_restore(call, response);
    Ok(response.and(save_point::check(call)).and(reader::take_notices(call)))
}

pub(super) fn prompt_submitted(call: &mut HookCall<'_>, prompt: String) -> Result<Response> {
    if call.input.subagent().is_some() {
        return Ok(Response::default());
    }
    let env = call.session.env;
    let mut told = queued_commands::finish(call).and(arrival::at_prompt(call, &prompt));
    // Such a command may never reach the model, and then neither does what is said with it.
    let reaches_model = !is_our_command(&prompt);
    news::begin_listening(call);
    let mut news_units = 0;
    if reaches_model && told.for_model.is_none() {
        told = told.and(problems::or_log(env, news::tell(call, &prompt)).unwrap_or_default());
        news_units = units_for_model(&told);
    }
    if reaches_model {
        told = with_owed_restore(call, told);
    }
    problems::or_log(env, call.session.note_private(&call.input.private_fingerprints()));
    note_scheduled(call);
    let is_scheduled = call.session.state.is_scheduled(&prompt);
    let speech = if is_scheduled { None } else { call.input.host().speech(&prompt) };
    if speech.is_some() {
        let first_word = prompt.split_whitespace().next().unwrap_or_default();
        let is_handoff = HANDOFF_COMMANDS.contains(&first_word);
        call.session.change(|state| {
            state.is_closed = false;
            // If the turn after `/handoff` was interrupted, the reply to this prompt is not the
            // notes.
            if let Some(handoff) = &mut state.handoff {
                handoff.awaits_notes &= is_handoff;
            }
        });
        problems::or_log(env, call.session.log(&[journal::Entry::of_prompt(env.now, prompt)]));
        changed::mark(env, &call.session.id);
    }
    if let Some(Speech::Words(words)) = &speech {
        let has_room = units_for_model(&told) == news_units;
        told = told.and(answer_words(call, words, has_room));
    }
    told = told.and(save_point::check(call));
    if !reaches_model {
        return Ok(told);
    }
    // The check above has noted the agent's process, through which a model may be reached.
    let has_words = |speech: &Speech| match speech {
        Speech::Words(_) => true,
        Speech::Command(command) => command.contains(' '),
        Speech::Shell(_) | Speech::Plan(_) => false,
    };
    let is_read = speech.as_ref().is_some_and(has_words) && reader::note_message(call);
    if let Some(Speech::Words(words)) = &speech
        && (!is_read || call.session.state.reader.failure.is_some())
        && memory_request::read(words).is_none()
    {
        told = told.and(
            problems::or_log(env, guard::hooks::offer_to_keep(call, words)).unwrap_or_default(),
        );
    }
    told = told.and(problems::or_log(env, first_start::take_notices(env)).unwrap_or_default());
    Ok(told.and(reader::take_notices(call)))
}

fn units_for_model(response: &Response) -> usize {
    response.for_model.as_deref().map_or(0, text::units)
}

/// Answers the user's own words. What is recalled fits beside the news, but not beside a piece of a
/// restore, so nothing is recalled unless the hook `has_room`.
fn answer_words(call: &mut HookCall<'_>, words: &str, has_room: bool) -> Response {
    let env = call.session.env;
    guard::hooks::note_prompt(call, words);
    if let Some(receipt) = memories::hooks::requested(call, words) {
        return receipt;
    }
    let recalled =
        if has_room { search_hooks::recall(call, words) } else { Ok(Response::default()) };
    problems::or_log(env, recalled).unwrap_or_default()
}

/// Catches up, so that a crash loses nothing. After `/handoff`, the reply is its notes.
pub(super) fn turn_ended(call: &mut HookCall<'_>, reply: Option<&str>) -> Result<Response> {
    if call.input.subagent().is_some() {
        return Ok(Response::default());
    }
    call.session.change(|state| state.is_closed = false);
    // The repository may have got its first commit in this turn.
    call.session.note_identity();
    note_scheduled(call);
    // Nothing can be said to the model now without starting another turn.
    let finished =
        Response { for_user: queued_commands::finish(call).for_model, ..Response::default() };
    let notes = reply.unwrap_or_default();
    if let Some(path) = document::add_notes(&mut call.session, &call.config, notes, call.deadline)?
    {
        let path = path.display();
        return Ok(Response::tell_user(tr!(
            call.config.language(call.session.env),
            "[AUTO-HANDOFF] The notes are in {path}. After /clear the work goes on from there; in a new session, use /handoff-resume.",
            "[AUTO-HANDOFF] 笔记已写入 {path}。/clear 之后会从这里继续；在新会话中请用 /handoff-resume。"
        )));
    }
    let response = finished.and(save_point::check(call)).and(reader::take_notices(call));
    let reply = call.session.without_hidden(storable(notes));
    let now = call.session.env.now;
    let mut how = Update::until(call.deadline);
    // A quick first turn can end before Claude Code has begun its transcript (2.1.139, 2.1.287).
    if !call.session.state.transcript.as_deref().is_some_and(Path::exists) {
        how = how.without_catching_up();
    }
    sessions::update(&mut call.session, how, |open| {
        if !notes.trim().is_empty() {
            open.note_last_reply(reply, now);
        }
        Ok(())
    })?;
    search_hooks::index_session(call);
    Ok(response)
}

pub(super) fn session_ended(call: &mut HookCall<'_>) -> Result<Response> {
    if call.input.subagent().is_some() {
        return Ok(Response::default());
    }
    let env = call.session.env;
    call.session.change(|state| {
        state.is_closed = true;
        if let Some(handoff) = &mut state.handoff {
            handoff.awaits_notes = false;
        }
    });
    // Layers that exist must not be left out of date. A short session gets none.
    let mut how = Update::until(call.deadline).with_spare();
    if call.session.state.layers.digest().exists() {
        how = how.with_git_and_layers(&call.config);
    }
    let saved = how.run(&mut call.session)?;
    problems::or_log(env, saved.written);
    memories::hooks::summarize(call, &saved.record)?;
    search_hooks::index_session(call);
    Ok(Response::default())
}

/// A piece of a restore may fill a hook's cap, so one that is owed waits for a hook with nothing else to say.
fn with_owed_restore(call: &mut HookCall<'_>, response: Response) -> Response {
    let has_room = response.for_model.is_none();
    let owed = if has_room { restore::if_owed(call) } else { Ok(Response::default()) };
    call.step(Event::Worked);
    response.and(problems::or_log(call.session.env, owed).unwrap_or_default())
}

fn note_scheduled(call: &mut HookCall<'_>) {
    for prompt in call.input.scheduled_prompts() {
        call.session.change(|state| state.note_scheduled(&prompt));
    }
}
