//! The store's Markdown files are the truth, and the index and the cache follow them.

mod authority;
mod backups;
mod cache;
pub mod deleted;
mod folders;
mod index;
mod ledger;
mod load;
pub mod undo;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use handoff_base::id::MIN_ID_PREFIX;
use handoff_base::store::{Lock, problems};
use handoff_base::{Environment, id, store, text, tr_error};

use self::cache::Snapshot;
pub use self::load::MAX_FILE;
use self::load::Outdated;
use crate::{Kind, Memory, MemoryFile, changes, file, known_errors};

/// This folder holds what is known only of this machine, and never leaves it.
pub(super) const LOCAL: &str = ".local";
/// This folder has an empty file for each id that must not come back from the index, a backup or
/// another machine.
pub(super) const FORGOTTEN: &str = "forgotten";
const HOOK_TIMEOUT: Duration = Duration::from_secs(2);
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);

/// A stamp is a file's time in nanoseconds, and its size.
pub(super) type Stamp = (u64, u64);

pub struct Store<'a> {
    pub env: &'a Environment,
    pub root: PathBuf,
    cached: Snapshot,
    _lock: Option<Lock>,
    /// If this is true, a file may have been changed in place without that being noticed.
    is_unchecked: bool,
    is_only_recent: bool,
    is_index_damaged: bool,
    /// Their files were found to be deleted, and that is not written down yet.
    deleted: Vec<Memory>,
    /// The files of the memories with these ids were changed by hand, which running sessions are yet to hear.
    edited: Vec<String>,
    /// This is true if the user has agreed to what a model asks.
    pub(super) is_approved: bool,
    /// This counts the changes while `batch` runs, and is `None` at other times.
    changes_in_batch: Option<usize>,
}

/// This says how hard to look for changes made by hand. In a large store, looking at each file
/// takes longer than a search.
#[derive(Clone, Copy, PartialEq)]
pub enum Thoroughness {
    Thorough,
    /// It notices added, removed and replaced files. Before relying on a memory, ask `is_stale`.
    Quick,
}

pub fn root(env: &Environment) -> PathBuf {
    env.memory_dir()
}

impl<'a> Store<'a> {
    /// Opens the store for reading. If `may_repair` and no writer is at work, the changes that were
    /// found are also saved.
    pub fn open(env: &'a Environment, may_repair: bool) -> Result<Self> {
        Self::open_with(env, may_repair, Thoroughness::Thorough)
    }

    pub fn open_with(env: &'a Environment, may_repair: bool, care: Thoroughness) -> Result<Self> {
        let mut store = Self::unread(env);
        if store.root.is_dir() {
            let outdated = store.load(care)?;
            store.repair(outdated, may_repair);
        }
        Ok(store)
    }

    /// Opens a large store with only the newest memories of each project, type and status. Ask
    /// `is_stale` of those that are used.
    pub fn open_recent(env: &'a Environment) -> Result<Self> {
        let Some(cached) = Snapshot::load_recent(env) else { return Self::open(env, true) };
        Ok(Self { cached, is_unchecked: true, is_only_recent: true, ..Self::unread(env) })
    }

    /// Does the same as `open_recent`, but does not look at each file of a small store either. A prompt
    /// has no time for that.
    pub fn open_unchecked(env: &'a Environment) -> Result<Self> {
        let Some(cached) = Snapshot::load_unchanged(env) else { return Self::open_recent(env) };
        Ok(Self { cached, is_unchecked: true, ..Self::unread(env) })
    }

    pub fn is_only_recent(&self) -> bool {
        self.is_only_recent
    }

    fn unread(env: &'a Environment) -> Self {
        Self {
            env,
            root: root(env),
            cached: Snapshot::default(),
            _lock: None,
            is_unchecked: false,
            is_only_recent: false,
            is_index_damaged: false,
            deleted: Vec::new(),
            edited: Vec::new(),
            is_approved: false,
            changes_in_batch: None,
        }
    }

    /// Marks a command that an agent runs only when the user agrees. It may change a kept rule.
    pub fn approved(self) -> Self {
        Self { is_approved: true, ..self }
    }

    /// Looks at each file after all.
    pub fn check(&mut self, may_repair: bool) -> Result<()> {
        self.check_files().map(|outdated| self.repair(outdated, may_repair))
    }

