//! Builds a past session's record from its transcript alone. Nothing is written.

use std::path::Path;

use anyhow::{Context, Result};
use handoff_base::{Environment, Timestamp, tr_error};

use crate::Session;
use crate::call::ToolCall;
use crate::catch_up::{Base, Scan, StoredRecord};
use crate::event::{Compacted, Event, EventSource, Parent};
use crate::forgotten::Forgotten;
use crate::private::Fingerprints;
use crate::record::Record;
use crate::record::exchange::Exchange;
use crate::seen::Seen;
use crate::trip::Trips;

/// A restore reads back about so much of a sealed record.
const KEPT_BYTES: usize = 1 << 20;

pub struct Replayed {
    /// It has every message. Nothing can be sealed here, so only the latest exchanges have
    /// their replies and calls.
    pub record: Record,
    /// This many blocks of the file had a line that is no JSON.
    pub damaged_blocks: usize,
    /// This says whether its first line follows one that the file does not have.
    pub opens_midway: bool,
    pub has_unfinished_line: bool,
}

/// This is what is left out, beside what the transcript itself shows to be private.
#[derive(Default)]
pub struct Hidden {
    /// Only the hooks saw the secrets that a subagent printed.
    private: Fingerprints,
    pub forgotten: Forgotten,
}

impl Hidden {
    pub fn of(env: &Environment, session: &str) -> Self {
        let recorded = Session::find(env, session).ok().flatten();
        Self {
            private: recorded.map(|recorded| recorded.private()).unwrap_or_default(),
            forgotten: Forgotten::in_transcript_of(env, session),
        }
    }

    pub fn hide(&self, text: &mut String) {
        self.private.hide(text);
        self.forgotten.hide_all(text);
    }

    /// Learns what is private in an event, and hides what is known.
    pub(crate) fn take(&mut self, event: &mut Event, at: Timestamp) {
        self.private.take(event);
        self.forgotten.hide_in_event(event, at);
    }

    pub(crate) fn take_call(&mut self, call: &mut ToolCall) {
        self.private.take_call(call);
    }
}

/// `compacted` gets the record after each compaction, with the id of the summary's line, and
/// `progress` the bytes read so far. A line that states no time gets 0.
pub fn replay(
    source: &dyn EventSource,
    path: &Path,
    hidden: &Hidden,
    compacted: impl FnMut(&Record, &Compacted, Option<&str>),
    progress: impl FnMut(u64),
) -> Result<Replayed> {
    replay_in(None, source, path, hidden, compacted, progress)
}

/// With `env`, a session that began with a trip also has what it inherited.
pub fn replay_in(
    env: Option<&Environment>,
    source: &dyn EventSource,
    path: &Path,
    hidden: &Hidden,
    mut compacted: impl FnMut(&Record, &Compacted, Option<&str>),
    mut progress: impl FnMut(u64),
) -> Result<Replayed> {
    let shown = path.display();
    let length = source
        .extent(path)?
        .with_context(|| tr_error!("there is no transcript {shown}", "对话记录 {shown} 不存在"))?
        .length;
    let base = Base { stored: StoredRecord::new(source.agent()), amendments: Vec::new() };
    let mut stored = base.stored.clone();
    // A compaction is told of once, and only from a record that holds nothing that was rewound.
    let mut told_up_to = None;
    let mut first_parent = Parent::Unknown;
    let mut read_up_to = 0;
    loop {
        let mut scan = Scan::new(source, Seen::default(), 0, &stored.cursors);
        scan.private = hidden.private.clone();
        scan.trips = env.map(Trips::shared);
        let is_first_scan = !scan.is_rereading;
        let mut damaged_blocks = 0;
        let mut emptied = 0;
        let outcome = source.read(path, 0..length, &mut |block| {
            for mut entry in block.entries {
                // This comes first, so that `compacted` gets the summary without those words.
                for event in &mut entry.events {
                    hidden.forgotten.hide_in_event(event, entry.at.unwrap_or_default());
                }
                let compactions_before = stored.record.summaries.len();
                let compaction = entry.events.iter().find_map(|event| match event {
                    Event::Compacted(compaction) => Some((compaction.clone(), entry.id.clone())),
                    _ => None,
                });
                if first_parent == Parent::Unknown {
                    first_parent = entry.parent;
                }
                stored.take(entry, &mut scan);
                let position = Some(scan.seen.count());
                if let Some((mut compaction, line)) = compaction
                    && stored.record.summaries.len() > compactions_before
                    && if is_first_scan { !scan.has_found_rewind } else { position > told_up_to }
                {
                    compaction.texts().for_each(|text| scan.private.hide(text));
                    compacted(&stored.record, &compaction, line.as_deref());
                    told_up_to = position;
                }
            }
            keep_latest_steps(&mut stored.record.conversation.exchanges, &mut emptied);
            scan.unlogged.clear();
            damaged_blocks += usize::from(block.fault.is_some());
            if is_first_scan && let Some(end) = block.end {
                read_up_to = end;
                progress(end);
            }
            true
        });
        outcome.with_context(|| tr_error!("cannot read {shown}", "无法读取 {shown}"))?;
        if !is_first_scan || !scan.has_found_rewind {
            return Ok(Replayed {
                record: stored.record,
                damaged_blocks,
                opens_midway: matches!(first_parent, Parent::Line(_)),
                has_unfinished_line: read_up_to < length,
            });
        }
        stored = base.clone().start_over(&stored, u64::MAX);
    }
}

/// The first `emptied` exchanges have no steps.
fn keep_latest_steps(exchanges: &mut [Exchange], emptied: &mut usize) {
    let mut bytes = 0;
    for (index, exchange) in exchanges.iter_mut().enumerate().skip(*emptied).rev() {
        if bytes > KEPT_BYTES {
            exchange.steps = Vec::new();
            exchange.lacks_steps = true;
            *emptied = (index + 1).max(*emptied);
        } else {
            bytes += exchange.bytes();
        }
    }
}
