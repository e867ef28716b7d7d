//! Building a record anew from a transcript that tells the whole session again.
//!
//! Such a transcript leaves out what was rewound, and nothing marks the place. So its lines are
//! compared with those that were read before. What the hooks logged and a model noted of the lines
//! that are gone must go with them.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{OpenRecord, Transcript, seen_path};
use crate::internal::session::Session;
use crate::internal::session::seen::Seen;
use crate::{Timestamp, text};

/// A retelling that has not been read to its end.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Retelling {
    /// The position of its first line that was not read before, until that is reached.
    pub departure: Option<u64>,
    /// How many of the latest entries of Layer 3 the earlier transcript never showed, counted up to
    /// `journal_offset`. Only those can be of a line after the departure.
    pub unconfirmed: usize,
    pub journal_offset: u64,
    /// The time of its latest line. An earlier entry of Layer 3 that it lacks was rewound.
    pub latest: Timestamp,
}

impl OpenRecord {
    /// Goes back to the base, so that the next pass reads all of `transcript`. If that cannot be
    /// read, the record stays as it is.
    pub(super) fn begin_retelling(
        &mut self,
        session: &Session<'_>,
        transcript: &Transcript<'_>,
    ) -> Result<()> {
        self.log_amendments(session)?;
        let mut base = self.base(session)?;
        let cursors = &self.tracked.cursors;
        let mut seen = Seen::new(seen_path(session), cursors.seen);
        let in_base = base.tracked.cursors.seen.count();
        let (mut known, mut departure, mut latest) = (in_base, None, 0);
        let outcome =
            self.source.read(transcript.path, 0..transcript.extent.length, &mut |block| {
                for entry in block.entries {
                    latest = entry.at.unwrap_or(0).max(latest);
                    match entry.id.map(|id| seen.position(text::fingerprint(id))) {
                        Some(Some(position)) => known += u64::from(position >= in_base),
                        Some(None) => _ = departure.get_or_insert(known),
                        None => {}
                    }
                }
                true
            });
        outcome.with_context(|| format!("cannot read {}", transcript.path.display()))?;
        let departure = departure.unwrap_or(known);
        if known < cursors.seen.count() {
            base.amendments
                .retain(|it| it.position <= departure || !it.amendment.is_of_its_branch());
            if self.is_locked() {
                base.save_amendments(&session.folder)?;
            }
        }
        let mut tracked = base.tracked;
        tracked.cursors.owed = base.amendments.into();
        tracked.cursors.branches.break_off(in_base);
        tracked.cursors.branches.examined = departure;
        (tracked.cursors.transcript_offset, tracked.cursors.transcript_mark) = (0, None);
        tracked.cursors.retelling = Some(Retelling {
            departure: Some(departure),
            unconfirmed: cursors.unconfirmed(),
            journal_offset: cursors.journal_offset,
            latest,
        });
        self.replace(tracked);
        Ok(())
    }
}
