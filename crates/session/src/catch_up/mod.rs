//! Brings the record up to date from its two sources, the transcript and Layer 3.
//!
//! The transcript is the authority on what happened and in which order, but it lags the hooks. So
//! what only Layer 3 has seen is held aside, and laid over the record whenever that is read.

mod branches;
mod current;
mod cursors;
pub(crate) mod file;
mod fork;
#[cfg(test)]
mod format_tests;
mod rebuild;
mod rewrite;
mod scan;
mod version_1;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use handoff_base::config::pauses;
use handoff_base::store::{Lock, problems};
use handoff_base::{Timestamp, text, tr_error};

use self::current::LateReply;
use self::cursors::{Cursors, MAX_UNCONFIRMED};
use self::file::LoadedFrom;
pub(super) use self::file::StoredRecord;
pub(super) use self::rebuild::Base;
pub(super) use self::scan::Scan;
use crate::event::{EventSource, Extent};
use crate::forgotten::Forgotten;
use crate::record::Record;
use crate::record::written::Place;
use crate::seen::Seen;
use crate::trip::Trips;
use crate::{Ending, Session};

/// When time runs out, only so much of a transcript's end is read. That is about two full contexts.
const SKIMMED_BYTES: u64 = 8 << 20;
/// In a long reading, so many entries are held before they go to Layer 3 and the record is sealed.
const MAX_UNLOGGED_ENTRIES: usize = 2_000;
const MIN_LOCK_TIMEOUT: Duration = Duration::from_millis(50);
/// A rereading gets at least so long, however late the rewind is found.
const MIN_REREAD_TIME: Duration = Duration::from_secs(1);
const SEEN_FILE: &str = "seen.bin";
const HASHED_BYTES: u64 = 1_024;

/// This is a session's record, which stays locked for as long as this lives.
pub struct OpenRecord<'s> {
    source: &'s dyn EventSource,
    stored: StoredRecord,
    /// Without it the record can be read and brought up to date, but not saved.
    lock: Option<Lock>,
    /// If time ran out, this is a copy with only the transcript's end added. It is never saved.
    skimmed: Option<StoredRecord>,
    /// It had so many sealed files when it was last on disk.
    saved_files: usize,
    /// This is a new base that could not be stored.
    unsaved_base: Option<Base>,
    /// This says whether it has just read the lines that a fork begins with.
    has_read_copy: bool,
    /// This says why a transcript that was read before can no longer be read at all.
    read_error: Option<String>,
}

