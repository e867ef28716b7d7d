//! A `Stamp` is the one way to tell that something in the cache is stale.

use std::fs::Metadata;
use std::path::Path;
use std::time::UNIX_EPOCH;

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::{Deserialize, Serialize};

use crate::text;

/// A hash of all that a cached value was made from. It changes when any of that does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp(i64);

impl Stamp {
    pub fn of_file(path: &Path) -> Self {
        Self::default().with_file(path)
    }

    pub fn with_file(self, path: &Path) -> Self {
        self.with_metadata(path.metadata().ok().as_ref())
    }

    /// Forgetting a memory overwrites words in place and keeps the file's time. On Unix, the time
    /// of the last change to its inode still shows that.
    pub fn with_metadata(self, file: Option<&Metadata>) -> Self {
        let Some(file) = file else { return self.with("missing") };
        let modified = file.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let stamp = self.with(file.len().to_le_bytes());
        #[cfg(unix)]
        let stamp = {
            use std::os::unix::fs::MetadataExt;
            stamp.with(file.ctime().to_le_bytes()).with(file.ctime_nsec().to_le_bytes())
        };
        stamp.with(modified.unwrap_or_default().as_nanos().to_le_bytes())
    }

    pub fn and(self, other: Self) -> Self {
        self.with(other.0.to_le_bytes())
    }

    /// Adds anything else that the value depends on, such as a setting.
    pub fn with(self, bytes: impl AsRef<[u8]>) -> Self {
        let mixed = (self.0 as u64).rotate_left(29) ^ text::fingerprint(bytes);
        Self(text::fingerprint(mixed.to_le_bytes()) as i64)
    }
}

impl ToSql for Stamp {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(assign)
    }
}

impl FromSql for Stamp {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        i64::column_result(value).map(Self)
    }
}
