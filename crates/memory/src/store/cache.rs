//! Keeps the memories as they were last read in the cache's tables, which load faster than the files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use handoff_base::Environment;
use handoff_base::cache::{self, Cache, READ_TIMEOUT, params};
use handoff_base::text::file_names;
use serde::{Deserialize, Serialize};

use super::index::Header;
use super::load::SMALL_STORE;
use super::{Stamp, folder_stamps, stamp_of};
use crate::{Kind, Memory};

/// This many memories of each project, type and status count as recent. A session is given fewer.
const MAX_RECENT: usize = 60;
/// A new memory counts as recent, so after so many the recent ones are chosen again.
const ADDED_BETWEEN_SAVES: usize = 200;
/// This is longer than any one transaction of another process.
const WRITE_TIMEOUT: Duration = Duration::from_millis(600);

pub type Folders = [Stamp; Kind::ALL.len()];

/// A `Snapshot` is the store as it was last read, with the stamps that its index and folders had then.
#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    root: PathBuf,
    pub index: Stamp,
    pub folders: Folders,
    pub header: Header,
    count: usize,
    /// The newest comes first. Each has a row of its own.
    #[serde(skip)]
    pub memories: Vec<Memory>,
}

impl Snapshot {
    pub fn load(env: &Environment) -> Option<Self> {
        Self::read(env, "memories", |_| true)
    }

    /// Returns only the newest of each sort, if the store is large and has had no file added or replaced since.
    pub fn load_recent(env: &Environment) -> Option<Self> {
        Self::read(env, "recent_memories", |it| it.count > SMALL_STORE && it.has_same_files())
    }

    /// Returns all of a small store, if it has had no file added or replaced since.
    pub fn load_unchanged(env: &Environment) -> Option<Self> {
        Self::read(env, "memories", |it| it.count <= SMALL_STORE && it.has_same_files())
    }

    fn has_same_files(&self) -> bool {
        self.index == index_stamp(&self.root) && self.folders == folder_stamps(&self.root)
    }

    fn read(env: &Environment, table: &str, is_usable: impl Fn(&Self) -> bool) -> Option<Self> {
        let cache = Cache::open(env, READ_TIMEOUT).ok()??;
        let read = || {
            let head = Self::read_head(&cache)?.filter(|it| it.root == env.memory_dir());
            let Some(snapshot) = head.filter(is_usable) else { return Ok(None) };
            let query = format!("select value from {table} order by rowid desc");
            Ok(Some(Self { memories: cache.decoded(&query, [])?, ..snapshot }))
        };
        cache.read(read).ok()?
    }

    fn read_head(cache: &Cache) -> Result<Option<Self>> {
        Ok(cache.decoded("select value from memory_store", [])?.pop())
    }

    /// If this fails, the cache keeps the stamps of older files, so the next reader sees that it is stale.
    pub fn save(&mut self, env: &Environment) {
        self.write(env, |_| false);
    }

    /// Does the same faster, where the first memory is new and the rest are as they were loaded.
    pub fn save_newest(&mut self, env: &Environment) {
        let loaded_index = self.index;
        let is_due = self.memories.len().is_multiple_of(ADDED_BETWEEN_SAVES);
        self.write(env, |stored| {
            !is_due && stored.index == loaded_index && stored.count > SMALL_STORE
        });
    }

    pub fn clear(env: &Environment) -> Result<()> {
        cache::clear_tables(env, &["memories", "recent_memories", "memory_store"])
    }

    fn write(&mut self, env: &Environment, lacks_only_newest: impl Fn(&Self) -> bool) {
        self.root = env.memory_dir();
        self.index = index_stamp(&self.root);
        self.folders = folder_stamps(&self.root);
        self.count = self.memories.len();
        let write = |cache: &Cache| {
            let mut rows: Vec<(&Memory, bool)> = Vec::new();
            if Self::read_head(cache)
                .ok()
                .flatten()
                .is_some_and(|stored| lacks_only_newest(&stored))
            {
                rows.extend(self.memories.first().map(|newest| (newest, true)));
            } else {
                cache.run_all("delete from memories; delete from recent_memories")?;
                rows.extend(with_recency(&self.memories));
            }
            let active = rows.iter().map(|(memory, _)| memory).filter(|memory| memory.is_active());
            let words = active.flat_map(|memory| [&memory.title, &memory.content]);
            cache.add_cues(&Vec::from_iter(words.flat_map(|words| file_names::cues(words))))?;
            for (memory, is_recent) in rows.into_iter().rev() {
                let value = postcard::to_stdvec(memory)?;
                cache.run("insert into memories values (?, ?)", params![memory.id, value])?;
                if is_recent && self.count > SMALL_STORE {
                    cache.run(
                        "insert into recent_memories values (?, ?)",
                        params![memory.id, value],
                    )?;
                }
            }
            cache.run("delete from memory_store", [])?;
            cache.run("insert into memory_store values (?)", [postcard::to_stdvec(self)?])
        };
        let written =
            Cache::open_or_create(env, WRITE_TIMEOUT).and_then(|it| it.write(|| write(&it)));
        if let Err(error) = written {
            cache::discard_if_damaged(env, &error);
        }
    }
}

fn with_recency(memories: &[Memory]) -> impl Iterator<Item = (&Memory, bool)> {
    let mut counts = HashMap::new();
    memories.iter().map(move |memory| {
        let sort = (&memory.project, &memory.repository, memory.kind.name(), memory.is_active());
        let count = counts.entry(sort).or_insert(0);
        *count += 1;
        (memory, *count <= MAX_RECENT || (memory.is_kept_rule() && memory.is_active()))
    })
}

fn index_stamp(root: &Path) -> Stamp {
    stamp_of(&root.join("index.json"))
}