struct Transcript<'a> {
    source: &'a dyn EventSource,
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

    /// Returns the record as of now, for a reader that writes nothing and waits for no lock.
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
        let (stored, origin) = file::load(session.env, &session.folder, source.agent())?;
        // A running session may keep an earlier release's hooks, which do not name the agent and
        // would refuse a migrated record.
        let is_still_in_use = origin == LoadedFrom::Version1
            && session.state.host.agent.is_none()
            && session.ending() == Ending::Running;
        let lock = if is_still_in_use { None } else { lock };
        if lock.is_some() && origin == LoadedFrom::Lost {
            problems::or_log(session.env, file::set_aside(session));
        }
        let mut open = Self {
            source,
            saved_files: stored.record.sealed.count(),
            stored,
            lock,
            skimmed: None,
            unsaved_base: None,
            has_read_copy: false,
            read_error: None,
        };
        if origin == LoadedFrom::Version1 {
            open.make_base(session);
        }
        Ok(open)
    }

    /// Reads what is new, until `deadline`. A failure is logged, and the rest goes on.
    pub fn catch_up(&mut self, session: &Session<'_>, deadline: Instant) {
        // Its length is taken first: every hook for those lines has then written to Layer 3.
        let transcript = self.open_transcript(session);
        let transcript = self.note_read_error(session, transcript).flatten();
        let cursors = &self.stored.cursors;
        if let Some(transcript) = &transcript
            && transcript.needs_rewrite(cursors)
        {
            let begun = self.begin_rewrite(session, transcript);
            let readable = self.note_read_error(session, begun).map(|()| transcript);
            self.read_both(session, readable, time_to_reread(deadline));
            return;
        }
        let is_first_reading = !cursors.branches.has_begun() && !cursors.has_base;
        let mut has_found_rewind = self.read_both(session, transcript.as_ref(), deadline);
        if is_first_reading
            && let Some(transcript) = &transcript
            && self.go_back_to_parent(session, transcript)
        {
            has_found_rewind = self.read_both(session, Some(transcript), time_to_reread(deadline));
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
        self.read_error.clone().map_or(Ok(()), |read_error| Err(anyhow!(read_error)))
    }

    fn note_read_error<T>(&mut self, session: &Session<'_>, outcome: Result<T>) -> Option<T> {
        self.read_error = outcome.as_ref().err().map(|error| format!("{error:#}"));
        problems::or_log(session.env, outcome)
    }

    /// Returns whether what is changed in it can be saved.
    pub fn is_locked(&self) -> bool {
        self.lock.is_some()
    }

    pub fn record_mut(&mut self) -> &mut Record {
        &mut self.stored.record
    }

    /// Takes in what only the hooks have seen so far, so that it can be changed.
    pub fn take_unconfirmed(&mut self) {
        self.stored.take_unconfirmed(self.source, 0);
    }

    pub fn save(&mut self, session: &Session<'_>) -> Result<()> {
        if !self.is_locked() {
            return Ok(());
        }
        self.seal(session);
        problems::or_log(session.env, self.log_amendments(session));
        file::save(&session.folder, &self.stored, self.saved_files)?;
        crate::list::changed::mark(session.env, &session.id);
        if self.has_read_copy || self.stored.record.needs_spare {
            problems::or_log(session.env, session.note_rule_change());
        }
        if std::mem::take(&mut self.has_read_copy) {
            let cleared = session.clone().try_change(|state| state.forked_at = None);
            problems::or_log(session.env, cleared);
        }
        if std::mem::take(&mut self.stored.record.needs_spare) {
            problems::or_log(session.env, session.save_spare_state());
        }
        self.saved_files = self.stored.record.sealed.count();
        Ok(())
    }

    /// Saves a change that the transcript could not give again, and so fails without the lock.
    pub fn save_or_fail(&mut self, session: &Session<'_>) -> Result<()> {
        self.lock.as_ref().with_context(|| {
            tr_error!("another process holds the session's record", "另一个进程正占用该会话的记录")
        })?;
        self.save(session)
    }

    /// Returns the record with everything that the hooks have seen since. The lock is kept, but
    /// nothing is left to save.
    pub fn take_current(&mut self) -> Record {
        let own = std::mem::take(&mut self.stored);
        let Some(skimmed) = self.skimmed.take() else { return own.into_current(self.source) };
        // These were added to the saved record after the skimmed one was copied from it.
        let Record { git, written, .. } = own.record;
        Record { git, written, is_incomplete: true, ..skimmed.into_current(self.source) }
    }

    /// The transcript lags, and a compaction may follow a turn at once. `text` must be redacted.
    pub fn note_last_reply(&mut self, text: String, at: Timestamp) {
        let conversation = self.stored.clone().into_current(self.source).conversation;
        if !conversation.has_ended_turn() {
            self.stored.cursors.late_reply =
                Some(LateReply { after: conversation.latest_number(), text, at });
        }
    }

    pub fn place(&self) -> Place {
        self.skimmed.as_ref().unwrap_or(&self.stored).clone().into_current(self.source).place()
    }

    /// Scans what is new in both sources, and returns whether it found a rewind.
    fn read_both(
        &mut self,
        session: &Session<'_>,
        transcript: Option<&Transcript<'_>>,
        deadline: Instant,
    ) -> bool {
        let mut scan = self.scan(session);
        self.stored.take_journal(session, &mut scan);
        if let Some(transcript) = transcript {
            problems::or_log(session.env, self.read(session, transcript, &mut scan, deadline));
            if self.skimmed.is_none() {
                self.stored.end_rewrite();
            }
        }
        if scan.is_rereading || !self.stored.cursors.owed.is_empty() {
            self.stored.end_rereading(&mut scan, self.skimmed.is_none());
        }
        if self.skimmed.is_none() {
            // What the transcript is never going to show is taken from Layer 3.
            self.stored.take_unconfirmed(self.source, MAX_UNCONFIRMED);
        }
        self.write_out(session, &mut scan);
        if self.is_locked() {
            problems::or_log(session.env, session.note_private(&scan.private));
            if let Some(mark) = problems::or_log(session.env, scan.seen.save()) {
                self.stored.cursors.seen = mark;
            }
        }
        scan.has_found_rewind
    }

    fn scan<'p>(&self, session: &'p Session<'_>) -> Scan<'p>
    where
        's: 'p,
    {
        let seen = Seen::new(seen_path(session), self.stored.cursors.seen);
        let mut scan = Scan::new(self.source, seen, session.env.now, &self.stored.cursors);
        scan.private = session.private();
        scan.forgotten = Forgotten::in_transcript_of(session.env, &session.id);
        scan.pauses = pauses::of(session.env, &session.state.project);
        scan.trips = Some(Trips::of(session, self.is_locked()));
        scan
    }

    fn open_transcript<'t>(&self, session: &'t Session<'_>) -> Result<Option<Transcript<'t>>>
    where
        's: 't,
    {
        let Some(path) = session.state.transcript.as_deref() else { return Ok(None) };
        match self.source.extent(path)? {
            Some(extent) => Ok(Some(Transcript { source: self.source, path, extent })),
            // Agents remove old transcripts, so a missing one is a fault only while it is recorded.
            None if !self.is_locked() || session.state.is_closed => Ok(None),
            // A fork's is not written until its first turn or compaction is over.
            None if session.state.forked_at.is_some() => Ok(None),
            None => Err(anyhow!(tr_error!(
                "the transcript {} does not exist",
                "对话记录 {} 不存在",
                path.display()
            ))),
        }
    }

    fn read(
        &mut self,
        session: &Session<'_>,
        transcript: &Transcript<'_>,
        scan: &mut Scan<'_>,
        deadline: Instant,
    ) -> Result<()> {
        let length = transcript.extent.length;
        // One that was replaced is read from its start, where the known lines are skipped.
        if !transcript.continues(&self.stored.cursors) {
            self.stored.cursors.transcript_offset = 0;
            self.stored.cursors.transcript_mark = None;
            // It may lack lines that the old one had.
            self.make_base(session);
        }
        let mut offset = self.stored.cursors.transcript_offset;
        if session.state.purged_bytes <= length {
            offset = offset.max(session.state.purged_bytes);
        }
        let mut first_fault = None;
        let mut is_late = false;
        let outcome = self.source.read(transcript.path, offset..length, &mut |block| {
            for entry in block.entries {
                self.stored.take(entry, scan);
            }
            offset = block.end.unwrap_or(offset);
            first_fault = first_fault.take().or(block.fault);
            if scan.unlogged.len() > MAX_UNLOGGED_ENTRIES {
                self.write_out(session, scan);
            }
            is_late = length.saturating_sub(offset) > SKIMMED_BYTES && Instant::now() > deadline;
            !is_late
        });
        self.stored.cursors.transcript_offset = offset;
        self.stored.cursors.transcript_mark = transcript.mark_at(offset);
        outcome.with_context(|| tr_error!("cannot read the transcript", "无法读取对话记录"))?;
        if is_late {
            self.skim(session, transcript)?;
        }
        let Some((at, error)) = first_fault else { return Ok(()) };
        Err(anyhow!("skipped the transcript's line at byte {at}: {error}"))
    }

    fn skim(&mut self, session: &Session<'_>, transcript: &Transcript<'_>) -> Result<()> {
        // It is sealed first, so that the copy names the same files as the record that is saved.
        self.seal(session);
        let mut skimmed = self.stored.clone();
        let mut scan = self.scan(session);
        // This scan leaves lines out, so its positions mean nothing.
        scan.abandoned.clear();
        let end = transcript.extent.length - SKIMMED_BYTES..transcript.extent.length;
        self.source.read(transcript.path, end, &mut |block| {
            for entry in block.entries {
                skimmed.take(entry, &mut scan);
            }
            true
        })?;
        self.skimmed = Some(skimmed);
        Ok(())
    }

    /// Seals what is old, and copies into Layer 3 what only the transcript had.
    fn write_out(&mut self, session: &Session<'_>, scan: &mut Scan<'_>) {
        self.seal(session);
        let entries = std::mem::take(&mut scan.unlogged);
        if !self.is_locked() || entries.is_empty() {
            return;
        }
        let offset = &mut self.stored.cursors.journal_offset;
        // Unless a hook wrote in between, our own lines need not be read back.
        if let Some(bytes) = problems::or_log(session.env, session.log(&entries))
            && bytes.start == *offset
        {
            *offset = bytes.end;
        }
    }

    fn seal(&mut self, session: &Session<'_>) {
        if self.is_locked() && self.skimmed.is_none() {
            problems::or_log(session.env, self.stored.record.seal(&session.folder));
        }
    }
}

fn time_to_reread(deadline: Instant) -> Instant {
    deadline.max(Instant::now() + MIN_REREAD_TIME)
}

fn seen_path(session: &Session<'_>) -> PathBuf {
    session.folder.join(SEEN_FILE)
}

impl Transcript<'_> {
    /// Tells the file from another of the same length, by what stands before `offset`.
    fn mark_at(&self, offset: u64) -> Option<u64> {
        let before = offset.saturating_sub(HASHED_BYTES)..offset;
        let mark = || self.source.bytes_in(self.path, before).map(text::fingerprint);
        self.extent.revision.or_else(mark)
    }

    fn needs_rewrite(&self, cursors: &Cursors) -> bool {
        if !self.continues(cursors) {
            return self.source.is_rewritten(self.path);
        }
        // A rewrite that ran out of time goes on, or a long one would start again at every hook.
        let unread = cursors.transcript_offset..self.extent.length;
        cursors.retelling.is_none() && self.source.has_rollback(self.path, unread)
    }

    fn continues(&self, cursors: &Cursors) -> bool {
        let Cursors { transcript_offset: offset, transcript_mark: mark, .. } = *cursors;
        offset <= self.extent.length && mark.is_none_or(|mark| self.mark_at(offset) == Some(mark))
    }
}
