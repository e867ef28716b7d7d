//! The background writer: a fork of the session that writes down what only a model can know.

mod fork;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::config::Config;
use crate::internal::host::claude::transcript;
use crate::internal::render::{layer2, writer_prompt};
use crate::internal::save;
use crate::internal::session::record::written::{Notebook, Place, SECTIONS};
use crate::internal::session::writer_state::{Outcome, WriterRun, WriterState};
use crate::internal::session::{OpenRecord, Session};
use crate::redact::redact;
use crate::store::{Lock, problems};
use crate::{Environment, process, text};

/// Set for the fork and all that it starts. Where it is set, our hooks do nothing.
pub const MARK: &str = "AUTO_HANDOFF_WRITER";
/// The transcript lags the hook that started us by up to 150 ms.
const FLUSH_TIME: Duration = Duration::from_millis(300);
const READING_TIME: Duration = Duration::from_secs(20);

/// Why no notes came of a run.
#[derive(Debug)]
struct Setback {
    outcome: Outcome,
    detail: String,
}

/// For a session past its save point. Starts `handoff writer` and does not wait for it.
pub fn start_if_due(session: &mut Session<'_>, config: &Config) -> Result<()> {
    let env = session.env;
    let is_due = |writer: &WriterState| {
        let is_cooling =
            |last: &WriterRun| env.is_recent(last.started, i64::from(config.cooldown_minutes) * 60);
        config.writer && !writer.has_run_in_window && !writer.last.as_ref().is_some_and(is_cooling)
    };
    let Some((root, transcript)) =
        env.var("CLAUDE_PLUGIN_ROOT").zip(session.state.transcript.as_ref())
    else {
        return Ok(());
    };
    // On a cold cache the whole conversation would be paid for again. The next reply warms it.
    if !is_due(&session.state.writer)
        || transcript::cache_expiry(transcript)?.is_none_or(|expiry| expiry <= env.now)
        || is_running(session)
    {
        return Ok(());
    }
    let is_ours = session.change(|state| {
        is_due(&state.writer) && {
            state.writer.has_run_in_window = true;
            state.writer.last = Some(WriterRun {
                started: env.now,
                outcome: Outcome::Running,
                detail: String::new(),
            });
            true
        }
    });
    // If the claim could not be stored, every later hook would start another.
    if is_ours
        && Session::find(env, &session.id)?
            .is_some_and(|stored| stored.state.writer.has_run_in_window)
    {
        process::detach(&Path::new(root).join("bin/handoff"), &["writer", &session.id])?;
    }
    Ok(())
}

/// The lock dies with its holder, so this is true of a writer that was killed, too.
pub fn is_running(session: &Session<'_>) -> bool {
    let lock = session.folder.join("writer.lock");
    lock.exists() && Lock::acquire(&lock, Duration::ZERO).is_err()
}

/// The whole of one run, in the detached process.
pub fn run(env: &Environment, id: &str) -> Result<()> {
    let mut session =
        Session::find(env, id)?.with_context(|| format!("there is no session {id}"))?;
    let _only_one = Lock::acquire(&session.folder.join("writer.lock"), Duration::from_secs(1))?;
    let setback = write(&mut session).err().map(|error| {
        error
            .downcast()
            .unwrap_or_else(|error| Setback::new(Outcome::Failed, &format!("{error:#}")))
    });
    session.change(|state| {
        if let Some(run) = &mut state.writer.last {
            run.outcome = setback.as_ref().map_or(Outcome::Written, |setback| setback.outcome);
            run.detail = setback.as_ref().map(|setback| setback.detail.clone()).unwrap_or_default();
        }
    });
    Ok(())
}

fn write(session: &mut Session<'_>) -> Result<()> {
    let (env, config) = (session.env, Config::load(session.env)?);
    std::thread::sleep(FLUSH_TIME);
    let record = OpenRecord::peek(session, Instant::now() + READING_TIME)?;
    let budget = layer2::budget(config.threshold, session.state.window(env).tokens);
    let prompt = writer_prompt::text(
        &record,
        session.state.language.unwrap_or(config.language(env)),
        budget,
    );
    let (reply, spent) =
        fork::ask(session, &prompt, Duration::from_secs(config.writer_timeout_seconds.into()));
    session.change(|state| state.writer.spent = state.writer.spent.plus(spent));
    file(session, &redact(&reply?), record.place())
}

/// Minutes may have passed, in which the user may have compacted, purged or turned us off.
fn file(session: &Session<'_>, reply: &str, place: Place) -> Result<()> {
    let (env, notebook) = (session.env, Notebook::read(reply));
    if notebook.sections.iter().filter(|section| !section.is_empty()).count() * 2 < SECTIONS {
        return Err(Setback::new(Outcome::Malformed, reply).into());
    }
    let (mut session, config) =
        (Session::find(env, &session.id)?.context("the session was purged")?, Config::load(env)?);
    if !session.state.writer.has_run_in_window {
        return Err(Setback::new(Outcome::Late, "").into());
    }
    anyhow::ensure!(
        config.is_on_in(&session.state.project),
        "auto-handoff was turned off meanwhile"
    );
    let deadline = Instant::now() + READING_TIME;
    let mut open = OpenRecord::load(&session, deadline)?;
    open.catch_up(&session, deadline);
    open.record_mut().file_notes(&notebook, place, env.now);
    open.save_or_fail(&session)?;
    problems::or_log(env, save::commit(&mut session, &config, open).written);
    Ok(())
}

impl Setback {
    fn new(outcome: Outcome, detail: &str) -> Self {
        Self { outcome, detail: text::clip(&redact(detail), 160) }
    }
}

impl std::fmt::Display for Setback {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?}: {}", self.outcome, self.detail)
    }
}

impl std::error::Error for Setback {}
