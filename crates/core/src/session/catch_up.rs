//! Bringing the record up to date from its two sources.
//!
//! The transcript is the authority on what happened and in which order, but it lags the hooks. So
//! what only Layer 3 has seen is held aside, and laid over the record whenever that is read.

use std::collections::{HashSet, VecDeque};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::record::written::Place;
use super::record::{Record, Source};
use super::seen::{Seen, SeenMark};
use super::{Session, journal};
use crate::Timestamp;
use crate::host::speech;
use crate::host::tool::ToolCall;
use crate::host::transcript::{self, Event, Route};
use crate::store::versioned::{self, Versioned};
use crate::store::{Lock, lines, problems};

/// The transcript lags by a few entries. One that is this far behind is not being written.
const MOST_HELD: usize = 200;
/// About two full contexts.
const SKIMMED_BYTES: u64 = 8 << 20;
const COPIED_AT_ONCE: usize = 2_000;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    record: Record,
    transcript_offset: u64,
    transcript_mark: Option<u64>,
    journal_offset: u64,
    seen: SeenMark,
    /// Calls in the transcript whose result has not come.
    running: VecDeque<ToolCall>,
    /// Entries of Layer 3 that the transcript has yet to reach.
    ahead: VecDeque<journal::Entry>,
    /// Entries that it went past. Parallel calls end up there in another order.
    passed: VecDeque<journal::Entry>,
    /// Entries that went into the record without it.
    taken: VecDeque<journal::Entry>,
}

impl Versioned for Stored {
    const VERSION: u32 = 1;
}

/// A session's record, locked for as long as this lives.
pub struct OpenRecord {
    stored: Stored,
    /// Without it the record can be read and brought up to date, but not saved.
    lock: Option<Lock>,
    /// If time ran out before the end of the transcript: the same with only that end added. It is never saved.
    skimmed: Option<Stored>,
}

/// What one pass over the transcript needs beside the record.
struct Pass {
    seen: Seen,
    /// The ids that were copied into Layer 3 before.
    copied: HashSet<String>,
    unlogged: Vec<journal::Entry>,
}

impl OpenRecord {
    pub fn load(session: &Session<'_>, deadline: Instant) -> Result<Self> {
        let patience = deadline.saturating_duration_since(Instant::now()) / 2;
        let lock = Lock::acquire(&session.folder.join("record.lock"), patience.max(Duration::from_millis(50)));
        let lock = problems::or_log(session.env, lock);
        let stored = versioned::load(session.env, &session.folder.join("record.json"))?.unwrap_or_default();
        Ok(Self { stored, lock, skimmed: None })
    }

