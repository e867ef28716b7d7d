//! These are the small file reads that the readers of all agents share.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::store::lines;

/// Returns the paths in a folder, or none if it cannot be read.
pub fn list_folder(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Returns the last `max_len` bytes of a file.
pub fn read_tail(path: &Path, max_len: u64) -> Option<Vec<u8>> {
    let (file, len) = lines::open(path).ok()??;
    lines::read_range(&file, len.saturating_sub(max_len)..len).ok()
}

/// Gives `take` each complete line in the first `max_len` bytes of a file. A missing file has none.
pub fn for_each_line(path: &Path, max_len: u64, mut take: impl FnMut(&[u8])) -> Result<()> {
    let Some((file, len)) = lines::open(path)? else { return Ok(()) };
    let mut reader = lines::Forward::new(file, 0..len.min(max_len))?;
    while let Some(line) = reader.next_line()? {
        take(line);
    }
    Ok(())
}
