//! The index: one SQLite file with the passages and, in FTS5, their tokens. It is a cache.

mod absence;
mod documents;
pub mod key;
mod reading;
mod refresh;
mod removal;
mod sessions;
mod writing;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use handoff_base::{Environment, store};
use handoff_session::{Session, changed};
use rusqlite::{Connection, ErrorCode, OpenFlags};

pub use self::absence::sessions_without;
pub use self::reading::{Known, Origin};
pub use self::refresh::{Refresh, in_hook};
pub use self::removal::{after_removal, drop_what_is_gone, needs_merging};

const TABLES: &str = "
    create table projects (id integer primary key, name text, address text, passages integer default 0);
    insert into projects (id) values (0);
    create table origins (
        id integer primary key, kind integer, name text unique, project integer, folder text, path text,
        log text, mark text, log_mark text, last_at integer, stamp text, progress text);
    create index origins_by_kind on origins (kind, folder);
    create table passages (
        key integer primary key, role integer, label text, number integer, at integer,
        is_continued integer, text text);
    create virtual table tokens using fts5(
        list, content='', contentless_delete=1, detail=none, tokenize=ascii);
    create table stamps (name text primary key, stamp text);
    pragma user_version = 1;";

pub struct Index {
    database: Connection,
    access: Access,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    ReadOnly,
    Writable,
    /// In memory, for one search where nothing may be written.
    Temporary,
}

/// The name has the version of its tables and tokens, so that two releases never share a file.
pub fn path(env: &Environment) -> PathBuf {
    env.data_dir().join("index-2.db")
}

impl Index {
    /// `None` if there is none yet. `patience` is how long to wait for a writer.
    pub fn to_read(env: &Environment, patience: Duration) -> Result<Option<Self>> {
        if store::size(&path(env)) == 0 {
            return Ok(None);
        }
        // If it may write, SQLite first undoes what a killed writer left half done.
        let index = Self::connect(env, Access::ReadOnly, patience)?;
        Ok(index.has_tables()?.then_some(index))
    }

    pub fn to_write(env: &Environment, patience: Duration) -> Result<Self> {
        let path = path(env);
        store::create_private_dir(&env.data_dir())?;
        if !path.exists() {
            remove_earlier_index(env)?;
            let created = store::append_options().open(&path);
            created.with_context(|| format!("cannot create {}", path.display()))?;
        }
        let index = Self::connect(env, Access::Writable, patience)?;
        // A killed process leaves it sound without syncing. After a power cut it may be built again.
        index.database.execute_batch("pragma synchronous = off; pragma secure_delete = on")?;
        index.with_tables()
    }

    pub fn temporary() -> Result<Self> {
        Self { database: Connection::open_in_memory()?, access: Access::Temporary }.with_tables()
    }

    fn connect(env: &Environment, access: Access, patience: Duration) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let database = Connection::open_with_flags(path(env), flags)?;
        database.busy_timeout(patience)?;
        Ok(Self { database, access })
    }

    pub fn is_temporary(&self) -> bool {
        self.access == Access::Temporary
    }

    fn has_tables(&self) -> Result<bool> {
        Ok(self.database.query_row("pragma user_version", [], |row| row.get(0))?)
    }

    fn with_tables(self) -> Result<Self> {
        if !self.has_tables()? {
            self.database.execute_batch("begin immediate")?;
            if !self.has_tables()? {
                self.database.execute_batch(TABLES)?;
            }
            self.database.execute_batch("commit")?;
        }
        Ok(self)
    }
}

/// The folders that sessions were held in. Where the index knows them, no session's state is read.
pub fn session_folders(env: &Environment) -> HashSet<PathBuf> {
    let known = || -> Option<(Vec<String>, Vec<String>)> {
        let index = Index::to_read(env, Duration::ZERO).ok()??;
        let is_listed = index.stamp("sessions").ok()? == refresh::listing(env);
        is_listed.then_some((index.of_sessions("folder").ok()?, changed::marked(env).collect()))
    };
    let (folders, ids) =
        known().unwrap_or_else(|| (Vec::new(), changed::all_ids(env).into_iter().collect()));
    let unread = ids.iter().filter_map(|id| Some(Session::find(env, id).ok()??.state.project));
    folders.into_iter().map(PathBuf::from).chain(unread).collect()
}

/// Whether it only met another process at work.
pub fn is_busy(error: &anyhow::Error) -> bool {
    code_of(error) == Some(ErrorCode::DatabaseBusy)
}

/// Removes the index if `error` shows it to be damaged, and returns whether it did.
pub fn discard_if_damaged(env: &Environment, error: &anyhow::Error) -> bool {
    let is_damaged =
        matches!(code_of(error), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase));
    is_damaged && discard(env).is_ok()
}

fn discard(env: &Environment) -> Result<()> {
    store::remove(&path(env).with_extension("db-journal"))?;
    store::remove(&path(env))
}

/// It has a copy of every session, which no purge would reach.
fn remove_earlier_index(env: &Environment) -> Result<()> {
    store::remove(&env.data_dir().join("index-1.db-journal"))?;
    store::remove(&env.data_dir().join("index-1.db"))
}

fn code_of(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}
