//! Prepares the restore of a compaction, and gives it piece by piece.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use handoff_agents::claude::window;
use handoff_agents::hook_input::Response;
use handoff_base::store::{Lock, problems};
use handoff_base::{Timestamp, Tokens, store, text};
use handoff_session::compaction::Event;
use handoff_session::event::Compacted;
use handoff_session::gauge::{Usage, UsageMark};
use handoff_session::record::Record;
use handoff_session::{Restore, Session, State};

use super::conversation::{self, Reader};
use super::pieces::{self, Restoration};
use crate::hook::HookCall;
use crate::sessions::Update;
use crate::{guard, memories, sessions};

/// A fork's first lines may take so long to reach its transcript.
const TRANSCRIPT_TIMEOUT: Duration = Duration::from_millis(400);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// A hook waits so long for another that is preparing the restore.
const PREPARING_TIMEOUT: Duration = Duration::from_secs(2);

/// Answers one of the hooks that follow a compaction. `place` is its place among them, from 0.
pub(crate) fn after_replacement(call: &mut HookCall<'_>, place: usize) -> Result<Response> {
    let now = call.session.env.now;
    if let Some(subagent) = call.compacting_subagent() {
        call.session.change(|state| state.compacting.step_subagent(subagent, Event::Replaced, now));
        return brief_once(call, subagent);
    }
    // A fork that is compacted before its first turn has no transcript yet, so nothing shows whose
    // fork it is. Its restore comes with the next prompt.
    if call.session.state.forked_at.is_some()
        && sessions::read(&call.session, call.deadline)?.conversation.latest_number() == 0
    {
        call.step(Event::Deferred);
        return Ok(Response::default());
    }
    let replaced = call.session.try_change(|state| state.compacting.step(Event::Replaced, now));
    if let Some(response) = problems::or_log(call.session.env, replaced.and_then(|_| give(call))) {
        return Ok(response);
    }
    // With a full disk or a held lock no claim can be stored, so each hook works the restore out
    // for itself, and gives the piece of its own place.
    let record = sessions::read(&call.session, call.deadline)?;
    let text = compose(call, &call.ready_to_show(record), None);
    let piece = pieces::split(&text).get(place).copied().unwrap_or_default();
    Ok(Response::tell_model(piece.to_owned()))
}

/// Gives what is still owed of a restore, at any other event whose text reaches the model.
pub(crate) fn if_owed(call: &mut HookCall<'_>) -> Result<Response> {
    let compaction = &call.session.state.compacting;
    if let Some(subagent) = call.input.subagent() {
        let is_owed = compaction.subagent(subagent).is_some_and(|it| it.is_owing());
        return if is_owed { brief_once(call, subagent) } else { Ok(Response::default()) };
    }
    if !compaction.is_owing() {
        return Ok(Response::default());
    }
    let timeout = Instant::now() + TRANSCRIPT_TIMEOUT;
    while call.session.state.forked_at.is_some() && Instant::now() < timeout {
        std::thread::sleep(POLL_INTERVAL);
        Update::until(call.deadline).run(&mut call.session)?;
        call.session.reload()?;
    }
    give(call)
}

/// A subagent is given its brief, and nothing of the session's conversation. Of the hooks that run
/// at once, only one claims it.
fn brief_once(call: &mut HookCall<'_>, subagent: &str) -> Result<Response> {
    let offer = Event::Offered { count: 1, most: 1 };
    let now = call.session.env.now;
    let claimed = call.session.change(|state| state.compacting.step_subagent(subagent, offer, now));
    if claimed.is_empty() { Ok(Response::default()) } else { guard::hooks::brief_subagent(call) }
}

/// Stores the restore, and returns it. With `compacted`, the record has that summary filed.
pub(crate) fn prepare(
    call: &mut HookCall<'_>,
    record: &Record,
    compacted: Option<&Compacted>,
) -> String {
    let text = compose(call, record, compacted);
    let env = call.session.env;
    let path = call.session.prepared_restore();
    let stored = store::replace(&path, text.as_bytes())
        .and_then(|()| call.session.try_change(|it| it.compacting.step(Event::Prepared, env.now)));
    // The state may still tell of the last compaction. The missing file shows that it is out of date.
    if problems::or_log(env, stored).is_none() {
        _ = store::remove(&path);
    }
    text
}

