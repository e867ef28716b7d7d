//! Marks on the sessions that have changed, so that search need not look at every session.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use handoff_base::{Environment, store};

/// A mark has this ending while its session is being read. A new one can then be set beside it.
const TAKEN: &str = "taken";

pub fn sessions_folder(env: &Environment) -> PathBuf {
    env.data_dir().join("sessions")
}

/// If this fails, so does the saving of the session, which is logged.
pub fn mark(env: &Environment, id: &str) {
    let path = mark_of(env, id);
    if !path.exists() && store::create_private_dir(&env.data_dir().join("changed")).is_ok() {
        _ = store::append_options().open(path);
    }
}

pub fn take_mark(env: &Environment, id: &str) {
    _ = fs::rename(mark_of(env, id), mark_of(env, id).with_extension(TAKEN));
}

pub fn clear_taken_mark(env: &Environment, id: &str) {
    _ = fs::remove_file(mark_of(env, id).with_extension(TAKEN));
}

/// For a session that is gone, which the list of sessions shows by itself.
pub fn clear(env: &Environment, id: &str) {
    take_mark(env, id);
    clear_taken_mark(env, id);
}

pub fn marked(env: &Environment) -> impl Iterator<Item = String> + use<> {
    let names = names_in(&env.data_dir().join("changed"));
    names.filter_map(|name| name.split('.').next().map(str::to_owned))
}

pub fn all_ids(env: &Environment) -> HashSet<String> {
    names_in(&sessions_folder(env)).filter(|name| !name.starts_with('.')).collect()
}

fn mark_of(env: &Environment, id: &str) -> PathBuf {
    env.data_dir().join("changed").join(id)
}

fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}
