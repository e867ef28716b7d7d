//! Remembers the transcript lines that were read already, in order. A resume can write old ones
//! again, and a rewind names one to go on from.

use std::collections::HashMap;
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use handoff_base::store::lines;
use handoff_base::{Timestamp, store, text, tr_error};
use serde::{Deserialize, Serialize};

const HASH_BYTES: u64 = 8;
/// Looking through the whole file is some fifty times quicker than making a set of it.
const SCANS_BEFORE_SET: usize = 32;

/// The record vouches for so much of the file. A killed process may have written more.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct SeenMark {
    pub count: u64,
    /// This is the time of the latest line. A later one is new without a look at the file.
    latest: Timestamp,
    /// This many lines were read before the first that had that time.
    #[serde(default)]
    before_latest: u64,
}

#[derive(Default)]
pub struct Seen {
    path: PathBuf,
    /// This is the mark as it was when this scan began.
    saved: SeenMark,
    mark: SeenMark,
    /// These load the saved lines when first needed: those from `before_latest` on, and all.
    of_latest_time: Option<Hashes>,
    all: Option<Hashes>,
    /// This maps the hash of each new line to its position.
    fresh: HashMap<u64, u64>,
    fresh_in_order: Vec<u8>,
}

struct Hashes {
    bytes: Vec<u8>,
    scans: usize,
    set: Option<HashMap<u64, u64>>,
}

impl Seen {
    pub fn new(path: PathBuf, mark: SeenMark) -> Self {
        Self { path, saved: mark, mark, ..Self::default() }
    }

    /// Notes a line, and returns whether it is new.
    pub fn insert(&mut self, id: &str, at: Option<Timestamp>) -> bool {
        let hash = text::fingerprint(id);
        if self.saved_position(hash, at).is_some() || self.fresh.contains_key(&hash) {
            return false;
        }
        self.fresh.insert(hash, self.mark.count);
        if let Some(at) = at.filter(|at| *at > self.mark.latest) {
            self.mark.latest = at;
            self.mark.before_latest = self.mark.count;
        }
        self.mark.count += 1;
        self.fresh_in_order.extend(hash.to_le_bytes());
        true
    }

    pub fn count(&self) -> u64 {
        self.mark.count
    }

    /// Returns how many lines were read before the one whose id has this fingerprint.
    pub fn position(&mut self, hash: u64) -> Option<u64> {
        self.fresh.get(&hash).copied().or_else(|| self.saved_position(hash, None))
    }

    /// Returns whether another session has saved such a line.
    pub fn file_has(path: &Path, hash: u64) -> bool {
        let bytes = store::read(path).ok().flatten().unwrap_or_default();
        bytes.as_chunks().0.contains(&hash.to_le_bytes())
    }

    /// Saves all of its lines in another session's file.
    pub fn save_as(&self, path: &Path) -> Result<SeenMark> {
        let mut bytes = store::read(&self.path)?.unwrap_or_default();
        bytes.resize((self.saved.count * HASH_BYTES) as usize, 0);
        bytes.extend(&self.fresh_in_order);
        store::replace(path, &bytes).map(|()| self.mark)
    }

    pub fn save(&self) -> Result<SeenMark> {
        let write = || -> std::io::Result<()> {
            let mut file = store::append_options().append(false).write(true).open(&self.path)?;
            file.set_len(self.saved.count * HASH_BYTES)?;
            file.seek(SeekFrom::End(0))?;
            file.write_all(&self.fresh_in_order)
        };
        if !self.fresh.is_empty() {
            write().with_context(|| {
                tr_error!("cannot write {}", "无法写入 {}", self.path.display())
            })?;
        }
        Ok(self.mark)
    }

    fn saved_position(&mut self, hash: u64, at: Option<Timestamp>) -> Option<u64> {
        let (hashes, first) = match at {
            Some(at) if at > self.saved.latest => return None,
            Some(at) if at == self.saved.latest => {
                (&mut self.of_latest_time, self.saved.before_latest)
            }
            _ => (&mut self.all, 0),
        };
        let read = || {
            let (file, length) = lines::open(&self.path).ok()??;
            let end = length.min(self.saved.count * HASH_BYTES);
            lines::read_range(&file, first * HASH_BYTES..end).ok()
        };
        let load = || Hashes { bytes: read().unwrap_or_default(), scans: 0, set: None };
        Some(first + hashes.get_or_insert_with(load).index_of(hash)?)
    }
}

impl Hashes {
    fn index_of(&mut self, wanted: u64) -> Option<u64> {
        let hashes = self.bytes.as_chunks().0.iter().map(|hash| u64::from_le_bytes(*hash));
        let mut hashes = hashes.zip(0..);
        self.scans += 1;
        if self.scans <= SCANS_BEFORE_SET {
            return hashes.find(|(hash, _)| *hash == wanted).map(|(_, index)| index);
        }
        self.set.get_or_insert_with(|| hashes.collect()).get(&wanted).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_new_once_whatever_its_time() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("seen.bin");
        let times = [Some(5), None, Some(9), Some(7), Some(9)];
        let lines: Vec<_> = (0..100).map(|index| (index.to_string(), times[index % 5])).collect();
        let mut mark = SeenMark::default();
        for known in [0, 3, 60] {
            let mut seen = Seen::new(path.clone(), mark);
            let upto = if known == 0 { 3 } else { (known * 20).min(100) };
            let new = lines[..upto].iter().filter(|(id, at)| seen.insert(id, *at)).count();
            assert_eq!(new, upto - known);
            mark = seen.save().unwrap();
        }
    }
}
