//! Tracks how far the record has read its two sources, and matches what the transcript shows with
//! what the hooks logged in Layer 3.

use std::collections::VecDeque;

use handoff_base::Timestamp;
use serde::{Deserialize, Serialize};

use super::Scan;
use super::branches::Branches;
use super::current::LateReply;
use super::rebuild::PlacedAmendment;
use super::rewrite::Rewrite;
use crate::call::ToolCall;
use crate::event::Speech;
use crate::journal;
use crate::seen::SeenMark;

/// The transcript lags by a few entries. One that is this far behind is not being written.
pub const MAX_UNCONFIRMED: usize = 200;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursors {
    pub transcript_offset: u64,
    /// This hashes what stands before that offset, to detect a replaced transcript.
    pub transcript_mark: Option<u64>,
    pub journal_offset: u64,
    pub seen: SeenMark,
    pub branches: Branches,
    /// This says whether a rereading starts from a stored record, and not from an empty one.
    pub has_base: bool,
    /// These are the amendments that a rereading has yet to make again.
    pub owed: VecDeque<PlacedAmendment>,
    /// This is set while a rewritten transcript is being read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retelling: Option<Rewrite>,
    /// A fork queues its new message first, and only then copies its parent's lines.
    pub awaits_copy: bool,
    /// These calls are in the transcript, and their results have not come.
    pub running: VecDeque<ToolCall>,
    /// The latest of them has this id and time. It is cleared when anything is said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latest_call: Option<(String, Timestamp)>,
    /// This is the reply that ended the last turn, until the transcript has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub late_reply: Option<LateReply>,
    /// The transcript has yet to reach these entries of Layer 3.
    pub ahead: VecDeque<journal::Entry>,
    /// The transcript went past these entries. Parallel calls end up there in another order.
    pub passed: VecDeque<journal::Entry>,
    /// These entries went into the record before the transcript showed them.
    pub taken: VecDeque<journal::Entry>,
}

/// This says whether a hook saw what the transcript now shows.
pub enum Logged {
    No,
    Yes(Box<journal::Entry>),
    /// A hook saw it, and it went into the record from there.
    AndTaken,
}

impl Cursors {
    /// Returns the cursors with which a fork goes on from this point, in files of its own.
    pub fn for_fork(mut self, seen: SeenMark) -> Self {
        self.branches.break_off(seen.count);
        let Self { branches, running, .. } = self;
        Self { seen, branches, running, has_base: true, awaits_copy: true, ..Self::default() }
    }

    /// Where a rewritten transcript departs from what was read before, the entries that only the
    /// earlier transcript showed are dropped: the same words may be typed again.
    pub fn depart_by(&mut self, position: u64) {
        if let Some(retelling) = &mut self.retelling
            && retelling.departure.take_if(|departure| *departure <= position).is_some()
        {
            self.ahead.drain(..self.ahead.len().saturating_sub(retelling.unconfirmed));
            self.passed.clear();
        }
    }

    pub fn stop_running(&mut self, id: &str) -> Option<ToolCall> {
        let index = self.running.iter().position(|call| call.id == id)?;
        self.running.remove(index)
    }

    pub fn confirm_prompt(
        &mut self,
        text: &str,
        speech: Option<&Speech>,
        scan: &mut Scan<'_>,
    ) -> Logged {
        let source = scan.source;
        let has_same_words = |a: &str, b: &str| a.split_whitespace().eq(b.split_whitespace());
        let is_same = |typed: &str| match speech {
            Some(Speech::Command(command)) => has_same_words(typed, command),
            Some(_) => has_same_words(typed, text) || source.speech(typed).as_ref() == speech,
            None => typed.trim() == text.trim(),
        };
        // A rereading has all of Layer 3 ahead, where the same words may stand again much later.
        let reach = if scan.is_rereading { MAX_UNCONFIRMED } else { usize::MAX };
        self.confirm(|entry| entry.prompt().is_some_and(is_same), reach, scan)
    }

    pub fn confirm_call(&mut self, id: &str, scan: &mut Scan<'_>) -> Logged {
        let reach = if scan.is_rereading && scan.copied.contains(id) {
            MAX_UNCONFIRMED
        } else {
            usize::MAX
        };
        self.confirm(|entry| entry.call.id == id && entry.prompt().is_none(), reach, scan)
    }

    /// Finds the entry that a hook wrote for what the transcript now shows, among the next `reach`
    /// that are the session's own.
    fn confirm(
        &mut self,
        is_same: impl Fn(&journal::Entry) -> bool,
        reach: usize,
        scan: &mut Scan<'_>,
    ) -> Logged {
        if let Some(index) = self.taken.iter().position(&is_same) {
            self.taken.remove(index);
            return Logged::AndTaken;
        }
        let own = self.ahead.iter().enumerate().filter(|(_, entry)| entry.agent.is_none());
        let entry = if let Some(index) = self.passed.iter().position(&is_same) {
            self.passed.remove(index)
        } else if let Some((index, _)) = own.take(reach).find(|(_, entry)| is_same(entry)) {
            for skipped in self.ahead.drain(..index) {
                match skipped.agent {
                    Some(_) => scan.delegated.push(skipped),
                    None => push_bounded(&mut self.passed, skipped, MAX_UNCONFIRMED),
                }
            }
            self.ahead.pop_front()
        } else {
            None
        };
        entry.map_or(Logged::No, |entry| Logged::Yes(Box::new(entry)))
    }
}

pub fn push_bounded<T>(queue: &mut VecDeque<T>, item: T, max: usize) {
    if queue.len() == max {
        queue.pop_front();
    }
    queue.push_back(item);
}
