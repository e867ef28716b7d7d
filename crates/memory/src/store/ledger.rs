//! Keeps what the store must know even when the cache is lost: which memories had a file, and where
//! their copies are. It holds none of their words.
//!
//! The cache cannot serve for this. It may be deleted, and each config folder has its own, while
//! all of them share one store.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use handoff_base::Environment;
use handoff_base::store::versioned::{self, Versioned};
use serde::{Deserialize, Serialize};

use super::cache::Snapshot;
use super::{LOCAL, Store, folder_stamps};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ledger {
    /// For each type's folder, this number tells it from another at the same path.
    pub folders: Vec<u64>,
    /// These start at the store's root.
    pub files: Vec<String>,
    /// The caches in these config folders have copies of the memories.
    config_folders: BTreeSet<PathBuf>,
}

impl Versioned for Ledger {
    const VERSION: u32 = 1;
}

impl Store<'_> {
    pub(super) fn ledger(&self) -> Result<Ledger> {
        Ok(versioned::load(self.env, &self.ledger_path())?.unwrap_or_default())
    }

    pub(super) fn save_ledger(&self) -> Result<()> {
        let mut config_folders = self.ledger()?.config_folders;
        config_folders.retain(|folder| folder.is_dir());
        config_folders.insert(self.env.config_dir.clone());
        let files = self.memories().iter().filter_map(|memory| memory.file.as_ref());
        let ledger = Ledger {
            folders: folder_stamps(&self.root).map(|(_, identity)| identity).to_vec(),
            files: files.map(|file| file.path.clone()).collect(),
            config_folders,
        };
        versioned::save(&self.ledger_path(), &ledger)
    }

    /// Empties the other config folders' copies, which would keep a forgotten memory until they are next used.
    pub(super) fn clear_other_caches(&self) -> Result<()> {
        for env in self.other_configs()? {
            handoff_base::store::problems::or_log(self.env, Snapshot::clear(&env));
        }
        Ok(())
    }

    /// Returns an environment for each other config folder that has a cache of this store.
    pub fn other_configs(&self) -> Result<Vec<Environment>> {
        let folders = self.ledger()?.config_folders.into_iter();
        let others = folders.filter(|folder| *folder != self.env.config_dir).map(|folder| {
            let mut env = self.env.clone();
            env.config_dir = folder;
            env
        });
        Ok(others.filter(|env| handoff_base::cache::path(env).exists()).collect())
    }

    fn ledger_path(&self) -> PathBuf {
        self.root.join(LOCAL).join("files.json")
    }
}
