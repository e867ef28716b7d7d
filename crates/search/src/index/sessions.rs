//! Indexes a session: its conversation, summaries, notes and tool calls.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use handoff_base::cache::Stamp;
use handoff_base::project::{Project, Repository, spelling};
use handoff_base::redact::redact;
use handoff_base::store::{json, lines, problems};
use handoff_base::{store, text};
use handoff_rules::{memory_request, voice};
use handoff_session::call::Detail;
use handoff_session::record::Record;
use handoff_session::record::exchange::{Exchange, Message, MessageKind, Step};
use handoff_session::record::notes::Source;
use handoff_session::record::review::RULE_KIND;
use handoff_session::record::sealed::NumberedSummary;
use handoff_session::record::written::WrittenNotes;
use handoff_session::{Session, journal};

use super::fixes::Fix;
use super::key::{MAX_POSITIONS, Part};
use super::reading::Progress;
use super::{Index, Origin, Refresh};
use crate::passage::{Passage, Role};

/// This is the time for the part of a transcript that the hooks have not caught up on.
const READ_TIMEOUT: Duration = Duration::from_millis(200);
const CALLS_AT_ONCE: usize = 500;
const ERROR_UNITS: usize = 560;
/// A search must not find its own question, nor what an earlier one printed.
const OWN_COMMANDS: [&str; 2] = ["/recall", "/auto-handoff:recall"];
const OWN_CALLS: [&str; 2] = ["handoff search", "handoff show"];

pub(super) struct SessionOutcome {
    pub has_changed: bool,
    pub is_complete: bool,
}

