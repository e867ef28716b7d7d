//! Between compactions: logging what happens, and saving at the save point.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::{Call, save};
use crate::config::Mode;
use crate::host::Reply;
use crate::host::speech;
use crate::host::tool::ToolCall;
use crate::session::gauge::{Gauge, Reading};
use crate::session::{OpenRecord, State, journal};
use crate::store::problems;
use crate::{Environment, tr};

/// Claude Code cancels SessionEnd hooks after about 1.5 seconds.
const EXIT_READING_TIME: Duration = Duration::from_millis(500);

pub(super) fn tool_used(call: &mut Call<'_>) -> Result<Reply> {
    ensure!(call.payload.tool_name.is_some(), "the hook's input names no tool");
    let mut entry = journal::Entry::of_call(call.session.env.now, ToolCall::from_payload(call.payload));
    entry.agent = call.payload.subagent().map(str::to_owned);
    problems::or_log(call.session.env, call.session.log(&[entry]));
    if call.payload.subagent().is_some() { Ok(Reply::Nothing) } else { check_save_point(call) }
}

pub(super) fn prompt_submitted(call: &mut Call<'_>) -> Result<Reply> {
    let prompt = speech::storable(call.payload.prompt.as_deref().context("the hook's input has no prompt")?);
    if call.payload.subagent().is_some() {
        return Ok(Reply::Nothing);
    }
    if speech::read(&prompt).is_some() {
        problems::or_log(
            call.session.env,
            call.session.log(&[journal::Entry::of_prompt(call.session.env.now, prompt)]),
        );
    }
    check_save_point(call)
}

/// Catches up, so that a crash or an exit loses nothing.
pub(super) fn stopped(call: &mut Call<'_>) -> Result<Reply> {
    if call.payload.subagent().is_some() {
        return Ok(Reply::Nothing);
    }
    let is_exit = call.payload.hook_event_name.as_deref() == Some("SessionEnd");
    let deadline = if is_exit { Instant::now() + EXIT_READING_TIME } else { call.deadline };
    if is_exit && call.session.state.layers.digest().exists() {
        return save::save_layers(&mut call.session, &call.config, deadline)?.written.map(|()| Reply::Nothing);
    }
    let reply = if is_exit { Reply::Nothing } else { check_save_point(call)? };
    let mut record = OpenRecord::load(&call.session, deadline)?;
    record.catch_up(&call.session, deadline);
    problems::or_log(call.session.env, record.save(&call.session));
    Ok(reply)
}

fn check_save_point(call: &mut Call<'_>) -> Result<Reply> {
    let (env, config) = (call.session.env, &call.config);
    let reading = Reading::take(env, call.payload, &call.session.state);
    let (gauge, is_due) = call.session.change(|state| {
        let gauge = reading.apply(state, config.threshold);
        (gauge, config.mode == Mode::Auto && claim_save(state, &gauge, env, config.cooldown_minutes))
    });
    if !is_due {
        return Ok(Reply::Nothing);
    }
    save::save_layers(&mut call.session, config, call.deadline)?.written?;
    if call.session.change(|state| std::mem::replace(&mut state.is_saved, true)) {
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
    let is_due = !state.save_attempt.is_some_and(|last| env.is_recent(last, i64::from(cooldown_minutes) * 60));
    if is_due {
        state.save_attempt = Some(env.now);
    }
    is_due
}
