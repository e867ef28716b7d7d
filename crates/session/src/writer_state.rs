//! Records what the background writer has done for a session.

use handoff_base::{Timestamp, Tokens};
use serde::{Deserialize, Serialize};

use crate::record::written::Place;

/// The writer starts in the middle of a turn, and the conversation has the latest calls anyway.
const MAX_CALLS_SINCE: u64 = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WriterState {
    /// This is set when it starts, and cleared by the next compaction.
    pub has_run_in_window: bool,
    /// This says how far the work had got when it wrote its notes in this window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// The context held so much when its latest run started.
    pub started_tokens: Tokens,
    /// The context held so much when the run that wrote those notes started.
    pub noted_tokens: Tokens,
    /// This says whether the latest summary was asked only for what is new since those notes.
    pub stands_in_for_summary: bool,
    pub last: Option<WriterRun>,
    /// This is the sum over all its calls in the session.
    pub spent: Spent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WriterRun {
    pub started: Timestamp,
    pub outcome: WriterOutcome,
    /// This is what the agent or the system said of a failure.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WriterOutcome {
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
    /// This counts all input, whether or not it came from the cache.
    pub input: Tokens,
    pub cache_read: Tokens,
    pub output: Tokens,
}

impl WriterState {
    pub fn begin_run(&mut self, tokens: Tokens, now: Timestamp) {
        self.has_run_in_window = true;
        self.started_tokens = tokens;
        self.last = Some(WriterRun {
            started: now,
            outcome: WriterOutcome::Running,
            detail: String::new(),
        });
    }

    /// Forgets the notes of a context that is gone. A run that is under way then comes too late.
    pub fn start_over(&mut self) {
        self.has_run_in_window = false;
        self.place = None;
    }

    /// Returns whether its notes cover the work up to `now`, so that the summary need not add any.
    pub fn is_up_to_date(&self, now: Place) -> bool {
        self.place.is_some_and(|then| {
            now.messages == then.messages && now.calls.abs_diff(then.calls) <= MAX_CALLS_SINCE
        })
    }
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
