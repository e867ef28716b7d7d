//! By a mark, a hook says that its session has changed, since it opens no database at a
//! tool call. A mark is an empty file with the session's id for its name.

use std::fs;
use std::path::PathBuf;

use handoff_base::{Environment, store};

/// Call this after the change is on disk. If it fails, so does the saving of the session, which is logged.
pub fn mark(env: &Environment, id: &str) {
    let path = folder(env).join(id);
    if !path.exists() && store::create_private_dir(&folder(env)).is_ok() {
        _ = store::append_options().open(path);
    }
}

pub fn clear(env: &Environment, id: &str) {
    _ = fs::remove_file(folder(env).join(id));
}

pub(super) fn marked(env: &Environment) -> Vec<String> {
    super::names_in(&folder(env))
}

fn folder(env: &Environment) -> PathBuf {
    env.data_dir().join("changed")
}
