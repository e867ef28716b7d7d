//! The record with how far it has read each of its sources, and how one entry of either goes in.

use std::collections::{HashSet, VecDeque};
use std::ops::{Range, RangeInclusive};

use handoff_base::store::problems;
use handoff_base::{Timestamp, text};
use handoff_shell::secrets;
use handoff_shell::secrets::Printed;
use serde::{Deserialize, Serialize};

use super::branches::{Branches, Line, Role};
use super::current::LateReply;
use super::rebuild::Placed;
use super::retelling::Retelling;
use crate::call::{CallKind, REPORT_UNITS, ToolCall};
use crate::event::{EndedCall, Entry, Event, EventSource, NO_TOOL, Parent, Route, Speech};
use crate::forgotten::Forgotten;
use crate::private::Fingerprints;
use crate::record::{Record, UsageLimit};
use crate::seen::{Seen, SeenMark};
use crate::trip::Trips;
use crate::{Session, journal};

/// The transcript lags by a few entries. One that is this far behind is not being written.
const MAX_HELD: usize = 200;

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
    pub branches: Branches,
    /// Whether a rereading starts from a stored record, and not from an empty one.
    pub has_base: bool,
    /// The amendments that a rereading has yet to make again.
    pub owed: VecDeque<Placed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retelling: Option<Retelling>,
    /// A fork queues its new message first, and only then copies its parent's lines.
    pub awaits_copy: bool,
    /// Calls in the transcript whose result has not come.
    pub(super) running: VecDeque<ToolCall>,
    /// The id and the time of the latest of them, unless something has been said since it began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) latest_call: Option<(String, Timestamp)>,
    /// The reply that ended the last turn, until the transcript has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub late_reply: Option<LateReply>,
    /// Entries of Layer 3 that the transcript has yet to reach.
    pub(super) ahead: VecDeque<journal::Entry>,
    /// Entries that it went past. Parallel calls end up there in another order.
    pub(super) passed: VecDeque<journal::Entry>,
    /// Entries that went into the record without it.
    taken: VecDeque<journal::Entry>,
}

/// What one pass over the transcript needs beside the record.
pub struct Pass<'a> {
    source: &'a dyn EventSource,
    /// For a line that states no time.
    now: Timestamp,
    pub seen: Seen,
    pub private: Fingerprints,
    pub forgotten: Forgotten,
    /// What happened in these times is left out, since recording was off.
    pub pauses: Vec<RangeInclusive<Timestamp>>,
    pub trips: Option<Trips<'a>>,
    /// The ids that were copied into Layer 3 before.
    copied: HashSet<String>,
    /// What no hook saw, and is to be copied into Layer 3.
    pub unlogged: Vec<journal::Entry>,
    /// It has found a rewind, so the record holds what it should not.
    pub has_found_rewind: bool,
    /// Whether the user's latest shell command prints a secret.
    has_asked_for_secret: bool,
    /// The stretches of the transcript that were known to be abandoned, the latest first.
    abandoned: Vec<Range<u64>>,
    is_rereading: bool,
    /// Whether the line in hand has been read before, and so is in Layer 3.
    is_line_logged: bool,
    /// The subagents' calls that were logged before the entry that was last confirmed.
    delegated: Vec<journal::Entry>,
}

/// Whether a hook saw what the transcript now shows.
enum Logged {
    No,
    Yes(Box<journal::Entry>),
    /// And it went into the record from there.
    AndTaken,
}

impl Tracked {
    /// Reads what is new in Layer 3.
    pub fn take_journal(&mut self, session: &Session<'_>, pass: &mut Pass<'_>) {
        let path = session.state.layers.journal();
        let logged = journal::read_from(&path, &mut self.cursors.journal_offset);
        for entry in problems::or_log(session.env, logged).unwrap_or_default() {
            if entry.is_late {
                pass.copied.insert(entry.call.id);
            } else if entry.agent.is_some() && !pass.is_rereading {
                self.record.note_subagent_call(&entry.call, pass.source.kind_of(&entry.call.tool));
            } else {
                // A subagent's calls are in no line, so they share the fate of the next entry.
                self.cursors.ahead.push_back(entry);
            }
        }
        if let Some(retelling) = &mut self.cursors.retelling {
            let logged = journal::read_from(&path, &mut retelling.journal_offset);
            retelling.unconfirmed += logged.iter().flatten().filter(|it| !it.is_late).count();
        }
    }