fn compose(call: &HookCall<'_>, record: &Record, compacted: Option<&Compacted>) -> String {
    let session = &call.session;
    let env = session.env;
    let budget = call.config.carry.bytes(window::of_state(env, &session.state).compacts_at);
    let sealed = if budget > 0 { record.latest_sealed(&session.folder) } else { Ok(Vec::new()) };
    Restoration {
        record,
        sealed: &problems::or_log(env, sealed).unwrap_or_default(),
        layers: &session.state.layers,
        describer: call.describer(),
        compacted,
        reader: Reader::in_session(session, call.input.host().agent()),
        digest_bytes: call.input.abilities().max_bytes,
        conversation_bytes: budget,
        has_short_summary: session.state.writer.stands_in_for_summary,
    }
    .text()
}

/// Prepares it once the context has been replaced, when only the transcript may show the summary.
pub(crate) fn prepare_anew(call: &mut HookCall<'_>) -> Result<String> {
    let env = call.session.env;
    let compacted = problems::or_log(env, call.input.last_compaction()).flatten();
    let record = call.save()?;
    if compacted.is_some() {
        problems::or_log(env, memories::hooks::close_retired(call, &record));
    }
    Ok(prepare(call, &record, compacted.as_ref()))
}

fn give(call: &mut HookCall<'_>) -> Result<Response> {
    if call.session.state.compacting.is_all_given() {
        let is_out_of_date = call.session.state.compacting.is_prepared()
            && !call.session.prepared_restore().exists();
        ensure!(!is_out_of_date, "the session's state could not be stored");
        return Ok(Response::default());
    }
    let text = prepared(call)?;
    let env = call.session.env;
    let pieces = pieces::split(&text);
    let most = if call.input.abilities().takes_any_length { usize::MAX } else { 1 };
    let transcript_bytes = call.session.state.transcript.as_deref().map_or(0, store::size);
    let claimed = call.session.try_change(|state| {
        let claimed = state.compacting.step(Event::Offered { count: pieces.len(), most }, env.now);
        if claimed.contains(&0) {
            note_restore(state, &text, transcript_bytes, env.now);
        }
        claimed
    })?;
    Ok(Response::tell_model(pieces.get(claimed).unwrap_or_default().join("\n")))
}

/// If it is not stored, one of the hooks that run at once prepares it, and the others wait.
fn prepared(call: &mut HookCall<'_>) -> Result<String> {
    let stored = |session: &Session<'_>| {
        if !session.state.compacting.is_prepared() {
            return None;
        }
        problems::or_log(session.env, store::read_text_lossy(&session.prepared_restore()))?
    };
    if let Some(text) = stored(&call.session) {
        return Ok(text);
    }
    let _lock = Lock::acquire(&call.session.folder.join("restore.lock"), PREPARING_TIMEOUT);
    call.session.reload()?;
    match stored(&call.session) {
        Some(text) => Ok(text),
        None => prepare_anew(call),
    }
}

/// Resets the state for the window that begins with this restore.
fn note_restore(state: &mut State, text: &str, transcript_bytes: u64, now: Timestamp) {
    let carried = text.find(conversation::OPENING).map_or(0, |start| text.len() - start);
    state.last_restore = Some(Restore {
        at: now,
        units: text::units(text),
        transcript_bytes,
        conversation: Tokens::estimate(carried as u64),
        journal_bytes: 0,
    });
    // The boundary is not in the transcript yet, and the figure before it must not be used again.
    state.usage = UsageMark { offset: transcript_bytes, usage: Usage::estimate(text.len() as u64) };
    state.news.forget_told();
    state.save_attempt = None;
    state.is_saved = false;
    state.writer.start_over();
}
