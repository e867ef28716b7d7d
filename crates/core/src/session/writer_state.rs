//! What the background writer has done for a session.

use serde::{Deserialize, Serialize};

use crate::{Timestamp, Tokens};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WriterState {
    /// Set when it starts, and cleared by the next compaction.
    pub has_run_in_window: bool,
    pub last: Option<WriterRun>,
    /// Over all its runs.
    pub spent: Spent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WriterRun {
    pub started: Timestamp,
    pub outcome: Outcome,
    /// What the agent or the system said of a failure.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Running,
    Written,
    TimedOut,
    RateLimited,
    Refused,
    Malformed,
    /// The agent's program was not found. The name is released, and is stored.
    MissingClaude,
    /// The reply came after the compaction that it was meant for.
    Late,
    Failed,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    /// All of it, whether or not it came from the cache.
    pub input: Tokens,
    pub cache_read: Tokens,
    pub output: Tokens,
}

impl Spent {
    pub fn plus(self, other: Self) -> Self {
        Self {
            input: self.input.plus(other.input),
            cache_read: self.cache_read.plus(other.cache_read),
            output: self.output.plus(other.output),
        }
    }
}
