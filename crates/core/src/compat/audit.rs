//! What past compactions dropped.

pub use crate::internal::audit::{Audit, Compaction, Counts, Fate, Item, Kind, audit, import};
