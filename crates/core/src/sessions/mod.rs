//! The sessions that we know: listing them, reading one, and updating one.

pub mod history;
pub mod listing;
pub mod save;
pub mod wording;
