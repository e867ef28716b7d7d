//! Tracks what the user changed by command since the last compaction, and what the model was told.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct News {
    /// These are the ids of rules and notes. The model has been told the first `told` of them.
    entries: Vec<String>,
    told: usize,
    /// The model has been told this range of the log of changed memories.
    log: Option<Range<u64>>,
    /// The brief had room for every memory, and no compaction has taken it away.
    pub has_all_memories: bool,
}

impl News {
    pub fn add(&mut self, id: &str) {
        self.entries.push(id.to_owned());
    }

    /// Returns the ids and the stretch of the log that are yet to be told.
    pub fn take(&mut self, log_end: u64) -> (Vec<String>, Range<u64>) {
        let ids = self.entries.iter().skip(self.told).cloned().collect();
        self.told = self.entries.len();
        let log = self.log.get_or_insert(log_end..log_end);
        (ids, std::mem::replace(&mut log.end, log_end)..log_end)
    }

    pub fn is_listening(&self) -> bool {
        self.log.is_some()
    }

    /// What was logged before `offset` is in the session's brief.
    pub fn listen_from(&mut self, offset: u64, has_all_memories: bool) {
        if !self.is_listening() {
            self.log = Some(offset..offset);
            self.has_all_memories = has_all_memories;
        }
    }

    /// A rewind may have taken away the prompt that had the news.
    pub fn repeat(&mut self) {
        self.told = 0;
        if let Some(log) = &mut self.log {
            log.end = log.start;
        }
    }

    /// A restore has all that was told, and no rewind goes back past it.
    pub fn forget_told(&mut self) {
        self.entries.drain(..self.told.min(self.entries.len()));
        self.told = 0;
        self.has_all_memories = false;
        if let Some(log) = &mut self.log {
            log.start = log.end;
        }
    }
}
