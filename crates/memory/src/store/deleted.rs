//! Handles memories that are deleted: by `forget`, on another machine, or by deleting the file.
//! Each leaves a `Trace`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use handoff_base::store::versioned::{self, Versioned};
use handoff_base::{Environment, Timestamp, store, text};
use handoff_session::forgotten::{Forgotten, Reach, files_below, words};
use serde::{Deserialize, Serialize};

use super::{FORGOTTEN, LOCAL, Store, folder_stamps, id_of};
use crate::{Kind, Memory, MemoryFile};

/// If more files than this go at once, and more than one in `LOSS_RATIO`, they count as lost and
/// not as deleted.
const FEW_FILES: usize = 3;
const LOSS_RATIO: usize = 4;

/// This is kept of a deleted memory until its words are out of the sessions. It has only their
/// hashes.
#[derive(Serialize, Deserialize)]
pub struct Trace {
    pub id: String,
    pub session: Option<String>,
    pub saved_at: Timestamp,
    pub project: Option<String>,
    pub repository: Option<String>,
    pub quotations: Vec<u64>,
    pub values: Vec<u64>,
}

impl Versioned for Trace {
    const VERSION: u32 = 1;
}

impl Trace {
    pub fn all(env: &Environment) -> Vec<Self> {
        let files = files_below(&folder(env)).into_iter().filter(|file| !store::is_leftover(file));
        files.filter_map(|file| versioned::load(env, &file).ok()?).collect()
    }

    /// Returns whether a passage of `session` may be one that is still to be blanked.
    pub fn may_concern(&self, session: &str, passage: &str) -> bool {
        let mut words = Forgotten::default();
        words.add(self.quotations.iter().chain(&self.values).copied(), Reach::default());
        self.session.as_deref() == Some(session) || words.is_in(passage)
    }

    pub fn remove(&self, env: &Environment) -> Result<()> {
        store::remove(&self.path(env))
    }

    fn path(&self, env: &Environment) -> PathBuf {
        folder(env).join(format!("{:016x}.json", text::fingerprint(&self.id)))
    }
}

fn folder(env: &Environment) -> PathBuf {
    super::root(env).join(LOCAL).join("deleted")
}