    /// Freeing ten thousand memories would take a tenth of a command's time. A command exits
    /// without waiting for the thread that does it, and a server goes on and gets its memory back.
    pub fn drop_in_background(self) {
        let cached = self.cached;
        if cached.memories.len() > load::SMALL_STORE {
            _ = std::thread::Builder::new().spawn(move || drop(cached));
        }
    }

    fn repair(&mut self, outdated: Outdated, may_repair: bool) {
        if outdated == Outdated::Nothing || !may_repair {
            return;
        }
        let Ok(_lock) = lock(&self.root, Duration::ZERO) else { return };
        // Every writer replaces the index, so if that is as it was, nothing has been written since it was read.
        if self.cached.index == stamp_of(&self.root.join("index.json")) {
            problems::or_log(self.env, self.save(outdated == Outdated::IndexAndCache));
        }
    }

    /// Opens the store for changing. Other writers wait until it is dropped.
    pub fn open_to_write(env: &'a Environment) -> Result<Self> {
        Self::open_locked(env, WRITE_TIMEOUT, Thoroughness::Thorough)
    }

    /// Opens it for `remember`, which checks what it relies on.
    pub fn open_to_add(env: &'a Environment) -> Result<Self> {
        Self::open_locked(env, WRITE_TIMEOUT, Thoroughness::Quick)
    }

    /// Opens it for a hook, which has little time to wait for the lock.
    pub fn open_in_hook(env: &'a Environment) -> Result<Self> {
        Self::open_locked(env, HOOK_TIMEOUT, Thoroughness::Thorough)
    }

    fn open_locked(env: &'a Environment, timeout: Duration, care: Thoroughness) -> Result<Self> {
        let mut store = Self::unread(env);
        store._lock = Some(lock(&store.root, timeout)?);
        store.load(care)?;
        Ok(store)
    }

    /// This is quicker than `check`, since the folders are known to hold the same files.
    pub fn has_stale(&self) -> bool {
        let any_stale = |memories: &[Memory]| memories.iter().any(|memory| self.is_stale(memory));
        let (newer, older) = self.memories().split_at(self.memories().len() / 2);
        self.is_unchecked
            && std::thread::scope(|scope| {
                let in_older = scope.spawn(|| any_stale(older));
                any_stale(newer) | in_older.join().unwrap_or(true)
            })
    }

    pub fn is_stale(&self, memory: &Memory) -> bool {
        let has_changed = |file: &MemoryFile| file.stamp != stamp_of(&self.root.join(&file.path));
        self.is_unchecked && memory.file.as_ref().is_some_and(has_changed)
    }

    /// Returns the memories, the newest first.
    pub fn memories(&self) -> &[Memory] {
        &self.cached.memories
    }

    /// `start` is an id, its start, or the path of its file.
    pub fn find(&self, start: &str) -> Result<&Memory> {
        let start = start.rsplit(['/', '\\']).next().unwrap_or(start).trim_end_matches(".md");
        let mut ids = self.memories().iter().map(|memory| memory.id.as_str());
        let id = if start.len() < MIN_ID_PREFIX {
            ids.find(|id| *id == start)
        } else {
            id::by_prefix(start, ids)?
        };
        self.memories().iter().find(|memory| Some(memory.id.as_str()) == id).with_context(|| {
            let start = text::clip(start, 60);
            tr_error!(
                "there is no memory {start:?}; `handoff search` shows the ids",
                "没有记忆 {start:?}；用 `handoff search` 查看编号"
            )
        })
    }

    /// Returns the path and text of the memory's file, as it is or as it would be if it had one.
    pub fn file_of(&self, memory: &Memory) -> Result<(String, String)> {
        let Some(MemoryFile { path, .. }) = &memory.file else {
            let name = memory.id.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
            return Ok((format!("{}/{name}.md", memory.kind.folder()), file::render(memory, &[])));
        };
        let bytes = store::read(&self.root.join(path))?.unwrap_or_default();
        Ok((path.clone(), store::decode_file(bytes, Path::new(path))?))
    }

    /// Writes a memory's file, synced to disk. `commit` brings the index in line.
    pub(super) fn put(&mut self, path: &str, text: &str) -> Result<Memory> {
        let whole = self.root.join(path);
        store::create_private_dir(whole.parent().unwrap_or(&self.root))?;
        store::replace_users_file(&whole, text.as_bytes())?;
        let id = id_of(path);
        let position = self.memories().iter().position(|memory| memory.id == id);
        let known = position.map(|index| self.cached.memories.remove(index));
        let memory =
            self.read_file(MemoryFile { path: path.to_owned(), stamp: stamp_of(&whole) }, known)?;
        let index = self.memories().partition_point(|other| other.at > memory.at);
        self.cached.memories.insert(index, memory.clone());
        Ok(memory)
    }

