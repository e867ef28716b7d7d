//! What past compactions dropped.

use std::path::Path;

use anyhow::Result;

use super::version_1::Record;
use crate::internal::audit::USUALLY_LISTED;
pub use crate::internal::audit::{Audit, Compaction, Counts, Fate, Item, ItemKind as Kind, import};
use crate::text::Language;

/// Also returns the record at the session's end. `advanced` gets the bytes read so far.
#[deprecated(note = "it does not say which agent the session is with")]
pub fn audit(
    path: &Path,
    language: Language,
    advanced: impl FnMut(u64),
) -> Result<(Audit, Record)> {
    let audited = crate::internal::audit::audit(path, language, USUALLY_LISTED, advanced)?;
    Ok((audited.outline(), Record::of(audited.record)))
}
