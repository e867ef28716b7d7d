//! What Claude Code sends, writes and accepts. Its quirks stop here.

pub mod front_matter;
pub mod launch;
pub mod own_memory;
mod payload;
pub mod promote;
mod reply;
pub mod settings;
pub mod speech;
pub mod summary;
pub mod tool;
mod tool_output;
pub mod transcript;
pub mod window;

pub use payload::Payload;
pub use reply::{CONTEXT_CAP_UNITS, Reply};
