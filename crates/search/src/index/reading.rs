//! Reads passages, origins and projects from the index.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use handoff_base::cache::Stamp;
use handoff_base::project::Project;
use handoff_base::{Environment, Timestamp};
use rusqlite::{Params, params};
use serde::{Deserialize, Serialize};

use super::Index;
use super::key::{Key, Part};
use crate::passage::{Passage, Role};
use crate::period::Period;

/// An origin is a session, a file or a memory that passages come from.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub id: i64,
    pub kind: Kind,
    /// This is a session's or memory's id, or a file's path.
    pub name: String,
    pub project: i64,
    /// This is the folder that a session worked in, or that of a file's project.
    pub folder: String,
    pub path: PathBuf,
    /// This is a session's Layer 3.
    pub log: PathBuf,
    pub last_at: Timestamp,
    /// This is the stamp of its files, once they have been read whole.
    pub stamp: Option<Stamp>,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Session,
    File,
    Memory,
}

/// This says how far those of a session's files that only grow have been read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub sealed_files: usize,
    pub sealed_stamp: Stamp,
    pub sealed_text: u32,
    pub sealed_summaries: u32,
    pub log_bytes: u64,
    pub log_lines: u32,
    pub calls: u32,
    /// These number the user's latest message, and the latest before a compaction.
    pub latest_message: u32,
    pub compacted_after: Option<u32>,
}

/// This is a project as the index knows it. The entry for what holds in all projects has no name.
pub struct IndexedProject {
    pub id: i64,
    pub name: Option<String>,
    address: Option<String>,
    pub passages: u32,
}

impl IndexedProject {
    pub fn is(&self, project: &Project) -> bool {
        self.name.as_ref().is_some_and(|name| project.is(name, self.address.as_deref()))
    }
}

impl Origin {
    pub fn key(&self, part: Part, position: u32) -> Key {
        Key::new(self.project, self.id, part, position)
    }

    pub fn keys(&self, part: Part) -> Range<Key> {
        self.key(part, 0).all_of(part)
    }

    pub fn is_session(&self) -> bool {
        self.kind == Kind::Session
    }

    /// Returns whether message `number` is the one that the calling session is answering now.
    pub fn is_current_message(&self, env: &Environment, number: u32) -> bool {
        Some(self.name.as_str()) == env.session_id() && number == self.progress.latest_message
    }

    /// Returns false for what has been deleted, and is still to be taken out of the index.
    pub fn exists(&self) -> bool {
        let place = if self.is_session() { self.path.parent() } else { Some(&*self.path) };
        place.is_some_and(Path::exists)
    }
}

impl Index {
    /// Every read from now on sees one state, and takes no lock of its own.
    pub fn begin_reading(&self) -> Result<()> {
        self.run_all("pragma cache_size = -32000; begin")
    }

    /// Returns the last `max` keys in `range` that FTS5's `expression` matches, in order.
    pub fn matching(&self, expression: &str, range: &Range<Key>, max: u32) -> Result<Vec<Key>> {
        let mut keys = self.rows(
            "select rowid from tokens where tokens match ? and rowid >= ? and rowid < ? \
             order by rowid desc limit ?",
            params![expression, range.start.0, range.end.0, max],
            |row| row.get(0).map(Key),
        )?;
        keys.reverse();
        Ok(keys)
    }

    pub fn passages(&self, range: Range<Key>) -> Result<Vec<(Key, Passage)>> {
        self.passages_where("true", range)
    }

    /// `sql` is a condition. It is not escaped, so it must be our own.
    pub fn passages_where(&self, sql: &str, range: Range<Key>) -> Result<Vec<(Key, Passage)>> {
        let query = format!(
            "select key, role, label, number, at, is_continued, text from passages \
             where key >= ? and key < ? and {sql} order by key"
        );
        self.rows(&query, [range.start.0, range.end.0], |row| {
            let role = Role::ALL.get(usize::from(row.get::<_, u8>(1)?));
            let passage = Passage {
                role: role.copied().unwrap_or(Role::Call),
                label: row.get(2)?,
                number: row.get(3)?,
                at: row.get(4)?,
                is_continued: row.get(5)?,
                text: row.get(6)?,
            };
            Ok((Key(row.get(0)?), passage))
        })
    }

    pub fn projects(&self) -> Result<Vec<IndexedProject>> {
        self.rows("select id, name, address, passages from projects", [], |row| {
            Ok(IndexedProject {
                id: row.get(0)?,
                name: row.get(1)?,
                address: row.get(2)?,
                passages: row.get(3)?,
            })
        })
    }

    /// Returns those whose passages hold in `project`.
    pub fn projects_at(&self, project: &Project) -> Result<Vec<IndexedProject>> {
        let mut projects = self.projects()?;
        projects.retain(|known| known.passages > 0 && (known.id == 0 || known.is(project)));
        Ok(projects)
    }

    pub fn origin_of(&self, key: Key) -> Result<Option<Origin>> {
        Ok(self.origins("id = ?", [key.origin()])?.pop())
    }

    pub fn origin_named(&self, name: &str) -> Result<Option<Origin>> {
        Ok(self.origins("name = ?", [name])?.pop())
    }

    pub fn origin_with_hash(&self, path_hash: &str) -> Result<Option<Origin>> {
        Ok(self.origins("mark = ?1 or log_mark = ?1", [path_hash])?.pop())
    }

    /// Returns those that may have a passage of that time. Only the first passage is looked at.
    pub fn origins_during(&self, period: Period) -> Result<Vec<Origin>> {
        let mut origins = self.origins("last_at >= ?", [period.start])?;
        origins.retain(|origin| {
            let first = origin.key(Part::Text, 0);
            let begins_later = |(_, passage): &(Key, Passage)| passage.at >= period.end;
            origin.last_at < period.end
                || !self.passages(first..first.plus(1)).is_ok_and(|it| it.iter().any(begins_later))
        });
        Ok(origins)
    }

    pub(super) fn origins_of_kind(&self, kind: Kind) -> Result<Vec<Origin>> {
        self.origins("kind = ?", [kind as u8])
    }

    /// Returns the paths that sessions have in one column, each of them once.
    pub(super) fn session_paths(&self, column: &str) -> Result<Vec<PathBuf>> {
        let query = format!("select distinct {column} from origins where kind = ?");
        self.rows(&query, [Kind::Session as u8], |row| row.get::<_, String>(0).map(PathBuf::from))
    }

    fn origins(&self, condition: &str, values: impl Params) -> Result<Vec<Origin>> {
        let query = format!(
            "select id, kind, name, project, folder, path, log, last_at, stamp, progress \
             from origins where {condition}"
        );
        self.rows(&query, values, |row| {
            let kind =
                [Kind::Session, Kind::File, Kind::Memory].get(usize::from(row.get::<_, u8>(1)?));
            Ok(Origin {
                id: row.get(0)?,
                kind: kind.copied().unwrap_or_default(),
                name: row.get(2)?,
                project: row.get(3)?,
                folder: row.get(4)?,
                path: row.get::<_, String>(5)?.into(),
                log: row.get::<_, String>(6)?.into(),
                last_at: row.get(7)?,
                stamp: row.get(8)?,
                progress: serde_json::from_str(&row.get::<_, String>(9)?).unwrap_or_default(),
            })
        })
    }
}
