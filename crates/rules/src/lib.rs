//! Finds and keeps the standing rules in the user's words. `Rules` holds each `Rule` of a session.
//!
//! A model says which words are a rule, when it reads a message (`reading`) or writes a summary
//! (`adoption`). Until then, or with no model, a sentence counts if its wording leaves no doubt
//! (`sentence`, `cues`, `scorer` and `remark`), and `lifts` finds the plain words that take one back.
//! `check` is what a program can test of a rule, and `grammar` reads the plainest bans by itself.

mod adoption;
pub mod check;
mod cues;
pub mod grammar;
mod lifts;
pub mod memory_request;
mod quotation;
pub mod reading;
mod remark;
mod rule;
mod rules;
pub mod scorer;
mod sentence;
#[cfg(test)]
mod tests;
pub mod voice;

pub use lifts::{FollowUp, FollowUpEffect};
pub use quotation::Letters;
pub use remark::instructions;
pub use rule::{Quote, Rule};
pub use rules::Rules;
pub use sentence::sentence_ends;

/// This stands in for the number of a message that was typed before the session.
pub const EARLIER_SESSION: u32 = 0;
