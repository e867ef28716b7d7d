//! Building a record anew, without the lines that were rewound.
//!
//! Nothing is taken out of a record. It goes back to its base, which is empty in most sessions,
//! and the transcript is read again, with the amendments in their places.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use handoff_base::store::{json, lines, problems, versioned};
use handoff_base::{Timestamp, store, text};
use serde::{Deserialize, Serialize};

use super::{OpenRecord, Tracked, Transcript, seen_path};
use crate::Session;
use crate::record::amendment::Amendment;
use crate::seen::Seen;

/// A rereading gets at least so long, however late the rewind is found.
const REREADING_TIME: Duration = Duration::from_secs(1);

/// An amendment, with when it was made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Placed {
    /// How many lines of the transcript came before it.
    pub position: u64,
    pub at: Timestamp,
    pub amendment: Amendment,
}

/// What a rereading starts from.
#[derive(Clone, Default)]
pub struct Base {
    pub tracked: Tracked,
    /// Those that were made after it, the oldest first.
    pub amendments: Vec<Placed>,
}

impl OpenRecord<'_> {
    /// Notes that a summary is of the conversation up to the line with this id. The user has then
    /// rewound any later turn, which the transcript shows only when the compaction is over.
    pub fn note_summarised_up_to(&mut self, session: &Session<'_>, id: &str, deadline: Instant) {
        let mut seen = Seen::new(seen_path(session), self.tracked.cursors.seen);
        let position = seen
            .position(text::fingerprint(id))
            .filter(|_| self.is_locked() && self.skimmed.is_none());
        let branches = &mut self.tracked.cursors.branches;
        if position.is_some_and(|last| branches.summarised_up_to(last, seen.count())) {
            let transcript = problems::or_log(session.env, self.open_transcript(session)).flatten();
            self.reread(session, transcript.as_ref(), deadline);
        }
    }

    /// Builds the record anew, without what has been rewound.
    pub(super) fn reread(
        &mut self,
        session: &Session<'_>,
        transcript: Option<&Transcript<'_>>,
        deadline: Instant,
    ) {
        let Some(transcript) = transcript else { return };
        problems::or_log(session.env, self.log_amendments(session));
        let base = self.base(session);
        if let Some(base) = problems::or_log(session.env, base) {
            self.replace(base.start_over(&self.tracked, u64::MAX));
            self.read_both(session, Some(transcript), time_to_reread(deadline));
        }
    }

    /// Puts an earlier record in place of this one, to be read on from there.
    pub(super) fn replace(&mut self, mut earlier: Tracked) {
        // The transcript lacks them, so they belong after all of it.
        let position = u64::MAX;
        let summaries = self.tracked.record.summaries_from_hooks();
        earlier.cursors.owed.extend(summaries.map(|amendment| Placed {
            position,
            at: 0,
            amendment,
        }));
        earlier.record.git = self.tracked.record.git.take();
        earlier.record.needs_spare = true;
        self.saved_files = self.saved_files.min(earlier.record.sealed.count());
        self.tracked = earlier;
        self.skimmed = None;
    }

    /// Makes the record as it is now the start of any rereading.
    pub(super) fn make_base(&mut self, session: &Session<'_>) {
        let cursors = &mut self.tracked.cursors;
        cursors.has_base = true;
        cursors.branches.break_off(cursors.seen.count());
        let base = Base { tracked: self.tracked.clone(), amendments: Vec::new() };
        let is_saved =
            self.is_locked() && problems::or_log(session.env, base.save(&session.folder)).is_some();
        self.unsaved_base = (!is_saved).then_some(base);
    }

    pub(super) fn log_amendments(&mut self, session: &Session<'_>) -> Result<()> {
        let cursors = &self.tracked.cursors;
        let position = cursors.seen.count().max(cursors.branches.examined);
        let place = |amendment| Placed { position, at: session.env.now, amendment };
        let placed: Vec<Placed> = self.tracked.record.amendments.drain(..).map(place).collect();
        append(&session.folder, &placed)
    }

    pub(super) fn base(&self, session: &Session<'_>) -> Result<Base> {
        self.unsaved_base.clone().map_or_else(|| Base::load(session, &self.tracked), Ok)
    }
}

impl Base {
    fn load(session: &Session<'_>, current: &Tracked) -> Result<Self> {
        let path = base_path(&session.folder);
        let mut tracked = match current.cursors.has_base {
            true => versioned::load(session.env, &path)?.with_context(|| {
                format!("rewound work stays in the record, since {} is lost", path.display())
            })?,
            false => Tracked::default(),
        };
        tracked.record.conversation.agent.clone_from(&current.record.conversation.agent);
        let log = store::read(&log_path(&session.folder))?.unwrap_or_default();
        // A line that a crash tore is passed over.
        let lines = log.split(|byte| *byte == b'\n');
        Ok(Self { tracked, amendments: lines.filter_map(|line| json::decode(line).ok()).collect() })
    }

    /// For a record that holds more than its transcript can give again.
    pub fn save(&self, folder: &Path) -> Result<()> {
        versioned::save(&base_path(folder), &self.tracked)?;
        self.save_amendments(folder)
    }

    pub fn save_amendments(&self, folder: &Path) -> Result<()> {
        match self.amendments.is_empty() {
            true => store::remove(&log_path(folder)),
            false => store::replace(&log_path(folder), &as_lines(&self.amendments)?),
        }
    }

    /// Ready to be read again, knowing the rewinds that `current` has up to the line at `last`.
    pub fn start_over(self, current: &Tracked, last: u64) -> Tracked {
        let Self { mut tracked, amendments } = self;
        tracked.cursors.branches.learn_from(&current.cursors.branches, last);
        let abandoned = tracked.cursors.branches.abandoned();
        let is_abandoned = |placed: &Placed| {
            let followed = placed.position.saturating_sub(1);
            placed.amendment.is_of_its_branch() && abandoned.iter().any(|it| it.contains(&followed))
        };
        tracked.cursors.owed = amendments.into_iter().filter(|it| !is_abandoned(it)).collect();
        tracked
    }
}

pub(super) fn time_to_reread(deadline: Instant) -> Instant {
    deadline.max(Instant::now() + REREADING_TIME)
}

fn append(folder: &Path, amendments: &[Placed]) -> Result<()> {
    if amendments.is_empty() {
        return Ok(());
    }
    lines::append(&log_path(folder), |_| as_lines(amendments)).map(drop)
}

fn as_lines(amendments: &[Placed]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for placed in amendments {
        serde_json::to_writer(&mut bytes, placed)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

fn base_path(folder: &Path) -> PathBuf {
    folder.join("record.base.json")
}

fn log_path(folder: &Path) -> PathBuf {
    folder.join("amendments.jsonl")
}
