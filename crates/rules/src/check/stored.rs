//! `StoredChecks` is what is kept with a rule: a model's checks, and which checks are turned off.

use std::collections::BTreeMap;

use handoff_base::text;
use serde::{Deserialize, Serialize};

use super::{Check, MAX_CHECKS};

/// A check that has been overridden this often is turned off.
pub const MAX_OVERRIDES: u8 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredChecks {
    /// This is a hash of the words that they are for, so that an edit of the rule outdates them.
    #[serde(rename = "for")]
    words: String,
    /// The rule holds while this file of instructions states it. The path starts in the project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// A model has answered, so none is asked again.
    #[serde(rename = "asked", skip_serializing_if = "std::ops::Not::not")]
    pub was_asked: bool,
    /// These take the place of the grammar's checks. They are `None` if no model's were accepted.
    #[serde(rename = "checks", skip_serializing_if = "Option::is_none")]
    pub written: Option<Vec<WrittenCheck>>,
    /// This counts the overrides of each check, by its key.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    overrides: BTreeMap<String, u8>,
    /// The checks with these keys are turned off.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    off: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrittenCheck {
    /// This is the model's line on what the check stops.
    pub says: String,
    pub check: Check,
}

impl StoredChecks {
    pub fn new(words: &str) -> Self {
        Self { words: hash_of(words), ..Self::default() }
    }

    /// Reads them as they stand in a memory's file, where a person may have changed them.
    pub fn parse(json: &str) -> Result<Self, String> {
        let stored: Self = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let written = stored.written.as_deref().unwrap_or_default();
        if written.len() > MAX_CHECKS {
            return Err(format!("a rule has at most {MAX_CHECKS} checks"));
        }
        written.iter().try_for_each(|written| written.check.validate())?;
        Ok(stored)
    }

    pub fn are_for(&self, words: &str) -> bool {
        self.words == hash_of(words)
    }

    pub fn are_for_same_words(&self, other: &Self) -> bool {
        self.words == other.words
    }

    /// Returns the same checks for the words as another store has them.
    pub fn moved_to(self, words: &str) -> Self {
        Self { words: hash_of(words), ..self }
    }

    pub fn has_content(&self) -> bool {
        self.was_asked || self.has_any_off() || !self.overrides.is_empty()
    }

    pub fn has_any_off(&self) -> bool {
        !self.off.is_empty()
    }

    pub fn is_off(&self, check: &Check) -> bool {
        self.has_any_off() && self.off.contains(&check.key())
    }

    /// Either way, the count of overrides starts again.
    pub fn turn(&mut self, check: &Check, is_on: bool) {
        let key = check.key();
        self.overrides.remove(&key);
        self.off.retain(|off| *off != key);
        if !is_on {
            self.off.push(key);
        }
    }

    /// Counts an override, and returns whether that has turned the check off.
    pub fn note_override(&mut self, check: &Check) -> bool {
        let count = self.overrides.entry(check.key()).or_default();
        *count = count.saturating_add(1);
        let is_enough = *count >= MAX_OVERRIDES;
        if is_enough {
            self.turn(check, false);
        }
        is_enough
    }
}

fn hash_of(words: &str) -> String {
    format!("{:016x}", text::fingerprint(text::one_line(words)))
}
