//! What is done at each of Claude Code's events.

pub use crate::internal::hook::Hook;

pub mod status_line {
    pub use crate::internal::hook::status_line::theirs;
}
