//! Shell commands: what one did, and what its output says went wrong.

pub mod chain;
pub mod condense;
pub mod diagnosis;
pub mod folder;
pub mod invocation;
pub mod outcome;
pub mod reading;
pub mod script;
pub mod secrets;
pub mod steps;
pub mod writes;
