//! Keeps a rule's checks in a section of its memory's file, so that they sync with it.
//!
//! The section is JSON, which is indented so that Markdown shows it as code.

use anyhow::Result;

use crate::Memory;
use crate::file::{self, CHECKS, Edit};
use crate::store::Store;

impl Store<'_> {
    pub fn checks_of(&self, memory: &Memory) -> Result<Option<String>> {
        Ok(file::section(&self.file_of(memory)?.1, "checks").filter(|json| !json.is_empty()))
    }

    /// This is no change of the user's, so `undo` still takes back the one before it.
    pub fn set_checks(&mut self, id: &str, json: &str) -> Result<()> {
        let (path, before) = self.file_of(self.find(id)?)?;
        let indented = Vec::from_iter(json.lines().map(|line| format!("    {line}"))).join("\n");
        let mut edit = Edit::of(&before);
        edit.set_section(CHECKS, &indented);
        self.change_beside_undo(&path, &before, &edit.finish(self.env.now))
    }

    /// Ends a rule that its file of instructions no longer states.
    pub fn outdate(&mut self, id: &str, file: &str) -> Result<()> {
        let memory = self.find(id)?;
        let (path, before) = self.file_of(memory)?;
        let mut edit = Edit::of(&before);
        crate::actions::close(&mut edit, memory.kind, Some(file));
        self.change_beside_undo(&path, &before, &edit.finish(self.env.now))
    }
}
