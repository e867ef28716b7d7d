//! Holds the whole flows that the hooks and the command share, each with its own wording. Nothing here
//! prints.
//!
//! Our libraries serve our own programs only, and may change in any release.

pub mod audit;
pub mod claude_mod;
pub mod cleanup;
pub mod compaction;
pub mod compose;
pub mod first_start;
pub mod guard;
pub mod handover;
pub mod hook;
pub mod memories;
pub mod model;
pub mod notes;
mod reminders;
pub mod rules;
mod search_hooks;
pub mod sessions;
pub mod status_line;
pub mod tasks;
pub mod why;
pub mod writer;
