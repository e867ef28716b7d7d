//! Opens the one cache, which is a SQLite file that is safe to delete.
//!
//! `Cache` is a connection to it, and `tables.sql` lists all that it holds. Each row keeps the
//! `Stamp` of the files that it was made from, and is stale once they have another. `Memo` is a
//! table of results that would be slow to work out again.

pub mod cues;
mod memo;
mod reuse;
mod stamp;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use memo::{Computed, Memo};
pub use reuse::reuse_connections;
pub use rusqlite::params;
use rusqlite::{Connection, ErrorCode, MAIN_DB, OpenFlags, Params, Row};
use serde::de::DeserializeOwned;
pub use stamp::Stamp;

use crate::config::Config;
use crate::store::{self, Lock};
use crate::{Environment, tr_error};

/// A reader waits so long for a writer, and then reads the files themselves.
pub const READ_TIMEOUT: Duration = Duration::from_millis(100);
const CLEARING_TIMEOUT: Duration = Duration::from_secs(1);
const CLOSED: &str = "the cache is closed";
const PAGE_BYTES: u64 = 4_096;
/// Where the system has no locks, a folder stands in for one, and a killed process leaves it behind.
const ABANDONED_LOCK_SECONDS: i64 = 30;

pub struct Cache {
    /// It is `None` only while this is dropped.
    database: Option<Connection>,
    path: PathBuf,
    access: Access,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    ReadOnly,
    Writable,
    /// It is in memory, and stands in for a file that cannot be used.
    Temporary,
}

/// The name has the version of the tables and of what fills them, so that two releases that differ
/// in those never share a file.
pub fn path(env: &Environment) -> PathBuf {
    env.data_dir().join("cache-3.db")
}

impl Cache {
    /// Returns `None` if there is none yet. `timeout` is how long to wait for another process.
    pub fn open(env: &Environment, timeout: Duration) -> Result<Option<Self>> {
        if !exists(env)? {
            return Ok(None);
        }
        let cache = Self::connect(env, timeout)?;
        Ok(cache.has_tables()?.then_some(cache))
    }

    pub fn open_or_create(env: &Environment, timeout: Duration) -> Result<Self> {
        let path = path(env);
        if !exists(env)? {
            // One that is kept would be of a file that has been removed.
            reuse::take(&path);
            store::create_private_dir(&env.data_dir())?;
            remove_old_caches(env)?;
            let created = store::append_options().open(&path);
            created
                .with_context(|| tr_error!("cannot create {}", "无法创建 {}", path.display()))?;
        }
        Self::connect(env, timeout)?.with_tables()
    }

    /// Opens it for work that only wants to be faster next time. That makes no cache while we are turned off.
    pub fn open_to_speed_up(env: &Environment, timeout: Duration) -> Result<Self> {
        ensure!(
            path(env).exists() || Config::load(env)?.enabled,
            tr_error!("auto-handoff is off", "auto-handoff 已关闭")
        );
        Self::open_or_create(env, timeout)
    }

    pub fn temporary() -> Result<Self> {
        Self {
            database: Some(Connection::open_in_memory()?),
            path: PathBuf::new(),
            access: Access::Temporary,
        }
        .with_tables()
    }

