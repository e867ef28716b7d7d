//! Logs which session has edited which file, so that a hook can tell a first edit and another
//! session's without a database. The log has hashes alone, and only its end is read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::store::{self, lines};
use handoff_base::text::fingerprint;
use memchr::memmem;

use crate::{Session, worktree};

/// This holds about the last thousand files that any session began to edit.
const READ_BYTES: u64 = 32 << 10;
const MAX_BYTES: u64 = 1 << 20;
const HASH_BYTES: usize = 16;

/// This is what the log says at one edit.
pub struct EditNews {
    /// It starts at the top of the file's worktree, and has `/` on every system.
    pub path: String,
    pub is_first: bool,
    /// These are the hashes of the sessions that have edited it, and that no earlier call named.
    others: Vec<String>,
}

impl EditNews {
    pub fn has_others(&self) -> bool {
        !self.others.is_empty()
    }

    pub fn names(&self, session: &str) -> bool {
        self.others.contains(&hash(session))
    }
}

impl Session<'_> {
    /// A file is the same file in every worktree of its repository.
    pub fn note_edit(&self, file: &Path) -> Result<EditNews> {
        let file = self.state.project.join(file);
        let (main, inner) = file.parent().and_then(worktree::main_place).unwrap_or_else(|| {
            let folder = file.parent().unwrap_or(&file);
            let inner = folder.strip_prefix(&self.state.project).unwrap_or(folder);
            (self.state.project.clone(), inner.to_owned())
        });
        let inner = inner.join(file.file_name().unwrap_or_default());
        let key = format!("{} ", hash(&main.join(&inner).to_string_lossy()));
        let own = hash(&self.id);
        let (tail, length) = match lines::open(&self.edits_log())? {
            Some((log, end)) => {
                (lines::read_range(&log, end.saturating_sub(READ_BYTES)..end)?, end)
            }
            None => Default::default(),
        };
        let editors = Vec::from_iter(memmem::find_iter(&tail, &key).filter_map(|start| {
            str::from_utf8(tail.get(start + key.len()..start + key.len() + HASH_BYTES)?).ok()
        }));
        let last_own = editors.iter().rposition(|editor| *editor == own);
        let (seen, later) = editors.split_at(last_own.map_or(0, |index| index + 1));
        let others =
            Vec::from_iter(later.iter().filter(|it| !seen.contains(it)).map(|it| (*it).to_owned()));
        if length > MAX_BYTES {
            store::replace(&self.edits_log(), &tail)?;
        }
        if last_own.is_none() || !others.is_empty() {
            lines::append(&self.edits_log(), |_| Ok(format!("{key}{own}\n").into_bytes()))?;
        }
        let path = inner.to_string_lossy().replace('\\', "/");
        Ok(EditNews { path, is_first: last_own.is_none(), others })
    }

    fn edits_log(&self) -> PathBuf {
        self.env.data_dir().join("edits-1.txt")
    }
}

fn hash(text: &str) -> String {
    format!("{:016x}", fingerprint(text))
}
