//! Bringing the record up to date from its two sources.
//!
//! The transcript is the authority on what happened and in which order, but it lags the hooks. So
//! what only Layer 3 has seen is held aside, and laid over the record whenever that is read.

mod stored;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

pub(super) use self::stored::{Pass, Stored};
use super::Session;
use super::record::Record;
use super::record::written::Place;
use crate::internal::host::claude::transcript;
use crate::store::{Lock, lines, problems, versioned};

/// About two full contexts.
const SKIMMED_BYTES: u64 = 8 << 20;
const COPIED_AT_ONCE: usize = 2_000;

/// A session's record, locked for as long as this lives.
pub struct OpenRecord {
    stored: Stored,
    /// Without it the record can be read and brought up to date, but not saved.
    lock: Option<Lock>,
    /// If time ran out before the end of the transcript: the same with only that end added. It is never saved.
    skimmed: Option<Stored>,
}

impl OpenRecord {
    pub fn load(session: &Session<'_>, deadline: Instant) -> Result<Self> {
        let patience = deadline.saturating_duration_since(Instant::now()) / 2;
        let lock = Lock::acquire(
            &session.folder.join("record.lock"),
            patience.max(Duration::from_millis(50)),
        );
        let lock = problems::or_log(session.env, lock);
        let stored =
            versioned::load(session.env, &session.folder.join("record.json"))?.unwrap_or_default();
        Ok(Self { stored, lock, skimmed: None })
    }

    /// The record as of now, for a reader that writes nothing and waits for no lock.
    pub fn peek(session: &Session<'_>, deadline: Instant) -> Result<Record> {
        let stored =
            versioned::load(session.env, &session.folder.join("record.json"))?.unwrap_or_default();
        let mut open = Self { stored, lock: None, skimmed: None };
        open.catch_up(session, deadline);
        Ok(open.take_current())
    }

    /// Reads what is new, until `deadline`. What cannot be read or written is logged, and the rest goes on.
    pub fn catch_up(&mut self, session: &Session<'_>, deadline: Instant) {
        let env = session.env;
        // The length is taken first: every hook for those lines has then written to Layer 3.
        // Claude Code removes old transcripts, so a missing one is a fault only to a hook that is to record it.
        let is_wanted = |path: &&Path| self.lock.is_some() || path.exists();
        let transcript = session.state.transcript.as_deref().filter(is_wanted).map(|path| {
            let opened = lines::open(path)?
                .with_context(|| format!("the transcript {} does not exist", path.display()))?;
            Ok((path, opened))
        });
        let mut pass = self.stored.pass(session);
        self.stored.read_journal(session, &mut pass);
        if let Some((path, opened)) = transcript.and_then(|opened| problems::or_log(env, opened)) {
            problems::or_log(env, self.read_transcript(session, path, opened, &mut pass, deadline));
        }
        if self.skimmed.is_none() {
            self.stored.take_overdue();
        }
        if self.lock.is_some() {
            self.copy_to_journal(session, &mut pass);
            self.stored.seen = problems::or_log(env, pass.seen.save()).unwrap_or(self.stored.seen);
        }
    }

    /// Whether what is changed in it can be saved.
    pub fn is_locked(&self) -> bool {
        self.lock.is_some()
    }

    pub fn record_mut(&mut self) -> &mut Record {
        &mut self.stored.record
    }

    pub fn save(&self, session: &Session<'_>) -> Result<()> {
        self.lock
            .as_ref()
            .map_or(Ok(()), |_| versioned::save(&session.folder.join("record.json"), &self.stored))
    }

    /// For a change that the transcript could not give again.
    pub fn save_or_fail(&self, session: &Session<'_>) -> Result<()> {
        self.lock.as_ref().context("another process holds the session's record")?;
        self.save(session)
    }

    /// The record with everything that the hooks have seen since. The lock is kept, but nothing is left to save.
    pub fn take_current(&mut self) -> Record {
        let (is_incomplete, sealed_files) =
            (self.skimmed.is_some(), self.stored.record.sealed_files);
        let own = std::mem::take(&mut self.stored);
        let record = if let Some(skimmed) = self.skimmed.take() {
            skimmed.with_additions_of(own.record)
        } else {
            own
        }
        .into_current();
        Record { is_incomplete, sealed_files, ..record }
    }

    /// How far the work has come.
    pub fn place(&self) -> Place {
        Self { stored: self.stored.clone(), lock: None, skimmed: self.skimmed.clone() }
            .take_current()
            .place()
    }

    fn read_transcript(
        &mut self,
        session: &Session<'_>,
        path: &Path,
        (file, length): (std::fs::File, u64),
        pass: &mut Pass,
        deadline: Instant,
    ) -> Result<()> {
        let (offset, now, mut first_fault) = (self.stored.transcript_offset, session.env.now, None);
        // A transcript that was replaced is read from its start, where the lines that are known are passed over.
        let is_same_file = offset <= length
            && self.stored.transcript_mark.is_none_or(|mark| mark_at(&file, offset) == Some(mark));
        self.stored.transcript_offset = if is_same_file { offset } else { 0 };
        let mut is_late = false;
        let outcome = transcript::read(path, self.stored.transcript_offset..length, |block| {
            block.entries.into_iter().for_each(|entry| self.stored.take(entry, pass, now));
            self.stored.transcript_offset = block.end.unwrap_or(self.stored.transcript_offset);
            first_fault = first_fault.take().or(block.fault);
            if pass.unlogged.len() > COPIED_AT_ONCE {
                self.copy_to_journal(session, pass);
            }
            is_late =
                length - self.stored.transcript_offset > SKIMMED_BYTES && Instant::now() > deadline;
            !is_late
        });
        self.stored.transcript_mark = mark_at(&file, self.stored.transcript_offset);
        outcome.context("cannot read the transcript")?;
        if is_late {
            let (mut skimmed, mut pass) = (self.stored.clone(), self.stored.pass(session));
            transcript::read(path, length - SKIMMED_BYTES..length, |block| {
                block.entries.into_iter().for_each(|entry| skimmed.take(entry, &mut pass, now));
                true
            })?;
            self.skimmed = Some(skimmed);
        }
        first_fault.map_or(Ok(()), |(offset, error)| {
            Err(anyhow!("skipped the transcript's line at byte {offset}: {error}"))
        })
    }

    /// What only the transcript had goes into Layer 3, and is not read back from there.
    fn copy_to_journal(&mut self, session: &Session<'_>, pass: &mut Pass) {
        let entries = std::mem::take(&mut pass.unlogged);
        let written = (self.lock.is_some() && !entries.is_empty())
            .then(|| problems::or_log(session.env, session.log(&entries)));
        if let Some(bytes) =
            written.flatten().filter(|bytes| bytes.start == self.stored.journal_offset)
        {
            self.stored.journal_offset = bytes.end;
        }
    }
}

/// Tells the file from another of the same length, by what stands before `offset`.
fn mark_at(file: &std::fs::File, offset: u64) -> Option<u64> {
    lines::read_range(file, offset.saturating_sub(1_024)..offset).ok().map(crate::text::fingerprint)
}
