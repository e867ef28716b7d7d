//! Remembers the purged sessions, which would otherwise be read again from their agents' files.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use handoff_base::store::lines;
use handoff_base::{Environment, store, text};

/// Each line has a fingerprint of an id. For a session that may go on, a second line adds how long
/// its transcript was.
#[derive(Default)]
pub struct Purged(HashSet<String>);

impl Purged {
    pub fn load(env: &Environment) -> Result<Self> {
        let marks = store::read_text_lossy(&path(env))?.unwrap_or_default();
        Ok(Self(marks.lines().map(|mark| mark.trim().to_owned()).collect()))
    }

    pub fn has(&self, id: &str) -> bool {
        self.0.contains(&mark_of(id))
    }

    /// Returns how long the session's transcript was at its latest purge.
    pub(crate) fn bytes_of(&self, id: &str) -> u64 {
        let mark = mark_of(id);
        let lengths =
            self.0.iter().filter_map(|line| line.strip_prefix(&mark)?.trim().parse().ok());
        lengths.max().unwrap_or(0)
    }

    /// Each session comes with the length of its transcript, or 0 if that is not known.
    pub fn add(env: &Environment, sessions: &[(&str, u64)]) -> Result<()> {
        let known = Self::load(env)?;
        let mut marks = String::new();
        for (id, bytes) in sessions {
            if !known.has(id) {
                marks += &format!("{}\n", mark_of(id));
            }
            if *bytes > 0 {
                marks += &format!("{} {bytes}\n", mark_of(id));
            }
        }
        if marks.is_empty() {
            return Ok(());
        }
        store::create_private_dir(&env.data_dir())?;
        lines::append(&path(env), |_| Ok(marks.into_bytes())).map(drop)
    }
}

fn mark_of(id: &str) -> String {
    format!("{:016x}", text::fingerprint(id))
}

/// The name has the version of its format.
fn path(env: &Environment) -> PathBuf {
    env.data_dir().join("purged-1.txt")
}
