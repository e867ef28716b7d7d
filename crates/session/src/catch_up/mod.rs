//! Bringing the record up to date from its two sources.
//!
//! The transcript is the authority on what happened and in which order, but it lags the hooks. So
//! what only Layer 3 has seen is held aside, and laid over the record whenever that is read.

mod current;
pub(crate) mod file;

mod branches;
mod fork;
#[cfg(test)]
mod format_tests;
mod rebuild;
mod retelling;
mod tracked;
mod version_1;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use handoff_base::config::pauses;
use handoff_base::store::{Lock, lines, problems};
use handoff_base::{Timestamp, text};

use self::current::LateReply;
use self::file::Origin;
pub(super) use self::rebuild::Base;
use self::tracked::Cursors;
pub(super) use self::tracked::{Pass, Tracked};
use crate::event::{EventSource, Extent};
use crate::forgotten::Forgotten;
use crate::record::Record;
use crate::record::written::Place;
use crate::seen::Seen;
use crate::trip::Trips;
use crate::{Ending, Session};

/// About two full contexts.
const SKIMMED_BYTES: u64 = 8 << 20;
/// In a long reading, so many entries are held before they go to Layer 3 and the record is sealed.
const HELD_ENTRIES: usize = 2_000;
const MIN_LOCK_TIMEOUT: Duration = Duration::from_millis(50);
const SEEN_FILE: &str = "seen.bin";
const MARKED_BYTES: u64 = 1_024;

/// A session's record, locked for as long as this lives.
pub struct OpenRecord<'s> {
    source: &'s dyn EventSource,
    tracked: Tracked,
    /// Without it the record can be read and brought up to date, but not saved.
    lock: Option<Lock>,
    /// If time ran out before the end of the transcript: the same with only that end added. It is
    /// never saved.
    skimmed: Option<Tracked>,
    /// How many sealed files it had when it was last on disk.
    saved_files: usize,
    /// A new base that could not be stored.
    unsaved_base: Option<Base>,
    /// Whether it has just read the lines that a fork begins with.
    has_read_copy: bool,
    /// Why a transcript that was read before can no longer be read at all.
    refusal: Option<String>,
}

struct Transcript<'a> {
    path: &'a Path,
    extent: Extent,
}

impl<'s> OpenRecord<'s> {
    pub fn load(
        session: &Session<'_>,
        source: &'s dyn EventSource,
        deadline: Instant,
    ) -> Result<Self> {
        let timeout = deadline.saturating_duration_since(Instant::now()) / 2;
        let path = session.folder.join("record.lock");
        let lock = Lock::acquire(&path, timeout.max(MIN_LOCK_TIMEOUT));
        Self::with_lock(session, source, problems::or_log(session.env, lock))
    }

    /// The record as of now, for a reader that writes nothing and waits for no lock.
    pub fn peek(
        session: &Session<'_>,
        source: &'s dyn EventSource,
        deadline: Instant,
    ) -> Result<Record> {
        let mut open = Self::with_lock(session, source, None)?;
        open.catch_up(session, deadline);
        Ok(open.take_current())
    }

    fn with_lock(
        session: &Session<'_>,
        source: &'s dyn EventSource,
        lock: Option<Lock>,
    ) -> Result<Self> {
        let (tracked, origin) = file::load(session.env, &session.folder, source.agent())?;
        // A running session may keep an earlier release's hooks, which do not name the agent and
        // would refuse a migrated record.
        let is_still_in_use = origin == Origin::Version1
            && session.state.host.agent.is_none()
            && session.ending() == Ending::Running;
        let lock = lock.filter(|_| !is_still_in_use);
        if lock.is_some() && origin == Origin::Lost {
            problems::or_log(session.env, file::set_aside(session));
        }
        let saved_files = tracked.record.sealed.count();
        let mut open = Self {
            source,
            tracked,
            lock,
            skimmed: None,
            saved_files,
            unsaved_base: None,
            has_read_copy: false,
            refusal: None,
        };
        if origin == Origin::Version1 {
            open.make_base(session);
        }
        Ok(open)
    }

    /// Reads what is new, until `deadline`. What cannot be read or written is logged, and the rest
    /// goes on.
    pub fn catch_up(&mut self, session: &Session<'_>, deadline: Instant) {
        // Its length is taken first: every hook for those lines has then written to Layer 3.
        let transcript = self.open_transcript(session);
        let transcript = self.or_refusal(session, transcript).flatten();
        let cursors = &self.tracked.cursors;
        let is_retold =
            |it: &&Transcript<'_>| !it.continues(cursors) && self.source.retells(it.path);
        if let Some(retold) = transcript.as_ref().filter(is_retold) {
            let begun = self.begin_retelling(session, retold);
            let has_begun = self.or_refusal(session, begun).is_some();
            self.read_both(session, has_begun.then_some(retold), rebuild::time_to_reread(deadline));
            return;
        }
        let is_first_reading = !cursors.branches.has_begun() && !cursors.has_base;
        let mut has_found_rewind = self.read_both(session, transcript.as_ref(), deadline);
        if let Some(transcript) = transcript.as_ref().filter(|_| is_first_reading)
            && self.go_back_to_parent(session, transcript)
        {
            has_found_rewind =
                self.read_both(session, Some(transcript), rebuild::time_to_reread(deadline));
        }
        if has_found_rewind {
            if self.is_locked() {
                session.clone().change(|state| state.news.repeat());
            }
            self.reread(session, transcript.as_ref(), deadline);
        }
    }

