//! Keeps a session's state, its record and the place of its layers. This crate knows no agent.

pub mod call;
mod catch_up;
pub mod claude_mod;
pub mod compaction;
pub mod describe;
pub mod edits;
pub mod event;
pub mod forgotten;
pub mod gauge;
pub mod glance;
pub mod journal;
pub mod layers;
mod line_file;
pub mod list;
pub mod news;
mod old_markers;
pub mod past_calls;
pub mod private;
pub mod purged;
pub mod queued_commands;
pub mod reader_state;
pub mod record;
pub mod relocation;
pub mod replay;
pub mod secret_values;
mod seen;
mod session;
mod state;
pub mod stops;
pub mod trip;
pub mod worktree;
pub mod writer_state;

pub use catch_up::OpenRecord;
pub use layers::Layers;
pub use session::{Ending, Session, folder_of, is_plain_id};
pub use state::{Handoff, LastImport, Restore, State};
