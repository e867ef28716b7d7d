//! Builds a record anew, without the lines that were rewound.
//!
//! Nothing is taken out of a record. It goes back to its base, which is empty in most sessions,
//! and the transcript is read again, with the amendments in their places.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use handoff_base::store::{json, problems, versioned};
use handoff_base::{Timestamp, store, text};
use serde::{Deserialize, Serialize};

use super::branches::Branches;
use super::{OpenRecord, StoredRecord, Transcript, seen_path, time_to_reread};
use crate::record::amendment::Amendment;
use crate::seen::Seen;
use crate::{Session, line_file};

#[derive(Clone, Serialize, Deserialize)]
pub struct PlacedAmendment {
    /// This many lines of the transcript came before it.
    pub position: u64,
    pub at: Timestamp,
    pub amendment: Amendment,
}

/// A rereading starts from this.
#[derive(Clone, Default)]
pub struct Base {
    pub stored: StoredRecord,
    /// These were made after the base, the oldest first.
    pub amendments: Vec<PlacedAmendment>,
}

impl OpenRecord<'_> {
    /// Notes that a summary is of the conversation up to the line with this id. The user has then
    /// rewound any later turn, which the transcript shows only when the compaction is over.
    pub fn note_summarised_up_to(&mut self, session: &Session<'_>, id: &str, deadline: Instant) {
        self.reread_if_rewound(session, deadline, |branches, seen| {
            let last = seen.position(text::fingerprint(id));
            last.is_some_and(|last| branches.summarised_up_to(last, seen.count()))
        });
    }

    /// Notes that the user has gone back to the line with this id, or else to the very start. The
    /// transcript shows that only with the next prompt.
    pub fn note_rewound_to(&mut self, session: &Session<'_>, id: Option<&str>, deadline: Instant) {
        self.reread_if_rewound(session, deadline, |branches, seen| {
            let last = id.and_then(|id| seen.position(text::fingerprint(id)));
            let is_known = last.is_some() || id.is_none();
            is_known && branches.rewound_to(last, seen.count())
        });
    }

    fn reread_if_rewound(
        &mut self,
        session: &Session<'_>,
        deadline: Instant,
        rewind: impl FnOnce(&mut Branches, &mut Seen) -> bool,
    ) {
        if !self.is_locked() || self.skimmed.is_some() {
            return;
        }
        let mut seen = Seen::new(seen_path(session), self.stored.cursors.seen);
        if rewind(&mut self.stored.cursors.branches, &mut seen) {
            let transcript = problems::or_log(session.env, self.open_transcript(session)).flatten();
            self.reread(session, transcript.as_ref(), deadline);
        }
    }

    pub(super) fn reread(
        &mut self,
        session: &Session<'_>,
        transcript: Option<&Transcript<'_>>,
        deadline: Instant,
    ) {
        let Some(transcript) = transcript else { return };
        problems::or_log(session.env, self.log_amendments(session));
        if let Some(base) = problems::or_log(session.env, self.base(session)) {
            self.replace(base.start_over(&self.stored, u64::MAX));
            self.read_both(session, Some(transcript), time_to_reread(deadline));
        }
    }

    /// Puts an earlier record in place of this one, to be read on from there.
    pub(super) fn replace(&mut self, mut earlier: StoredRecord) {
        // The transcript lacks them, so they belong after all of it.
        let at_end = |amendment| PlacedAmendment { position: u64::MAX, at: 0, amendment };
        earlier.cursors.owed.extend(self.stored.record.summaries_from_hooks().map(at_end));
        earlier.record.git = self.stored.record.git.take();
        earlier.record.needs_spare = true;
        self.saved_files = self.saved_files.min(earlier.record.sealed.count());
        self.stored = earlier;
        self.skimmed = None;
    }

    /// Makes the record as it is now the start of any rereading.
    pub(super) fn make_base(&mut self, session: &Session<'_>) {
        let cursors = &mut self.stored.cursors;
        cursors.has_base = true;
        cursors.branches.break_off(cursors.seen.count);
        let base = Base { stored: self.stored.clone(), amendments: Vec::new() };
        let is_saved =
            self.is_locked() && problems::or_log(session.env, base.save(&session.folder)).is_some();
        self.unsaved_base = (!is_saved).then_some(base);
    }

    pub(super) fn log_amendments(&mut self, session: &Session<'_>) -> Result<()> {
        let cursors = &self.stored.cursors;
        let position = cursors.seen.count.max(cursors.branches.examined);
        let place = |amendment| PlacedAmendment { position, at: session.env.now, amendment };
        let lines = line_file::encode(self.stored.record.amendments.drain(..).map(place))?;
        line_file::append(&log_path(&session.folder), lines)
    }

    pub(super) fn base(&self, session: &Session<'_>) -> Result<Base> {
        if let Some(unsaved) = &self.unsaved_base {
            return Ok(unsaved.clone());
        }
        let mut stored = StoredRecord::default();
        if self.stored.cursors.has_base {
            let path = base_path(&session.folder);
            stored = versioned::load(session.env, &path)?.with_context(|| {
                format!("rewound work stays in the record, since {} is lost", path.display())
            })?;
        }
        stored.record.conversation.agent.clone_from(&self.stored.record.conversation.agent);
        let log = store::read(&log_path(&session.folder))?.unwrap_or_default();
        // A line that a crash tore is skipped.
        let lines = log.split(|byte| *byte == b'\n');
        Ok(Base { stored, amendments: lines.filter_map(|line| json::decode(line).ok()).collect() })
    }
}

impl Base {
    /// A base is saved for a record that holds more than its transcript can give again.
    pub fn save(&self, folder: &Path) -> Result<()> {
        versioned::save(&base_path(folder), &self.stored)?;
        self.save_amendments(folder)
    }

    pub fn save_amendments(&self, folder: &Path) -> Result<()> {
        if self.amendments.is_empty() {
            return store::remove(&log_path(folder));
        }
        store::replace(&log_path(folder), &line_file::encode(&self.amendments)?)
    }

    /// Returns the record to read on from, with the rewinds of `current` up to the line at `last`.
    pub fn start_over(mut self, current: &StoredRecord, last: u64) -> StoredRecord {
        self.stored.cursors.branches.learn_from(&current.cursors.branches, last);
        let abandoned = self.stored.cursors.branches.abandoned();
        self.amendments.retain(|placed| {
            let followed = placed.position.saturating_sub(1);
            !placed.amendment.is_rewindable() || !abandoned.iter().any(|it| it.contains(&followed))
        });
        self.into_stored()
    }

    /// Returns the record, with the amendments queued to be made again.
    pub fn into_stored(mut self) -> StoredRecord {
        self.stored.cursors.owed = self.amendments.into();
        self.stored
    }
}

fn base_path(folder: &Path) -> PathBuf {
    folder.join("record.base.json")
}

fn log_path(folder: &Path) -> PathBuf {
    folder.join("amendments.jsonl")
}
