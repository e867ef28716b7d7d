//! One compaction, in the order of its events.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Call;
use crate::host::hook_input::Response;
use crate::render::describe::Describer;
use crate::render::{layer1, steering};
use crate::session::gauge::{Usage, UsageMark};
use crate::session::record::{Record, SummarySource};
use crate::session::{Compaction, OpenRecord, Restore, State, journal};
use crate::store::problems;
use crate::{Environment, Timestamp, store, text};
use crate::{host, save};

/// A compaction that has been open for longer was cancelled or failed.
const LONGEST_COMPACTION_SECONDS: i64 = 20 * 60;
/// A plugin that is loaded twice gets each event twice, at once.
const REPEAT_SECONDS: i64 = 5;
/// A mark written by a hook that started after this one can be a moment in the future.
const MARK_LEAD_SECONDS: i64 = 60;
/// No model writes a summary so fast, unless it runs on the same machine.
const INSTANT_SECONDS: i64 = 3;
/// How long a fork's first lines may take to reach its transcript.
const TRANSCRIPT_PATIENCE: Duration = Duration::from_millis(400);
const POLL: Duration = Duration::from_millis(10);
const NEARLY_FULL_PERCENT: u64 = 90;
const SUBAGENT_MARK: &str = "compacting-";

/// Saves, prepares the text for a summary that is never seen, and steers the summary.
pub(super) fn begin(call: &mut Call<'_>, is_manual: bool) -> Result<Response> {
    let env = call.session.env;
    if let Some(mark) = call.subagent_mark() {
        store::replace(&mark, env.now.to_string().as_bytes())?;
        return Ok(Response::default());
    }
    if !is_manual && call.is_for_unnamed_subagent() {
        store::replace(&call.unnamed_mark(), env.now.to_string().as_bytes())?;
        return Ok(Response::default());
    }
    problems::or_log(env, store::remove(&call.unnamed_mark()));
    let measurement = call.input.measure(&call.session.state);
    problems::or_log(env, store::remove(&call.session.prepared_restore()));
    let mark = call.manual_mark();
    problems::or_log(
        env,
        if is_manual { store::replace(&mark, b"") } else { store::remove(&mark) },
    );
    call.session.change(|state| {
        measurement.apply(state, call.config.threshold);
        state.compaction = Compaction::OpenSince(env.now);
    });
    let saved = save::save_layers(&mut call.session, &call.config, call.deadline)?;
    if problems::or_log(env, saved.written).is_some() {
        call.session.change(|state| state.is_saved = true);
    }
    call.prepare(&saved.record, None);
    let language = call.config.language(env);
    let steering = Response::tell_model(steering::text(&saved.record, language, is_manual));
    Ok(match call.session.private().is_empty() {
        true => steering,
        false => steering.and(Response::tell_model(steering::keep_private(language))),
    })
}

/// The only sight of the summary before the restore. A subagent's summary looks the same, so
/// nothing is stored but the text for this one compaction.
pub(super) fn summary_written(call: &mut Call<'_>, summary: Option<String>) -> Result<Response> {
    let env = call.session.env;
    let is_ours = is_open(&call.session.state, env) && !call.is_any_subagent_compacting();
    let Some(summary) = summary.filter(|_| is_ours) else { return Ok(Response::default()) };
    // Only a manual compaction can follow a rewind with no prompt between them to show it.
    let was_instant = matches!(call.session.state.compaction,
        Compaction::OpenSince(start) if env.is_recent(start, INSTANT_SECONDS));
    let last = call.manual_mark().exists().then(|| call.input.last_summarised(was_instant));
    let mut open = host::open_record(&call.session, call.deadline)?;
    if let Some(last) = last.flatten() {
        open.note_summarised_up_to(&call.session, &last, call.deadline);
    }
    problems::or_log(env, open.save(&call.session));
    let mut record = save::with_memories(&call.session, &call.config, open.take_current());
    call.take_in(&mut record, summary.clone());
    call.prepare(&record, Some(&summary));
    Ok(Response::default())
}

/// The one event of a compaction whose text reaches the model.
pub(super) fn restore(call: &mut Call<'_>) -> Result<Response> {
    if let Some(mark) = call.subagent_mark() {
        problems::or_log(call.session.env, store::remove(&mark));
        return super::guard::brief_subagent(call);
    }
    if call.unnamed_mark().exists() {
        return super::guard::brief_subagent(call);
    }
    let env = call.session.env;
    let text = match call.prepared_text() {
        Some(text) => text,
        None => {
            let saved = save::save_layers(&mut call.session, &call.config, call.deadline)?;
            problems::or_log(env, saved.written);
            call.prepare(&saved.record, None)
        }
    };
    Ok(if close(call, &text) { Response::tell_model(text) } else { Response::default() })
}

