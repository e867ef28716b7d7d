//! Between compactions: logging what happens, and saving at the save point.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{Call, memory};
use crate::config::Mode;
use crate::internal::host::claude::speech::Speech;
use crate::internal::host::claude::tool::{ToolCall, ToolKind};
use crate::internal::host::claude::{Reply, speech};
use crate::internal::resume::document;
use crate::internal::session::gauge::{Gauge, Reading};
use crate::internal::session::{OpenRecord, State, journal};
use crate::internal::{save, writer};
use crate::store::problems;
use crate::{Environment, tr};

/// Claude Code cancels SessionEnd hooks after about 1.5 seconds.
const EXIT_READING_TIME: Duration = Duration::from_millis(500);

pub(super) fn tool_used(call: &mut Call<'_>) -> Result<Reply> {
    ensure!(call.payload.tool_name.is_some(), "the hook's input names no tool");
    let mut entry =
        journal::Entry::of_call(call.session.env.now, ToolCall::from_payload(call.payload));
    entry.agent = call.payload.subagent().map(str::to_owned);
    let (env, error) = (
        call.session.env,
        entry.call.error.clone().filter(|_| entry.call.kind() == ToolKind::Shell),
    );
    problems::or_log(env, call.session.log(&[entry]));
    if call.payload.subagent().is_some() {
        return Ok(Reply::Nothing);
    }
    let advice = error
        .and_then(|error| problems::or_log(env, memory::familiar_error(call, &error)).flatten());
    Ok(and_save_point(advice, call))
}

pub(super) fn prompt_submitted(call: &mut Call<'_>) -> Result<Reply> {
    let prompt =
        speech::storable(call.payload.prompt.as_deref().context("the hook's input has no prompt")?);
    if call.payload.subagent().is_some() {
        return Ok(Reply::Nothing);
    }
    let speech = speech::read(&prompt);
    if speech.is_some() {
        let is_handoff = prompt
            .split_whitespace()
            .next()
            .is_some_and(|name| ["/handoff", "/auto-handoff:handoff"].contains(&name));
        call.session.change(|state| {
            state.is_closed = false;
            // If the turn after `/handoff` was interrupted, the reply to this prompt is not the notes.
            state.handoff.iter_mut().for_each(|handoff| handoff.awaits_notes &= is_handoff);
        });
        problems::or_log(
            call.session.env,
            call.session.log(&[journal::Entry::of_prompt(call.session.env.now, prompt)]),
        );
    }
    let receipt = if let Some(Speech::Words(words)) = &speech {
        memory::requested(call, words)
    } else {
        None
    };
    Ok(and_save_point(receipt, call))
}

/// A save that fails must not cost the reply that there is already.
fn and_save_point(reply: Option<Reply>, call: &mut Call<'_>) -> Reply {
    reply
        .unwrap_or(Reply::Nothing)
        .and(problems::or_log(call.session.env, check_save_point(call)).unwrap_or(Reply::Nothing))
}

/// Catches up, so that a crash or an exit loses nothing.
pub(super) fn stopped(call: &mut Call<'_>) -> Result<Reply> {
    if call.payload.subagent().is_some() {
        return Ok(Reply::Nothing);
    }
    let is_exit = call.payload.hook_event_name.as_deref() == Some("SessionEnd");
    let deadline = if is_exit { Instant::now() + EXIT_READING_TIME } else { call.deadline };
    call.session.change(|state| state.is_closed = is_exit);
    if let Some(notice) = add_handoff_notes(call)? {
        return Ok(notice);
    }
    if is_exit && call.session.state.layers.digest().exists() {
        let saved = save::save_layers(&mut call.session, &call.config, deadline)?;
        return memory::summarize(call, &saved.record).and(saved.written).map(|()| Reply::Nothing);
    }
    let reply = if is_exit { Reply::Nothing } else { check_save_point(call)? };
    let mut record = OpenRecord::load(&call.session, deadline)?;
    record.catch_up(&call.session, deadline);
    problems::or_log(call.session.env, record.save(&call.session));
    if is_exit {
        memory::summarize(call, &record.take_current())?;
    }
    Ok(reply)
}

/// After StopFailure the last message is the API's error, and no notes.
fn add_handoff_notes(call: &mut Call<'_>) -> Result<Option<Reply>> {
    let is_reply = call.payload.hook_event_name.as_deref() == Some("Stop");
    let notes =
        call.payload.last_assistant_message.as_deref().filter(|_| is_reply).unwrap_or_default();
    let document = document::add_notes(&mut call.session, &call.config, notes, call.deadline)?;
    Ok(document
        .map(|path| path.display().to_string())
        .map(|path| Reply::Notice(tr!(call.config.language(call.session.env), "[AUTO-HANDOFF] The notes are in {path}. After /clear the work goes on from there; in a new session, use /handoff-resume.", "[AUTO-HANDOFF] 笔记已写入 {path}。/clear 之后会从这里继续；在新会话中请用 /handoff-resume。"))))
}

fn check_save_point(call: &mut Call<'_>) -> Result<Reply> {
    let (env, config) = (call.session.env, &call.config);
    let reading = Reading::take(env, call.payload, &call.session.state);
    let (gauge, is_due) = call.session.change(|state| {
        let gauge = reading.apply(state, config.threshold);
        (
            gauge,
            config.mode == Mode::Auto && claim_save(state, &gauge, env, config.cooldown_minutes),
        )
    });
    if is_due {
        save::save_layers(&mut call.session, config, call.deadline)?.written?;
    }
    if config.mode == Mode::Auto && gauge.is_past_save_point() {
        problems::or_log(env, writer::start_if_due(&mut call.session, config));
    }
    if !is_due || call.session.change(|state| std::mem::replace(&mut state.is_saved, true)) {
        return Ok(Reply::Nothing);
    }
    let (estimate, percent) = (if gauge.usage.is_estimate { "~" } else { "" }, gauge.percent());
    Ok(Reply::Notice(tr!(
        config.language(env),
        "[AUTO-HANDOFF] Context at {estimate}{percent}%: memory saved. It comes back after the next compaction.",
        "[AUTO-HANDOFF] 上下文已用 {estimate}{percent}%：记忆已保存，下次压缩后会自动恢复。"
    )))
}

/// Whether this hook is the one to save. The first save past the save point waits for no cooldown.
fn claim_save(state: &mut State, gauge: &Gauge, env: &Environment, cooldown_minutes: u32) -> bool {
    if !gauge.is_past_save_point() {
        (state.save_attempt, state.is_saved) = (None, false);
        return false;
    }
    let is_due = !state
        .save_attempt
        .is_some_and(|last| env.is_recent(last, i64::from(cooldown_minutes) * 60));
    if is_due {
        state.save_attempt = Some(env.now);
    }
    is_due
}
