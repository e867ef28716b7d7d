//! This module reads OpenCode's SQLite database, which OpenCode may have open. It never writes.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use handoff_base::store::{json, lines};
use handoff_base::{Timestamp, text};
use handoff_session::event::Extent;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, ErrorCode, OpenFlags, Row};
use serde_json::{Value, json};

use super::stored::{StoredMessage, StoredSession};
use super::{LATEST_KNOWN, TITLE};
use crate::whole_session;

const SIGNATURE: &[u8] = b"SQLite format 3\0";
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// This caches each database's sessions by id, with the state of its files when they were listed.
/// Callers ask about thousands of sessions one by one, and opening the database for each would take
/// seconds.
static LISTINGS: Mutex<Vec<(PathBuf, Stamp, Listings)>> = Mutex::new(Vec::new());

type Stamp = [Option<u64>; 2];
type Listings = BTreeMap<String, Listing>;

#[derive(Clone)]
pub struct Listing {
    pub directory: PathBuf,
    pub changed: Timestamp,
    is_child: bool,
}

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

/// A database that cannot be listed stands for its sessions, so that reading it says why.
pub fn transcripts(database: &Path, project: Option<&Path>) -> Vec<PathBuf> {
    let is_wanted = |session: &Listing| {
        !session.is_child && project.is_none_or(|project| session.directory.starts_with(project))
    };
    let paths = |all: &Listings| {
        let wanted = all.iter().filter(|(_, session)| is_wanted(session));
        wanted.map(|(id, _)| database.join(id)).collect()
    };
    with_listings(database, paths).unwrap_or_else(|_| vec![database.to_owned()])
}

pub fn listing_of(database: &Path, id: &str) -> Option<Listing> {
    with_listings(database, |all| all.get(id).cloned()).ok()?
}

/// Returns the error that says why the database itself is no transcript.
pub fn no_transcript_error(database: &Path) -> anyhow::Error {
    match with_listings(database, Listings::len) {
        Ok(0) => anyhow!("this database of {TITLE} has no session; give another"),
        Ok(_) => anyhow!(
            "this database holds all of {TITLE}'s sessions; name one, as {}",
            database.join("ses_ID").display()
        ),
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
    let listings = in_transaction(database, None, list)?;
    let found = look(&listings);
    known.push((database.to_owned(), stamp, listings));
    Ok(found)
}

fn list(connection: &Connection) -> rusqlite::Result<Listings> {
    let mut listings = Listings::new();
    // A session's own time does not follow each of its messages.
    let query = "select id, directory, max(time_updated, coalesce((
                     select time_updated from message where session_id = session.id
                     order by time_created desc limit 1), 0)) / 1000,
                 parent_id is not null from session";
    each_row(connection, query, None, &mut |row| {
        let directory = row.get::<_, String>(1)?.into();
        let listing = Listing { directory, changed: row.get(2)?, is_child: row.get(3)? };
        listings.insert(row.get(0)?, listing);
        Ok(())
    })?;
    Ok(listings)
}

pub fn extent(database: &Path, id: &str) -> Result<Option<Extent>> {
    let query = "select count(*) || ' ' || total(changed) || ' ' || total(bytes) || ' ' ||
                    (select coalesce(revert, '') from session where id = ?1), sum(bytes) from (
                 select time_updated changed, 1 bytes from session where id = ?1
                 union all select time_updated, octet_length(data) from message where session_id = ?1
                 union all select time_updated, octet_length(data) from part where session_id = ?1)";
    in_transaction(database, Some(id), |connection| {
        connection.query_row(query, [id], |row| {
            let Some(state) = row.get::<_, Option<String>>(0)? else { return Ok(None) };
            let length = row.get::<_, i64>(1)?.unsigned_abs();
            Ok(Some(Extent { length, revision: Some(text::fingerprint(state)) }))
        })
    })
}

pub fn session(database: &Path, id: &str) -> Result<StoredSession> {
    whole_session::ensure_fits(extent(database, id)?.map_or(0, |extent| extent.length))?;
    in_transaction(database, Some(id), |connection| {
        let mut stored = StoredSession::default();
        let query = "select directory, version, coalesce(revert, 'null') from session where id = ?";
        each_row(connection, query, Some(id), &mut |row| {
            let directory: String = row.get(0)?;
            let version: String = row.get(1)?;
            let revert: Value = json::decode(row.get_ref(2)?.as_bytes()?).unwrap_or_default();
            stored.info = json!({ "directory": directory, "version": version, "revert": revert });
            Ok(())
        })?;
        let mut parts = HashMap::<String, Vec<Value>>::new();
        let query = "select id, data, message_id from part where session_id = ? order by id";
        each_row(connection, query, Some(id), &mut |row| {
            parts.entry(row.get(2)?).or_default().extend(decode(row, &mut stored.fault)?);
            Ok(())
        })?;
        let query = "select id, data from message where session_id = ? order by time_created, id";
        each_row(connection, query, Some(id), &mut |row| {
            let parts = parts.remove(&row.get::<_, String>(0)?).unwrap_or_default();
            if let Some(info) = decode(row, &mut stored.fault)? {
                stored.messages.push(StoredMessage { info, parts });
            }
            Ok(())
        })?;
        stored.has_messages_elsewhere = has_later_messages_elsewhere(connection, id);
        Ok(stored)
    })
}

/// 1.19 has a table for the format that is to follow, and older releases lack it.
fn has_later_messages_elsewhere(connection: &Connection, id: &str) -> bool {
    let query = "select 1 from session_message where session_id = ?1 and type = 'user'
                 and time_created > (select coalesce(max(time_updated), 0) from message where session_id = ?1)";
    connection.query_row(query, [id], |_| Ok(())).is_ok()
}

/// Returns a row's `data` with its `id`, as an export has it.
fn decode(row: &Row<'_>, fault: &mut Option<serde_json::Error>) -> rusqlite::Result<Option<Value>> {
    match json::decode::<serde_json::Map<String, Value>>(row.get_ref(1)?.as_bytes()?) {
        Ok(mut data) => {
            data.insert("id".to_owned(), row.get::<_, String>(0)?.into());
            Ok(Some(data.into()))
        }
        Err(error) => {
            fault.get_or_insert(error);
            Ok(None)
        }
    }
}

fn each_row(
    connection: &Connection,
    query: &str,
    id: Option<&str>,
    take: &mut dyn FnMut(&Row<'_>) -> rusqlite::Result<()>,
) -> rusqlite::Result<()> {
    let mut statement = connection.prepare(query)?;
    let mut rows = statement.query(rusqlite::params_from_iter(id))?;
    while let Some(row) = rows.next()? {
        take(row)?;
    }
    Ok(())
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
    let query = "select version from session order by id is ? desc, rowid desc";
    let version: Option<String> = connection.query_row(query, [id], |row| row.get(0)).ok();
    if version.is_none() && !has_usual_name(database) {
        return anyhow!("this SQLite file is no database of {TITLE}; give its `opencode.db`");
    }
    let what = match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        other => other.to_string(),
    };
    whole_session::unknown_format(TITLE, version.as_deref(), LATEST_KNOWN, &what)
}

fn unreadable(database: &Path, error: &rusqlite::Error) -> anyhow::Error {
    anyhow!(
        "{TITLE}'s database {} cannot be read ({error}); try again, or give the file that \
         `opencode export` writes",
        database.display()
    )
}
