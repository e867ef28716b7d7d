//! The index is the cache's tables of passages and, in FTS5, their tokens.

mod absence;
mod documents;
mod fixes;
pub mod key;
mod reading;
mod refresh;
mod removal;
mod sessions;
mod writing;

use std::ops::Deref;
use std::time::Duration;

use anyhow::Result;
use handoff_base::Environment;
use handoff_base::cache::{Access, Cache};

pub use self::absence::sessions_without;
pub use self::reading::{IndexedProject, Origin};
pub use self::refresh::{Refresh, add_sessions, in_hook};
pub use self::removal::{after_removal, drop_what_is_gone, needs_merging};

const HOOK_TIMEOUT: Duration = Duration::from_millis(30);

/// The cache, with the methods that read and write its passages.
pub struct Index(Cache);

impl Index {
    /// Returns `None` if nothing has been indexed yet. `timeout` is how long to wait for a writer.
    pub fn to_read(env: &Environment, timeout: Duration) -> Result<Option<Self>> {
        let Some(cache) = Cache::open(env, timeout)? else { return Ok(None) };
        let is_empty = cache.rows("select 1 from origins limit 1", [], |_| Ok(()))?.is_empty();
        Ok(if is_empty { None } else { Some(Self(cache)) })
    }

    /// Opens it for a hook, which reads one state of it and has no time to wait.
    pub fn for_hook(env: &Environment) -> Result<Option<Self>> {
        let index = Self::to_read(env, HOOK_TIMEOUT)?;
        index.iter().try_for_each(Self::begin_reading)?;
        Ok(index)
    }

    pub fn to_write(env: &Environment, timeout: Duration) -> Result<Self> {
        Cache::open_or_create(env, timeout).map(Self)
    }

    pub fn temporary() -> Result<Self> {
        Cache::temporary().map(Self)
    }

    pub fn is_temporary(&self) -> bool {
        self.access() == Access::Temporary
    }
}

impl Deref for Index {
    type Target = Cache;

    fn deref(&self) -> &Cache {
        &self.0
    }
}
