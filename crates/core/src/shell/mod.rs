//! Shell commands: what one did, and what its output says went wrong.

pub mod diagnosis;
pub mod script;
pub mod steps;
