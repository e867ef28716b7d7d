//! The background writer is a fork of the session that writes down what only a model can know.

mod prompt;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use handoff_agents::claude::{fork, window};
use handoff_agents::hook_input::HookInput;
use handoff_agents::model::{Answer, NoReply, Question, Reach};
use handoff_base::config::Config;
use handoff_base::redact::redact;
use handoff_base::store::{Lock, problems};
use handoff_base::{Environment, process};
use handoff_session::Session;
use handoff_session::record::written::{Notebook, Place, SECTIONS};
use handoff_session::writer_state::{WriterOutcome, WriterRun, WriterState};

use crate::compaction::layer2;
use crate::sessions;
use crate::sessions::Update;

/// The transcript lags the hook that started us by up to 150 ms.
const FLUSH_DELAY: Duration = Duration::from_millis(300);
const READ_TIMEOUT: Duration = Duration::from_secs(20);

/// Starts `handoff writer` for a session past its save point, and does not wait for it.
pub(crate) fn start_if_due(
    input: &dyn HookInput,
    session: &mut Session<'_>,
    config: &Config,
) -> Result<()> {
    let env = session.env;
    let Some(mut writer) = input.own_command() else { return Ok(()) };
    if !is_due(&session.state.writer, config, env)
        || !input.host().is_cache_warm(session)?
        || is_running(session)
    {
        return Ok(());
    }
    let is_ours = session.change(|state| claim_run(&mut state.writer, config, env));
    // If the claim could not be stored, every later hook would start another.
    let is_claimed = |stored: Session<'_>| stored.state.writer.has_run_in_window;
    if is_ours && Session::find(env, &session.id)?.is_some_and(is_claimed) {
        writer.args(["writer", &session.id]);
        process::detach(writer)?;
    }
    Ok(())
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

fn is_due(writer: &WriterState, config: &Config, env: &Environment) -> bool {
    let cooldown = i64::from(config.cooldown_minutes) * 60;
    let is_cooling = writer.last.as_ref().is_some_and(|last| env.is_recent(last.started, cooldown));
    let lacks_login = writer.last.as_ref().is_some_and(|last| last.detail == fork::NO_LOGIN);
    config.writer && !writer.has_run_in_window && !is_cooling && !lacks_login
}

/// Returns whether this hook is the one to start the writer.
fn claim_run(writer: &mut WriterState, config: &Config, env: &Environment) -> bool {
    if !is_due(writer, config, env) {
        return false;
    }
    writer.has_run_in_window = true;
    writer.last = Some(WriterRun {
        started: env.now,
        outcome: WriterOutcome::Running,
        detail: String::new(),
    });
    true
}

fn lock_file(session: &Session<'_>) -> PathBuf {
    session.folder.join("writer.lock")
}

fn write(session: &mut Session<'_>) -> Result<(), NoReply> {
    let env = session.env;
    let config = Config::load(env)?;
    std::thread::sleep(FLUSH_DELAY);
    let record = sessions::read(session, Instant::now() + READ_TIMEOUT)?;
    let budget = layer2::budget(config.threshold, window::of_state(env, &session.state).tokens);
    let language = session.state.language.unwrap_or(config.language(env));
    let prompt = prompt::text(&record, language, budget);
    let limit = Duration::from_secs(config.writer_timeout_seconds.into());
    let question = Question { prompt: &prompt, reach: Reach::Conversation, limit };
    let Answer { reply, spent } = handoff_agents::of(session).ask(session, &question);
    session.change(|state| state.writer.spent = state.writer.spent.plus(spent));
    save_notes(session, &session.without_hidden(redact(&reply?)), record.place())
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
    session.change(|state| state.writer.place = state.writer.has_run_in_window.then_some(place));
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
    fn it_runs_once_between_two_compactions_and_not_within_the_cooldown() {
        let claim = |writer: &mut WriterState, now| {
            claim_run(writer, &Config::default(), &Environment::new("/home".into(), [], now))
        };
        let mut writer = WriterState::default();
        assert_eq!([claim(&mut writer, 0), claim(&mut writer, 9_000)], [true, false]);
        writer.has_run_in_window = false;
        assert_eq!([claim(&mut writer, 299), claim(&mut writer, 300)], [false, true]);
    }

    #[test]
    fn a_reply_needs_half_of_the_sections() {
        let reply =
            |count| (1..=count).map(|n| format!("## {n}. Part\nText\n")).collect::<String>();
        let is_enough = |count| has_enough_sections(&Notebook::read(&reply(count)));
        assert_eq!([is_enough(3), is_enough(4)], [false, true]);
    }
}
