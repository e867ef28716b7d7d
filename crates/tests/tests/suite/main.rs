//! One binary for all tests of the staged plugin. Those in `real_host` run Claude Code itself.

mod bad_input;
mod commands;
mod gauge;
mod handoffs;
mod layers;
mod memory;
mod privacy;
mod races;
#[cfg(target_os = "linux")]
mod real_host;
mod restore;
mod resume;
mod speakers;
mod stored_formats;
mod tasks;
