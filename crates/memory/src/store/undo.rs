//! Keeps the last `Change` to the store, so that it can be taken back.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use handoff_base::store::versioned::{self, Versioned};
use handoff_base::{Environment, Timestamp, store, text, tr_error};
use serde::{Deserialize, Serialize};

use super::{LOCAL, MAX_FILE, Store, id_of};
use crate::Memory;

/// A batch commits this many changes one by one, which is quicker for a few in a large store.
const MAX_SEPARATE_COMMITS: usize = 8;

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub at: Timestamp,
    pub session: Option<String>,
    files: Vec<ChangedFile>,
}

#[derive(Serialize, Deserialize)]
struct ChangedFile {
    path: String,
    /// This is `None` for a new memory.
    before: Option<String>,
    /// This is the hash of what was written.
    after: u64,
}

impl Versioned for Change {
    const VERSION: u32 = 1;
}

/// This holds a file's path, what the file held, and what it is to hold.
pub(crate) type Writing = (String, Option<String>, String);

fn file(root: &Path) -> PathBuf {
    root.join(LOCAL).join("undo.json")
}

pub fn last(env: &Environment) -> Result<Option<Change>> {
    versioned::load(env, &file(&super::root(env)))
}

impl Store<'_> {
    /// Writes the files as one change that can be undone, and returns their memories.
    pub fn change(&mut self, writings: Vec<Writing>) -> Result<Vec<Memory>> {
        writings.iter().try_for_each(|writing| self.ensure_allowed(writing))?;
        let is_one_new = matches!(writings[..], [(_, None, _)]);
        let memories: Vec<Memory> =
            writings.iter().map(|(path, _, after)| self.put(path, after)).collect::<Result<_>>()?;
        let mut files = Vec::new();
        for (path, before, after) in writings {
            files.push(ChangedFile { path, before, after: text::fingerprint(after) });
        }
        let session = self.env.session_id().map(str::to_owned);
        // The files are the truth, and are on disk. If the rest fails, the next reader mends it.
        let saved =
            versioned::save(&file(&self.root), &Change { at: self.env.now, session, files });
        self.changes_in_batch = self.changes_in_batch.map(|count| count + 1);
        let committed = if self.changes_in_batch > Some(MAX_SEPARATE_COMMITS) {
            Ok(())
        } else if is_one_new {
            self.commit_new(&memories[0].id)
        } else {
            self.commit()
        };
        store::problems::or_log(self.env, saved.and(committed));
        Ok(memories)
    }

    /// Writes one file, and leaves the last change as the one to be undone.
    pub(crate) fn change_beside_undo(
        &mut self,
        path: &str,
        before: &str,
        after: &str,
    ) -> Result<()> {
        self.put(path, after)?;
        if let Some(mut change) = last(self.env)? {
            let is_it = |file: &&mut ChangedFile| file.after == text::fingerprint(before);
            if let Some(changed) = change.files.iter_mut().find(is_it) {
                changed.after = text::fingerprint(after);
                versioned::save(&file(&self.root), &change)?;
            }
        }
        self.changes_in_batch = self.changes_in_batch.map(|count| count + 1);
        if self.changes_in_batch > Some(MAX_SEPARATE_COMMITS) { Ok(()) } else { self.commit() }
    }

    /// Runs `work`, which may make many changes, and writes the index and the cache once at its
    /// end. Each memory's file is still on disk as soon as it is changed.
    pub fn batch<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.changes_in_batch = Some(0);
        let result = work(self);
        if self.changes_in_batch.take() > Some(MAX_SEPARATE_COMMITS) {
            store::problems::or_log(self.env, self.commit());
        }
        result
    }

    /// Returns each memory as it now is, or as it was if it is gone, with whether it is gone.
    pub fn undo(&mut self) -> Result<Vec<(Memory, bool)>> {
        let files = last(self.env)?.map(|change| change.files).unwrap_or_default();
        ensure!(
            !files.is_empty(),
            tr_error!(
                "there is nothing to undo; `handoff archive` or `handoff forget` removes an older memory",
                "没有可撤销的改动；更早的记忆可用 `handoff archive` 或 `handoff forget` 移除"
            )
        );
        for ChangedFile { path, after, .. } in &files {
            let file = self.root.join(path);
            let is_unchanged = store::size(&file) <= MAX_FILE
                && store::read(&file)?.is_some_and(|now| text::fingerprint(now) == *after);
            ensure!(
                is_unchanged,
                tr_error!(
                    "{path} has changed since, so nothing was undone; edit it, or use `handoff forget`",
                    "{path} 之后又有改动，因此没有撤销；请直接编辑它，或用 `handoff forget`"
                )
            );
        }
        let mut undone = Vec::new();
        for ChangedFile { path, before, .. } in files {
            if let Some(before) = before {
                undone.push((self.put(&path, &before)?, false));
            } else {
                let memory = self.find(id_of(&path))?.clone();
                self.erase(&memory.id)?;
                undone.push((memory, true));
            }
        }
        self.drop_undo()?;
        self.commit()?;
        Ok(undone)
    }

    pub(crate) fn drop_undo(&self) -> Result<()> {
        store::remove(&file(&self.root))
    }
}
