//! Saving a session: its record, and Layers 1 and 2, which are written from it.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use handoff_agents::claude::window;
use handoff_base::config::Config;
use handoff_base::store::problems;
use handoff_base::{git, store};
use handoff_board::active::Worker;
use handoff_session::describe::Describer;
use handoff_session::record::{Recalled, Record, work};
use handoff_session::{OpenRecord, Session};

use crate::compaction::{layer1, layer2};
use crate::guard::dead_ends;
use crate::memories::recalled;
use crate::notes::kept;

pub struct Saved {
    pub record: Record,
    /// Whether the layers were written. A full disk must not keep the record from being restored.
    pub written: Result<()>,
}

/// Brings the record up to date first.
pub fn save_layers(session: &mut Session<'_>, config: &Config, deadline: Instant) -> Result<Saved> {
    catch_up_and_save(session, config, deadline, false)
}

/// The same for a session that is over. Its transcript may be pruned, so its spare is renewed too.
pub fn save_for_good(
    session: &mut Session<'_>,
    config: &Config,
    deadline: Instant,
) -> Result<Saved> {
    catch_up_and_save(session, config, deadline, true)
}

/// Stores the record as it is and writes the layers, under the record's lock.
pub fn commit(session: &mut Session<'_>, config: &Config, open: OpenRecord) -> Saved {
    let env = session.env;
    let project = session.state.project.clone();
    let worker = Worker::of(session);
    commit_with(session, config, open, || {
        recalled::recall(env, &worker, &project, config.language(env))
    })
}

/// With long-term memory as it is now, and without what is gone from the disk.
pub fn for_showing(session: &Session<'_>, config: &Config, mut record: Record) -> Record {
    problems::or_log(session.env, kept::follow_memories(session.env, &mut record));
    record.leave_out_gone(&session.state.project);
    let language = config.language(session.env);
    let worker = Worker::of(session);
    record.recalled = recalled::recall(session.env, &worker, &session.state.project, language);
    record
}

fn catch_up_and_save(
    session: &mut Session<'_>,
    config: &Config,
    deadline: Instant,
    needs_spare: bool,
) -> Result<Saved> {
    let env = session.env;
    let project = session.state.project.clone();
    let worker = Worker::of(session);
    std::thread::scope(|scope| {
        let recalled =
            scope.spawn(|| recalled::recall(env, &worker, &project, config.language(env)));
        let git = scope.spawn(|| git::state(&project));
        let mut open = handoff_agents::open_record(session, deadline)?;
        add_files_from_git(session, open.record_mut());
        open.record_mut().git = git.join().unwrap_or_default();
        open.record_mut().needs_spare |= needs_spare;
        Ok(commit_with(session, config, open, || recalled.join().unwrap_or_default()))
    })
}

/// A script or another tool can change files that no call names.
fn add_files_from_git(session: &Session<'_>, record: &mut Record) {
    let project = &session.state.project;
    if record.work.may_have_unseen_changes()
        && let Some(start) = start_of(session, record)
        && let Some(changes) = git::changes::since(project, start)
    {
        let is_gone = |path: &str| work::is_gone(project, path);
        record.work.take_from_git(&project.to_string_lossy(), &changes, is_gone);
    }
}

/// When the transcript was created or the first message came, whichever is later.
fn start_of(session: &Session<'_>, record: &Record) -> Option<SystemTime> {
    let transcript = session.state.transcript.as_ref();
    let created = transcript.and_then(|path| path.metadata().ok()?.created().ok());
    let first = record.conversation.messages().next();
    let seconds = first.and_then(|message| u64::try_from(message.at).ok());
    created.max(seconds.and_then(|seconds| UNIX_EPOCH.checked_add(Duration::from_secs(seconds))))
}

/// Only Layer 1 needs what `recall` gives, so that is asked for last.
fn commit_with(
    session: &mut Session<'_>,
    config: &Config,
    mut open: OpenRecord,
    recall: impl FnOnce() -> Recalled,
) -> Saved {
    let env = session.env;
    let language = session.change(|state| *state.language.get_or_insert(config.language(env)));
    let state = &session.state;
    let say = Describer { language, project: &state.project };
    let budget = layer2::budget(config.threshold, window::of_state(env, state).tokens);
    problems::or_log(env, open.save(session));
    let mut record = open.take_current();
    problems::or_log(env, dead_ends::note(session, &record));
    problems::or_log(env, kept::follow_memories(env, &mut record));
    let layer2 = state.layers.ensure_folder().and_then(|()| {
        problems::or_log(env, state.layers.hide_from_git());
        layer2::write(&record, session, say, budget)
    });
    record.leave_out_gone(&state.project);
    record.recalled = recall();
    let written = layer2.and_then(|()| {
        store::replace(&state.layers.digest(), layer1::file(&record, &state.layers, say).as_bytes())
    });
    Saved { record, written }
}
