//! The background writer.

pub use crate::internal::host::claude::fork::MARK;
pub use crate::internal::writer::{is_running, run, start_if_due};