/// Notes that `text` is being restored. Returns false if it has just been.
pub(super) fn close(call: &mut Call<'_>, text: &str) -> bool {
    let env = call.session.env;
    let restore = Restore { units: text::units(text), ..call.restore_now() };
    call.session.change(|state| claim_restore(state, restore, text, env))
}

/// A fork that is compacted before its first turn has no transcript yet, so nothing shows whose
/// fork it is. Its restore comes with the next prompt.
pub(super) fn restore_late(call: &mut Call<'_>) -> Result<Response> {
    let was_empty = call.session.state.last_restore.is_some_and(|last| last.units == 0);
    // Of two hooks that race, only one can remove the mark.
    if !was_empty || fs::remove_file(call.owed_mark()).is_err() {
        return Ok(Response::default());
    }
    let patience = Instant::now() + TRANSCRIPT_PATIENCE;
    while call.session.forked_at().is_some() && Instant::now() < patience {
        std::thread::sleep(POLL);
        host::open_record(&call.session, call.deadline)?.save(&call.session)?;
    }
    let saved = save::save_layers(&mut call.session, &call.config, call.deadline)?;
    problems::or_log(call.session.env, saved.written);
    let summary = saved.record.summaries.last().map(|summary| summary.text.as_str());
    let text = call.prepare(&saved.record, summary);
    let units = text::units(&text);
    call.session.change(|state| {
        state.last_restore = state.last_restore.map(|last| Restore { units, ..last });
    });
    Ok(Response::tell_model(text))
}

/// The summary that the agent really used goes into the record.
pub(super) fn finish(call: &mut Call<'_>, summary: String) -> Result<Response> {
    if let Some(mark) = call.subagent_mark() {
        return store::remove(&mark).map(|()| Response::default());
    }
    if fs::remove_file(call.unnamed_mark()).is_ok() {
        return Ok(Response::default());
    }
    let mut open = OpenRecord::load(&call.session, call.input.host(), call.deadline)?;
    call.take_in(open.record_mut(), summary);
    let saved = save::commit(&mut call.session, &call.config, open);
    problems::or_log(call.session.env, super::memory::close_retired(call, &saved.record));
    super::recall::index_session(call);
    saved.written?;
    Ok(Response::default())
}

/// Closes the compaction, and returns false if this restore has just been given.
fn claim_restore(state: &mut State, restore: Restore, text: &str, env: &Environment) -> bool {
    let is_repeat =
        |last: Restore| env.is_recent(last.at, REPEAT_SECONDS) && is_same_work(last, restore);
    if state.compaction == Compaction::Closed && state.last_restore.is_some_and(is_repeat) {
        return false;
    }
    state.last_restore = Some(restore);
    // The boundary is not in the transcript yet, and the figure before it must not be used again.
    state.usage =
        UsageMark { offset: restore.transcript_bytes, usage: Usage::estimate(text.len() as u64) };
    state.compaction = Compaction::Closed;
    state.save_attempt = None;
    state.is_saved = false;
    state.writer.has_run_in_window = false;
    true
}

fn is_same_work(one: Restore, other: Restore) -> bool {
    one.transcript_bytes == other.transcript_bytes && one.journal_bytes == other.journal_bytes
}

fn is_open(state: &State, env: &Environment) -> bool {
    let Compaction::OpenSince(start) = state.compaction else { return false };
    env.is_recent(start, LONGEST_COMPACTION_SECONDS)
}

