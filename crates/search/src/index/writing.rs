//! Writes to the index. The caller holds a transaction.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use handoff_base::cache::cues::Cue;
use handoff_base::project::Project;
use handoff_base::text::file_names;
use handoff_base::tr_error;
use rusqlite::params;

use super::key::{Key, MAX_ORIGINS, MAX_POSITIONS, MAX_PROJECTS, Part};
use super::{Index, Origin};
use crate::analysis;
use crate::failure::Failure;
use crate::hit::path_hash;
use crate::passage::{Passage, Role};

impl Index {
    /// Adds the project if it is new. `None` stands for all projects.
    pub(super) fn project_id(&self, project: Option<&Project>) -> Result<i64> {
        project.map_or(Ok(0), |it| self.id_of_address(&it.name, it.address().as_deref()))
    }

    pub(super) fn id_of_address(&self, name: &str, address: Option<&str>) -> Result<i64> {
        let query = "select id from projects where name = ? and address is ?";
        if let Some(id) = self.rows(query, params![name, address], |row| row.get(0))?.pop() {
            return Ok(id);
        }
        self.run("insert into projects (name, address) values (?, ?)", params![name, address])?;
        self.new_id(MAX_PROJECTS, "projects")
    }

    /// An origin that has no id yet is given one.
    pub(super) fn save_origin(&self, origin: &mut Origin) -> Result<()> {
        let Origin { kind, name, project, folder, path, log, last_at, stamp, .. } = &*origin;
        // A statement that may have to be undone in part would make FTS5 write out a small piece
        // each time.
        self.run("delete from origins where id = ?", [origin.id])?;
        self.run(
            "insert or fail into origins values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                Some(origin.id).filter(|id| *id > 0),
                *kind as u8,
                name,
                project,
                folder,
                path.to_string_lossy(),
                log.to_string_lossy(),
                path_hash(path),
                path_hash(log),
                last_at,
                stamp,
                serde_json::to_string(&origin.progress)?,
            ],
        )?;
        origin.id = self.new_id(MAX_ORIGINS, "sessions and files")?;
        Ok(())
    }

    /// `keys` must all be of one project.
    pub(super) fn delete(&self, keys: &[Key]) -> Result<()> {
        for key in keys {
            self.run("delete from tokens where rowid = ?", [key.0])?;
            self.run("delete from passages where key = ?", [key.0])?;
        }
        keys.first().map_or(Ok(()), |key| self.add_to_count(key.project(), -(keys.len() as i64)))
    }

    fn add_to_count(&self, project: i64, growth: i64) -> Result<()> {
        let query = "update projects set passages = passages + ? where id = ?";
        if growth != 0 {
            self.run(query, [growth, project])?;
        }
        Ok(())
    }

    /// Puts `passages` at `start`, and removes whatever followed them.
    pub(super) fn write_to_end(&self, start: Key, passages: &[Passage]) -> Result<()> {
        self.write_over(start..start.all_of(start.part()).end, passages)
    }

    pub(super) fn write_passages(&self, start: Key, passages: &[Passage]) -> Result<()> {
        let count = passages.len().min((MAX_POSITIONS - start.position()) as usize);
        self.write_over(start..start.plus(count as i64), passages)
    }

    /// Touches only the passages that differ.
    fn write_over(&self, range: Range<Key>, passages: &[Passage]) -> Result<()> {
        let mut old = BTreeMap::from_iter(self.passages(range.clone())?);
        let new = BTreeMap::from_iter((range.start.0..range.end.0).map(Key).zip(passages));
        let mut outdated = Vec::new();
        old.retain(|key, old| {
            let has_same_text =
                new.get(key).is_some_and(|new| new.text == old.text && new.role == old.role);
            if !has_same_text {
                outdated.push(*key);
            }
            has_same_text
        });
        self.delete(&outdated)?;
        for (key, passage) in new.iter().filter(|(key, new)| old.get(key) != Some(new)) {
            let Passage { role, label, number, at, is_continued, text } = passage;
            self.run(
                "insert or replace into passages values (?, ?, ?, ?, ?, ?, ?)",
                params![key.0, *role as u8, label, number, at, is_continued, text],
            )?;
            if !old.contains_key(key) {
                self.add_tokens(*key, passage)?;
            }
        }
        self.add_to_count(range.start.project(), (new.len() - old.len()) as i64)
    }

    fn add_tokens(&self, key: Key, passage: &Passage) -> Result<()> {
        let mut tokens = analysis::stored_tokens(&passage.text);
        if matches!(passage.role, Role::Note | Role::Fix) {
            analysis::push_stored(&mut tokens, Passage::REMINDER_TOKEN);
            let mut cues = Vec::new();
            if key.part() == Part::Notes {
                cues.extend(file_names::cues(&passage.text));
            }
            if passage.role == Role::Fix {
                tokens.push(' ');
                analysis::push_stored(&mut tokens, &passage.label);
                cues.push(Cue::of(&passage.label));
            } else if passage.may_quote_an_error() {
                cues.extend(Failure::cues_in(&passage.text));
            }
            self.add_cues(&cues)?;
        }
        self.run("insert into tokens (rowid, list) values (?, ?)", params![key.0, tokens]).map(drop)
    }

    fn new_id(&self, max: i64, things: &str) -> Result<i64> {
        let id = self.last_inserted_id()?;
        ensure!(
            id < max,
            tr_error!(
                "the index holds at most {max} {things}; purge some",
                "索引已达到 {max} 项的上限；请用 `handoff purge` 清除一些"
            )
        );
        Ok(id)
    }
}
