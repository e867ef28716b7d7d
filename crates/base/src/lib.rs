//! Holds what every other crate needs: files, locks, processes, git, the project, the settings, text and
//! redaction. It knows nothing of sessions, memories or tasks.

pub mod access;
pub mod cache;
pub mod config;
mod environment;
pub mod git;
pub mod id;
pub mod outbound;
pub mod parallel;
pub mod process;
pub mod project;
pub mod redact;
pub mod running;
pub mod store;
pub mod text;
mod tokens;

pub use environment::{Environment, LAYERS_FOLDER, Timestamp};
pub use tokens::Tokens;
