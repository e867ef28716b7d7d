//! Which sessions the user has purged. Their agents still have them, so they would be read again.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::store::{self, lines};
use crate::{Environment, text};

/// It holds a fingerprint of each id, and nothing else of the session.
#[derive(Default)]
pub struct Purged(HashSet<String>);

impl Purged {
    pub fn load(env: &Environment) -> Result<Self> {
        let marks = store::read_text(&path(env))?.unwrap_or_default();
        Ok(Self(marks.lines().map(|mark| mark.trim().to_owned()).collect()))
    }

    pub fn has(&self, id: &str) -> bool {
        self.0.contains(&mark_of(id))
    }

    pub fn add(env: &Environment, ids: &[&str]) -> Result<()> {
        let known = Self::load(env)?;
        let new = ids.iter().filter(|id| !known.has(id));
        let marks: String = new.map(|id| mark_of(id) + "\n").collect();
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
