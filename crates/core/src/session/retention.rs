//! Removing layers, when the user asks and when they have lain unused for long.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Layers, Session, journal, layers};
use crate::project::LAYERS_FOLDER;
use crate::{Environment, git, store};

const DAY: i64 = 86_400;

/// Removes a session's layers and state, and returns the layers that there were.
pub fn purge_session(session: &Session<'_>) -> Result<Vec<PathBuf>> {
    let files = session.state.layers.files();
    files.iter().rev().try_for_each(|file| store::remove(file))?;
    store::remove_dir(&session.folder)?;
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
pub fn prune_orphans(env: &Environment, days: u32, project: &Path) -> Result<()> {
    let is_stale = |file: &PathBuf| {
        let age = store::modified(file).map(|modified| env.now.saturating_sub(modified));
        days > 0 && age.is_some_and(|age| age > i64::from(days) * DAY)
    };
    for file in layers_in(project)?.into_iter().filter(is_stale) {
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
    let stamp = env.data_dir().join("sessions/.pruned");
    let last = store::read_text(&stamp)?.and_then(|text| text.trim().parse().ok());
    if days == 0
        || last.is_some_and(|last| env.is_recent(last, DAY))
        || !stamp.parent().is_some_and(Path::is_dir)
    {
        return Ok(());
    }
    store::replace(&stamp, env.now.to_string().as_bytes())?;
    let is_stale = |session: &&Session<'_>| {
        Some(session.id.as_str()) != current
            && env.now.saturating_sub(session.last_used()) > i64::from(days) * DAY
    };
    for session in Session::all(env)?.iter().filter(is_stale) {
        store::problems::or_log(env, purge_session(session));
    }
    Ok(())
}
