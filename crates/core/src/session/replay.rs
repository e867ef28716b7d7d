//! A past session's record, built from its transcript alone. Nothing is written.

use std::path::Path;

use anyhow::{Context, Result};

use super::catch_up::{Pass, Stored};
use super::record::Record;
use crate::internal::host::claude::transcript;
use crate::store::lines;

/// `compacted` gets the record each time that it has taken in a summary, and `advanced` the bytes read so far.
/// Also returns how many stretches of the file had a line that is no JSON. A missing time is 0.
pub fn replay(
    path: &Path,
    mut compacted: impl FnMut(&Record),
    mut advanced: impl FnMut(u64),
) -> Result<(Record, usize)> {
    let (_, length) =
        lines::open(path)?.with_context(|| format!("there is no transcript {}", path.display()))?;
    let (mut stored, mut pass, mut faults) = (Stored::default(), Pass::default(), 0);
    let outcome = transcript::read(path, 0..length, |block| {
        for entry in block.entries {
            let count = stored.record.summaries.len();
            stored.take(entry, &mut pass, 0);
            if stored.record.summaries.len() > count {
                compacted(&stored.record);
            }
        }
        pass.unlogged.clear();
        faults += usize::from(block.fault.is_some());
        block.end.into_iter().for_each(&mut advanced);
        true
    });
    outcome
        .map(|()| (stored.record, faults))
        .with_context(|| format!("cannot read {}", path.display()))
}
