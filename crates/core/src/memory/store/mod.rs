//! The store. Its Markdown files are the truth; the index and the cache follow them.

mod backups;
mod index;
pub mod undo;

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::{Filed, Kind, Memory, familiar, file};
use crate::store::{self, Lock, problems};
use crate::{Environment, text};

/// Holds what can be made again, and never leaves the machine.
pub(super) const LOCAL: &str = ".local";
/// Holds an empty file for each id that must not come back from the index, a backup or another machine.
pub(super) const FORGOTTEN: &str = "forgotten";
/// The name changes whenever `Memory` or the reading of a file does.
const CACHE: &str = "cache-1";
const LARGEST_FILE: u64 = 1 << 20;
const HOOK_PATIENCE: Duration = Duration::from_secs(2);
const WRITE_PATIENCE: Duration = Duration::from_secs(60);

/// A file's time in nanoseconds, and its size.
pub(super) type Stamp = (u64, u64);

pub struct Store<'a> {
    pub env: &'a Environment,
    pub root: PathBuf,
    cached: Cache,
    lock: Option<Lock>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cache {
    index: Stamp,
    header: index::Header,
    /// The newest first.
    memories: Vec<Memory>,
}

pub fn root(env: &Environment) -> PathBuf {
    env.home.join(".claude-memories")
}

impl<'a> Store<'a> {
    /// For reading. If `may_repair` and no writer is at work, what was found to have changed is also written down.
    pub fn open(env: &'a Environment, may_repair: bool) -> Result<Self> {
        let mut store = Self { env, root: root(env), cached: Cache::default(), lock: None };
        if !store.root.is_dir() || !store.load()?.is_stale() || !may_repair {
            return Ok(store);
        }
        let repair = || -> Result<Option<Self>> {
            let Ok(mut locked) = Self::locked(env, Duration::ZERO) else { return Ok(None) };
            let found = locked.load()?;
            locked.write_down(found.is_index_wrong).map(|()| Some(Self { lock: None, ..locked }))
        };
        Ok(problems::or_log(env, repair()).flatten().unwrap_or(store))
    }

    /// For changing. Other writers wait until it is dropped.
    pub fn open_to_write(env: &'a Environment) -> Result<Self> {
        Self::locked(env, WRITE_PATIENCE).and_then(|mut store| store.load().map(|_| store))
    }

    /// For a hook, which has little time.
    pub fn open_to_write_soon(env: &'a Environment) -> Result<Self> {
        Self::locked(env, HOOK_PATIENCE).and_then(|mut store| store.load().map(|_| store))
    }

    fn locked(env: &'a Environment, patience: Duration) -> Result<Self> {
        let root = root(env);
        store::create_private_dir(&root.join(LOCAL))?;
        let lock = Lock::acquire(&root.join(LOCAL).join("lock"), patience)?;
        Ok(Self { env, root, cached: Cache::default(), lock: Some(lock) })
    }

    /// The newest first.
    pub fn memories(&self) -> &[Memory] {
        &self.cached.memories
    }

    /// `start` is an id, its start, or the path of its file.
    pub fn find(&self, start: &str) -> Result<&Memory> {
        let start = start.rsplit(['/', '\\']).next().unwrap_or(start).trim_end_matches(".md");
        let exact = self.memories().iter().find(|memory| memory.id == start);
        let mut found = self.memories().iter().filter(|memory| start.len() >= 4 && memory.id.starts_with(start));
        match (exact, found.next(), found.next()) {
            (Some(memory), ..) | (None, Some(memory), None) => Ok(memory),
            (None, Some(one), Some(other)) => {
                bail!("{start:?} starts both {} and {}; give more of the id", one.id, other.id)
            }
            _ => bail!("there is no memory {:?}; `handoff search` shows the ids", text::clip(start, 60)),
        }
    }

    /// The memory's file as it is, or as it would be if it had one.
    pub fn file_of(&self, memory: &Memory) -> Result<(String, String)> {
        let Some(Filed { path, .. }) = &memory.file else {
            let name: String = memory
                .id
                .chars()
                .map(|letter| if letter.is_alphanumeric() || letter == '-' { letter } else { '_' })
                .collect();
            return Ok((format!("{}/{name}.md", memory.kind.folder()), file::render(memory, &[])));
        };
        let bytes = store::read(&self.root.join(path))?.unwrap_or_default();
        Ok((
            path.clone(),
            String::from_utf8(bytes).with_context(|| format!("{path} is not UTF-8 text; save it as that"))?,
        ))
    }

