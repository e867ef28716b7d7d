//! A past session's record, built from its transcript alone. Nothing is written.

use std::path::Path;

use anyhow::{Context, Result};

use super::catch_up::{Pass, Tracked};
use super::event::{Compacted, Event, EventSource};
use super::record::Record;
use super::record::exchange::Exchange;
use super::record::notes::TALK_BYTES;
use super::seen::Seen;
use crate::store::lines;

#[non_exhaustive]
pub struct Replayed {
    /// It has every message. Nothing can be sealed here, so it has no calls, and only the
    /// latest replies.
    pub record: Record,
    /// How many blocks of the file had a line that is no JSON.
    pub damaged_blocks: usize,
}

/// `compacted` gets the record after each compaction, and `advanced` the bytes read so far. A line
/// that states no time gets 0.
pub fn replay(
    source: &dyn EventSource,
    path: &Path,
    mut compacted: impl FnMut(&Record, &Compacted),
    mut advanced: impl FnMut(u64),
) -> Result<Replayed> {
    let shown = path.display();
    let (_, length) =
        lines::open(path)?.with_context(|| format!("there is no transcript {shown}"))?;
    let mut tracked = Tracked::<Record>::default();
    source.agent().clone_into(&mut tracked.record.conversation.agent);
    let mut pass = Pass::new(source, Seen::default(), 0);
    let mut damaged_blocks = 0;
    let mut emptied = 0;
    let outcome = source.read(path, 0..length, &mut |block| {
        for entry in block.entries {
            let compactions_before = tracked.record.summaries.len();
            let compaction = entry.events.iter().find_map(|event| match event {
                Event::Compacted(compaction) => Some(compaction.clone()),
                _ => None,
            });
            tracked.take(entry, &mut pass);
            if let Some(compaction) = compaction
                && tracked.record.summaries.len() > compactions_before
            {
                tracked.record.glean(&[]);
                compacted(&tracked.record, &compaction);
            }
        }
        keep_latest_replies(&mut tracked.record.conversation.exchanges, &mut emptied);
        pass.unlogged.clear();
        damaged_blocks += usize::from(block.fault.is_some());
        if let Some(end) = block.end {
            advanced(end);
        }
        true
    });
    outcome.with_context(|| format!("cannot read {shown}"))?;
    Ok(Replayed { record: tracked.record, damaged_blocks })
}

/// Keeps the replies that excerpts may be taken from. The first `emptied` exchanges have no steps.
fn keep_latest_replies(exchanges: &mut [Exchange], emptied: &mut usize) {
    let mut talk = 0;
    for (index, exchange) in exchanges.iter_mut().enumerate().skip(*emptied).rev() {
        if talk > TALK_BYTES {
            exchange.steps = Vec::new();
            *emptied = (index + 1).max(*emptied);
        } else {
            exchange.steps.retain(|step| step.reply().is_some());
            talk += exchange.talk_bytes();
        }
    }
}
