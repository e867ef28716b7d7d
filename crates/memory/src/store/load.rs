//! Reads the store from the cache, corrected by whatever has changed in the index and the files.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use handoff_base::store::problems;
use handoff_base::{store, tr_error};

use super::{
    Snapshot, Stamp, Store, Thoroughness, backups, folder_stamps, id_of, index, stamp, stamp_of,
};
use crate::{Kind, Memory, MemoryFile, file};

pub const MAX_FILE: u64 = 1 << 20;
/// Up to this many memories, looking at every file costs too little to skip.
pub(super) const SMALL_STORE: usize = 2_000;

const MIN_FILES_FOR_TWO_THREADS: usize = 200;

/// This says what no longer agrees with the files, and must be written again.
#[derive(PartialEq)]
pub(super) enum Outdated {
    Nothing,
    Cache,
    IndexAndCache,
}

#[derive(Default)]
struct Changes {
    files: bool,
    /// The index lacks a file, or says something else of it.
    unlisted: bool,
}

impl Store<'_> {
    pub(super) fn load(&mut self, care: Thoroughness) -> Result<Outdated> {
        let cache = Snapshot::load(self.env);
        let had_cache = cache.is_some();
        let folders = folder_stamps(&self.root);
        self.cached = cache.unwrap_or_default();
        let index = stamp_of(&self.root.join("index.json"));
        let is_index_ours = std::mem::replace(&mut self.cached.index, index) == index && had_cache;
        let has_same_files = std::mem::replace(&mut self.cached.folders, folders) == folders;
        self.is_unchecked = care == Thoroughness::Quick
            && self.memories().len() > SMALL_STORE
            && is_index_ours
            && has_same_files;
        if self.is_unchecked {
            return Ok(Outdated::Nothing);
        }
        let files = self.list_files()?;
        let cached_files = self.memories().iter().filter(|memory| memory.file.is_some()).count();
        let may_lack_files = !has_same_files || cached_files != files.len();
        let deleted = if may_lack_files { self.deleted_ids(&files)? } else { HashSet::new() };
        // The cache has all that a file said. The index has less, and serves where the cache lacks it.
        let cached = self.with_ids(&deleted);
        let is_index_sound = is_index_ours || self.take_in_index();
        self.deleted = self.with_ids(&deleted);
        for memory in &mut self.deleted {
            if let Some(whole) = cached.iter().find(|whole| whole.id == memory.id) {
                memory.clone_from(whole);
            }
        }
        let has_changes = self.take_in_files(files, !is_index_ours)?;
        let is_index_wrong = !is_index_sound
            || (has_changes.files && had_cache)
            || has_changes.unlisted
            || !self.deleted.is_empty();
        Ok(if is_index_wrong {
            Outdated::IndexAndCache
        } else if !is_index_ours || !has_same_files || has_changes.files {
            Outdated::Cache
        } else {
            Outdated::Nothing
        })
    }

    fn with_ids(&self, ids: &HashSet<String>) -> Vec<Memory> {
        self.memories().iter().filter(|memory| ids.contains(&memory.id)).cloned().collect()
    }

    pub(super) fn check_files(&mut self) -> Result<Outdated> {
        self.is_unchecked = false;
        let has_changes = self.take_in_files(self.list_files()?, false)?.files;
        Ok(if has_changes { Outdated::IndexAndCache } else { Outdated::Nothing })
    }

    /// Returns false if the index is lost or damaged. Entries without a file then come from the cache or a backup.
    fn take_in_index(&mut self) -> bool {
        let sound = index::read(&self.root.join("index.json"));
        self.is_index_damaged = sound.is_err();
        let is_sound = matches!(sound, Ok(Some(_)));
        let mut known = std::mem::take(&mut self.cached.memories);
        if let Some((header, entries)) =
            sound.ok().flatten().or_else(|| backups::newest(&self.root))
        {
            let (mut winners, losers) = if is_sound { (entries, known) } else { (known, entries) };
            let overruled: HashSet<String> = winners.iter().map(|it| it.id.clone()).collect();
            winners.extend(losers.into_iter().filter(|memory| !overruled.contains(&memory.id)));
            self.cached.header = header;
            known = winners;
        }
        self.cached.memories = known;
        is_sound
    }

    fn take_in_files(&mut self, files: Vec<MemoryFile>, reads_all: bool) -> Result<Changes> {
        let filed = || self.memories().iter().filter_map(|memory| memory.file.as_ref());
        let stamps: HashMap<&str, Stamp> =
            filed().map(|file| (file.path.as_str(), file.stamp)).collect();
        if !reads_all
            && stamps.len() == files.len()
            && files.iter().all(|file| stamps.get(file.path.as_str()) == Some(&file.stamp))
        {
            return Ok(Changes::default());
        }
        let mut forgotten = self.forgotten();
        forgotten.extend(self.deleted.iter().map(|memory| memory.id.clone()));
        let mut changes = Changes { files: !reads_all, unlisted: false };
        let mut known: HashMap<String, Memory> =
            self.cached.memories.drain(..).map(|memory| (memory.id.clone(), memory)).collect();
        let mut memories = Vec::with_capacity(files.len());
        for file in files {
            memories.push(match known.remove(id_of(&file.path)) {
                Some(memory) if !reads_all && memory.file.as_ref() == Some(&file) => memory,
                before => {
                    let facts = |memory: &Memory| (memory.status, memory.content.clone());
                    let listed = before.as_ref().map(facts);
                    let was_read = before.as_ref().is_some_and(|it| it.file.is_some());
                    let memory = self.read_file(file, before)?;
                    if was_read && listed.as_ref() != Some(&facts(&memory)) {
                        self.edited.push(memory.id.clone());
                    }
                    changes.unlisted |= listed
                        .is_none_or(|listed| memory.foreign.is_none() && listed != facts(&memory));
                    memory
                }
            });
        }
        let without_file = known.into_values().filter(|memory| !forgotten.contains(&memory.id));
        memories.extend(without_file.map(|memory| Memory { file: None, ..memory }));
        let newest_first = |one: &Memory, other: &Memory| {
            let order = |memory: &Memory| (memory.at, memory.file.as_ref().map(|file| file.stamp));
            order(other).cmp(&order(one)).then_with(|| one.id.cmp(&other.id))
        };
        memories.sort_by(newest_first);
        self.cached.memories = memories;
        Ok(changes)
    }

    fn list_files(&self) -> Result<Vec<MemoryFile>> {
        if self.memories().len() < MIN_FILES_FOR_TWO_THREADS {
            return list_folders(&self.root, Kind::ALL.into_iter());
        }
        list_on_two_threads(&self.root)
    }

    pub(super) fn read_file(&self, file: MemoryFile, known: Option<Memory>) -> Result<Memory> {
        let kind = Kind::ALL.into_iter().find(|kind| file.path.starts_with(kind.folder()));
        let kind = kind.unwrap_or_default();
        let known = known.unwrap_or_else(|| Memory {
            id: id_of(&file.path).to_owned(),
            at: (file.stamp.0 / 1_000_000_000) as i64,
            ..Memory::default()
        });
        let text = problems::or_log(self.env, store::read_text(&self.root.join(&file.path)))
            .flatten()
            .unwrap_or_default();
        let mut memory = Memory { file: Some(file), ..file::read(&text, Memory { kind, ..known }) };
        if memory.repository.is_none() && memory.project.is_some() {
            memory.repository = self.folder_of(&memory);
        }
        Ok(memory)
    }
}

