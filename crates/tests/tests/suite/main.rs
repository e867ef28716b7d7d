//! One binary for all tests of the staged plugin. Those in `real_host` run Claude Code itself.

mod audit;
mod branches;
mod cache;
mod chinese;
mod codex;
mod commands;
mod conversation;
mod docs;
mod expiry;
mod faults;
mod first_start;
mod gauge;
mod guard;
mod handoffs;
mod histories;
mod layers;
mod mcp;
mod memory;
mod moving_layers;
mod notes;
mod opting_out;
mod outbound;
mod packers;
mod privacy;
mod projects;
mod purging;
mod read_agents;
#[cfg(target_os = "linux")]
mod real_host;
mod record;
mod report;
mod restore;
mod restored_rules;
mod resume;
mod search;
mod secrets;
mod speakers;
#[cfg(target_os = "linux")]
mod spellings;
mod staging;
mod stored_formats;
mod tasks;
mod teammates;
#[cfg(target_os = "linux")]
mod terminal;
mod trips;
mod why;
mod work;