    /// Once a retelling has been read, what it did not show of the time that it covers is dropped.
    pub fn end_retelling(&mut self) {
        self.cursors.depart_by(u64::MAX);
        if let Some(Retelling { latest, .. }) = self.cursors.retelling.take() {
            self.cursors.ahead.retain(|entry| entry.at() >= latest);
            self.cursors.passed.retain(|entry| entry.prompt().is_none());
        }
    }

    /// Takes in what a rereading was still waiting to place when the transcript ended.
    pub fn end_rereading(&mut self, pass: &mut Pass<'_>, is_at_end: bool) {
        let ahead = std::mem::take(&mut self.cursors.ahead).into_iter();
        let (delegated, own): (Vec<_>, _) = ahead.partition(|entry| entry.agent.is_some());
        (pass.delegated, self.cursors.ahead) = (delegated, own.into());
        if !pass.is_abandoned(pass.seen.count().saturating_sub(1)) {
            self.take_delegated(pass);
        }
        if is_at_end {
            self.amend_up_to(u64::MAX);
        }
    }

    /// What the transcript is never going to show is taken from Layer 3.
    pub fn take_overdue(&mut self, source: &dyn EventSource) {
        self.take_held(source, MAX_HELD);
    }

    /// Takes in what only Layer 3 has, less its latest `spared` entries.
    pub fn take_held(&mut self, source: &dyn EventSource, spared: usize) {
        let due = self.cursors.ahead.len().saturating_sub(spared);
        for entry in self.cursors.ahead.drain(..due) {
            self.record.note_entry(&entry, source);
            push_bounded(&mut self.cursors.taken, entry);
        }
    }

    pub fn take(&mut self, mut entry: Entry, pass: &mut Pass<'_>) {
        for event in &mut entry.events {
            pass.private.take(event);
            pass.forgotten.hide_in_event(event, entry.at.unwrap_or_default());
        }
        if entry.at.is_some_and(|at| pass.pauses.iter().any(|pause| pause.contains(&at))) {
            entry.events.retain(|event| matches!(event, Event::Boundary));
        }
        self.cursors.awaits_copy &= entry.parent == Parent::Unknown;
        if self.cursors.awaits_copy && entry.events.iter().all(is_about_queue) {
            return;
        }
        let position = pass.seen.count();
        if entry.id.as_ref().is_some_and(|id| !pass.seen.insert(id, entry.at)) {
            return;
        }
        self.amend_up_to(position);
        if entry.id.is_some() {
            self.cursors.depart_by(position);
        }
        let at = entry.at.unwrap_or(pass.now);
        if pass.is_abandoned(position) {
            return self.take_abandoned(entry.events, at, pass);
        }
        pass.is_line_logged = position < self.cursors.branches.examined;
        if let Some(id) = &entry.id {
            let role = role_of(&entry.events, pass.source);
            let line = Line { id: text::fingerprint(id), position, parent: entry.parent, role };
            pass.has_found_rewind |= self.cursors.branches.follow(line, &mut pass.seen);
        }
        self.record.conversation.has_parents |= entry.has_parent;
        if let Some(branch) = entry.branch.filter(|name| !name.is_empty() && name != "HEAD") {
            self.record.branch = Some(branch);
        }
        for event in entry.events {
            if matches!(event, Event::Reply(_) | Event::Prompt { route: Route::Turn { .. }, .. }) {
                self.cursors.latest_call = None;
            }
            match event {
                Event::Prompt { text, route, .. } => {
                    self.take_prompt(text, route, entry.id.as_deref(), at, pass);
                }
                Event::Reply(text) => {
                    self.cursors.late_reply = None;
                    self.record.note_reply(text, at);
                }
                Event::CallBegan(call) => {
                    self.cursors.latest_call = Some((call.id.clone(), at));
                    push_bounded(&mut self.cursors.running, call);
                }
                Event::CallResult(result) => {
                    // One patch is an edit of each of its files, all under one id.
                    while let Some(call) = self.cursors.stop_running(&result.id) {
                        let mut ended = pass.source.finish(call, &result);
                        pass.private.take_call(&mut ended.call);
                        self.take_call(ended, at, pass);
                    }
                }
                Event::CallEnded(ended) if ended.call.tool == NO_TOOL => {
                    self.record.note_subagent_call(&ended.call, CallKind::Edit);
                }
                Event::CallEnded(ended) => {
                    self.cursors.running.retain(|running| running.id != ended.call.id);
                    self.take_call(ended, at, pass);
                }
                Event::Boundary => self.record.note_boundary(),
                Event::Compacted(compacted) => self.record.note_compaction(compacted.summary, at),
                Event::UsageLimit { resets_at } => {
                    self.record.usage_limit = Some(UsageLimit { at, resets_at });
                }
            }
        }
        if entry.folder.is_some() {
            self.record.folder = entry.folder;
        }
    }

