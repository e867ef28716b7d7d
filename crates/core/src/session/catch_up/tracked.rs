//! The record with how far it has read each of its sources, and how one entry of either goes in.

use std::collections::{HashSet, VecDeque};

use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::internal::session::call::ToolCall;
use crate::internal::session::event::{EndedCall, Entry, Event, EventSource, Route, Speech};
use crate::internal::session::journal;
use crate::internal::session::record::Record;
use crate::internal::session::seen::{Seen, SeenMark};

/// The transcript lags by a few entries. One that is this far behind is not being written.
const MOST_HELD: usize = 200;

/// What `record.json` holds. Format versions differ only in `R`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracked<R = Record> {
    pub record: R,
    #[serde(flatten)]
    pub cursors: Cursors,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursors {
    pub transcript_offset: u64,
    /// A hash of what stands before that offset, which tells a replaced transcript.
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

/// What one pass over the transcript needs beside the record.
pub struct Pass<'a> {
    source: &'a dyn EventSource,
    /// For a line that states no time.
    now: Timestamp,
    pub seen: Seen,
    /// The ids that were copied into Layer 3 before.
    copied: HashSet<String>,
    /// What no hook saw, and is to be copied into Layer 3.
    pub unlogged: Vec<journal::Entry>,
}

/// Whether a hook saw what the transcript now shows.
enum Logged {
    No,
    Yes(Box<journal::Entry>),
    /// And it went into the record from there.
    AndTaken,
}

impl Tracked {
    pub fn take_logged(&mut self, entry: journal::Entry, pass: &mut Pass<'_>) {
        if entry.is_late {
            pass.copied.insert(entry.call.id);
        } else if entry.agent.is_some() {
            self.record.note_subagent_call(&entry.call, pass.source.kind_of(&entry.call.tool));
        } else {
            self.cursors.ahead.push_back(entry);
        }
    }

    /// What the transcript is never going to show is taken from Layer 3.
    pub fn take_overdue(&mut self, source: &dyn EventSource) {
        let overdue = self.cursors.ahead.len().saturating_sub(MOST_HELD);
        for entry in self.cursors.ahead.drain(..overdue) {
            self.record.note_entry(&entry, source);
            push_bounded(&mut self.cursors.taken, entry);
        }
    }

    /// The record with what only the hooks have seen laid over it.
    pub fn into_current(self, source: &dyn EventSource) -> Record {
        let mut record = self.record;
        let Cursors { running, passed, ahead, .. } = self.cursors;
        let is_running =
            |entry: &&journal::Entry| running.iter().any(|call| call.id == entry.call.id);
        for entry in passed.iter().filter(is_running).chain(&ahead) {
            record.note_entry(entry, source);
        }
        record
    }

    pub fn take(&mut self, entry: Entry, pass: &mut Pass<'_>) {
        if entry.id.as_ref().is_some_and(|id| !pass.seen.insert(id, entry.at)) {
            return;
        }
        let at = entry.at.unwrap_or(pass.now);
        self.record.conversation.has_parents |= entry.has_parent;
        if let Some(branch) = entry.branch.filter(|name| !name.is_empty() && name != "HEAD") {
            self.record.branch = Some(branch);
        }
        for event in entry.events {
            match event {
                Event::Prompt { text, route } => {
                    self.take_prompt(text, route, entry.id.as_deref(), at, pass);
                }
                Event::Reply(text) => self.record.conversation.note_reply(text, at),
                Event::CallBegan(call) => push_bounded(&mut self.cursors.running, call),
                Event::CallResult(result) => {
                    // One patch is an edit of each of its files, all under one id.
                    while let Some(call) = self.cursors.stop_running(&result.id) {
                        self.take_call(pass.source.finish(call, &result), at, pass);
                    }
                }
                Event::CallEnded(ended) => {
                    self.cursors.running.retain(|running| running.id != ended.call.id);
                    self.take_call(ended, at, pass);
                }
                Event::Boundary => self.record.note_boundary(),
                Event::Compacted(compacted) => self.record.note_compaction(compacted.summary, at),
            }
        }
        if entry.folder.is_some() {
            self.record.folder = entry.folder;
        }
    }

    fn take_prompt(
        &mut self,
        text: String,
        route: Route,
        id: Option<&str>,
        at: Timestamp,
        pass: &mut Pass<'_>,
    ) {
        let speech = pass.source.speech(&text);
        let has_reached_model = !matches!(route, Route::Queued | Route::Withdrawn);
        if has_reached_model {
            let is_same = |typed: &str| match &speech {
                Some(Speech::Command(command)) => {
                    typed.split_whitespace().eq(command.split_whitespace())
                }
                Some(_) => typed.trim() == text.trim() || pass.source.speech(typed) == speech,
                None => typed.trim() == text.trim(),
            };
            let is_typed = route != Route::Machine && matches!(speech, Some(Speech::Words(_)));
            match self.cursors.confirm(|entry| entry.prompt().is_some_and(is_same)) {
                Logged::AndTaken => return,
                Logged::No if is_typed => {
                    let mut entry = journal::Entry::of_prompt(at, text);
                    entry.call.id = id.unwrap_or_default().to_owned();
                    pass.copy(entry);
                }
                _ => {}
            }
        }
        if let Some(speech) = speech {
            self.record.note_speech(speech, route, at);
        }
    }

    fn take_call(&mut self, ended: EndedCall, at: Timestamp, pass: &mut Pass<'_>) {
        let EndedCall { mut call, refusal } = ended;
        let kind = pass.source.kind_of(&call.tool);
        let tool = call.tool.clone();
        match self.cursors.confirm(|entry| entry.call.id == call.id && entry.prompt().is_none()) {
            Logged::AndTaken => {}
            Logged::Yes(entry) => {
                // The hook saw the end of output that the transcript only previews.
                call.error = entry.call.error.or(call.error);
                self.record.note_call(&call, kind, at);
            }
            Logged::No => {
                self.record.note_call(&call, kind, at);
                pass.copy(journal::Entry::of_call(at, call));
            }
        }
        if let Some(reason) = refusal {
            self.record.conversation.hear_refusal(reason, &tool, at);
        }
    }
}

impl Cursors {
    fn stop_running(&mut self, id: &str) -> Option<ToolCall> {
        let index = self.running.iter().position(|call| call.id == id)?;
        self.running.remove(index)
    }

    /// Finds the entry that a hook wrote for what the transcript now shows.
    fn confirm(&mut self, is_same: impl Fn(&journal::Entry) -> bool) -> Logged {
        if let Some(index) = self.taken.iter().position(&is_same) {
            self.taken.remove(index);
            return Logged::AndTaken;
        }
        let entry = if let Some(index) = self.passed.iter().position(&is_same) {
            self.passed.remove(index)
        } else if let Some(index) = self.ahead.iter().position(&is_same) {
            for skipped in self.ahead.drain(..index) {
                push_bounded(&mut self.passed, skipped);
            }
            self.ahead.pop_front()
        } else {
            None
        };
        entry.map_or(Logged::No, |entry| Logged::Yes(Box::new(entry)))
    }
}

impl<'a> Pass<'a> {
    pub fn new(source: &'a dyn EventSource, seen: Seen, now: Timestamp) -> Self {
        Self { source, now, seen, copied: HashSet::new(), unlogged: Vec::new() }
    }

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
