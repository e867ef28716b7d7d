//! Shell commands: what one did, and what its output says went wrong.

pub(crate) mod chain;
pub(crate) mod condense;
pub mod diagnosis;
pub(crate) mod folder;
pub(crate) mod invocation;
pub(crate) mod outcome;
pub(crate) mod reading;
pub mod script;
pub(crate) mod secrets;
pub mod steps;
pub(crate) mod writes;
