//! Codex as a host, and work that moves between agents.

mod formats;
#[cfg(target_os = "linux")]
mod real_codex;
mod setup;