impl Index {
    /// Builds an index in memory of sessions whose records are not on disk.
    pub fn of_unstored(sessions: &[(Session<'_>, Record)]) -> Result<Self> {
        let index = Self::temporary()?;
        for (session, record) in sessions {
            let refresh = Refresh::new(&index, session.env, Instant::now());
            refresh.begin()?;
            let Some(mut origin) = refresh.origin_for(session, None)? else { continue };
            let mut record = record.clone();
            // A hit's id counts the passages before it, as it will once they are stored.
            record.unseal(&session.folder)?;
            refresh.unsealed_part(&mut origin, &record)?;
            index.save_origin(&mut origin)?;
            refresh.commit()?;
        }
        Ok(index)
    }
}

impl Refresh<'_> {
    /// `session` is `None` if it is gone.
    pub(super) fn session(
        &self,
        id: &str,
        session: Option<&Session<'_>>,
    ) -> Result<SessionOutcome> {
        let stamp = session.map(stamp_of_session);
        if self.index.origin_named(id)?.map(|origin| origin.stamp) == stamp.map(Some) {
            return Ok(SessionOutcome { has_changed: false, is_complete: true });
        }
        self.begin()?;
        let known = self.index.origin_named(id)?;
        // It may have been purged while we waited.
        let Some(session) = session.filter(|session| session.folder.is_dir()) else {
            self.ask_for_merge()?;
            let is_complete = known.map_or(Ok(true), |origin| self.remove_origin(&origin))?;
            return Ok(SessionOutcome { has_changed: true, is_complete });
        };
        let Some(mut origin) = self.origin_for(session, known)? else {
            return Ok(SessionOutcome { has_changed: true, is_complete: false });
        };
        let record = handoff_agents::peek_record(session, Instant::now() + READ_TIMEOUT);
        let record = problems::or_log(self.env, record).unwrap_or_default();
        let is_complete = self.sealed_files(&mut origin, &record, session)?
            && self.unsealed_part(&mut origin, &record).and_then(|()| self.calls(&mut origin))?;
        if is_complete {
            origin.stamp = stamp;
        }
        self.index.save_origin(&mut origin)?;
        Ok(SessionOutcome { has_changed: true, is_complete })
    }

    /// A session whose project has changed starts afresh. Returns `None` if time ran out while its
    /// passages were being removed for that.
    fn origin_for(&self, session: &Session<'_>, known: Option<Origin>) -> Result<Option<Origin>> {
        let location = session.location();
        let folder = location.existing_project().to_owned();
        let project = match &session.state.repository {
            _ if !folder.is_dir() => Project::of_missing(&folder),
            Some(identity) if !location.was_in(&Repository::at(&folder)) => {
                Project::of_former(&folder, identity)
            }
            _ => Project::at(&folder),
        };
        // A folder that is gone can no longer say whose it was.
        let in_same_folder = known
            .as_ref()
            .filter(|it| spelling::is_same(Path::new(&it.folder), &session.state.project));
        let id = match in_same_folder {
            Some(known) if !folder.is_dir() => known.project,
            _ => self.index.project_id(Some(&project))?,
        };
        let mut origin = match known {
            Some(known) if known.project == id => known,
            Some(known) if !self.remove_origin(&known)? => return Ok(None),
            _ => Origin { project: self.index.project_id(Some(&project))?, ..Origin::default() },
        };
        origin.name.clone_from(&session.id);
        origin.folder = session.state.project.to_string_lossy().into_owned();
        origin.path = session.record_file();
        origin.log = session.state.layers.journal();
        origin.stamp = None;
        self.index.save_origin(&mut origin)?;
        Ok(Some(origin))
    }

    /// Each sealed file is read once, unless a rewind has written them again. Returns false if time
    /// ran out.
    fn sealed_files(
        &self,
        origin: &mut Origin,
        record: &Record,
        session: &Session<'_>,
    ) -> Result<bool> {
        let path = |number| record.sealed.path(&session.folder, number);
        let with_file = |stamp: Stamp, number: usize| stamp.with_file(&path(number));
        let done = &mut origin.progress;
        if (1..=done.sealed_files).fold(Stamp::default(), with_file) != done.sealed_stamp
            || done.sealed_files > record.sealed.count()
        {
            (done.sealed_files, done.sealed_stamp, done.sealed_text, done.sealed_summaries) =
                Default::default();
        }
        for number in done.sealed_files + 1..=record.sealed.count() {
            let (text, summaries) = if record.sealed.readable().contains(&number) {
                let sealed = record.read_sealed(&session.folder, number);
                let sealed = problems::or_log(self.env, sealed).unwrap_or_default();
                (
                    of_exchanges(&sealed.exchanges, &session.state.project),
                    of_summaries(&sealed.summaries, &sealed.written),
                )
            } else {
                let text = store::read_text_lossy(&path(number)).ok().flatten().unwrap_or_default();
                let whole = Passage::new(Role::Summary, "summary", 0, session.last_used(), &text);
                (Vec::new(), whole.cut())
            };
            let Progress { sealed_text, sealed_summaries, .. } = origin.progress;
            self.index.write_passages(origin.key(Part::Text, sealed_text), &text)?;
            self.index.write_passages(origin.key(Part::Summaries, sealed_summaries), &summaries)?;
            let done = &mut origin.progress;
            done.sealed_files = number;
            done.sealed_stamp = with_file(done.sealed_stamp, number);
            done.sealed_text = position_after(sealed_text, &text);
            done.sealed_summaries = position_after(sealed_summaries, &summaries);
            if !self.has_time() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn unsealed_part(&self, origin: &mut Origin, record: &Record) -> Result<()> {
        let text = of_exchanges(&record.conversation.exchanges, Path::new(&origin.folder));
        let summaries = of_summaries(&record.open_summaries(), &record.written);
        origin.last_at =
            text.iter().chain(&summaries).map(|it| it.at).fold(origin.last_at, i64::max);
        origin.progress.latest_message = record.conversation.latest_number();
        origin.progress.compacted_after = record.summaries.last().map(|summary| summary.after);
        let Progress { sealed_text, sealed_summaries, .. } = origin.progress;
        self.index.write_to_end(origin.key(Part::Text, sealed_text), &text)?;
        self.index.write_to_end(origin.key(Part::Summaries, sealed_summaries), &summaries)?;
        self.index.write_to_end(origin.key(Part::Notes, 0), &of_notes(record, origin.last_at))
    }

    /// Indexes the new lines of Layer 3, except its prompts, which are in the conversation. Returns
    /// false if time ran out.
    pub(super) fn calls(&self, origin: &mut Origin) -> Result<bool> {
        let file = lines::open(&origin.log).ok().flatten();
        if file.as_ref().map_or(0, |(_, length)| *length) < origin.progress.log_bytes {
            self.ask_for_merge()?;
            if !self.clear(origin.keys(Part::Calls))? {
                return Ok(false);
            }
            let done = &mut origin.progress;
            (done.log_bytes, done.log_lines, done.calls) = (0, 0, 0);
        }
        let Some((file, length)) = file else { return Ok(true) };
        let mut reader = lines::Forward::new(file, origin.progress.log_bytes..length)?;
        loop {
            let mut calls = Vec::new();
            let mut has_ended = false;
            while calls.len() < CALLS_AT_ONCE && !has_ended {
                let line = reader.next_line()?;
                has_ended = line.is_none();
                origin.progress.log_lines += u32::from(!has_ended);
                let entry = line.and_then(|line| json::decode::<journal::Entry>(line).ok());
                calls.extend(entry.iter().flat_map(|it| of_call(it, origin.progress.log_lines)));
            }
            self.index.write_passages(origin.key(Part::Calls, origin.progress.calls), &calls)?;
            origin.last_at = calls.iter().map(|call| call.at).fold(origin.last_at, i64::max);
            origin.progress.calls = position_after(origin.progress.calls, &calls);
            origin.progress.log_bytes = reader.offset;
            if has_ended || !self.has_time() {
                return Ok(has_ended);
            }
        }
    }
}

fn stamp_of_session(session: &Session<'_>) -> Stamp {
    let files = [session.record_file(), session.state.layers.journal()];
    let stamp = Stamp::default().with(session.state.project.as_os_str().as_encoded_bytes());
    files.iter().chain(&session.state.transcript).fold(stamp, |stamp, file| stamp.with_file(file))
}

fn position_after(position: u32, passages: &[Passage]) -> u32 {
    (position + passages.len() as u32).min(MAX_POSITIONS - 1)
}

fn of_exchanges(exchanges: &[Exchange], project: &Path) -> Vec<Passage> {
    let mut passages = Vec::new();
    let mut earlier = Vec::new();
    for exchange in exchanges {
        // A record may be from a release that knew fewer forms of secret.
        let mut add = |role, label: &str, at, text: &str| {
            let whole = Passage::new(role, label, exchange.number, at, &redact(text));
            passages.extend(if role == Role::Fix { vec![whole] } else { whole.cut() });
        };
        if let Some(message) = &exchange.message {
            let role = if message.is_abandoned() { Role::Abandoned } else { Role::User };
            add(role, "user", message.at, &words_of(message));
        }
        for step in &exchange.steps {
            match step {
                Step::Reply { at, text } => add(Role::Reply, &exchange.agent, *at, text),
                Step::Call(call) if is_own_call(&call.tool, &call.input) => {}
                Step::Call(call) => {
                    if !call.is_unfinished
                        && let Some(error) = &call.error
                    {
                        let input = text::clip(&call.input, ERROR_UNITS / 4);
                        let text = format!("{input} → {error}");
                        add(Role::Error, &call.tool, call.at, text::head(&text, ERROR_UNITS));
                    }
                    let report = call.report.as_deref().unwrap_or_default();
                    add(Role::Report, &call.tool, call.at, report);
                    if let Some(fix) = Fix::of_success(call, &earlier, project) {
                        add(Role::Fix, &fix.failure.name(), call.at, &fix.text);
                    }
                }
            }
            earlier.push(step);
        }
    }
    passages
}

/// What was asked to be remembered is found as the memory, and must go when that does.
fn words_of(message: &Message) -> String {
    let first_word = message.text.split_whitespace().next().unwrap_or_default();
    if OWN_COMMANDS.contains(&first_word)
        || first_word.ends_with("remember") && first_word.starts_with('/')
    {
        return String::new();
    }
    let words = match memory_request::read(&message.text) {
        Some(memory_request::Request::Remember(words)) => message.text.replacen(words, "…", 1),
        _ => message.text.clone(),
    };
    match &message.kind {
        MessageKind::Answer(question) => format!("{question} → {words}"),
        _ => voice::without_marks(&words),
    }
}

fn of_summaries(summaries: &[NumberedSummary], written: &[WrittenNotes]) -> Vec<Passage> {
    let summaries = summaries.iter().map(|it| (it.at, "summary", it.number, it.text.clone()));
    let written = written.iter().map(|it| (it.at, "notes", 0, it.sections.join("\n")));
    let mut all: Vec<_> = summaries.chain(written).collect();
    all.sort_by_key(|(at, ..)| *at);
    let passages = all.into_iter().flat_map(|(at, label, number, text)| {
        Passage::new(Role::Summary, label, number as u32, at, &redact(&text)).cut()
    });
    passages.collect()
}

/// Leaves out rules in force and lines that were picked out of prose, which only repeat a passage.
/// A kept note is found as its memory. The rules and the dead ends come last, since they are rare.
fn of_notes(record: &Record, last_at: i64) -> Vec<Passage> {
    let mut entries: Vec<_> = record.entries().collect();
    entries.retain(|it| {
        !it.is_active() || (it.kind != RULE_KIND && !it.is_guess() && it.memory.is_none())
    });
    entries.sort_by_key(|entry| entry.kind == RULE_KIND);
    let notes = entries.iter().map(|entry| {
        let role = if entry.is_active() { Role::Note } else { Role::ClosedNote };
        let author = if entry.source == Source::User { "user" } else { "model" };
        let label = format!("{} {} {author}", entry.kind, entry.id);
        let at = record.time_of(entry).unwrap_or(last_at);
        Passage::new(role, &label, entry.message, at, &redact(&entry.text))
    });
    let fixes = record.corrections.own().iter().filter_map(Fix::of_correction);
    let fixes =
        fixes.map(|it| Passage::new(Role::Fix, &it.failure.name(), 0, last_at, &redact(&it.text)));
    notes.chain(fixes).collect()
}

/// A call is one passage, however long it is. Only a plan is cut into several.
fn of_call(entry: &journal::Entry, line: u32) -> Vec<Passage> {
    let call = &entry.call;
    let passage =
        |text: &str| Passage::new(Role::Call, &call.tool, line, entry.at(), &redact(text));
    match &call.detail {
        _ if entry.prompt().is_some() || is_own_call(&call.tool, &call.input) => Vec::new(),
        Some(Detail::Plan { text, .. }) => Passage { role: Role::Plan, ..passage(text) }.cut(),
        _ => {
            let outcome = match &call.error {
                Some(error) if call.output.is_empty() => error,
                _ => &call.output,
            };
            vec![passage(&format!("{} {} → {outcome}", call.tool, call.command()))]
        }
    }
}

fn is_own_call(tool: &str, input: &str) -> bool {
    OWN_CALLS.iter().any(|own| input.contains(own)) || tool.contains("handoff__")
}
