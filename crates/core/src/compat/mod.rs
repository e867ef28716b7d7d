//! The paths of earlier releases, and nothing else.
//!
//! An item whose shape is unchanged is re-exported by name, so that nothing new becomes public by
//! accident. One whose shape has changed is a deprecated wrapper that converts and calls the
//! present code. No logic lives here.

#![allow(deprecated, reason = "the wrappers name each other")]

pub mod audit;
pub mod brief;
pub mod handover;
pub mod hook;
pub mod host;
pub mod memory;
mod open_record;
pub mod search;
pub mod session;
pub mod task;
pub mod tracker;
pub(crate) mod version_1;
mod version_1_notes;
pub mod writer;