    fn amend_up_to(&mut self, position: u64) {
        while self.cursors.owed.front().is_some_and(|placed| placed.position <= position) {
            if let Some(placed) = self.cursors.owed.pop_front() {
                self.record.amend_again(placed.amendment);
            }
        }
    }

    fn take_delegated(&mut self, pass: &mut Pass<'_>) {
        for entry in pass.delegated.drain(..) {
            self.record.note_subagent_call(&entry.call, pass.source.kind_of(&entry.call.tool));
        }
    }

    /// What the hooks saw of it must not be laid over the record either.
    fn take_abandoned(&mut self, events: Vec<Event>, at: Timestamp, pass: &mut Pass<'_>) {
        for event in events.into_iter().filter(|event| !is_about_queue(event)) {
            match event {
                Event::Prompt { text, route, .. } => {
                    let speech = pass.source.speech(&text);
                    self.cursors.confirm_prompt(&text, speech.as_ref(), pass);
                    if let Some(speech) = speech.filter(|_| route != Route::Machine) {
                        self.record.note_abandoned(speech, at);
                    }
                }
                Event::CallResult(result) => _ = self.cursors.confirm_call(&result.id, pass),
                Event::CallEnded(ended) => _ = self.cursors.confirm_call(&ended.call.id, pass),
                _ => {}
            }
        }
        pass.delegated.clear();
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
        if let Some(Speech::Shell(command)) = &speech {
            pass.has_asked_for_secret = secrets::printed_by(command) == Printed::Secret;
        }
        if let Some(output) = pass.source.shell_output(&text)
            && pass.has_asked_for_secret
        {
            pass.private.add_printed(output);
        }
        let has_reached_model = !matches!(route, Route::Queued | Route::Withdrawn);
        if has_reached_model {
            let trip = pass.trips.as_ref().and_then(|trips| trips.named_by(&text));
            if let Some(inheritance) = trip.and_then(|trip| trip.inheritance) {
                self.record.arrive(inheritance);
            }
            let is_typed = route != Route::Machine && matches!(speech, Some(Speech::Words(_)));
            let logged = self.cursors.confirm_prompt(&text, speech.as_ref(), pass);
            self.take_delegated(pass);
            if let Some(report) = pass.source.report(&text) {
                self.record
                    .note_report(text::head_and_tail(report, REPORT_UNITS, REPORT_UNITS), at);
            }
            match logged {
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
        let logged = self.cursors.confirm_call(&call.id, pass);
        self.take_delegated(pass);
        match logged {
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
    /// Those with which a fork goes on from this point, in files of its own.
    pub fn for_fork(mut self, seen: SeenMark) -> Self {
        self.branches.break_off(seen.count());
        let Self { branches, running, .. } = self;
        Self { seen, branches, running, has_base: true, awaits_copy: true, ..Self::default() }
    }

    /// How many entries of Layer 3 the transcript has yet to reach.
    pub fn unconfirmed(&self) -> usize {
        self.ahead.len()
    }

    /// Where a retelling departs from what was read before, the entries that only the earlier
    /// transcript showed are dropped: the same words may be typed again.
    fn depart_by(&mut self, position: u64) {
        if let Some(retelling) = &mut self.retelling
            && retelling.departure.take_if(|departure| *departure <= position).is_some()
        {
            self.ahead.drain(..self.ahead.len().saturating_sub(retelling.unconfirmed));
            self.passed.clear();
        }
    }

    fn stop_running(&mut self, id: &str) -> Option<ToolCall> {
        let index = self.running.iter().position(|call| call.id == id)?;
        self.running.remove(index)
    }

    fn confirm_prompt(
        &mut self,
        text: &str,
        speech: Option<&Speech>,
        pass: &mut Pass<'_>,
    ) -> Logged {
        let source = pass.source;
        let is_same = |typed: &str| match speech {
            Some(Speech::Command(command)) => {
                typed.split_whitespace().eq(command.split_whitespace())
            }
            Some(_) => {
                typed.split_whitespace().eq(text.split_whitespace())
                    || source.speech(typed).as_ref() == speech
            }
            None => typed.trim() == text.trim(),
        };
        // A rereading has all of Layer 3 ahead, where the same words may stand again much later.
        let reach = if pass.is_rereading { MAX_HELD } else { usize::MAX };
        self.confirm(|entry| entry.prompt().is_some_and(is_same), reach, pass)
    }

    fn confirm_call(&mut self, id: &str, pass: &mut Pass<'_>) -> Logged {
        let reach =
            if pass.is_rereading && pass.copied.contains(id) { MAX_HELD } else { usize::MAX };
        self.confirm(|entry| entry.call.id == id && entry.prompt().is_none(), reach, pass)
    }

    /// Finds the entry that a hook wrote for what the transcript now shows, among the next `reach`
    /// that are the session's own.
    fn confirm(
        &mut self,
        is_same: impl Fn(&journal::Entry) -> bool,
        reach: usize,
        pass: &mut Pass<'_>,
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
                    Some(_) => pass.delegated.push(skipped),
                    None => push_bounded(&mut self.passed, skipped),
                }
            }
            self.ahead.pop_front()
        } else {
            None
        };
        entry.map_or(Logged::No, |entry| Logged::Yes(Box::new(entry)))
    }
}

impl<'a> Pass<'a> {
    pub fn new(source: &'a dyn EventSource, seen: Seen, now: Timestamp, cursors: &Cursors) -> Self {
        Self {
            source,
            now,
            private: Fingerprints::default(),
            forgotten: Forgotten::default(),
            pauses: Vec::new(),
            trips: None,
            copied: HashSet::new(),
            unlogged: Vec::new(),
            has_found_rewind: false,
            has_asked_for_secret: false,
            abandoned: cursors.branches.abandoned(),
            is_rereading: seen.count() < cursors.branches.examined,
            is_line_logged: false,
            delegated: Vec::new(),
            seen,
        }
    }

