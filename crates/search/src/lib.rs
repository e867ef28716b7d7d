//! Searches the memories, and an index of every session and document, with one query.
//!
//! `find` answers a `Request` with `Hit`s, and `show` opens one of them. `recall` looks in the same
//! `index` at each prompt, and `reminders` at an edit or an error. `wording` words the hits of all.

mod analysis;
mod failure;
mod files;
mod find;
mod hit;
pub mod index;
mod memories;
mod passage;
mod passages;
pub mod period;
pub mod query;
mod ranking;
pub mod recall;
pub mod reminders;
mod show;
mod term;
#[cfg(test)]
mod tests;
mod timeline;
mod visibility;
mod wanted;
mod window;
pub mod wording;

pub use find::{Findings, Request, catch_up, find};
pub use hit::{Event, Hit, Source, check_files};
pub use show::{session_with_hash, show, show_unstored};
pub use term::has_words;
