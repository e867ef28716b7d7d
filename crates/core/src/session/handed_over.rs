//! Commands that could not write to the home folder, and wait for the session's next hook.
//!
//! An agent's sandbox leaves only the project writable, so they wait there. Anything in the sandbox
//! can add one, so whoever carries them out must check that each is harmless.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use super::{Session, layers};
use crate::Environment;
use crate::LAYERS_FOLDER;
use crate::redact::redact;
use crate::store::{self, Lock};

const PATIENCE: Duration = Duration::from_secs(1);

/// Its name has the whole id, so none can come with a repository.
pub(super) fn folder(session: &Session<'_>) -> PathBuf {
    session.state.project.join(LAYERS_FOLDER).join(format!("auto-handoff-waiting-{}", session.id))
}

/// `words` are the command's arguments.
pub fn add(session: &Session<'_>, words: &[String]) -> Result<()> {
    let folder = folder(session);
    ensure_plain(session)?;
    store::create_private_dir(&folder)?;
    let words: Vec<_> = words.iter().map(|word| session.without_private(redact(word))).collect();
    // A label and its value may be two words, which only together look like a secret.
    let joined = words.join(" ");
    ensure!(
        redact(&joined) == joined,
        "this seems to hold a secret; leave it out, or give the whole text in quotation marks"
    );
    let moment = SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos();
    store::create_numbered(&folder, &format!("{moment:024}"), "json", &serde_json::to_vec(&words)?)
        .map(drop)
}

/// For a write that cannot be handed over.
pub fn what_to_allow(env: &Environment) -> String {
    let folders = serde_json::json!(env.read_only_folders());
    let setting = env.sandbox_setting();
    format!(
        "this shell may not write to {folders}. Run the command in your own terminal. To allow it in the agent's sandbox, add those paths to {setting} in its settings"
    )
}

pub fn are_waiting(session: &Session<'_>) -> bool {
    folder(session).is_dir()
}

/// The commands that wait, the oldest first. They stay.
pub fn waiting(session: &Session<'_>) -> Vec<Vec<String>> {
    let entries = fs::read_dir(folder(session)).into_iter().flatten().flatten();
    let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let mut files: Vec<PathBuf> = plain.map(|entry| entry.path()).collect();
    files.sort();
    let read = |file: &PathBuf| serde_json::from_str(&store::read_users_text(file).ok()??).ok();
    files.iter().filter_map(read).collect()
}

/// Gives `carry_out` each command, the oldest first. One stays until that has returned.
pub fn take_each(
    session: &Session<'_>,
    mut carry_out: impl FnMut(Result<Vec<String>>) -> Result<()>,
) -> Result<()> {
    let _lock = Lock::acquire(&session.folder.join("waiting.lock"), PATIENCE)?;
    ensure_plain(session)?;
    let folder = folder(session);
    let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
    let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let mut files: Vec<PathBuf> = plain.map(|entry| entry.path()).collect();
    files.retain(|file| !store::is_leftover(file));
    files.sort();
    for file in files {
        let words = store::read_users_text(&file).and_then(|text| {
            serde_json::from_str(&text.unwrap_or_default()).context("a waiting command is damaged")
        });
        carry_out(words)?;
        store::remove(&file)?;
    }
    // It stays if another command has just been added.
    _ = fs::remove_dir(&folder);
    Ok(())
}

fn ensure_plain(session: &Session<'_>) -> Result<()> {
    let folder = folder(session);
    ensure!(!folder.is_symlink(), "{} is a link; remove it", folder.display());
    layers::ensure_inside(&session.state.project.join(LAYERS_FOLDER))
}
