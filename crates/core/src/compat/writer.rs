//! The background writer.

pub use crate::internal::writer::{MARK, is_running, run, start_if_due};