    /// Writes a memory's file, synced to disk. `commit` brings the index in line.
    pub(super) fn put(&mut self, path: &str, text: &str) -> Result<Memory> {
        let whole = self.root.join(path);
        store::create_private_dir(whole.parent().unwrap_or(&self.root))?;
        store::replace_users_file(&whole, text.as_bytes())?;
        let known = self
            .cached
            .memories
            .iter()
            .position(|memory| memory.id == id_of(path))
            .map(|place| self.cached.memories.remove(place));
        let memory = self.read_file(Filed { path: path.to_owned(), stamp: stamp_of(&whole) }, known)?;
        let place = self.memories().partition_point(|other| other.at > memory.at);
        self.cached.memories.insert(place, memory.clone());
        Ok(memory)
    }

    /// Removes every trace of it from the store.
    pub(super) fn erase(&mut self, id: &str) -> Result<()> {
        let memory = self.find(id)?.clone();
        let (path, _) = self.file_of(&Memory { file: None, ..memory.clone() })?;
        store::create_private_dir(&self.root.join(FORGOTTEN))?;
        store::replace(&self.root.join(FORGOTTEN).join(id_of(&path)), b"")?;
        memory.file.iter().try_for_each(|file| store::remove(&self.root.join(&file.path)))?;
        self.cached.memories.retain(|other| other.id != memory.id);
        self.commit()?;
        self.clear_forgotten()
    }

    pub(super) fn clear_forgotten(&self) -> Result<()> {
        backups::clear(&self.root, &self.forgotten())
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        self.write_down(true)
    }

    /// Reads the store again, after its files were changed from outside.
    pub(super) fn reload(&mut self) -> Result<()> {
        self.load()?;
        self.commit()
    }

    fn write_down(&mut self, is_index_wrong: bool) -> Result<()> {
        let path = self.root.join("index.json");
        if is_index_wrong {
            problems::or_log(self.env, backups::keep_daily(self.env, &self.root));
            store::replace(&path, &index::render(&mut self.cached.header, &self.cached.memories, self.env.now)?)?;
            problems::or_log(self.env, backups::keep_daily(self.env, &self.root));
        }
        self.cached.index = stamp_of(&path);
        familiar::write(&self.root, self.memories())?;
        store::replace(&self.root.join(LOCAL).join(CACHE), &postcard::to_stdvec(&self.cached)?)
    }

    fn load(&mut self) -> Result<Found> {
        let read_cache = || {
            store::read(&self.root.join(LOCAL).join(CACHE))
                .ok()
                .flatten()
                .and_then(|bytes| postcard::from_bytes::<Cache>(&bytes).ok())
        };
        let (cache, files) = std::thread::scope(|scope| {
            let first_half = scope.spawn(|| list(&self.root, &Kind::ALL[..4]));
            let (cache, second_half) = (read_cache(), list(&self.root, &Kind::ALL[4..]));
            (
                cache,
                first_half
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                    .and_then(|first| Ok([first, second_half?].concat())),
            )
        });
        let (files, had_cache) = (files?, cache.is_some());
        self.cached = cache.unwrap_or_default();
        let is_index_ours = had_cache && self.cached.index == stamp_of(&self.root.join("index.json"));
        let is_index_sound = is_index_ours || self.take_in_index();
        let has_changes = self.take_in_files(files, !is_index_ours)?;
        let is_index_wrong = !is_index_sound || (has_changes.files && had_cache) || has_changes.unlisted;
        Ok(Found { is_index_wrong, is_cache_wrong: !is_index_ours || has_changes.files })
    }

    /// Returns false if the index is lost or damaged. Entries without a file then come from the cache or a backup.
    fn take_in_index(&mut self) -> bool {
        let sound = index::read(&self.root.join("index.json"))
            .inspect_err(|_| _ = problems::or_log(self.env, backups::keep_damaged(&self.root, self.lock.is_some())));
        let (is_sound, mut known) = (matches!(sound, Ok(Some(_))), std::mem::take(&mut self.cached.memories));
        if let Some((header, entries)) = sound.ok().flatten().or_else(|| backups::newest(&self.root)) {
            let overruled: HashSet<String> =
                if is_sound { entries.iter() } else { known.iter() }.map(|memory| memory.id.clone()).collect();
            let (mut winners, losers) = if is_sound { (entries, known) } else { (known, entries) };
            winners.extend(losers.into_iter().filter(|memory| !overruled.contains(&memory.id)));
            (self.cached.header, known) = (header, winners);
        }
        self.cached.memories = known;
        is_sound
    }

