//! The record of a Claude Code session, and the text that is restored from it. Nothing here prints.

pub mod audit;
pub mod brief;
pub mod config;
mod environment;
pub mod git;
pub mod handover;
pub mod hook;
pub mod host;
pub mod memory;
pub mod process;
pub mod project;
pub mod redact;
pub mod search;
pub mod session;
pub mod store;
pub mod task;
pub mod text;
mod tokens;
pub mod tracker;
pub mod writer;

pub use environment::{Environment, Timestamp};
pub use tokens::Tokens;
