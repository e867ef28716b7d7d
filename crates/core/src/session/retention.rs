//! Removing layers, when the user asks and when they have lain unused for long.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::trip::{self, Owner};
use super::{Layers, Session, journal, layers};
use crate::LAYERS_FOLDER;
use crate::{Environment, Timestamp, git, store};

const DAY: i64 = 86_400;
/// A start has three seconds, and its brief is still to be written.
const TIME_AT_A_START: Duration = Duration::from_millis(600);

/// Removes a session's layers and state, and returns the layers that there were.
pub fn purge_session(session: &Session<'_>) -> Result<Vec<PathBuf>> {
    let files = session.state.layers.files();
    files.iter().rev().try_for_each(|file| store::remove(file))?;
    store::remove_dir(&session.folder)?;
    super::changed::clear(session.env, &session.id);
    trip::remove_those_of(session.env, Owner::Session(&session.id))?;
    store::remove_dir(&super::handed_over::folder(session))?;
    let project = session.state.layers.project().unwrap_or(&session.state.project);
    let is_last =
        || layers::ensure_inside(&project.join(LAYERS_FOLDER)).is_ok() && !has_layers(project);
    if !files.is_empty() && is_last() {
        git::stop_hiding(project)?;
    }
    Ok(files)
}

fn has_layers(project: &Path) -> bool {
    let mut entries = fs::read_dir(project.join(LAYERS_FOLDER)).into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().starts_with("auto-handoff-"))
}

/// Whether a layer has the mode that we give it.
pub(crate) fn is_ours(layer: &Path) -> bool {
    layers::is_private(layer)
}

/// The layers in a project, also those whose session is no longer known.
pub fn layers_in(project: &Path) -> Result<Vec<PathBuf>> {
    let folder = project.join(LAYERS_FOLDER);
    if layers::ensure_inside(&folder).is_err() {
        return Ok(Vec::new());
    }
    let entries = store::unless_missing(fs::read_dir(&folder))
        .with_context(|| format!("cannot list {}", folder.display()))?;
    let is_layer = |entry: &fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        ["memory", "obs", "tmp"]
            .iter()
            .any(|kind| name.starts_with(&format!("auto-handoff-{kind}-")))
    };
    Ok(entries.into_iter().flatten().flatten().filter(is_layer).map(|entry| entry.path()).collect())
}

/// Removes the layers in `project` that have lain unused for `days`. This finds those whose session
/// was purged while the project had another name.
fn prune_orphans(
    env: &Environment,
    days: u32,
    project: &Path,
    has_time: impl Fn() -> bool,
) -> Result<()> {
    let is_stale = |file: &PathBuf| {
        let age = store::modified(file).map(|modified| env.now.saturating_sub(modified));
        days > 0 && age.is_some_and(|age| age > i64::from(days) * DAY)
    };
    for file in layers_in(project)?.into_iter().take_while(|_| has_time()).filter(is_stale) {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        let Some(id) = name.strip_prefix("auto-handoff-obs-") else { continue };
        let Some(owner) = journal::owner(&file).filter(|_| layers::is_private(&file)) else {
            continue;
        };
        if Session::find(env, &owner)?.is_none() {
            let files = Layers::named(&project.join(LAYERS_FOLDER), id).files();
            files.iter().rev().try_for_each(|file| store::remove(file))?;
        }
    }
    Ok(())
}

/// Purges the sessions unused for `days`, other than `current`. It looks once a day.
pub fn prune(env: &Environment, days: u32, current: Option<&str>) -> Result<()> {
    prune_while(env, days, current, || true)
}

/// What a session's start can spare for both kinds of pruning. The next start goes on with the rest.
pub(crate) fn prune_briefly(env: &Environment, days: u32, current: Option<&str>, project: &Path) {
    let started = Instant::now();
    let has_time = || started.elapsed() < TIME_AT_A_START;
    store::problems::or_log(env, prune_while(env, days, current, has_time));
    store::problems::or_log(env, prune_orphans(env, days, project, has_time));
}

/// `has_time` is asked after each purge, so every call gets further than the last.
fn prune_while(
    env: &Environment,
    days: u32,
    current: Option<&str>,
    has_time: impl Fn() -> bool,
) -> Result<()> {
    let root = env.data_dir().join("sessions");
    let stamp = root.join(".pruned");
    let last = store::read_text(&stamp)?.and_then(|text| text.trim().parse().ok());
    if days == 0 || last.is_some_and(|last| env.is_recent(last, DAY)) || !root.is_dir() {
        return Ok(());
    }
    // Written first, so that a drive which hangs costs one start a day and not each.
    store::replace(&stamp, env.now.to_string().as_bytes())?;
    let is_old = |used: Timestamp| env.now.saturating_sub(used) > i64::from(days) * DAY;
    store::problems::or_log(env, trip::remove_old(env, is_old));
    let entries = fs::read_dir(&root).with_context(|| format!("cannot list {}", root.display()))?;
    for entry in entries.flatten() {
        let Ok(id) = entry.file_name().into_string() else { continue };
        // Most sessions are seen to be recent without being read.
        let may_be_old = store::modified(&entry.path().join("state.json")).is_none_or(is_old);
        if Some(&*id) == current || !may_be_old {
            continue;
        }
        let session = Session::find(env, &id).ok().flatten();
        let Some(session) = session.filter(|session| is_old(session.last_used())) else { continue };
        if store::problems::or_log(env, purge_session(&session)).is_some() && !has_time() {
            return store::remove(&stamp);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pruning_that_runs_out_of_time_goes_on_at_the_next_start() {
        let home = tempfile::tempdir().unwrap();
        let in_2100 = Environment::new(home.path().to_owned(), [], 4_102_444_800);
        for id in ["a", "b", "c", "current"] {
            Session::of_transcript(&in_2100, "agent", id, home.path(), home.path()).unwrap();
        }
        let left = [(); 4].map(|()| {
            prune_while(&in_2100, 90, Some("current"), || false).unwrap();
            Session::all(&in_2100).unwrap().len()
        });
        assert_eq!(left, [3, 2, 1, 1]);

        // It has finished, and so rests for a day.
        prune(&in_2100, 90, None).unwrap();
        assert_eq!(Session::all(&in_2100).unwrap().len(), 1);
    }
}
