//! Finds and keeps the standing rules in the user's words. `Rules` holds each `Rule` of a session.
//!
//! A sentence becomes a rule in one of two ways. Its wording leaves no doubt (`sentence`, `cues`,
//! `scorer` and `remark`), or a model quotes it (`adoption`). It stays in force until a model
//! retires it by its id or the user drops it. Meanwhile `lifts` finds the later sentences that the
//! guard must heed at once. `check` turns a rule into what the guard can check.

mod adoption;
pub mod check;
mod cues;
mod lifts;
pub mod memory_request;
mod quotation;
mod remark;
mod rule;
mod rules;
pub mod scorer;
mod sentence;
#[cfg(test)]
mod tests;
pub mod voice;

pub use lifts::{FollowUp, FollowUpEffect};
pub use remark::instructions;
pub use rule::{Quote, Rule};
pub use rules::Rules;
pub use sentence::sentence_ends;

/// This stands in for the number of a message that was typed before the session.
pub const EARLIER_SESSION: u32 = 0;
