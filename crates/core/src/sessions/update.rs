//! Changes a session's record, and renews what is made from it: the dead ends and the layers.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;
use handoff_base::config::Config;
use handoff_base::git;
use handoff_base::git::GitState;
use handoff_base::store::problems;
use handoff_board::active::Worker;
use handoff_session::event::EventSource;
use handoff_session::record::{Record, work};
use handoff_session::{OpenRecord, Session};

use crate::compaction::layers;
use crate::guard::dead_ends;
use crate::memories::briefing;

/// An `Update` says how a record is updated. By default it catches up and is saved, and a failure to save is only logged.
#[derive(Clone, Copy)]
pub struct Update<'a> {
    deadline: Instant,
    catches_up: bool,
    is_required: bool,
    needs_spare: bool,
    asks_git: bool,
    layers: Option<&'a Config>,
    source: Option<&'a dyn EventSource>,
    git: Option<&'a Option<GitState>>,
}

pub struct Updated {
    /// It is as `read` would return it. If the layers were wanted, it is also ready to be shown.
    pub record: Record,
    /// This says whether the layers were written. A full disk must not keep the record from being restored.
    pub written: Result<()>,
}

impl<'a> Update<'a> {
    /// The transcript is read until `deadline`.
    pub fn until(deadline: Instant) -> Self {
        Self {
            deadline,
            catches_up: true,
            is_required: false,
            needs_spare: false,
            asks_git: false,
            layers: None,
            source: None,
            git: None,
        }
    }

    /// Leaves the transcript unread, as when it does not exist yet.
    pub fn without_catching_up(self) -> Self {
        Self { catches_up: false, ..self }
    }

    /// Makes a failure to save an error, for a change that the transcript could not give again.
    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// Renews the spare copy too, for a session whose transcript may be pruned before it is next used.
    pub fn with_spare(self) -> Self {
        Self { needs_spare: true, ..self }
    }

    pub fn with_layers(self, config: &'a Config) -> Self {
        Self { layers: Some(config), ..self }
    }

    /// Writes the layers, and takes what git shows now for the session's work.
    pub fn with_git_and_layers(self, config: &'a Config) -> Self {
        Self { asks_git: true, ..self.with_layers(config) }
    }

    /// Spares an import the decoding of the transcript, and the question to git, that it has the answers to.
    pub fn with_known(
        self,
        source: &'a dyn EventSource,
        git: Option<&'a Option<GitState>>,
    ) -> Self {
        Self { source: Some(source), git, ..self }
    }

    /// Updates the record with no change of the caller's.
    pub fn run(self, session: &mut Session<'_>) -> Result<Updated> {
        update(session, self, |_| Ok(()))
    }
}

/// Locks the record, catches up, applies `change`, saves, and renews what is made from the record.
/// If `change` fails, nothing is saved.
pub fn update(
    session: &mut Session<'_>,
    how: Update<'_>,
    change: impl FnOnce(&mut OpenRecord<'_>) -> Result<()>,
) -> Result<Updated> {
    apply(session, how, Box::new(change))
}

/// The change is boxed, so that the programs hold the code of `apply` once and not for each caller.
type Change<'a> = Box<dyn FnOnce(&mut OpenRecord<'_>) -> Result<()> + 'a>;

fn apply(session: &mut Session<'_>, how: Update<'_>, change: Change<'_>) -> Result<Updated> {
    let env = session.env;
    let project = session.state.project.clone();
    let before = session.clone();
    let recall = |config: &Config| {
        briefing::recall(env, &Worker::of(&before), &project, config.language(env))
    };
    std::thread::scope(|scope| {
        // These are the slow parts of a compaction, so they run beside the reading of the transcript.
        let beside = match how.layers {
            Some(config) if how.asks_git => Some((
                scope.spawn(|| how.git.cloned().unwrap_or_else(|| git::state(&project))),
                scope.spawn(|| recall(config)),
            )),
            _ => None,
        };
        let (git, recalling) = beside.unzip();
        let source = how.source.unwrap_or(handoff_agents::of(session));
        let mut open = OpenRecord::load(session, source, how.deadline)?;
        if how.catches_up {
            open.record_mut().folder.get_or_insert_with(|| project.display().to_string());
            open.catch_up(session, how.deadline);
            // Hooks go on with what they saw themselves. Without them, an old record would pass for new.
            if session.state.is_imported {
                open.ensure_read()?;
            }
        }
        change(&mut open)?;
        if let Some(git) = git {
            open.record_mut().git = git.join().unwrap_or_default();
            add_files_from_git(session, open.record_mut());
        }
        open.record_mut().needs_spare |= how.needs_spare;
        if how.is_required {
            open.save_or_fail(session)?;
        } else {
            problems::or_log(env, open.save(session));
        }
        let mut record = open.take_current();
        problems::or_log(env, dead_ends::note(session, &record));
        super::lay_over(session, &mut record, how.deadline);
        let Some(config) = how.layers else { return Ok(Updated { record, written: Ok(()) }) };
        let written = layers::write(session, config, &mut record, || match recalling {
            Some(thread) => thread.join().unwrap_or_default(),
            None => recall(config),
        });
        Ok(Updated { record, written })
    })
}

/// A script or another tool can change files that no call names.
fn add_files_from_git(session: &Session<'_>, record: &mut Record) {
    let project = &session.state.project;
    if !record.work.may_have_unseen_changes() {
        return;
    }
    // An imported session is over, so the files that have changed since are not its work.
    let changes = if session.state.is_imported {
        record.git.as_ref().map(|_| Vec::new())
    } else {
        start_of(session, record).and_then(|start| git::changes::since(project, start))
    };
    if let Some(changes) = changes {
        let is_gone = |path: &str| work::is_gone(project, path);
        record.work.take_from_git(&project.to_string_lossy(), &changes, is_gone);
    }
}

/// Returns when the transcript was created or the first message came, whichever is later.
fn start_of(session: &Session<'_>, record: &Record) -> Option<SystemTime> {
    let transcript = session.state.transcript.as_ref();
    let created = transcript.and_then(|path| path.metadata().ok()?.created().ok());
    let first = record.conversation.messages().next();
    let seconds = first.and_then(|message| u64::try_from(message.at).ok());
    created.max(seconds.and_then(|seconds| UNIX_EPOCH.checked_add(Duration::from_secs(seconds))))
}
