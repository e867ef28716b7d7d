//! The prompts that the model has set up for later. A hook gets them as if the user had typed them.

use std::path::PathBuf;

use anyhow::Result;
use handoff_base::store::lines;
use handoff_base::{store, text};

use crate::Session;

impl Session<'_> {
    /// `prompt` is redacted. Only its hash is kept.
    pub fn note_scheduled(&self, prompt: &str) -> Result<()> {
        if self.is_scheduled(prompt) {
            return Ok(());
        }
        lines::append(&self.scheduled_file(), |_| Ok(line_for(prompt).into_bytes())).map(drop)
    }

    pub fn is_scheduled(&self, prompt: &str) -> bool {
        let known = store::read_text_lossy(&self.scheduled_file()).ok().flatten();
        known.is_some_and(|known| known.contains(&line_for(prompt)))
    }

    fn scheduled_file(&self) -> PathBuf {
        self.folder.join("scheduled")
    }
}

fn line_for(prompt: &str) -> String {
    format!("{:016x}\n", text::fingerprint(prompt.trim()))
}
