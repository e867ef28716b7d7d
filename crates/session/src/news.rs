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
}

impl News {
    pub fn add(&mut self, id: &str) {
        self.entries.push(id.to_owned());
    }

    /// Returns the ids and the stretch of the log that are yet to be told. What was logged before
    /// the first call is in the session's brief.
    pub fn take(&mut self, log_end: u64) -> (Vec<String>, Range<u64>) {
        let ids = self.entries.iter().skip(self.told).cloned().collect();
        self.told = self.entries.len();
        let log = self.log.get_or_insert(log_end..log_end);
        (ids, std::mem::replace(&mut log.end, log_end)..log_end)
    }

    pub fn listen_from(&mut self, log_end: u64) {
        self.log.get_or_insert(log_end..log_end);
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
        if let Some(log) = &mut self.log {
            log.start = log.end;
        }
    }
}
