//! Writing Layers 1 and 2 from the record.

use std::time::Instant;

use anyhow::Result;

use super::{layer1, recalled};
use crate::config::Config;
use crate::git;
use crate::session::describe::Describer;
use crate::session::record::Record;
use crate::session::{OpenRecord, Session, layer2};
use crate::store::{self, problems};

pub struct Saved {
    pub record: Record,
    /// A full disk must not keep the record from being restored.
    pub written: Result<()>,
}

pub fn save_layers(session: &mut Session<'_>, config: &Config, deadline: Instant) -> Result<Saved> {
    let mut open = OpenRecord::load(session, deadline)?;
    open.catch_up(session, deadline);
    open.record_mut().git = git::state(&session.state.project);
    Ok(commit(session, config, &open))
}

/// Stores the record and writes the layers, under the record's lock.
pub fn commit(session: &mut Session<'_>, config: &Config, open: &OpenRecord) -> Saved {
    problems::or_log(session.env, open.save(session));
    let record = with_memories(session, config, open.current());
    let written = write(session, config, &record);
    Saved { record, written }
}

pub fn with_memories(session: &Session<'_>, config: &Config, record: Record) -> Record {
    let recalled = recalled::recall(session.env, &session.state.project, config.language(session.env));
    Record { recalled, ..record }
}

fn write(session: &mut Session<'_>, config: &Config, record: &Record) -> Result<()> {
    let wanted = config.language(session.env);
    let language = session.change(|state| *state.language.get_or_insert(wanted));
    let (state, say) = (&session.state, Describer { language, project: &session.state.project });
    state.layers.ensure_folder()?;
    problems::or_log(session.env, state.layers.hide_from_git());
    layer2::write(record, &state.layers, say, layer2::budget(config.threshold, state.window(session.env).tokens))?;
    store::replace(&state.layers.digest(), layer1::file(record, &state.layers, say).as_bytes())
}
