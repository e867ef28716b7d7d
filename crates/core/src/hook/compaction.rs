//! One compaction, in the order of its events (Claude Code 2.1.358).

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Call;
use crate::internal::host::claude::transcript::{Usage, UsageMark};
use crate::internal::host::claude::{Reply, summary};
use crate::internal::render::describe::Describer;
use crate::internal::render::{layer1, steering};
use crate::internal::save;
use crate::internal::session::gauge::Reading;
use crate::internal::session::record::{Record, Source};
use crate::internal::session::{Compaction, OpenRecord, Restore};
use crate::store::problems;
use crate::{store, text};

/// A compaction that has been open for longer was cancelled or failed.
const LONGEST_COMPACTION_SECONDS: i64 = 20 * 60;
/// A plugin that is loaded twice gets each event twice, at once.
const REPEAT_SECONDS: i64 = 5;
const SUBAGENT_MARK: &str = "compacting-";

/// PreCompact: saves, prepares the text for a summary that is never seen, and steers the summary.
pub(super) fn begin(call: &mut Call<'_>) -> Result<Reply> {
    if let Some(mark) = call.subagent_mark() {
        return store::replace(&mark, call.session.env.now.to_string().as_bytes())
            .map(|()| Reply::Nothing);
    }
    let (env, threshold) = (call.session.env, call.config.threshold);
    let is_manual = call.payload.trigger.as_deref() == Some("manual");
    let reading = Reading::take(env, call.payload, &call.session.state);
    problems::or_log(env, store::remove(&call.prepared_file()));
    call.session.change(|state| {
        reading.apply(state, threshold);
        if !is_manual && !reading.usage.is_estimate {
            state.host.note_compaction(reading.usage.tokens, env, reading.settings);
        }
        state.compaction = Compaction::OpenSince(env.now);
    });
    let saved = save::save_layers(&mut call.session, &call.config, call.deadline)?;
    if problems::or_log(env, saved.written).is_some() {
        call.session.change(|state| state.is_saved = true);
    }
    problems::or_log(env, call.prepare(&saved.record, None));
    Ok(Reply::Plain(steering::text(&saved.record, call.config.language(env), is_manual)))
}

/// SubagentStop with no agent type: the only sight of the summary before the restore.
///
/// A subagent's summary looks the same, so nothing is stored but the text for this one compaction.
pub(super) fn summary_written(call: &mut Call<'_>) -> Result<Reply> {
    let reply = call.payload.last_assistant_message.as_deref();
    let Some(summary) =
        reply.filter(|_| call.is_open() && !call.is_any_subagent_compacting()).map(summary::body)
    else {
        return Ok(Reply::Nothing);
    };
    let mut open = OpenRecord::load(&call.session, call.deadline)?;
    open.catch_up(&call.session, call.deadline);
    problems::or_log(call.session.env, open.save(&call.session));
    let mut record = save::with_memories(&call.session, &call.config, open.take_current());
    record.file_summary(summary.clone(), call.session.env.now, Source::Hook);
    call.prepare(&record, Some(&summary)).map(|()| Reply::Nothing)
}

