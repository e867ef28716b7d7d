//! Reads the `Ban`s of a plainly worded rule, which hold until a model has written its checks.
//!
//! The `vocabulary` makes `tokens` of a rule's words, and those form `clause`s. `groups` makes bans
//! of a clause only if it understands every word, since an unknown word may narrow the rule.
//! `asking` tells whether later words ask for what a ban names. This grammar is not to grow: what it
//! cannot read is left to a model.

mod asking;
mod clause;
mod command;
mod groups;
mod path;
mod reading;
#[cfg(test)]
mod tests;
mod tokens;
mod vocabulary;

use std::path::Path;

pub use command::CommandBan;
pub use path::{Act, PathBan};
pub use reading::{Permissions, may_have_bans, read, read_with_exceptions};
use vocabulary::{OPEN_PR, PUSH, Role};

use crate::check::Check;

#[derive(Clone, Debug, PartialEq)]
pub enum Ban {
    Command(CommandBan),
    Path(PathBan),
}

impl Ban {
    pub fn compile(&self, project: &Path) -> Check {
        match self {
            Self::Command(ban) => ban.compile(),
            Self::Path(ban) => ban.compile(project),
        }
    }

    /// Returns false for a bare "don't commit" or "don't push", which is mostly meant for one step.
    pub(crate) fn is_particular(&self) -> bool {
        match self {
            Self::Command(ban) => {
                !(ban.is_everywhere() && ["git commit", PUSH, OPEN_PR].contains(&&*ban.banned()))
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
}

/// Returns whether `name` is a well-known program.
pub(crate) fn is_tool(name: &str) -> bool {
    vocabulary::role_of(name) == Some(Role::Program)
}
