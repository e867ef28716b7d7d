//! Hands work to a later session.
//!
//! `document` is `handoff save`. `saved` finds the documents and sessions that work can go on from,
//! and `resume` is `handoff resume`. `departure` is `handoff to`, and `arrival` is its other end.
//! `brief` is what every new session is told.

pub(crate) mod arrival;
pub(crate) mod brief;
pub mod departure;
pub mod document;
mod resume;
pub mod saved;
pub mod wording;

pub use resume::{OutputLimit, ResumeRequest, Resumed, resume};
