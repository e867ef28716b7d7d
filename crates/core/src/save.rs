//! Writing Layers 1 and 2 from the record.

use std::time::Instant;

use anyhow::Result;

use crate::config::Config;
use crate::internal::render::describe::Describer;
use crate::internal::render::{layer1, layer2, recalled};
use crate::internal::session::record::{Recalled, Record};
use crate::internal::session::{OpenRecord, Session};
use crate::store::problems;
use crate::{git, store};

pub struct Saved {
    pub record: Record,
    /// A full disk must not keep the record from being restored.
    pub written: Result<()>,
}

pub fn save_layers(session: &mut Session<'_>, config: &Config, deadline: Instant) -> Result<Saved> {
    let (env, project) = (session.env, session.state.project.clone());
    std::thread::scope(|scope| {
        let recalled = scope.spawn(|| recalled::recall(env, &project, config.language(env)));
        let git = scope.spawn(|| git::state(&project));
        let mut open = OpenRecord::load(session, deadline)?;
        open.catch_up(session, deadline);
        open.record_mut().git = git.join().unwrap_or_default();
        Ok(commit_with(session, config, open, || recalled.join().unwrap_or_default()))
    })
}

/// Stores the record and writes the layers, under the record's lock.
pub fn commit(session: &mut Session<'_>, config: &Config, open: OpenRecord) -> Saved {
    let (env, project) = (session.env, session.state.project.clone());
    commit_with(session, config, open, || recalled::recall(env, &project, config.language(env)))
}

pub fn with_memories(session: &Session<'_>, config: &Config, record: Record) -> Record {
    Record {
        recalled: recalled::recall(
            session.env,
            &session.state.project,
            config.language(session.env),
        ),
        ..record
    }
}

/// Only Layer 1 needs what `recall` gives, so that is asked for last.
fn commit_with(
    session: &mut Session<'_>,
    config: &Config,
    mut open: OpenRecord,
    recall: impl FnOnce() -> Recalled,
) -> Saved {
    let (env, wanted) = (session.env, config.language(session.env));
    let language = session.change(|state| *state.language.get_or_insert(wanted));
    let (state, say) = (&session.state, Describer { language, project: &session.state.project });
    let budget = layer2::budget(config.threshold, state.window(env).tokens);
    if open.is_locked() {
        problems::or_log(env, layer2::seal(open.record_mut(), &session.folder, say, budget));
    }
    problems::or_log(env, open.save(session));
    let mut record = open.take_current();
    let full = state.layers.ensure_folder().and_then(|()| {
        problems::or_log(env, state.layers.hide_from_git());
        layer2::write(&record, session, say, budget)
    });
    record.recalled = recall();
    let written = full.and_then(|()| {
        store::replace(&state.layers.digest(), layer1::file(&record, &state.layers, say).as_bytes())
    });
    Saved { record, written }
}
