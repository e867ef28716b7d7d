//! The memories as they were last read, in a form that loads quickly. It can be deleted at any time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::store;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::index::Header;
use super::load::SMALL_STORE;
use super::{LOCAL, Stamp, folder_stamps, stamp_of};
use crate::{Kind, Memory};

/// The number changes whenever `Memory`, its gist, or the reading or redacting of a file does.
const WHOLE: &str = "cache-5";
const ADDED: &str = "cache-5-added";
const RECENT: &str = "cache-5-recent";
/// The files of earlier releases. They are never read, and would keep a forgotten memory's text.
const OUTDATED: [&str; 12] = [
    "cache-4",
    "cache-4-added",
    "cache-4-recent",
    "cache-3",
    "cache-3-added",
    "cache-3-recent",
    "cache-2",
    "cache-2-added",
    "cache-2-recent",
    "cache-1",
    "cache-1-added",
    "cache-1-recent",
];
/// For each project, type and status. A session is given fewer.
const MAX_RECENT: usize = 60;
const MAX_ADDED: usize = 200;

pub type Folders = [Stamp; Kind::ALL.len()];

#[derive(Default, Serialize, Deserialize)]
pub struct Cache {
    pub index: Stamp,
    pub folders: Folders,
    pub header: Header,
    /// The newest first.
    pub memories: Vec<Memory>,
    /// How many of those are in the small file beside the whole.
    #[serde(skip)]
    added: usize,
}

/// Spares a save the writing of every other memory.
#[derive(Serialize, Deserialize)]
struct Added {
    /// The whole cache that these follow.
    whole: Stamp,
    index: Stamp,
    folders: Folders,
    memories: Vec<Memory>,
}

fn path(root: &Path, name: &str) -> PathBuf {
    root.join(LOCAL).join(name)
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    postcard::from_bytes(&store::read(path).ok()??).ok()
}

impl Cache {
    pub fn load(root: &Path) -> Option<Self> {
        Self::load_from(root, WHOLE)
    }

    /// Only the newest of each sort, if the store is large and has had no file added or replaced since.
    pub fn load_recent(root: &Path) -> Option<Self> {
        let is_current = |cache: &Self| {
            (cache.index, cache.folders)
                == (stamp_of(&root.join("index.json")), folder_stamps(root))
        };
        Self::load_from(root, RECENT).filter(is_current)
    }

    fn load_from(root: &Path, name: &str) -> Option<Self> {
        let (stamp, mut cache) = (stamp_of(&path(root, WHOLE)), read::<Self>(&path(root, name))?);
        if let Some(added) = read::<Added>(&path(root, ADDED)).filter(|added| added.whole == stamp)
        {
            (cache.index, cache.folders, cache.added) =
                (added.index, added.folders, added.memories.len());
            cache.memories.splice(..0, added.memories);
        }
        Some(cache)
    }

    pub fn save(&mut self, root: &Path) -> Result<()> {
        (self.index, self.folders, self.added) =
            (stamp_of(&root.join("index.json")), folder_stamps(root), 0);
        for name in [ADDED, RECENT].into_iter().chain(OUTDATED) {
            store::remove(&path(root, name))?;
        }
        store::replace(&path(root, WHOLE), &postcard::to_stdvec(self)?)?;
        if self.memories.len() <= SMALL_STORE {
            return Ok(());
        }
        let mut counts = HashMap::new();
        let recent = self.memories.iter().filter(|memory| {
            let count = counts
                .entry((
                    &memory.project,
                    &memory.repository,
                    memory.kind.name(),
                    memory.is_active(),
                ))
                .or_insert(0);
            *count += 1;
            *count <= MAX_RECENT || (memory.is_kept_rule() && memory.is_active())
        });
        let recent = Self {
            index: self.index,
            folders: self.folders,
            memories: recent.cloned().collect(),
            ..Self::default()
        };
        store::replace(&path(root, RECENT), &postcard::to_stdvec(&recent)?)
    }

    /// For when the first memory is new, and the rest are as they were loaded.
    pub fn save_newest(&mut self, root: &Path) -> Result<()> {
        if self.added == MAX_ADDED {
            return self.save(root);
        }
        (self.index, self.folders, self.added) =
            (stamp_of(&root.join("index.json")), folder_stamps(root), self.added + 1);
        let added = Added {
            whole: stamp_of(&path(root, WHOLE)),
            index: self.index,
            folders: self.folders,
            memories: self.memories[..self.added].to_vec(),
        };
        store::replace(&path(root, ADDED), &postcard::to_stdvec(&added)?)
    }
}

#[cfg(test)]
mod tests {
    use handoff_base::Environment;

    use super::*;
    use crate::actions::Draft;
    use crate::store::Store;

    #[test]
    fn forgetting_removes_the_caches_of_earlier_releases() {
        let home = tempfile::tempdir().unwrap();
        let env = Environment::new(home.path().to_owned(), [], 1_800_000_000);
        let mut store = Store::open_to_write(&env).unwrap();
        let draft = Draft { text: "The launch is in May", ..Draft::default() };
        let id = store.remember(&draft).unwrap().memory.id;
        let outdated = OUTDATED.map(|name| path(&store.root, name));
        for file in &outdated {
            std::fs::write(file, draft.text).unwrap();
        }

        store.forget(&id).unwrap();

        assert_eq!(outdated.map(|file| file.exists()), [false; OUTDATED.len()]);
    }
}
