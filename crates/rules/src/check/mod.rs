//! What a program can check of a rule, and whether a call breaks it. No model is asked.
//!
//! A rule's words become `tokens`, by the `vocabulary`, and those become `clause`s. `ban` makes
//! checks of a clause only if it understands every word of it, since a word that it does not know
//! may narrow the rule. A call becomes an `attempt`, which `command` and `path` compare with a check.

mod asking;
mod attempt;
mod ban;
mod clause;
mod command;
mod invocation;
mod launch;
mod path;
mod reading;
#[cfg(test)]
mod tests;
mod tokens;
mod vocabulary;

pub use attempt::{Attempt, FileChange, Intent, Scene};
pub use command::CommandCheck;
pub use path::{Act, PathCheck};
pub use reading::{Permissions, may_be_in, read, read_beside};
use serde::{Deserialize, Serialize};
use vocabulary::{OPEN_PR, PUSH};

/// One thing that must not be done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Command(CommandCheck),
    Path(PathCheck),
}

impl Check {
    /// A bare "don't commit" or "don't push" is not: it is mostly meant for one step of the work.
    pub fn is_particular(&self) -> bool {
        match self {
            Self::Command(check) => {
                !(check.is_everywhere()
                    && ["git commit", PUSH, OPEN_PR].contains(&&*check.banned()))
            }
            Self::Path(_) => true,
        }
    }

    /// Whatever exceptions each makes.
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

    /// The file or the command by which `attempt` breaks it.
    pub fn breach_in(&self, attempt: &Attempt<'_>) -> Option<String> {
        match self {
            Self::Command(check) => check.breach_in(attempt),
            Self::Path(check) => check.breach_in(attempt),
        }
    }
}
