//! The background writer is a fork of the session that writes down what only a model can know.

mod prompt;
mod schedule;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use handoff_agents::claude::headless::NO_LOGIN;
use handoff_agents::claude::window;
use handoff_agents::hook_input::HookInput;
use handoff_agents::model::{NoReply, Reach};
use handoff_base::config::Config;
use handoff_base::store::{Lock, problems};
use handoff_base::{Environment, process};
use handoff_session::gauge::Gauge;
use handoff_session::record::Record;
use handoff_session::record::written::{Notebook, Place, SECTIONS};
use handoff_session::writer_state::WriterOutcome;
use handoff_session::{Session, State};

pub(crate) use self::schedule::{Activity, has_fresh_notes};
use crate::compaction::layer2;
use crate::sessions::Update;
use crate::{model, sessions};

/// The transcript lags the hook that started us by up to 150 ms.
const FLUSH_DELAY: Duration = Duration::from_millis(300);
const READ_TIMEOUT: Duration = Duration::from_secs(20);

/// Starts `handoff writer` if a run is due, and does not wait for it.
pub(crate) fn start_if_due(
    input: &dyn HookInput,
    session: &mut Session<'_>,
    config: &Config,
    gauge: &Gauge,
    activity: Activity,
) -> Result<()> {
    let env = session.env;
    let is_due = |state: &State| schedule::is_due(&state.writer, gauge, activity, config, env);
    // On a cold cache the whole conversation would be paid for again. The next reply warms it.
    if !is_due(&session.state)
        || lacks_login(&session.state)
        || !input.host().is_cache_warm(session)?
        || is_running(session)
    {
        return Ok(());
    }
    let Some(mut writer) = input.own_command() else { return Ok(()) };
    // If the claim could not be stored, every later hook would start another.
    let is_ours = session.try_change(|state| {
        let is_ours = is_due(state);
        if is_ours {
            state.writer.begin_run(gauge.usage.tokens, env.now);
        }
        is_ours
    })?;
    if is_ours {
        writer.args(["writer", &session.id]);
        process::detach(writer)?;
    }
    Ok(())
}

/// Notes that were abandoned, or are still being written, tell of turns that no longer count.
pub(crate) fn after_rewind(session: &mut Session<'_>, record: &Record) {
    let place = session.state.writer.place;
    if is_running(session) || !record.written.iter().any(|notes| Some(notes.place) == place) {
        session.change(|state| state.writer.start_over());
    }
}

/// The lock dies with its holder, so a writer that was killed does not count as running.
pub fn is_running(session: &Session<'_>) -> bool {
    let lock = lock_file(session);
    lock.exists() && Lock::acquire(&lock, Duration::ZERO).is_err()
}

/// Does the whole of one run, in the detached process.
pub fn run(env: &Environment, id: &str) -> Result<()> {
    let mut session =
        Session::find(env, id)?.with_context(|| format!("there is no session {id}"))?;
    let _only_one = Lock::acquire(&lock_file(&session), Duration::from_secs(1))?;
    let NoReply { outcome, detail } =
        write(&mut session).err().unwrap_or_else(|| NoReply::new(WriterOutcome::Written, ""));
    session.change(|state| {
        if let Some(run) = &mut state.writer.last {
            run.outcome = outcome;
            run.detail.clone_from(&detail);
        }
    });
    Ok(())
}

fn lacks_login(state: &State) -> bool {
    let has_failed = state.writer.last.as_ref().is_some_and(|last| last.detail == NO_LOGIN);
    has_failed && state.live_mod().is_none()
}

fn lock_file(session: &Session<'_>) -> PathBuf {
    session.folder.join("writer.lock")
}

fn write(session: &mut Session<'_>) -> Result<(), NoReply> {
    let env = session.env;
    let config = Config::load(env)?;
    std::thread::sleep(FLUSH_DELAY);
    // The mod may have made its first report since the hook started us.
    session.reload()?;
    let record = sessions::read(session, Instant::now() + READ_TIMEOUT)?;
    let budget = layer2::budget(config.threshold, window::of_state(env, &session.state).tokens);
    let language = session.state.language.unwrap_or(config.language(env));
    let prompt = prompt::text(&record, language, budget);
    let reply = model::ask(session, &config, &prompt, Reach::Conversation)?;
    save_notes(session, &reply, record.place())
}

/// Minutes may have passed, in which the user may have compacted, purged or turned us off.
fn save_notes(session: &Session<'_>, reply: &str, place: Place) -> Result<(), NoReply> {
    let env = session.env;
    let notebook = Notebook::read(reply);
    if !has_enough_sections(&notebook) {
        return Err(NoReply::new(WriterOutcome::Malformed, reply));
    }
    let mut session = Session::find(env, &session.id)?.context("the session was purged")?;
    if !session.state.writer.has_run_in_window {
        return Err(NoReply::new(WriterOutcome::Late, ""));
    }
    let config = Config::load(env)?;
    if !config.is_on_in(&session.state.project) {
        return Err(anyhow!("auto-handoff was turned off meanwhile").into());
    }
    let how = Update::until(Instant::now() + READ_TIMEOUT).required().with_layers(&config);
    let updated = sessions::update(&mut session, how, |open| {
        open.record_mut().file_notes(&notebook, place, env.now);
        Ok(())
    })?;
    session.change(|state| {
        state.writer.place = state.writer.has_run_in_window.then_some(place);
        state.writer.noted_tokens = state.writer.started_tokens;
    });
    problems::or_log(env, updated.written);
    Ok(())
}

/// With fewer than half, the model did something other than what it was asked.
fn has_enough_sections(notebook: &Notebook<'_>) -> bool {
    notebook.sections.iter().filter(|section| !section.is_empty()).count() * 2 >= SECTIONS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_needs_half_of_the_sections() {
        let reply =
            |count| (1..=count).map(|n| format!("## {n}. Part\nText\n")).collect::<String>();
        let is_enough = |count| has_enough_sections(&Notebook::read(&reply(count)));
        assert_eq!([is_enough(3), is_enough(4)], [false, true]);
    }
}