    fn take_in_files(&mut self, files: Vec<Filed>, reads_all: bool) -> Result<Changes> {
        let filed = || self.memories().iter().filter_map(|memory| memory.file.as_ref());
        let stamps: HashMap<&str, Stamp> = filed().map(|file| (file.path.as_str(), file.stamp)).collect();
        if !reads_all
            && stamps.len() == files.len()
            && files.iter().all(|file| stamps.get(file.path.as_str()) == Some(&file.stamp))
        {
            return Ok(Changes::default());
        }
        let (forgotten, mut changes) = (self.forgotten(), Changes { files: !reads_all, unlisted: false });
        let mut known: HashMap<String, Memory> =
            self.cached.memories.drain(..).map(|memory| (memory.id.clone(), memory)).collect();
        let mut memories = Vec::with_capacity(files.len());
        for file in files {
            memories.push(match known.remove(id_of(&file.path)) {
                Some(memory) if !reads_all && memory.file.as_ref() == Some(&file) => memory,
                before => {
                    let facts = |memory: &Memory| (memory.status, memory.content.clone());
                    let (listed, memory) = (before.as_ref().map(facts), self.read_file(file, before)?);
                    changes.unlisted |=
                        listed.is_none_or(|listed| memory.foreign.is_none() && listed != facts(&memory));
                    memory
                }
            });
        }
        memories.extend(
            known
                .into_values()
                .filter(|memory| !forgotten.contains(&memory.id))
                .map(|memory| Memory { file: None, ..memory }),
        );
        let newest_first = |one: &Memory, other: &Memory| {
            let order = |memory: &Memory| (memory.at, memory.file.as_ref().map(|file| file.stamp));
            order(other).cmp(&order(one)).then_with(|| one.id.cmp(&other.id))
        };
        memories.sort_by(newest_first);
        self.cached.memories = memories;
        Ok(changes)
    }

    fn read_file(&self, file: Filed, known: Option<Memory>) -> Result<Memory> {
        let kind = Kind::ALL.into_iter().find(|kind| file.path.starts_with(kind.folder())).unwrap_or_default();
        let known = known.unwrap_or_else(|| Memory {
            id: id_of(&file.path).to_owned(),
            at: (file.stamp.0 / 1_000_000_000) as i64,
            ..Memory::default()
        });
        let text =
            problems::or_log(self.env, store::read_text(&self.root.join(&file.path))).flatten().unwrap_or_default();
        Ok(file::read(&text, Memory { kind, file: Some(file), ..known }))
    }

    fn forgotten(&self) -> HashSet<String> {
        fs::read_dir(self.root.join(FORGOTTEN))
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect()
    }
}

struct Found {
    is_index_wrong: bool,
    is_cache_wrong: bool,
}

#[derive(Default)]
struct Changes {
    files: bool,
    /// The index lacks a file, or says something else of it.
    unlisted: bool,
}

impl Found {
    fn is_stale(&self) -> bool {
        self.is_index_wrong || self.is_cache_wrong
    }
}

pub(super) fn id_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path).trim_end_matches(".md")
}

fn list(root: &Path, kinds: &[Kind]) -> Result<Vec<Filed>> {
    let mut files = Vec::new();
    for name in kinds.iter().map(|kind| kind.folder()) {
        let entries = store::unless_missing(fs::read_dir(root.join(name)))
            .with_context(|| format!("cannot list {}", root.join(name).display()))?;
        files.extend(entries.into_iter().flatten().flatten().filter_map(|entry| {
            let file =
                entry.file_name().into_string().ok().filter(|file| file.ends_with(".md") && !file.starts_with('.'))?;
            let metadata =
                entry.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST_FILE)?;
            Some(Filed { path: [name, "/", &file].concat(), stamp: stamp(&metadata) })
        }));
    }
    Ok(files)
}

fn stamp_of(path: &Path) -> Stamp {
    path.metadata().as_ref().map(stamp).unwrap_or_default()
}

fn stamp(metadata: &fs::Metadata) -> Stamp {
    let since_epoch = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    (since_epoch.unwrap_or_default().as_nanos() as u64, metadata.len())
}
