//! Takes the entries of the transcript and of Layer 3 into the record, one by one.

use std::collections::HashSet;
use std::ops::{Range, RangeInclusive};

use handoff_base::store::problems;
use handoff_base::{Timestamp, text};
use handoff_shell::secrets::{self, Printed};

use super::StoredRecord;
use super::branches::{Line, Role};
use super::cursors::{Cursors, Logged, MAX_UNCONFIRMED, push_bounded};
use super::rewrite::Rewrite;
use crate::call::{CallKind, REPORT_UNITS};
use crate::event::{EndedCall, Entry, Event, EventSource, NO_TOOL, Parent, Route, Speech};
use crate::forgotten::Forgotten;
use crate::private::Fingerprints;
use crate::record::UsageLimit;
use crate::seen::Seen;
use crate::trip::Trips;
use crate::{Session, journal};

/// This holds what one scan of the transcript needs beside the record.
pub struct Scan<'a> {
    pub source: &'a dyn EventSource,
    /// A line that states no time gets this one.
    now: Timestamp,
    pub seen: Seen,
    pub private: Fingerprints,
    pub forgotten: Forgotten,
    /// What happened in these times is left out, since recording was off.
    pub pauses: Vec<RangeInclusive<Timestamp>>,
    pub trips: Option<Trips<'a>>,
    /// These ids were copied into Layer 3 before.
    pub copied: HashSet<String>,
    /// No hook saw these, so they are to be copied into Layer 3.
    pub unlogged: Vec<journal::Entry>,
    /// It has found a rewind, so the record holds what it should not.
    pub has_found_rewind: bool,
    /// This says whether the user's latest shell command prints a secret.
    has_asked_for_secret: bool,
    /// These ranges of the transcript were known to be abandoned, the latest first.
    pub abandoned: Vec<Range<u64>>,
    pub is_rereading: bool,
    /// This says whether the line in hand has been read before, and so is in Layer 3.
    is_line_logged: bool,
    /// These are the subagents' calls that were logged before the entry that was last confirmed.
    pub delegated: Vec<journal::Entry>,
}

