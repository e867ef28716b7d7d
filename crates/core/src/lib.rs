//! A record of a coding agent's session, and the text that is restored from it. Nothing here
//! prints.
//!
//! The library serves our own programs only, and may change in any release. Each module uses only
//! those in the groups below it.

pub mod hook;

pub mod board_service;
pub mod rules_service;

pub mod notes_service;

pub mod audit;
pub mod memory_service;
pub mod resume;
pub mod writer;

pub mod cleanup;
pub mod save;

pub mod render;

pub mod guard;
mod kept;

pub mod search;

pub mod host;

pub mod board;
pub mod memory;
pub mod session;

pub mod check;
pub mod outbound;
pub mod shell;

pub mod access;
pub mod config;
mod environment;
pub mod git;
pub mod process;
pub mod project;
pub mod redact;
pub mod store;
pub mod text;
mod tokens;

use environment::LAYERS_FOLDER;
pub use environment::{Environment, Timestamp};
pub use tokens::Tokens;
