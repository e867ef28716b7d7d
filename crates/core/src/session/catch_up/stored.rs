//! The record with its place in each source, and how one entry of either goes into it.

use std::collections::{HashSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::internal::host::claude::tool::ToolCall;
use crate::internal::host::claude::transcript::{Event, Route};
use crate::internal::host::claude::{speech, transcript};
use crate::internal::session::record::{Record, Source};
use crate::internal::session::seen::{Seen, SeenMark};
use crate::internal::session::{Session, journal};
use crate::store::problems;
use crate::store::versioned::Versioned;

/// The transcript lags by a few entries. One that is this far behind is not being written.
const MOST_HELD: usize = 200;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stored {
    pub record: Record,
    pub transcript_offset: u64,
    pub transcript_mark: Option<u64>,
    pub journal_offset: u64,
    pub seen: SeenMark,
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

/// What one pass over the transcript needs beside the record.
#[derive(Default)]
pub struct Pass {
    pub seen: Seen,
    /// The ids that were copied into Layer 3 before.
    copied: HashSet<String>,
    pub unlogged: Vec<journal::Entry>,
}

impl Stored {
    pub fn pass(&self, session: &Session<'_>) -> Pass {
        Pass {
            seen: Seen::new(session.folder.join("seen.bin"), self.seen),
            copied: HashSet::new(),
            unlogged: Vec::new(),
        }
    }

    pub fn read_journal(&mut self, session: &Session<'_>, pass: &mut Pass) {
        let entries = journal::read_from(&session.state.layers.journal(), &mut self.journal_offset);
        for entry in problems::or_log(session.env, entries).unwrap_or_default() {
            match entry.agent {
                _ if entry.is_late => _ = pass.copied.insert(entry.call.id),
                Some(_) => self.record.note_subagent_call(&entry.call),
                None => self.ahead.push_back(entry),
            }
        }
    }

    /// What the transcript is never going to show is taken from Layer 3.
    pub fn take_overdue(&mut self) {
        while self.ahead.len() > MOST_HELD {
            let Some(entry) = self.ahead.pop_front() else { break };
            self.record.note_entry(&entry);
            push_bounded(&mut self.taken, entry);
        }
    }

    pub fn into_current(self) -> Record {
        let Self { mut record, running, passed, ahead, .. } = self;
        let is_running =
            |entry: &&journal::Entry| running.iter().any(|call| call.id == entry.call.id);
        passed.iter().filter(is_running).chain(&ahead).for_each(|entry| record.note_entry(entry));
        record
    }

    /// With what was done to the saved record after this was copied from it.
    pub fn with_additions_of(mut self, saved: Record) -> Self {
        let sealed = self
            .record
            .summaries
            .iter_mut()
            .zip(&saved.summaries)
            .filter(|(_, saved)| saved.text.is_empty());
        sealed.for_each(|(summary, _)| summary.text.clear());
        (self.record.git, self.record.written) = (saved.git, saved.written);
        self
    }

    pub fn take(&mut self, entry: transcript::Entry, pass: &mut Pass, now: Timestamp) {
        if entry.id.as_ref().is_some_and(|id| !pass.seen.insert(id, entry.at)) {
            return;
        }
        let at = entry.at.unwrap_or(now);
        self.record.conversation.has_parents |= entry.has_parent;
        self.record.branch = entry
            .branch
            .filter(|branch| !["", "HEAD"].contains(&branch.as_str()))
            .or(self.record.branch.take());
        for event in entry.events {
            match event {
                Event::Prompt { text, route } => {
                    self.take_prompt(text, route, entry.id.as_deref(), at, pass)
                }
                Event::Reply(text) => self.record.conversation.note_reply(&text),
                Event::ToolUse(call) => push_bounded(&mut self.running, call),
                Event::ToolResult(result) => {
                    let place = self.running.iter().position(|call| call.id == result.id);
                    let Some(call) = place.and_then(|place| self.running.remove(place)) else {
                        continue;
                    };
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

    fn take_prompt(
        &mut self,
        text: String,
        route: Route,
        id: Option<&str>,
        at: Timestamp,
        pass: &mut Pass,
    ) {
        if !matches!(route, Route::Queued | Route::Withdrawn) {
            let speech = speech::read(&text);
            let is_same = |entry: &journal::Entry| {
                entry.prompt().is_some_and(|typed| match &speech {
                    Some(speech::Speech::Command(command)) => {
                        typed.split_whitespace().eq(command.split_whitespace())
                    }
                    _ => {
                        typed.trim() == text.trim()
                            || (speech.is_some() && speech::read(typed) == speech)
                    }
                })
            };
            match self.confirm(is_same) {
                Logged::AndTaken => return,
                Logged::No
                    if route != Route::Machine
                        && matches!(speech, Some(speech::Speech::Words(_))) =>
                {
                    let mut entry = journal::Entry::of_prompt(at, text.clone());
                    entry.call.id = id.unwrap_or_default().to_owned();
                    pass.copy(entry);
                }
                _ => {}
            }
        }
        self.record.note_prompt(&text, route, at);
    }

    fn take_call(
        &mut self,
        (mut call, refusal): (ToolCall, Option<String>),
        at: Timestamp,
        pass: &mut Pass,
    ) {
        refusal
            .iter()
            .for_each(|reason| self.record.conversation.hear_refusal(reason, &call.tool, at));
        match self.confirm(|entry| entry.call.id == call.id && entry.prompt().is_none()) {
            Logged::AndTaken => return,
            // The hook saw the end of output that the transcript only previews.
            Logged::Yes(entry) => call.error = entry.call.error.or(call.error),
            Logged::No => {
                self.record.note_call(&call, at);
                return pass.copy(journal::Entry::of_call(at, call));
            }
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
