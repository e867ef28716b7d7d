//! This module reads OpenCode's SQLite database, which OpenCode may have open. It never writes.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use handoff_base::project::spelling;
use handoff_base::store::lines;
use handoff_base::tr_error;
use handoff_session::event::Extent;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::stored::StoredSession;
use super::tables::{self, Listing, Listings};
use super::{LATEST_KNOWN, TITLE};
use crate::whole_session;

const SIGNATURE: &[u8] = b"SQLite format 3\0";
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// This caches each database's sessions by id, with the state of its files when they were listed.
/// Callers ask about thousands of sessions one by one, and opening the database for each would take
/// seconds.
static LISTINGS: Mutex<Vec<(PathBuf, Stamp, Listings)>> = Mutex::new(Vec::new());

type Stamp = [Option<u64>; 2];

/// Splits a session's path into its database and its id.
pub fn locate(transcript: &Path) -> Option<(&Path, &str)> {
    let database = transcript.parent()?;
    let id = transcript.file_name()?.to_str()?;
    (id.starts_with("ses") && database.is_file()).then_some((database, id))
}

pub fn has_usual_name(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    name == "opencode.db" || (name.starts_with("opencode-") && name.ends_with(".db"))
}

pub fn is_database(path: &Path) -> bool {
    let opening = || lines::read_range(&lines::open(path).ok()??.0, 0..SIGNATURE.len() as u64).ok();
    has_usual_name(path) || opening().is_some_and(|opening| opening == SIGNATURE)
}

/// A database that cannot be listed stands for its sessions, so that reading it says why. One with
/// tables that we do not know does so only for the projects that it names.
pub fn transcripts(database: &Path, project: Option<&Path>) -> Vec<PathBuf> {
    let mut folders = HashMap::new();
    let mut is_in_project = |folder: &Path| {
        let ask = || project.is_none_or(|project| spelling::is_within(folder, project));
        *folders.entry(folder.to_owned()).or_insert_with(ask)
    };
    let paths = |all: &Listings| {
        let wanted = all.iter().filter(|(_, it)| !it.is_child && is_in_project(&it.directory));
        wanted.map(|(id, _)| database.join(id)).collect()
    };
    with_listings(database, paths).unwrap_or_else(|_| {
        let mentions = |project| in_transaction(database, None, |it| tables::mentions(it, project));
        if project.is_none_or(|project| mentions(project).unwrap_or(true)) {
            vec![database.to_owned()]
        } else {
            Vec::new()
        }
    })
}

pub fn listing_of(database: &Path, id: &str) -> Result<Option<Listing>> {
    with_listings(database, |all| all.get(id).cloned())
}

/// Returns the error that says why the database itself is no transcript.
pub fn no_transcript_error(database: &Path) -> anyhow::Error {
    match with_listings(database, Listings::len) {
        Ok(0) => anyhow!(tr_error!(
            "this database of {TITLE} has no session; give another",
            "{TITLE} 的这个数据库里没有会话；请换一个"
        )),
        Ok(_) => anyhow!(tr_error!(
            "this database holds all of {TITLE}'s sessions; name one, as {}",
            "这个数据库包含 {TITLE} 的全部会话；请指定其中一个，如 {}",
            database.join("ses_ID").display()
        )),
        Err(error) => error,
    }
}

fn with_listings<T>(database: &Path, look: impl FnOnce(&Listings) -> T) -> Result<T> {
    let revision = |file: &Path| whole_session::extent_of_file(file).ok()??.revision;
    let stamp = [revision(database), revision(&with_suffix(database, "-wal"))];
    let mut known = LISTINGS.lock().unwrap_or_else(PoisonError::into_inner);
    known.retain(|(path, then, _)| path != database || *then == stamp);
    if let Some((.., listings)) = known.iter().find(|(path, ..)| path == database) {
        return Ok(look(listings));
    }
    let listings = in_transaction(database, None, tables::list)?;
    let found = look(&listings);
    known.push((database.to_owned(), stamp, listings));
    Ok(found)
}

pub fn extent(database: &Path, id: &str) -> Result<Option<Extent>> {
    let Some(listing) = listing_of(database, id)? else { return Ok(None) };
    in_transaction(database, Some(id), |connection| tables::extent(connection, id, &listing))
}

pub fn session(database: &Path, id: &str) -> Result<StoredSession> {
    let Some(listing) = listing_of(database, id)? else { return Ok(StoredSession::default()) };
    whole_session::ensure_fits(extent(database, id)?.map_or(0, |extent| extent.length))?;
    in_transaction(database, Some(id), |connection| tables::session(connection, id, &listing))
}

/// Runs `read` in one transaction, so that all it sees is of one moment.
fn in_transaction<T>(
    database: &Path,
    id: Option<&str>,
    read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> Result<T> {
    let connection = open(database).map_err(|error| unreadable(database, &error))?;
    read(&connection).map_err(|error| explain(database, &connection, id, &error))
}

/// Even a reader would create the log and its index, and write to the index. So without a log the
/// file is read as it is, and an index is only looked at. A log that was copied without its index
/// cannot be read unless SQLite makes one.
fn open(database: &Path) -> rusqlite::Result<Connection> {
    let database = dunce::canonicalize(database).unwrap_or_else(|_| database.to_owned());
    let way = match ["-wal", "-shm"].map(|ending| with_suffix(&database, ending).exists()) {
        [false, _] => "immutable=1",
        [true, true] => "readonly_shm=1",
        [true, false] => "mode=ro",
    };
    let path = percent_encode(database.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{path}?{way}"), flags)?;
    connection.busy_timeout(LOCK_TIMEOUT)?;
    connection.execute_batch("begin")?;
    Ok(connection)
}

fn with_suffix(database: &Path, ending: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

/// A query that fails in a sound database has met tables that we do not know.
fn explain(
    database: &Path,
    connection: &Connection,
    id: Option<&str>,
    error: &rusqlite::Error,
) -> anyhow::Error {
    if error.sqlite_error_code().is_some_and(|code| code != ErrorCode::Unknown) {
        return unreadable(database, error);
    }
    let version = tables::version(connection, id);
    if version.is_none() && !has_usual_name(database) {
        return anyhow!(tr_error!(
            "this SQLite file is no database of {TITLE}; give its `opencode.db`",
            "这个 SQLite 文件不是 {TITLE} 的数据库；请指定它的 `opencode.db`"
        ));
    }
    let what = match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        other => other.to_string(),
    };
    whole_session::unknown_format(TITLE, version.as_deref(), LATEST_KNOWN, &what)
}

fn unreadable(database: &Path, error: &rusqlite::Error) -> anyhow::Error {
    anyhow!(tr_error!(
        "{TITLE}'s database {} cannot be read ({error}); try again, or give the file that \
         `opencode session export` writes (before OpenCode 2, `opencode export`)",
        "无法读取 {TITLE} 的数据库 {}（{error}）；请重试，或指定 `opencode session export` 导出的文件（OpenCode 2 之前是 `opencode export`）",
        database.display()
    ))
}