/// In a large store the time goes into the system's answers, which two threads get twice as fast.
fn list_on_two_threads(root: &Path) -> Result<Vec<MemoryFile>> {
    let kinds = Mutex::new(Kind::ALL.into_iter());
    let some = || list_folders(root, std::iter::from_fn(|| kinds.lock().ok()?.next()));
    std::thread::scope(|scope| {
        let theirs = scope.spawn(some);
        let mut ours = some()?;
        ours.extend(theirs.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        Ok(ours)
    })
}

fn list_folders(root: &Path, kinds: impl Iterator<Item = Kind>) -> Result<Vec<MemoryFile>> {
    let mut files = Vec::new();
    for name in kinds.map(Kind::folder) {
        let entries = store::unless_missing(fs::read_dir(root.join(name))).with_context(|| {
            tr_error!("cannot list {}", "无法列出 {}", root.join(name).display())
        })?;
        for entry in entries.into_iter().flatten().flatten() {
            if let Ok(file) = entry.file_name().into_string()
                && file.ends_with(".md")
                && !file.starts_with('.')
                && let Ok(metadata) = entry.metadata()
                && metadata.is_file()
                && metadata.len() <= MAX_FILE
            {
                files.push(MemoryFile {
                    path: [name, "/", &file].concat(),
                    stamp: stamp(&metadata),
                });
            }
        }
    }
    Ok(files)
}