    /// Fails if the transcript could not be read at all, so that the record may be far behind.
    pub fn ensure_read(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), |refusal| Err(anyhow!(refusal)))
    }

    fn or_refusal<T>(&mut self, session: &Session<'_>, outcome: Result<T>) -> Option<T> {
        self.refusal = outcome.as_ref().err().map(|error| format!("{error:#}"));
        problems::or_log(session.env, outcome)
    }

    /// Whether what is changed in it can be saved.
    pub fn is_locked(&self) -> bool {
        self.lock.is_some()
    }

    pub fn record_mut(&mut self) -> &mut Record {
        &mut self.tracked.record
    }

    /// For a change to something that only the hooks have seen so far.
    pub fn take_in_held(&mut self) {
        self.tracked.take_held(self.source, 0);
    }

    pub fn save(&mut self, session: &Session<'_>) -> Result<()> {
        if !self.is_locked() {
            return Ok(());
        }
        self.seal(session);
        problems::or_log(session.env, self.log_amendments(session));
        file::save(&session.folder, &self.tracked, self.saved_files)?;
        crate::list::changed::mark(session.env, &session.id);
        if self.has_read_copy || self.tracked.record.needs_spare {
            problems::or_log(session.env, session.note_rule_change());
        }
        if std::mem::take(&mut self.has_read_copy) {
            problems::or_log(
                session.env,
                session.clone().try_change(|state| state.forked_at = None),
            );
        }
        if std::mem::take(&mut self.tracked.record.needs_spare) {
            problems::or_log(session.env, session.save_spare_state());
        }
        self.saved_files = self.tracked.record.sealed.count();
        Ok(())
    }

    /// For a change that the transcript could not give again.
    pub fn save_or_fail(&mut self, session: &Session<'_>) -> Result<()> {
        self.lock.as_ref().context("another process holds the session's record")?;
        self.save(session)
    }

    /// The record with everything that the hooks have seen since. The lock is kept, but nothing is
    /// left to save.
    pub fn take_current(&mut self) -> Record {
        let own = std::mem::take(&mut self.tracked);
        let Some(skimmed) = self.skimmed.take() else { return own.into_current(self.source) };
        // These were added to the saved record after the skimmed one was copied from it.
        let Record { git, written, .. } = own.record;
        Record { git, written, is_incomplete: true, ..skimmed.into_current(self.source) }
    }

    /// The transcript lags, and a compaction may follow a turn at once. `text` must be redacted.
    pub fn note_last_reply(&mut self, text: String, at: Timestamp) {
        let conversation = self.tracked.clone().into_current(self.source).conversation;
        if !conversation.has_ended_turn() {
            self.tracked.cursors.late_reply =
                Some(LateReply { after: conversation.count(), text, at });
        }
    }

    /// How far the work has come.
    pub fn place(&self) -> Place {
        self.skimmed.as_ref().unwrap_or(&self.tracked).clone().into_current(self.source).place()
    }

    /// One pass over what is new in both sources. Returns whether it found a rewind.
    fn read_both(
        &mut self,
        session: &Session<'_>,
        transcript: Option<&Transcript<'_>>,
        deadline: Instant,
    ) -> bool {
        let mut pass = self.pass(session);
        self.tracked.take_journal(session, &mut pass);
        if let Some(transcript) = transcript {
            problems::or_log(session.env, self.read(session, transcript, &mut pass, deadline));
            if self.skimmed.is_none() {
                self.tracked.end_retelling();
            }
        }
        if pass.is_rereading() || !self.tracked.cursors.owed.is_empty() {
            self.tracked.end_rereading(&mut pass, self.skimmed.is_none());
        }
        if self.skimmed.is_none() {
            self.tracked.take_overdue(self.source);
        }
        self.write_out(session, &mut pass);
        if self.is_locked() {
            problems::or_log(session.env, session.note_private(&pass.private));
        }
        if self.is_locked()
            && let Some(mark) = problems::or_log(session.env, pass.seen.save())
        {
            self.tracked.cursors.seen = mark;
        }
        pass.has_found_rewind
    }

    fn pass<'p>(&self, session: &'p Session<'_>) -> Pass<'p>
    where
        's: 'p,
    {
        let seen = Seen::new(seen_path(session), self.tracked.cursors.seen);
        let mut pass = Pass::new(self.source, seen, session.env.now, &self.tracked.cursors);
        pass.private = session.private();
        pass.forgotten = Forgotten::in_transcript_of(session.env, &session.id);
        pass.pauses = pauses::of(session.env, &session.state.project);
        pass.trips = Some(Trips::of(session, self.is_locked()));
        pass
    }

    fn open_transcript<'t>(&self, session: &'t Session<'_>) -> Result<Option<Transcript<'t>>> {
        let Some(path) = session.state.transcript.as_deref() else { return Ok(None) };
        match self.source.extent(path)? {
            Some(extent) => Ok(Some(Transcript { path, extent })),
            // Agents remove old transcripts, so a missing one is a fault only while it is recorded.
            None if !self.is_locked() || session.state.is_closed => Ok(None),
            // A fork's is not written until its first turn or compaction is over.
            None if session.state.forked_at.is_some() => Ok(None),
            None => Err(anyhow!("the transcript {} does not exist", path.display())),
        }
    }

    fn read(
        &mut self,
        session: &Session<'_>,
        transcript: &Transcript<'_>,
        pass: &mut Pass<'_>,
        deadline: Instant,
    ) -> Result<()> {
        let (path, length) = (transcript.path, transcript.extent.length);
        // One that was replaced is read from its start, where the known lines are passed over.
        if !transcript.continues(&self.tracked.cursors) {
            (self.tracked.cursors.transcript_offset, self.tracked.cursors.transcript_mark) =
                (0, None);
            // It may lack lines that the old one had.
            self.make_base(session);
        }
        let mut offset = self.tracked.cursors.transcript_offset;
        if session.state.purged_bytes <= length {
            offset = offset.max(session.state.purged_bytes);
        }
        let mut first_fault = None;
        let mut is_late = false;
        let outcome = self.source.read(path, offset..length, &mut |block| {
            for entry in block.entries {
                self.tracked.take(entry, pass);
            }
            offset = block.end.unwrap_or(offset);
            first_fault = first_fault.take().or(block.fault);
            if pass.unlogged.len() > HELD_ENTRIES {
                self.write_out(session, pass);
            }
            is_late = length.saturating_sub(offset) > SKIMMED_BYTES && Instant::now() > deadline;
            !is_late
        });
        self.tracked.cursors.transcript_offset = offset;
        self.tracked.cursors.transcript_mark = transcript.mark_at(offset);
        outcome.context("cannot read the transcript")?;
        if is_late {
            self.skim(session, transcript)?;
        }
        match first_fault {
            Some((at, error)) => {
                Err(anyhow!("skipped the transcript's line at byte {at}: {error}"))
            }
            None => Ok(()),
        }
    }

    fn skim(&mut self, session: &Session<'_>, transcript: &Transcript<'_>) -> Result<()> {
        // Sealed first, so that the copy names the same files as the record that is saved.
        self.seal(session);
        let mut skimmed = self.tracked.clone();
        let mut pass = self.pass(session);
        pass.ignore_rewinds();
        let end = transcript.extent.length - SKIMMED_BYTES..transcript.extent.length;
        self.source.read(transcript.path, end, &mut |block| {
            for entry in block.entries {
                skimmed.take(entry, &mut pass);
            }
            true
        })?;
        self.skimmed = Some(skimmed);
        Ok(())
    }

    /// Seals what is old, and copies into Layer 3 what only the transcript had.
    fn write_out(&mut self, session: &Session<'_>, pass: &mut Pass<'_>) {
        self.seal(session);
        let entries = std::mem::take(&mut pass.unlogged);
        if !self.is_locked() || entries.is_empty() {
            return;
        }
        let offset = &mut self.tracked.cursors.journal_offset;
        // Unless a hook wrote in between, our own lines need not be read back.
        if let Some(bytes) = problems::or_log(session.env, session.log(&entries))
            && bytes.start == *offset
        {
            *offset = bytes.end;
        }
    }

    fn seal(&mut self, session: &Session<'_>) {
        if self.is_locked() && self.skimmed.is_none() {
            problems::or_log(session.env, self.tracked.record.seal(&session.folder));
        }
    }
}

fn seen_path(session: &Session<'_>) -> PathBuf {
    session.folder.join(SEEN_FILE)
}

impl Transcript<'_> {
    /// Tells the file from another of the same length, by what stands before `offset`.
    fn mark_at(&self, offset: u64) -> Option<u64> {
        let before = offset.saturating_sub(MARKED_BYTES)..offset;
        let bytes = || lines::read_range(&lines::open(self.path).ok()??.0, before).ok();
        self.extent.revision.or_else(|| bytes().map(text::fingerprint))
    }

    fn continues(&self, cursors: &Cursors) -> bool {
        let (offset, mark) = (cursors.transcript_offset, cursors.transcript_mark);
        offset <= self.extent.length && mark.is_none_or(|mark| self.mark_at(offset) == Some(mark))
    }
}
