//! Handing work to a later session: documents, the choice of what to resume, and the brief at a start.

pub mod document;
mod drift;
mod foreign;
pub mod recovery;
pub mod resumption;
pub mod saved;
pub mod start;