impl StoredRecord {
    /// Reads what is new in Layer 3.
    pub fn take_journal(&mut self, session: &Session<'_>, scan: &mut Scan<'_>) {
        let path = session.state.layers.journal();
        let logged = journal::read_from(&path, &mut self.cursors.journal_offset);
        for entry in problems::or_log(session.env, logged).unwrap_or_default() {
            if entry.is_late {
                scan.copied.insert(entry.call.id);
            } else if entry.agent.is_some() && !scan.is_rereading {
                self.record.note_subagent_call(&entry.call, scan.source.kind_of(&entry.call.tool));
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

    /// Drops the entries that a rewritten transcript lacks from the time that it covers.
    pub fn end_rewrite(&mut self) {
        self.cursors.depart_by(u64::MAX);
        if let Some(Rewrite { latest, .. }) = self.cursors.retelling.take() {
            self.cursors.ahead.retain(|entry| entry.at() >= latest);
            self.cursors.passed.retain(|entry| entry.prompt().is_none());
        }
    }

    /// Takes in what a rereading was still waiting to place when the transcript ended.
    pub fn end_rereading(&mut self, scan: &mut Scan<'_>, is_at_end: bool) {
        let ahead = std::mem::take(&mut self.cursors.ahead).into_iter();
        let (delegated, own): (Vec<_>, _) = ahead.partition(|entry| entry.agent.is_some());
        scan.delegated = delegated;
        self.cursors.ahead = own.into();
        if !scan.is_abandoned(scan.seen.count().saturating_sub(1)) {
            self.take_delegated(scan);
        }
        if is_at_end {
            self.amend_up_to(u64::MAX);
        }
    }

    /// Takes in what only Layer 3 has, less its latest `spared` entries.
    pub fn take_unconfirmed(&mut self, source: &dyn EventSource, spared: usize) {
        let due = self.cursors.ahead.len().saturating_sub(spared);
        for entry in self.cursors.ahead.drain(..due) {
            self.record.note_entry(&entry, source);
            push_bounded(&mut self.cursors.taken, entry, MAX_UNCONFIRMED);
        }
    }

    pub fn take(&mut self, mut entry: Entry, scan: &mut Scan<'_>) {
        for event in &mut entry.events {
            scan.private.take(event);
            scan.forgotten.hide_in_event(event, entry.at.unwrap_or_default());
        }
        if entry.at.is_some_and(|at| scan.pauses.iter().any(|pause| pause.contains(&at))) {
            entry.events.retain(|event| matches!(event, Event::Boundary));
        }
        self.cursors.awaits_copy &= entry.parent == Parent::Unknown;
        if self.cursors.awaits_copy && entry.events.iter().all(is_about_queue) {
            return;
        }
        let position = scan.seen.count();
        if entry.id.as_ref().is_some_and(|id| !scan.seen.insert(id, entry.at)) {
            return;
        }
        self.amend_up_to(position);
        if entry.id.is_some() {
            self.cursors.depart_by(position);
        }
        let at = entry.at.unwrap_or(scan.now);
        if scan.is_abandoned(position) {
            return self.take_abandoned(entry.events, at, scan);
        }
        scan.is_line_logged = position < self.cursors.branches.examined;
        if let Some(id) = &entry.id {
            let role = role_of(&entry.events, scan.source);
            let line = Line { id: text::fingerprint(id), position, parent: entry.parent, role };
            scan.has_found_rewind |= self.cursors.branches.follow(line, &mut scan.seen);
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
                    self.take_prompt(text, route, entry.id.as_deref(), at, scan);
                }
                Event::Reply(text) => {
                    self.cursors.late_reply = None;
                    self.record.note_reply(text, at);
                }
                Event::CallBegan(call) => {
                    self.cursors.latest_call = Some((call.id.clone(), at));
                    push_bounded(&mut self.cursors.running, call, MAX_UNCONFIRMED);
                }
                Event::CallResult(result) => {
                    // One patch is an edit of each of its files, all under one id.
                    while let Some(call) = self.cursors.stop_running(&result.id) {
                        let mut ended = scan.source.finish(call, &result);
                        scan.private.take_call(&mut ended.call);
                        self.take_call(ended, at, scan);
                    }
                }
                Event::CallEnded(ended) if ended.call.tool == NO_TOOL => {
                    self.record.note_subagent_call(&ended.call, CallKind::Edit);
                }
                Event::CallEnded(ended) => {
                    self.cursors.running.retain(|running| running.id != ended.call.id);
                    self.take_call(ended, at, scan);
                }
                Event::Boundary => self.record.lacks_beginning |= !self.record.has_begun(),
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
        let owed = &mut self.cursors.owed;
        let due = owed.iter().take_while(|placed| placed.position <= position).count();
        owed.drain(..due).for_each(|placed| self.record.amend_again(placed.amendment));
    }

    fn take_delegated(&mut self, scan: &mut Scan<'_>) {
        for entry in scan.delegated.drain(..) {
            self.record.note_subagent_call(&entry.call, scan.source.kind_of(&entry.call.tool));
        }
    }

    /// What the hooks saw of it must not be laid over the record either.
    fn take_abandoned(&mut self, events: Vec<Event>, at: Timestamp, scan: &mut Scan<'_>) {
        for event in events.into_iter().filter(|event| !is_about_queue(event)) {
            match event {
                Event::Prompt { text, route, .. } => {
                    let speech = scan.source.speech(&text);
                    self.cursors.confirm_prompt(&text, speech.as_ref(), scan);
                    if route != Route::Machine
                        && let Some(speech) = speech
                    {
                        self.record.note_abandoned(speech, at);
                    }
                }
                Event::CallResult(result) => _ = self.cursors.confirm_call(&result.id, scan),
                Event::CallEnded(ended) => _ = self.cursors.confirm_call(&ended.call.id, scan),
                _ => {}
            }
        }
        scan.delegated.clear();
    }

    fn take_prompt(
        &mut self,
        text: String,
        route: Route,
        id: Option<&str>,
        at: Timestamp,
        scan: &mut Scan<'_>,
    ) {
        let speech = scan.source.speech(&text);
        if let Some(Speech::Shell(command)) = &speech {
            scan.has_asked_for_secret = secrets::printed_by(command) == Printed::Secret;
        }
        if let Some(output) = scan.source.shell_output(&text)
            && scan.has_asked_for_secret
        {
            scan.private.add_printed(output);
        }
        if !matches!(route, Route::Queued | Route::Withdrawn) {
            let trip = scan.trips.as_ref().and_then(|trips| trips.named_by(&text));
            if let Some(inheritance) = trip.and_then(|trip| trip.inheritance) {
                self.record.arrive(inheritance);
            }
            let is_typed = route != Route::Machine && matches!(speech, Some(Speech::Words(_)));
            let logged = self.cursors.confirm_prompt(&text, speech.as_ref(), scan);
            self.take_delegated(scan);
            if let Some(report) = scan.source.report(&text) {
                let report = text::head_and_tail(report, REPORT_UNITS, REPORT_UNITS);
                self.record.note_report(report, at);
            }
            match logged {
                Logged::AndTaken => return,
                Logged::No if is_typed => {
                    let mut entry = journal::Entry::of_prompt(at, text);
                    entry.call.id = id.unwrap_or_default().to_owned();
                    scan.copy(entry);
                }
                _ => {}
            }
        }
        if let Some(speech) = speech {
            self.record.note_speech(speech, route, at);
        }
    }

    fn take_call(&mut self, ended: EndedCall, at: Timestamp, scan: &mut Scan<'_>) {
        let EndedCall { mut call, refusal } = ended;
        let kind = scan.source.kind_of(&call.tool);
        let tool = call.tool.clone();
        let logged = self.cursors.confirm_call(&call.id, scan);
        self.take_delegated(scan);
        match logged {
            Logged::AndTaken => {}
            Logged::Yes(entry) => {
                // The hook saw the end of output that the transcript only previews.
                call.error = entry.call.error.or(call.error);
                self.record.note_call(&call, kind, at);
            }
            Logged::No => {
                self.record.note_call(&call, kind, at);
                scan.copy(journal::Entry::of_call(at, call));
            }
        }
        if let Some(reason) = refusal {
            self.record.conversation.add_refusal(reason, &tool, at);
        }
    }
}

impl<'a> Scan<'a> {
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

    fn is_abandoned(&self, position: u64) -> bool {
        let index = self.abandoned.partition_point(|range| range.start > position);
        self.abandoned.get(index).is_some_and(|range| range.contains(&position))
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
