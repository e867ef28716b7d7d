//! Searches the memories, and an index of every session and document, with one query.
//!
//! `find` answers a `Request` with `Hit`s, and `show` opens one of them. `recall` looks in the same
//! `index` at each prompt, without being asked. `wording` words the hits of both.

mod analysis;
mod files;
mod find;
mod hit;
pub mod index;
mod memories;
mod passage;
mod passages;
pub mod query;
mod ranking;
pub mod recall;
mod show;
mod term;
#[cfg(test)]
mod tests;
mod timeline;
mod visibility;
mod wanted;
pub mod wording;

pub use find::{Findings, Request, catch_up, find};
pub use hit::{Hit, Source};
pub use show::{show, show_unstored};
