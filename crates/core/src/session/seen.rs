//! The transcript lines that were read already. A resume can write old ones again.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{Timestamp, store, text};

/// How much of the file the record vouches for. What a killed process wrote beyond that does not count.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SeenMark {
    count: u64,
    latest: Timestamp,
}

#[derive(Default)]
pub struct Seen {
    path: PathBuf,
    mark: SeenMark,
    /// Read only when a line is old enough to be among them, so that a long session costs no more.
    stored: Option<HashSet<u64>>,
    fresh: HashSet<u64>,
    latest: Timestamp,
}

impl Seen {
    pub fn new(path: PathBuf, mark: SeenMark) -> Self {
        Self { path, mark, stored: None, fresh: HashSet::new(), latest: mark.latest }
    }

    /// Notes a line, and returns whether it is new.
    pub fn insert(&mut self, id: &str, at: Option<Timestamp>) -> bool {
        let hash = text::fingerprint(id);
        let may_be_stored = at.is_none_or(|at| at <= self.mark.latest);
        self.latest = self.latest.max(at.unwrap_or_default());
        !(may_be_stored && self.stored().contains(&hash)) && self.fresh.insert(hash)
    }

    fn stored(&mut self) -> &HashSet<u64> {
        self.stored.get_or_insert_with(|| {
            let bytes = store::read(&self.path).ok().flatten().unwrap_or_default();
            bytes
                .as_chunks()
                .0
                .iter()
                .take(self.mark.count as usize)
                .map(|hash| u64::from_le_bytes(*hash))
                .collect()
        })
    }

    pub fn save(&self) -> Result<SeenMark> {
        let write = || -> std::io::Result<()> {
            let mut file = store::append_options().append(false).write(true).open(&self.path)?;
            file.set_len(self.mark.count * 8)?;
            std::io::Seek::seek(&mut file, std::io::SeekFrom::End(0))?;
            file.write_all(
                &self.fresh.iter().flat_map(|hash| hash.to_le_bytes()).collect::<Vec<_>>(),
            )
        };
        if !self.fresh.is_empty() {
            write().with_context(|| format!("cannot write {}", self.path.display()))?;
        }
        Ok(SeenMark { count: self.mark.count + self.fresh.len() as u64, latest: self.latest })
    }
}
