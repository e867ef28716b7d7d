//! A `Cue` is a hash of something that a hook may meet, such as a file's name or an error.
//!
//! The hooks at a tool call open no database. So whatever fills the cache also notes its cues in a
//! Bloom filter beside it, and a hook opens the cache only for a cue that may be there.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Access, Cache};
use crate::store::{self, lines};
use crate::{Environment, text, tr_error};

/// With four bits for each cue, 1 in 200 is mistaken once the filter has 150,000.
const WORDS: u64 = 1 << 15;
const WORD_BYTES: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cue(u64);

impl Cue {
    pub fn of(text: &str) -> Self {
        // The low bits of a fingerprint hardly depend on the high ones.
        let hash = text::fingerprint(text);
        Self((hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    fn offset(self) -> u64 {
        (self.0 >> 48) % WORDS * WORD_BYTES
    }

    fn bits(self) -> u64 {
        [24, 30, 36, 42].iter().fold(0, |bits, shift| bits | 1 << (self.0 >> shift & 63))
    }

    fn word_in(self, file: &File) -> u64 {
        let bytes = lines::read_range(file, self.offset()..self.offset() + WORD_BYTES);
        bytes.ok().and_then(|bytes| bytes.try_into().ok()).map_or(0, u64::from_le_bytes)
    }
}

/// Returns false only if the cache has nothing for any of `cues`.
pub fn may_have(env: &Environment, cues: impl IntoIterator<Item = Cue>) -> bool {
    let Ok(Some((file, _))) = lines::open(&path(&super::path(env))) else { return false };
    cues.into_iter().any(|cue| cue.word_in(&file) & cue.bits() == cue.bits())
}

impl Cache {
    /// The caller is writing to the cache, so no other process changes the filter meanwhile.
    pub fn add_cues(&self, cues: &[Cue]) -> Result<()> {
        if cues.is_empty() || self.access != Access::Writable {
            return Ok(());
        }
        let path = path(&self.path);
        let add = || -> Result<()> {
            let mut file = store::append_options().append(false).write(true).open(&path)?;
            file.set_len(WORDS * WORD_BYTES)?;
            for cue in cues {
                let word = cue.word_in(&file);
                if word | cue.bits() != word {
                    file.seek(SeekFrom::Start(cue.offset()))?;
                    file.write_all(&(word | cue.bits()).to_le_bytes())?;
                }
            }
            Ok(())
        };
        add().with_context(|| tr_error!("cannot write {}", "无法写入 {}", path.display()))
    }
}

pub(super) fn path(cache: &Path) -> PathBuf {
    cache.with_extension("cues")
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn every_cue_is_found_and_few_others_are() {
        let home = tempfile::tempdir().unwrap();
        let env = &Environment::new(home.path().to_owned(), [], 0);
        let cues =
            |name: &str| Vec::from_iter((0..20_000).map(|n| Cue::of(&format!("{name}{n}.rs"))));
        assert!(!may_have(env, cues("file")));
        Cache::open_or_create(env, Duration::ZERO).unwrap().add_cues(&cues("file")).unwrap();
        assert!(cues("file").into_iter().all(|cue| may_have(env, [cue])));
        assert!(cues("other").into_iter().filter(|cue| may_have(env, [*cue])).count() < 20);
    }
}