    pub fn is_rereading(&self) -> bool {
        self.is_rereading
    }

    /// For a pass that leaves lines out, so that its positions mean nothing.
    pub fn ignore_rewinds(&mut self) {
        self.abandoned.clear();
    }

    fn is_abandoned(&self, position: u64) -> bool {
        let index = self.abandoned.partition_point(|stretch| stretch.start > position);
        self.abandoned.get(index).is_some_and(|stretch| stretch.contains(&position))
    }

    fn copy(&mut self, mut entry: journal::Entry) {
        entry.is_late = true;
        let is_copied = !entry.call.id.is_empty() && self.copied.contains(&entry.call.id);
        if !is_copied && !self.is_line_logged {
            self.unlogged.push(entry);
        }
    }
}

fn is_about_queue(event: &Event) -> bool {
    matches!(event, Event::Prompt { route: Route::Queued | Route::Withdrawn, .. })
}

fn role_of(events: &[Event], source: &dyn EventSource) -> Role {
    match events.first() {
        None => Role::Bookkeeping,
        Some(Event::Prompt { text, route: Route::Turn { .. }, .. }) => match source.speech(text) {
            Some(Speech::Words(_) | Speech::Plan(_)) => Role::Request,
            Some(_) => Role::Command,
            None => Role::Notice,
        },
        Some(Event::Prompt { route: Route::Machine, .. }) => Role::Notice,
        Some(Event::UsageLimit { .. }) => Role::Bookkeeping,
        Some(Event::Boundary) => Role::Boundary,
        Some(Event::Reply(_)) => Role::Reply,
        Some(Event::CallBegan(_) | Event::CallResult(_) | Event::CallEnded(_)) => Role::Call,
        Some(_) => Role::Other,
    }
}

fn push_bounded<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == MAX_HELD {
        queue.pop_front();
    }
    queue.push_back(item);
}