impl Call<'_> {
    /// Whether nothing has been logged since the last restore.
    pub(super) fn has_just_restored(&self) -> bool {
        let logged = self.restore_now().journal_bytes;
        self.session.state.last_restore.is_some_and(|last| last.journal_bytes == logged)
    }

    /// Files a summary, and chooses the excerpts that go with it.
    fn take_in(&self, record: &mut Record, summary: String) {
        let env = self.session.env;
        record.file_summary(self.session.without_hidden(summary), env.now, SummarySource::Hook);
        let sealed = problems::or_log(env, record.latest_sealed(&self.session.folder));
        record.glean(&sealed.unwrap_or_default());
    }

    /// It is there if the user asked for the latest compaction.
    fn manual_mark(&self) -> PathBuf {
        self.session.folder.join("compacted-by-hand")
    }

    /// It is there if a restore is to come with the next prompt.
    fn owed_mark(&self) -> PathBuf {
        self.session.folder.join("restore-owed")
    }

    /// Writes the text that the restore is to give, and returns it.
    fn prepare(&self, record: &Record, summary: Option<&str>) -> String {
        let (env, state) = (self.session.env, &self.session.state);
        let say = Describer { language: self.config.language(env), project: &state.project };
        let is_unread_fork = record.conversation.count() == 0 && self.session.forked_at().is_some();
        if is_unread_fork {
            problems::or_log(env, store::replace(&self.owed_mark(), b""));
        }
        let text = match record.is_empty() || is_unread_fork {
            true => String::new(),
            false => layer1::restored(record, &state.layers, say, summary),
        };
        problems::or_log(env, store::replace(&self.session.prepared_restore(), text.as_bytes()));
        text
    }

    /// With no work since the last restore, its text still holds.
    fn prepared_text(&self) -> Option<String> {
        let (env, state) = (self.session.env, &self.session.state);
        let is_current = is_open(state, env)
            || state.last_restore.is_some_and(|last| is_same_work(last, self.restore_now()));
        is_current
            .then(|| problems::or_log(env, store::read_text(&self.session.prepared_restore()))?)?
    }

    fn restore_now(&self) -> Restore {
        let state = &self.session.state;
        Restore {
            at: self.session.env.now,
            units: 0,
            transcript_bytes: state.transcript.as_deref().map_or(0, store::size),
            journal_bytes: store::size(&state.layers.journal()),
        }
    }

    /// The file that stands for this subagent's open compaction, if the event is a subagent's.
    fn subagent_mark(&self) -> Option<PathBuf> {
        let subagent = text::fingerprint(self.input.subagent()?);
        Some(self.session.folder.join(format!("{SUBAGENT_MARK}{subagent:x}")))
    }

    /// The same for a subagent that the agent does not name.
    fn unnamed_mark(&self) -> PathBuf {
        self.session.folder.join(format!("{SUBAGENT_MARK}unnamed"))
    }

    /// An automatic compaction comes right after a call or prompt of whoever is compacted. One that
    /// follows a subagent's call is the subagent's, unless the session itself is nearly full.
    fn is_for_unnamed_subagent(&self) -> bool {
        let state = &self.session.state;
        let follows_subagent =
            || journal::last(&state.layers.journal()).is_some_and(|entry| entry.agent.is_some());
        let has_room = || {
            let gauge = self.input.measure(state).apply(&mut state.clone(), self.config.threshold);
            gauge.usage.tokens < gauge.window.compacts_at.share(NEARLY_FULL_PERCENT)
        };
        !self.input.names_compacting_subagents() && follows_subagent() && has_room()
    }

    fn is_any_subagent_compacting(&self) -> bool {
        let files = fs::read_dir(&self.session.folder).into_iter().flatten().flatten();
        let marks =
            files.filter(|file| file.file_name().to_string_lossy().starts_with(SUBAGENT_MARK));
        let mut starts =
            marks.filter_map(|mark| store::read_text(&mark.path()).ok()??.parse().ok());
        starts.any(|start: Timestamp| {
            let start = start.saturating_sub(MARK_LEAD_SECONDS);
            self.session.env.is_recent(start, LONGEST_COMPACTION_SECONDS)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restore_is_given_once_for_each_compaction() {
        let mut state = State { compaction: Compaction::OpenSince(0), ..State::default() };
        let claim = |state: &mut State, now: Timestamp, transcript_bytes: u64| {
            let restore = Restore { at: now, units: 4, transcript_bytes, journal_bytes: 9 };
            claim_restore(state, restore, "Text", &Environment::new("/home".into(), [], now))
        };
        assert!(claim(&mut state, 10, 100));
        assert!(!claim(&mut state, 10, 100), "a plugin that is loaded twice");
        assert!(claim(&mut state, 11, 200), "a compaction whose start was missed");
        state.compaction = Compaction::OpenSince(11);
        assert!(claim(&mut state, 11, 200), "a second compaction at once");
    }

    #[test]
    fn a_compaction_that_never_ended_lapses() {
        let state = State { compaction: Compaction::OpenSince(0), ..State::default() };
        let is_open_at = |now| is_open(&state, &Environment::new("/home".into(), [], now));
        assert_eq!([is_open_at(60), is_open_at(3_600)], [true, false]);
    }
}
