//! Keeps a connection for the next use. Opening one takes a quarter of a millisecond, and a
//! session's start needs six in turn.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rusqlite::Connection;

static IS_WANTED: AtomicBool = AtomicBool::new(false);
static IDLE: Mutex<Option<(PathBuf, Connection)>> = Mutex::new(None);

/// Only a process that ends soon may call this. A server would keep using a file that was deleted.
pub fn reuse_connections() {
    IS_WANTED.store(true, Ordering::Relaxed);
}

pub(super) fn take(path: &Path) -> Option<Connection> {
    let (idle_path, connection) = IDLE.lock().ok()?.take()?;
    (idle_path == path).then_some(connection)
}

pub(super) fn put_back(path: PathBuf, connection: Connection) {
    if IS_WANTED.load(Ordering::Relaxed)
        && connection.is_autocommit()
        && let Ok(mut idle) = IDLE.lock()
    {
        *idle = Some((path, connection));
    }
}