    /// Removes every trace of it from the store.
    pub(super) fn erase(&mut self, id: &str) -> Result<()> {
        let memory = self.find(id)?.clone();
        self.mark_forgotten(&memory)?;
        if let Some(file) = &memory.file {
            store::remove(&self.root.join(&file.path))?;
        }
        self.cached.memories.retain(|other| other.id != memory.id);
        self.commit()?;
        self.clear_forgotten()
    }

    pub(super) fn clear_forgotten(&self) -> Result<()> {
        // What a killed writer left may quote it.
        for folder in Kind::ALL.map(Kind::folder).into_iter().chain(["", LOCAL, "backups"]) {
            store::remove_leftovers(&self.root.join(folder))?;
        }
        handoff_base::cache::remove_old_caches(self.env)?;
        self.clear_other_caches()?;
        backups::clear(&self.root, &self.forgotten())
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        self.save(true)
    }

    /// Commits more quickly, if the new memory `id` is all that has changed.
    fn commit_new(&mut self, id: &str) -> Result<()> {
        if !(self.is_unchecked && self.memories()[0].id == id) {
            return self.commit();
        }
        let path = self.root.join("index.json");
        problems::or_log(self.env, backups::keep_daily(self.env, &self.root));
        index::add_newest(&path, &mut self.cached.header, &self.cached.memories, self.env.now)?;
        known_errors::add(&self.root, &self.memories()[0])?;
        self.save_ledger()?;
        self.cached.save_newest(self.env);
        Ok(())
    }

    /// Reads the store again, after its files were changed from outside.
    pub(super) fn reload(&mut self) -> Result<()> {
        self.load(Thoroughness::Thorough)?;
        self.commit()
    }

    fn save(&mut self, is_index_wrong: bool) -> Result<()> {
        let deleted = std::mem::take(&mut self.deleted);
        deleted.iter().try_for_each(|memory| self.note_deleted(memory))?;
        let env = self.env;
        let root = &self.root;
        for id in self.edited.drain(..).chain(deleted.iter().map(|memory| memory.id.clone())) {
            problems::or_log(env, changes::note(&env.clone().for_user(), &id, None));
        }
        if std::mem::take(&mut self.is_index_damaged) {
            backups::keep_damaged(root)?;
        }
        if is_index_wrong {
            // The day's copy is of the index as it was, or of the new one if there was none.
            problems::or_log(env, backups::keep_daily(env, root));
            let path = root.join("index.json");
            index::write(&path, &mut self.cached.header, &self.cached.memories, env.now)?;
            problems::or_log(env, backups::keep_daily(env, root));
        }
        if !deleted.is_empty() {
            self.clear_forgotten()?;
        }
        known_errors::write(root, &self.cached.memories)?;
        self.save_ledger()?;
        self.cached.save(env);
        Ok(())
    }

    pub fn forgotten(&self) -> HashSet<String> {
        let entries = fs::read_dir(self.root.join(FORGOTTEN)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }
}

fn lock(root: &Path, timeout: Duration) -> Result<Lock> {
    store::create_private_dir(&root.join(LOCAL))?;
    Lock::acquire(&root.join(LOCAL).join("lock"), timeout)
}

pub(super) fn id_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path).trim_end_matches(".md")
}

/// Each has, in place of a size, a number that tells the folder from another at the same path.
fn folder_stamps(root: &Path) -> cache::Folders {
    Kind::ALL.map(|kind| {
        let Ok(folder) = root.join(kind.folder()).metadata() else { return Stamp::default() };
        let identity = nanoseconds(folder.created());
        #[cfg(unix)]
        let identity = identity ^ std::os::unix::fs::MetadataExt::ino(&folder);
        (stamp(&folder).0, identity)
    })
}

fn stamp_of(path: &Path) -> Stamp {
    path.metadata().as_ref().map(stamp).unwrap_or_default()
}

fn stamp(metadata: &fs::Metadata) -> Stamp {
    (nanoseconds(metadata.modified()), metadata.len())
}

fn nanoseconds(time: std::io::Result<SystemTime>) -> u64 {
    time.ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default().as_nanos()
        as u64
}