    /// SQLite opens the file read-only by itself where it may not write. Where it may, it first
    /// undoes what a killed writer left half done.
    fn connect(env: &Environment, timeout: Duration) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let path = path(env);
        let open = || match locking_method(env) {
            Some(method) => Connection::open_with_flags_and_vfs(&path, flags, method),
            None => Connection::open_with_flags(&path, flags),
        };
        let database = reuse::take(&path).map_or_else(open, Ok)?;
        let is_read_only = database.is_readonly(MAIN_DB)?;
        let access = if is_read_only { Access::ReadOnly } else { Access::Writable };
        let mut cache = Self { database: Some(database), path, access };
        cache.set_timeout(timeout).map(|()| cache)
    }

    fn database(&self) -> Result<&Connection> {
        self.database.as_ref().context(CLOSED)
    }

    fn has_tables(&self) -> Result<bool> {
        Ok(self.database()?.query_row("pragma user_version", [], |row| row.get(0))?)
    }

    fn with_tables(self) -> Result<Self> {
        if !self.has_tables()? {
            // Another process may have made them while this one waited.
            self.write(|| {
                if self.has_tables()? { Ok(()) } else { self.run_all(include_str!("tables.sql")) }
            })?;
        }
        Ok(self)
    }

    pub fn access(&self) -> Access {
        self.access
    }

    /// SQLite's own waiting backs off to 100 ms, and would miss the pauses of a long indexing.
    pub fn set_timeout(&mut self, timeout: Duration) -> Result<()> {
        let retry = move |attempts: i32| {
            let has_time = u128::from(attempts.unsigned_abs()) < timeout.as_millis();
            if has_time {
                std::thread::sleep(Duration::from_millis(1));
            }
            has_time
        };
        Ok(self.database.as_mut().context(CLOSED)?.busy_handler(Some(retry))?)
    }

    /// Runs `work` on one state of the cache, whatever other processes write meanwhile. Few pages
    /// are held, since fresh memory for each would cost more than reading one again.
    pub fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.run_all("pragma cache_size = 32; begin")?;
        let result = work();
        self.roll_back();
        result
    }

    /// Stores all that `work` changes, or nothing if it fails.
    pub fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.begin_writing()?;
        let result = work().and_then(|value| self.run_all("commit").map(|()| value));
        self.roll_back();
        result
    }

    /// A killed process leaves the file sound without syncing, and after a power cut it may be
    /// built again. What is deleted is overwritten, since it may be text that the user forgot.
    pub fn begin_writing(&self) -> Result<()> {
        self.run_all(
            "pragma synchronous = off; pragma secure_delete = on; pragma cache_size = -32000",
        )?;
        self.run_all("begin immediate")
    }

    /// Ends the open transaction, if there is one, and stores nothing of it.
    pub fn roll_back(&self) {
        if self.database().is_ok_and(|database| !database.is_autocommit()) {
            _ = self.run_all("rollback");
        }
    }

    /// Runs one statement, and returns how many rows it changed.
    pub fn run(&self, statement: &str, values: impl Params) -> Result<usize> {
        Ok(self.database()?.prepare_cached(statement)?.execute(values)?)
    }

    pub fn run_all(&self, statements: &str) -> Result<()> {
        Ok(self.database()?.execute_batch(statements)?)
    }

    pub fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.database()?.prepare_cached(query)?;
        Ok(statement.query_map(values, read)?.collect::<rusqlite::Result<_>>()?)
    }

    /// Returns the values that postcard has stored in the one column of `query`.
    pub fn decoded<T: DeserializeOwned>(&self, query: &str, values: impl Params) -> Result<Vec<T>> {
        let rows =
            self.rows(query, values, |row| Ok(postcard::from_bytes(row.get_ref(0)?.as_blob()?)))?;
        Ok(rows.into_iter().collect::<postcard::Result<_>>()?)
    }

    pub fn last_inserted_id(&self) -> Result<i64> {
        Ok(self.database()?.last_insert_rowid())
    }

    pub fn total_changes(&self) -> Result<u64> {
        Ok(self.database()?.total_changes())
    }

    /// Returns the stamp that something as a whole, such as a folder, had when it was last read.
    pub fn stamp(&self, name: &str) -> Result<Option<Stamp>> {
        Ok(self.rows("select stamp from stamps where name = ?", [name], |row| row.get(0))?.pop())
    }

    pub fn set_stamp(&self, name: &str, stamp: Stamp) -> Result<()> {
        self.run("insert or replace into stamps values (?, ?)", params![name, stamp]).map(drop)
    }

    /// Removes what was worked out from the session or memory with this id, other than its passages.
    pub fn forget(&self, id: &str) -> Result<()> {
        for table in memo::SESSION_TABLES.into_iter().chain(["memories", "recent_memories"]) {
            self.run(&format!("delete from {table} where id = ?"), [id])?;
        }
        Ok(())
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        if let Some(database) = self.database.take()
            && self.access != Access::Temporary
        {
            reuse::put_back(std::mem::take(&mut self.path), database);
        }
    }
}

/// SQLite would read the missing end of a file that was cut short as zeros, so such a file is removed.
fn exists(env: &Environment) -> Result<bool> {
    let size = store::size(&path(env));
    if !size.is_multiple_of(PAGE_BYTES) {
        return discard(env).map(|()| false);
    }
    Ok(size > 0)
}

/// Some network file systems have no locks, and SQLite would take every attempt for a lock that is
/// held. It is then told to lock by making a folder, or not at all where nothing can be written.
fn locking_method(env: &Environment) -> Option<&'static str> {
    if cfg!(not(unix)) || Lock::is_supported(&env.data_dir().join("cache.lock")) {
        return None;
    }
    let folder = path(env).with_extension("db.lock");
    if store::modified(&folder).is_some_and(|at| (env.now - at).abs() > ABANDONED_LOCK_SECONDS) {
        _ = fs::remove_dir(&folder);
    }
    Some(if store::is_read_only(&env.data_dir()) { "unix-none" } else { "unix-dotfile" })
}

/// Returns whether `error` only means that another process is at work.
pub fn is_busy(error: &anyhow::Error) -> bool {
    code_of(error) == Some(ErrorCode::DatabaseBusy)
}

/// Removes the cache if `error` shows it to be damaged, and returns whether it did.
pub fn discard_if_damaged(env: &Environment, error: &anyhow::Error) -> bool {
    let is_damaged =
        matches!(code_of(error), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase));
    (is_damaged || error.is::<postcard::Error>()) && discard(env).is_ok()
}

/// Empties tables whose text must not stay. If that cannot be done, the whole cache goes.
pub fn clear_tables(env: &Environment, tables: &[&str]) -> Result<()> {
    let clear = || -> Result<()> {
        let Some(cache) = Cache::open(env, CLEARING_TIMEOUT)? else { return Ok(()) };
        cache.write(|| {
            tables.iter().try_for_each(|table| cache.run_all(&format!("delete from {table}")))
        })
    };
    clear().or_else(|_| discard(env))
}

pub fn discard(env: &Environment) -> Result<()> {
    reuse::take(&path(env));
    store::remove(&cues::path(&path(env)))?;
    store::remove(&path(env).with_extension("db-journal"))?;
    store::remove(&path(env))
}

/// The caches of earlier releases have copies of sessions and memories, which nothing else would
/// remove. A session that is still open may run such a release's hooks, and write them again.
pub fn remove_old_caches(env: &Environment) -> Result<()> {
    let data = env.data_dir();
    store::remove_dir(&data.join("listings-1"))?;
    for name in ["index-1.db", "index-2.db", "cache-1.db", "cache-2.db"] {
        store::remove(&data.join(format!("{name}-journal")))?;
        store::remove(&data.join(name))?;
    }
    remove_with_prefix(&env.memory_dir().join(".local"), "cache-")
}

fn remove_with_prefix(folder: &Path, prefix: &str) -> Result<()> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(prefix) {
            store::remove(&entry.path())?;
        }
    }
    Ok(())
}

fn code_of(error: &anyhow::Error) -> Option<ErrorCode> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}
