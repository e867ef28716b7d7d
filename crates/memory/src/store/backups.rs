//! Keeps daily copies of the index. They hold every memory's content, and the only copy of an entry
//! that has no file.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::text::time;
use handoff_base::{Environment, store};

use super::index::{self, Header};
use crate::Memory;

const KEPT_SECONDS: i64 = 30 * 86_400;
const DAMAGED: &str = "backups/damaged-index.txt";

fn file_name(day: &str) -> String {
    format!("index-{day}.json")
}

/// Returns the daily copies, the oldest first.
fn all(root: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root.join("backups")).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("index-"))
        .map(|entry| entry.path())
        .collect();
    files.sort();
    files
}

/// Copies the index, unless that was done today, and removes the copies older than 30 days.
pub fn keep_daily(env: &Environment, root: &Path) -> Result<()> {
    let folder = root.join("backups");
    let index = root.join("index.json");
    let today = folder.join(file_name(&time::day(env.now)));
    if today.exists() || !matches!(index::read(&index), Ok(Some(_))) {
        return Ok(());
    }
    store::create_private_dir(&folder)?;
    store::replace(&today, &store::read(&index)?.unwrap_or_default())?;
    let oldest = folder.join(file_name(&time::day(env.now - KEPT_SECONDS)));
    all(root).iter().filter(|file| **file < oldest).try_for_each(|file| store::remove(file))
}

/// A damaged index may hold an entry that nothing else has, so it is set aside before it is
/// replaced.
pub fn keep_damaged(root: &Path) -> Result<()> {
    store::create_private_dir(&root.join("backups"))?;
    store::replace(&root.join(DAMAGED), &store::read(&root.join("index.json"))?.unwrap_or_default())
}

pub fn newest(root: &Path) -> Option<(Header, Vec<Memory>)> {
    all(root).iter().rev().find_map(|file| index::read(file).ok().flatten())
}

/// Takes the memories with these ids out of every copy. A damaged copy that names one is removed.
pub fn clear(root: &Path, ids: &HashSet<String>) -> Result<()> {
    for file in all(root).into_iter().chain([root.join(DAMAGED)]) {
        let Some(text) = store::read_text_lossy(&file)? else { continue };
        if !ids.iter().any(|id| text.contains(id.as_str())) {
            continue;
        }
        if let Ok(Some((mut header, mut memories))) = index::read(&file) {
            memories.retain(|memory| !ids.contains(&memory.id));
            index::write(
                &file,
                &mut header,
                &memories,
                store::modified(&file).unwrap_or_default(),
            )?;
        } else {
            store::remove(&file)?;
        }
    }
    Ok(())
}