/// SessionStart after a compaction: the one event whose text reaches the model.
pub(super) fn restore(call: &mut Call<'_>) -> Result<Reply> {
    if let Some(mark) = call.subagent_mark() {
        return store::remove(&mark).map(|()| Reply::Nothing);
    }
    let env = call.session.env;
    let state = &call.session.state;
    let sizes = || {
        (state.transcript.as_deref().map_or(0, store::size), store::size(&state.layers.journal()))
    };
    // With no work since the last restore, its text still holds.
    let is_prepared = call.is_open()
        || state
            .last_restore
            .is_some_and(|last| (last.transcript_bytes, last.journal_bytes) == sizes());
    let prepared = is_prepared
        .then(|| problems::or_log(env, store::read_text(&call.prepared_file())))
        .flatten()
        .flatten();
    let text = match prepared {
        Some(text) => text,
        None => {
            let saved = save::save_layers(&mut call.session, &call.config, call.deadline)?;
            problems::or_log(env, saved.written);
            let text = call.restored(&saved.record, None);
            problems::or_log(env, store::replace(&call.prepared_file(), text.as_bytes()));
            text
        }
    };
    let state = &call.session.state;
    let (transcript_bytes, journal_bytes) =
        (state.transcript.as_deref().map_or(0, store::size), store::size(&state.layers.journal()));
    let is_repeat = call.session.change(|state| {
        let is_same = |last: Restore| {
            env.is_recent(last.at, REPEAT_SECONDS)
                && (last.transcript_bytes, last.journal_bytes) == (transcript_bytes, journal_bytes)
        };
        if state.compaction == Compaction::Closed && state.last_restore.is_some_and(is_same) {
            return true;
        }
        state.last_restore = Some(Restore {
            at: env.now,
            units: text::units(&text),
            transcript_bytes,
            journal_bytes,
        });
        // The boundary is not in the transcript yet, and the figure before it must not be used again.
        state.usage =
            UsageMark { offset: transcript_bytes, usage: Usage::estimate(text.len() as u64) };
        (state.compaction, state.save_attempt, state.is_saved) = (Compaction::Closed, None, false);
        state.writer.has_run_in_window = false;
        false
    });
    Ok(if is_repeat || text.is_empty() { Reply::Nothing } else { Reply::SessionContext(text) })
}

/// PostCompact: the summary that the host really used goes into the record.
pub(super) fn finish(call: &mut Call<'_>) -> Result<Reply> {
    if let Some(mark) = call.subagent_mark() {
        return store::remove(&mark).map(|()| Reply::Nothing);
    }
    let summary = summary::body(
        call.payload.compact_summary.as_deref().context("the hook's input has no summary")?,
    );
    let mut open = OpenRecord::load(&call.session, call.deadline)?;
    open.record_mut().file_summary(summary, call.session.env.now, Source::Hook);
    save::commit(&mut call.session, &call.config, open).written.map(|()| Reply::Nothing)
}

impl Call<'_> {
    fn prepared_file(&self) -> PathBuf {
        self.session.folder.join("restore.md")
    }

    fn prepare(&self, record: &Record, summary: Option<&str>) -> Result<()> {
        store::replace(&self.prepared_file(), self.restored(record, summary).as_bytes())
    }

    fn restored(&self, record: &Record, summary: Option<&str>) -> String {
        let say = Describer {
            language: self.config.language(self.session.env),
            project: &self.session.state.project,
        };
        if record.is_empty() {
            String::new()
        } else {
            layer1::restored(record, &self.session.state.layers, say, summary)
        }
    }

    fn is_open(&self) -> bool {
        let Compaction::OpenSince(start) = self.session.state.compaction else { return false };
        self.session.env.is_recent(start, LONGEST_COMPACTION_SECONDS)
    }

    /// The file that stands for this subagent's open compaction, if the event is a subagent's.
    fn subagent_mark(&self) -> Option<PathBuf> {
        Some(
            self.session
                .folder
                .join(format!("{SUBAGENT_MARK}{:x}", text::fingerprint(self.payload.subagent()?))),
        )
    }

    fn is_any_subagent_compacting(&self) -> bool {
        let files = fs::read_dir(&self.session.folder).into_iter().flatten().flatten();
        let marks =
            files.filter(|file| file.file_name().to_string_lossy().starts_with(SUBAGENT_MARK));
        let mut starts =
            marks.filter_map(|mark| store::read_text(&mark.path()).ok()??.parse().ok());
        // A mark written by a hook that started after this one can be a moment in the future.
        starts.any(|start: i64| {
            self.session.env.is_recent(start.saturating_sub(60), LONGEST_COMPACTION_SECONDS)
        })
    }
}
