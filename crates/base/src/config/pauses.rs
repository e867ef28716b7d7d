//! Keeps the times during which recording was turned off.
//!
//! A transcript has what was said then too, and is read again once recording is back on.

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Config, opt_out};
use crate::store::versioned::{self, Versioned};
use crate::store::{self, problems};
use crate::{Environment, Timestamp};

#[derive(Default, Serialize, Deserialize)]
struct Pauses(Vec<Pause>);

#[derive(Serialize, Deserialize)]
struct Pause {
    /// This is `None` if recording was off everywhere.
    project: Option<PathBuf>,
    from: Timestamp,
    until: Option<Timestamp>,
}

impl Versioned for Pauses {
    const VERSION: u32 = 1;
}

/// Returns the pauses that have ended and that apply to a session in `project`.
pub fn of(env: &Environment, project: &Path) -> Vec<RangeInclusive<Timestamp>> {
    let stored = problems::or_log(env, versioned::load::<Pauses>(env, &path(env))).flatten();
    let mut pauses = stored.unwrap_or_default().0;
    pauses.retain(|pause| {
        pause.project.is_none() || opt_out::entry_for(pause.project.as_slice(), project).is_some()
    });
    pauses.iter().filter_map(|pause| Some(pause.from..=pause.until?)).collect()
}

/// Releases before 0.3.0 kept no pauses. Any of theirs lies between their first use and the last
/// change of the settings.
pub fn unknown(env: &Environment) -> Option<Range<Timestamp>> {
    if path(env).exists() {
        return None;
    }
    Some(store::created(&env.data_dir())?..store::modified(&super::file::path(env))?)
}

/// `last_change` is when the settings were written before. It stands for the start of a pause that
/// was begun by editing them.
pub(super) fn record(
    env: &Environment,
    before: &Config,
    after: &Config,
    last_change: Timestamp,
) -> Result<()> {
    let was_off = scopes_off(before);
    let is_off = scopes_off(after);
    if was_off == is_off {
        return Ok(());
    }
    let Pauses(mut pauses) = versioned::load(env, &path(env))?.unwrap_or_default();
    for project in was_off.iter().filter(|scope| !is_off.contains(scope)) {
        let open =
            pauses.iter().rposition(|pause| pause.project == *project && pause.until.is_none());
        let from = open.map_or(last_change, |index| pauses.remove(index).from);
        pauses.push(Pause { project: project.clone(), from, until: Some(env.now) });
    }
    for project in is_off.into_iter().filter(|scope| !was_off.contains(scope)) {
        pauses.push(Pause { project, from: env.now, until: None });
    }
    versioned::save(&path(env), &Pauses(pauses))
}

fn scopes_off(config: &Config) -> Vec<Option<PathBuf>> {
    let mut scopes = Vec::from_iter(config.disabled_projects.iter().cloned().map(Some));
    if !config.enabled {
        scopes.push(None);
    }
    scopes
}

fn path(env: &Environment) -> PathBuf {
    env.data_dir().join("pauses.json")
}