    /// The record as of now, for a reader that writes nothing and waits for no lock.
    pub fn peek(session: &Session<'_>, deadline: Instant) -> Result<Record> {
        let stored = versioned::load(session.env, &session.folder.join("record.json"))?.unwrap_or_default();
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
            let opened =
                lines::open(path)?.with_context(|| format!("the transcript {} does not exist", path.display()))?;
            Ok((path, opened))
        });
        let mut pass = self.stored.pass(session);
        self.stored.read_journal(session, &mut pass);
        if let Some((path, opened)) = transcript.and_then(|opened| problems::or_log(env, opened)) {
            problems::or_log(env, self.read_transcript(session, path, opened, &mut pass, deadline));
        }
        while self.skimmed.is_none() && self.stored.ahead.len() > MOST_HELD {
            let Some(entry) = self.stored.ahead.pop_front() else { break };
            self.stored.record.note_entry(&entry);
            push_bounded(&mut self.stored.taken, entry);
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
        self.lock.as_ref().map_or(Ok(()), |_| versioned::save(&session.folder.join("record.json"), &self.stored))
    }

    /// For a change that the transcript could not give again.
    pub fn save_or_fail(&self, session: &Session<'_>) -> Result<()> {
        self.lock.as_ref().context("another process holds the session's record")?;
        self.save(session)
    }

    /// The record with everything that the hooks have seen since. The lock is kept, but nothing is left to save.
    pub fn take_current(&mut self) -> Record {
        let (is_incomplete, sealed_files) = (self.skimmed.is_some(), self.stored.record.sealed_files);
        let own = std::mem::take(&mut self.stored);
        let Stored { mut record, running, passed, ahead, .. } = match self.skimmed.take() {
            Some(skimmed) => skimmed.with_additions_of(own.record),
            None => own,
        };
        let is_running = |entry: &&journal::Entry| running.iter().any(|call| call.id == entry.call.id);
        passed.iter().filter(is_running).chain(&ahead).for_each(|entry| record.note_entry(entry));
        Record { is_incomplete, sealed_files, ..record }
    }

    /// How far the work has come.
    pub fn place(&self) -> Place {
        Self { stored: self.stored.clone(), lock: None, skimmed: self.skimmed.clone() }.take_current().place()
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
        let is_same_file =
            offset <= length && self.stored.transcript_mark.is_none_or(|mark| mark_at(&file, offset) == Some(mark));
        self.stored.transcript_offset = if is_same_file { offset } else { 0 };
        let mut is_late = false;
        let outcome = transcript::read(path, self.stored.transcript_offset..length, |block| {
            block.entries.into_iter().for_each(|entry| self.stored.take(entry, pass, now));
            self.stored.transcript_offset = block.end.unwrap_or(self.stored.transcript_offset);
            first_fault = first_fault.take().or(block.fault);
            if pass.unlogged.len() > COPIED_AT_ONCE {
                self.copy_to_journal(session, pass);
            }
            is_late = length - self.stored.transcript_offset > SKIMMED_BYTES && Instant::now() > deadline;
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
        first_fault
            .map_or(Ok(()), |(offset, error)| Err(anyhow!("skipped the transcript's line at byte {offset}: {error}")))
    }

    /// What only the transcript had goes into Layer 3, and is not read back from there.
    fn copy_to_journal(&mut self, session: &Session<'_>, pass: &mut Pass) {
        let entries = std::mem::take(&mut pass.unlogged);
        let written =
            (self.lock.is_some() && !entries.is_empty()).then(|| problems::or_log(session.env, session.log(&entries)));
        if let Some(bytes) = written.flatten().filter(|bytes| bytes.start == self.stored.journal_offset) {
            self.stored.journal_offset = bytes.end;
        }
    }
}

/// Tells the file from another of the same length, by what stands before `offset`.
fn mark_at(file: &std::fs::File, offset: u64) -> Option<u64> {
    lines::read_range(file, offset.saturating_sub(1_024)..offset).ok().map(crate::text::fingerprint)
}

impl Stored {
    fn pass(&self, session: &Session<'_>) -> Pass {
        Pass {
            seen: Seen::new(session.folder.join("seen.bin"), self.seen),
            copied: HashSet::new(),
            unlogged: Vec::new(),
        }
    }

    fn read_journal(&mut self, session: &Session<'_>, pass: &mut Pass) {
        let entries = journal::read_from(&session.state.layers.journal(), &mut self.journal_offset);
        for entry in problems::or_log(session.env, entries).unwrap_or_default() {
            match entry.agent {
                _ if entry.is_late => _ = pass.copied.insert(entry.call.id),
                Some(_) => self.record.note_subagent_call(&entry.call),
                None => self.ahead.push_back(entry),
            }
        }
    }

    /// With what was done to the saved record after this was copied from it.
    fn with_additions_of(mut self, saved: Record) -> Self {
        let sealed = self.record.summaries.iter_mut().zip(&saved.summaries).filter(|(_, saved)| saved.text.is_empty());
        sealed.for_each(|(summary, _)| summary.text.clear());
        (self.record.git, self.record.written) = (saved.git, saved.written);
        self
    }

    fn take(&mut self, entry: transcript::Entry, pass: &mut Pass, now: Timestamp) {
        if entry.id.as_ref().is_some_and(|id| !pass.seen.insert(id, entry.at)) {
            return;
        }
        let at = entry.at.unwrap_or(now);
        self.record.conversation.has_parents |= entry.has_parent;
        self.record.branch =
            entry.branch.filter(|branch| !["", "HEAD"].contains(&branch.as_str())).or(self.record.branch.take());
        for event in entry.events {
            match event {
                Event::Prompt { text, route } => self.take_prompt(text, route, entry.id.as_deref(), at, pass),
                Event::Reply(text) => self.record.conversation.note_reply(&text),
                Event::ToolUse(call) => push_bounded(&mut self.running, call),
                Event::ToolResult(result) => {
                    let place = self.running.iter().position(|call| call.id == result.id);
                    let Some(call) = place.and_then(|place| self.running.remove(place)) else { continue };
                    self.take_call(result.finish(call), at, pass);
                }
                Event::Finished(call, refusal) => {
                    self.running.retain(|running| running.id != call.id);
                    self.take_call((call, refusal), at, pass);
                }
                Event::Boundary => self.record.note_boundary(),
                Event::Summary(text) => self.record.file_summary(text, at, Source::Transcript),
            }
        }
    }

    fn take_prompt(&mut self, text: String, route: Route, id: Option<&str>, at: Timestamp, pass: &mut Pass) {
        if !matches!(route, Route::Queued | Route::Withdrawn) {
            let speech = speech::read(&text);
            let is_same = |entry: &journal::Entry| {
                entry.prompt().is_some_and(|typed| match &speech {
                    Some(speech::Speech::Command(command)) => typed.split_whitespace().eq(command.split_whitespace()),
                    _ => typed.trim() == text.trim() || (speech.is_some() && speech::read(typed) == speech),
                })
            };
            match self.confirm(is_same) {
                Logged::AndTaken => return,
                Logged::No if route != Route::Machine && matches!(speech, Some(speech::Speech::Words(_))) => {
                    let mut entry = journal::Entry::of_prompt(at, text.clone());
                    entry.call.id = id.unwrap_or_default().to_owned();
                    pass.copy(entry);
                }
                _ => {}
            }
        }
        self.record.note_prompt(&text, route, at);
    }

    fn take_call(&mut self, (mut call, refusal): (ToolCall, Option<String>), at: Timestamp, pass: &mut Pass) {
        refusal.iter().for_each(|reason| self.record.conversation.hear_refusal(reason, &call.tool, at));
        match self.confirm(|entry| entry.call.id == call.id && entry.prompt().is_none()) {
            Logged::AndTaken => return,
            // The hook saw the end of output that the transcript only previews.
            Logged::Yes(entry) => call.error = entry.call.error.or(call.error),
            Logged::No => pass.copy(journal::Entry::of_call(at, call.clone())),
        }
        self.record.note_call(&call, at);
    }

    /// Finds the entry that a hook wrote for what the transcript now shows.
    fn confirm(&mut self, is_same: impl Fn(&journal::Entry) -> bool) -> Logged {
        if let Some(place) = self.taken.iter().position(&is_same) {
            self.taken.remove(place);
            return Logged::AndTaken;
        }
        let entry = match self.passed.iter().position(&is_same) {
            Some(place) => self.passed.remove(place),
            None => self.ahead.iter().position(&is_same).and_then(|place| {
                self.ahead.drain(..place).for_each(|entry| push_bounded(&mut self.passed, entry));
                self.ahead.pop_front()
            }),
        };
        entry.map_or(Logged::No, |entry| Logged::Yes(Box::new(entry)))
    }
}

enum Logged {
    No,
    Yes(Box<journal::Entry>),
    AndTaken,
}

impl Pass {
    fn copy(&mut self, mut entry: journal::Entry) {
        entry.is_late = true;
        if entry.call.id.is_empty() || !self.copied.contains(&entry.call.id) {
            self.unlogged.push(entry);
        }
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == MOST_HELD {
        queue.pop_front();
    }
    queue.push_back(item);
}
