//! A record of a coding agent's session, and the text that is restored from it. Nothing here
//! prints.
//!
//! Every path that these docs show is released, and keeps working. The modules under `internal`
//! are for our own programs, and may change in any release.

mod compat;
pub mod config;
mod environment;
pub mod git;
pub mod process;
pub mod project;
pub mod redact;
pub mod store;
pub mod text;
mod tokens;

/// Each uses only those in the groups below it. They are not at the crate's root, because `compat`
/// keeps names such as `session` there with the meaning that they had when they were released.
#[path = ""]
mod layered {
    pub mod hook;

    pub mod board_service;
    pub mod rules_service;

    pub mod notes_service;

    pub mod audit;
    pub mod memory_service;
    pub mod resume;
    pub mod writer;

    pub mod save;

    pub mod render;

    pub mod guard;
    pub(crate) mod kept;

    pub mod search;

    pub mod host;

    pub mod board;
    pub mod memory;
    pub mod session;

    pub mod check;
    pub mod outbound;
    pub mod shell;
}

/// Internal: for our own programs only.
#[doc(hidden)]
pub mod internal {
    pub use crate::layered::*;
}

pub use compat::*;
pub use environment::{Environment, Timestamp};
pub use tokens::Tokens;
