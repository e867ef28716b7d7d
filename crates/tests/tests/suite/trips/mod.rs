//! Codex as a host, and work that moves between agents.

#[cfg(target_os = "linux")]
mod asking_codex;
#[cfg(unix)]
mod departure;
mod formats;
#[cfg(target_os = "linux")]
mod real_codex;
#[cfg(target_os = "linux")]
mod round_trip;
#[cfg(target_os = "linux")]
mod rules_codex;
mod setup;
