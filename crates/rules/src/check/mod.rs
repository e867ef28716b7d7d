//! Turns a rule into `Check`s, and tells whether a call breaks one. No model is asked.
//!
//! The `vocabulary` makes `tokens` of a rule's words, and those form `clause`s. `ban` makes checks
//! of a clause only if it understands every word, since an unknown word may narrow the rule. A call
//! becomes an `Attempt`, which `command` and `path` compare with a check. The commands in it are
//! read by `handoff_shell`.

mod asking;
mod attempt;
mod ban;
mod clause;
mod command;
mod path;
mod pattern;
mod reading;
#[cfg(test)]
mod tests;
mod tokens;
mod vocabulary;

pub use attempt::{Attempt, CallLocation, FileChange, Intent};
pub use command::CommandCheck;
pub use path::{Act, PathCheck};
pub use reading::{Permissions, may_have_checks, read, read_with_exceptions};
use serde::{Deserialize, Serialize};
use vocabulary::{OPEN_PR, PUSH};

/// A check describes one thing that must not be done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Command(CommandCheck),
    Path(PathCheck),
}

impl Check {
    /// Returns false for a bare "don't commit" or "don't push", which is mostly meant for one step.
    pub(crate) fn is_particular(&self) -> bool {
        match self {
            Self::Command(check) => {
                !(check.is_everywhere()
                    && ["git commit", PUSH, OPEN_PR].contains(&&*check.banned()))
            }
            Self::Path(_) => true,
        }
    }

    /// Returns whether both ban the same thing, whatever exceptions each makes.
    pub fn bans_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Command(one), Self::Command(other)) => {
                one.banned == other.banned && one.branches == other.branches
            }
            (Self::Path(one), Self::Path(other)) => {
                one.pattern.trim_end_matches('/') == other.pattern.trim_end_matches('/')
                    && one.acts.iter().any(|act| other.acts.contains(act))
            }
            _ => false,
        }
    }

    /// Returns the file or the command by which `attempt` breaks the check.
    pub fn breach_in(&self, attempt: &Attempt<'_>) -> Option<String> {
        match self {
            Self::Command(check) => check.breach_in(attempt),
            Self::Path(check) => check.breach_in(attempt),
        }
    }
}
