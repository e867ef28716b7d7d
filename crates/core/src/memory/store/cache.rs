//! The memories as they were last read, in a form that loads quickly. It can be deleted at any time.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::index::Header;
use super::{LOCAL, Stamp, folder_stamps, stamp_of};
use crate::memory::{Kind, Memory};
use crate::store;

/// The number changes whenever `Memory` or the reading of a file does.
const WHOLE: &str = "cache-1";
const ADDED: &str = "cache-1-added";
const MOST_ADDED: usize = 200;

type Folders = [Stamp; Kind::ALL.len()];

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
        let (stamp, mut cache) = (stamp_of(&path(root, WHOLE)), read::<Self>(&path(root, WHOLE))?);
        if let Some(added) = read::<Added>(&path(root, ADDED)).filter(|added| added.whole == stamp) {
            (cache.index, cache.folders, cache.added) = (added.index, added.folders, added.memories.len());
            cache.memories.splice(..0, added.memories);
        }
        Some(cache)
    }

    pub fn save(&mut self, root: &Path) -> Result<()> {
        (self.index, self.folders, self.added) = (stamp_of(&root.join("index.json")), folder_stamps(root), 0);
        store::remove(&path(root, ADDED))?;
        store::replace(&path(root, WHOLE), &postcard::to_stdvec(self)?)
    }

    /// For when the first memory is new, and the rest are as they were loaded.
    pub fn save_newest(&mut self, root: &Path) -> Result<()> {
        if self.added == MOST_ADDED {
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
