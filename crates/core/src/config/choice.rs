//! Internal: the settings that take one of a few words, and that only some events ask for.
//!
//! They share the file with `Config`, whose fields are released and so cannot be added to.

use anyhow::{Context, Result};

use super::file;
use crate::Environment;

#[derive(Clone, Copy)]
pub struct Choice {
    pub key: &'static str,
    /// The first is the default.
    words: &'static [&'static str],
}

pub const LAYERS: Choice = Choice { key: "layers", words: &["project", "home"] };
pub const RECALL: Choice = Choice { key: "recall", words: &["on", "off"] };
pub const GUARD: Choice = Choice { key: "guard", words: &["remind", "ask", "off"] };
pub const ALL: [Choice; 3] = [LAYERS, RECALL, GUARD];

impl Choice {
    pub fn named(key: &str) -> Option<Self> {
        ALL.into_iter().find(|choice| choice.key.eq_ignore_ascii_case(key))
    }

    pub fn load(self, env: &Environment) -> Result<&'static str> {
        let Some(stored) = file::stored(env, self.key)? else { return Ok(self.words[0]) };
        self.read(&stored)
            .with_context(|| format!("correct {:?} in {}", self.key, file::path(env).display()))
    }

    pub fn store(self, env: &Environment, given: &str) -> Result<()> {
        file::store(env, self.key, self.read(given)?)
    }

    fn read(self, given: &str) -> Result<&'static str> {
        let given = match super::switch(given) {
            Some(is_on) if self.words.contains(&"off") => {
                ["off", self.words[0]][usize::from(is_on)]
            }
            _ => given,
        };
        let word = self.words.iter().find(|word| word.eq_ignore_ascii_case(given.trim()));
        word.copied()
            .with_context(|| format!("{given:?} is not known; give {}", self.words.join(" or ")))
    }
}