impl Store<'_> {
    /// Returns the ids of the memories whose files have been deleted since the store was last saved.
    ///
    /// A folder that is not the same one was lost, unmounted or restored. What it lacks stays in
    /// the index, which may be the last copy, and so does what was never seen to have a file.
    pub(super) fn deleted_ids(&self, files: &[MemoryFile]) -> Result<HashSet<String>> {
        let before = self.ledger()?;
        let listed: HashSet<&str> = files.iter().map(|file| id_of(&file.path)).collect();
        let is_missing = |path: &&String| {
            !listed.contains(id_of(path)) && matches!(self.root.join(path).try_exists(), Ok(false))
        };
        let missing: Vec<&String> = before.files.iter().filter(is_missing).collect();
        if missing.is_empty() {
            return Ok(HashSet::new());
        }
        let forgotten = self.forgotten();
        let count = missing.iter().filter(|path| !forgotten.contains(id_of(path))).count();
        let is_loss = (count > 1 && files.is_empty())
            || (count > FEW_FILES && count * LOSS_RATIO > count + files.len());
        let now = folder_stamps(&self.root);
        let is_in_same_folder = |path: &str| {
            let index = Kind::ALL.iter().position(|kind| path.starts_with(kind.folder()));
            index.is_some_and(|index| before.folders.get(index) == Some(&now[index].1))
        };
        let is_meant = |path: &&String| {
            forgotten.contains(id_of(path)) || (!is_loss && is_in_same_folder(path))
        };
        Ok(missing.into_iter().filter(is_meant).map(|path| id_of(path).to_owned()).collect())
    }

    pub fn has_deletions(&self) -> bool {
        !self.deleted.is_empty()
    }

    /// Keeps `memory` from coming back, and leaves a trace by which its words are found in the
    /// sessions.
    pub(crate) fn note_deleted(&self, memory: &Memory) -> Result<()> {
        let texts = [&memory.content, &memory.title, &memory.why, &memory.first_indexed];
        // A short line of the details, such as a step or the time of a fix, is not the memory.
        let details = memory.details.lines().filter(|line| words::is_long(line));
        let texts = texts.into_iter().map(String::as_str).chain([memory.fix()]).chain(details);
        let [quotations, values] = [words::quotations, words::values].map(|hashes_of| {
            let mut words = Forgotten::default();
            words.add(texts.clone().flat_map(hashes_of), Reach::default());
            for other in self.memories().iter().filter(|other| other.id != memory.id) {
                words.spare(&other.content);
            }
            words.hashes()
        });
        let trace = Trace {
            id: memory.id.clone(),
            session: memory.session.clone(),
            saved_at: memory.at,
            project: memory.project.clone(),
            repository: memory.repository.clone(),
            quotations,
            values,
        };
        store::create_private_dir(&folder(self.env))?;
        versioned::save(&trace.path(self.env), &trace)?;
        self.drop_undo()?;
        self.mark_forgotten(memory)
    }

    pub(super) fn mark_forgotten(&self, memory: &Memory) -> Result<()> {
        let (path, _) = self.file_of(&Memory { file: None, ..memory.clone() })?;
        store::create_private_dir(&self.root.join(FORGOTTEN))?;
        store::replace(&self.root.join(FORGOTTEN).join(id_of(&path)), b"")?;
        store::remove(&self.folder_note(&memory.id))
    }

    /// A memory whose file is back, as after an editor has replaced it, counts as never deleted.
    pub fn traces(&self) -> Result<Vec<Trace>> {
        let mut traces = Vec::new();
        for trace in Trace::all(self.env) {
            if self.memories().iter().any(|memory| memory.id == trace.id) {
                store::remove(&self.root.join(FORGOTTEN).join(id_of(&trace.id)))?;
                trace.remove(self.env)?;
            } else {
                traces.push(trace);
            }
        }
        Ok(traces)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::actions::Draft;

    /// How many of `total` notes are left after `harm` was done to their folder and files.
    fn left_after(total: usize, harm: impl Fn(&std::path::Path, &[PathBuf])) -> usize {
        let home = tempfile::tempdir().unwrap();
        let env = Environment::new(home.path().to_owned(), [], 1_800_000_000);
        let mut store = Store::open_to_write(&env).unwrap();
        for number in 0..total {
            let text = format!("Shelf {number} is full");
            store.remember(&Draft { text: &text, ..Draft::default() }).unwrap();
        }
        let notes = store.root.join("notes");
        drop(store);
        harm(&notes, &files_below(&notes));
        Store::open(&env, true).unwrap();
        let store = Store::open(&env, true).unwrap();
        assert_eq!(store.forgotten().len() + store.memories().len(), total);
        store.memories().len()
    }

    #[test]
    fn a_deleted_file_ends_its_memory_and_a_loss_does_not() {
        for (total, deleted, left) in [(1, 1, 0), (3, 2, 1), (20, 5, 15), (2, 2, 2), (10, 5, 10)] {
            let delete = |_: &_, files: &[PathBuf]| {
                files[..deleted].iter().for_each(|file| fs::remove_file(file).unwrap());
            };
            assert_eq!(left_after(total, delete), left, "{deleted} of {total}");
        }
        assert_eq!(left_after(1, |notes, _| fs::remove_dir_all(notes).unwrap()), 1);
    }

    #[test]
    fn a_folder_that_is_half_restored_loses_nothing() {
        let restore_one = |notes: &std::path::Path, files: &[PathBuf]| {
            let text = fs::read(&files[0]).unwrap();
            fs::rename(notes, notes.with_file_name("old")).unwrap();
            fs::create_dir(notes).unwrap();
            fs::write(&files[0], text).unwrap();
        };
        assert_eq!(left_after(2, restore_one), 2);
    }
}
