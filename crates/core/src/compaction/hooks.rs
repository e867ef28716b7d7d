//! Handles the events of one compaction, in their order. `session::compaction` decides, and this
//! does the reading and writing.

use anyhow::Result;
use handoff_agents::hook_input::Response;
use handoff_base::store::problems;
use handoff_board::active::Worker;
use handoff_session::compaction::Event;
use handoff_session::describe::Describer;
use handoff_session::event::Compacted;
use handoff_session::journal;
use handoff_session::record::{Record, SummarySource};

use super::steering::Brevity;
use super::{restore, steering};
use crate::hook::HookCall;
use crate::memories::briefing;
use crate::sessions::Update;
use crate::{memories, search_hooks, sessions};

/// No model writes a summary so fast, unless it runs on the same machine.
const INSTANT_SECONDS: u64 = 3;
const NEARLY_FULL_PERCENT: u64 = 90;
/// This stands for a subagent that the agent does not name.
const UNNAMED: &str = "";

/// Saves, prepares the restore for a summary that is never seen, and steers the summary.
pub(crate) fn begin(call: &mut HookCall<'_>, is_manual: bool) -> Result<Response> {
    let env = call.session.env;
    let began = Event::Began { is_manual };
    let subagent = call.input.subagent();
    // Where the mod loads, it steers the session's own summary in a way that does not fill the screen.
    let is_steered = call.input.summary_instructions().contains(steering::MARK);
    let is_in_doubt = !is_manual && !is_steered && call.may_be_for_unnamed_subagent();
    if subagent.is_some() || (is_in_doubt && call.has_room()) {
        let subagent = subagent.unwrap_or(UNNAMED);
        call.session.change(|state| state.compacting.step_subagent(subagent, began, env.now));
        return Ok(Response::default());
    }
    let measurement = call.input.measure(&call.session.state);
    call.session.change(|state| {
        measurement.apply(state, call.config.threshold);
        state.compacting.forget_subagent(UNNAMED);
        state.compacting.step(began, env.now);
    });
    let record = call.save()?;
    let mut instructions = None;
    if !is_steered {
        // The writer's notes cannot stand in for a subagent's summary, nor after a rewind that
        // undid them, which this hook cannot see before a manual compaction.
        let brevity =
            if is_manual || is_in_doubt { Brevity::Full } else { Brevity::choose(call, &record) };
        instructions = steering::for_summary(call, &record, brevity);
    }
    restore::prepare(call, &record, None);
    Ok(Response::tell_model(instructions.unwrap_or_default()))
}

/// This is the only sight of the summary before the restore. A subagent's summary looks the same,
/// so nothing is stored but the restore of this one compaction.
pub(crate) fn summary_written(
    call: &mut HookCall<'_>,
    summary: Option<String>,
    has_form: bool,
) -> Result<Response> {
    let env = call.session.env;
    let compaction = &call.session.state.compacting;
    let Some(summary) = summary else { return Ok(Response::default()) };
    // The reply of the writer's fork comes by the same event, and may come at this moment.
    let may_be_writers = !has_form && call.session.state.live_mod().is_some();
    if may_be_writers || !compaction.awaits_summary(env.now) {
        return Ok(Response::default());
    }
    // Only a manual compaction can follow a rewind with no prompt between them to show it. The
    // mod reports that before the compaction begins.
    let was_instant = compaction.is_within(INSTANT_SECONDS, env.now);
    let may_hide_rewind = compaction.is_manual() && call.session.state.live_mod().is_none();
    let last = if may_hide_rewind { call.input.last_summarised(was_instant) } else { None };
    let record = call.read_summarised_up_to(last.as_deref())?;
    let mut record = call.ready_to_show(record);
    let summary = call.session.without_hidden(summary);
    record.file_summary(summary.clone(), env.now, SummarySource::Hook);
    restore::prepare(call, &record, Some(&Compacted { summary: Some(summary), kept: Vec::new() }));
    Ok(Response::default())
}

/// The agent has compacted without asking us. The restore is owed first, in case this hook is cut short.
pub(crate) fn compacted_alone(call: &mut HookCall<'_>) -> Result<Response> {
    call.step(Event::Deferred);
    if call.input.subagent().is_none() {
        restore::prepare_anew(call)?;
    }
    Ok(Response::default())
}

/// The summary that the agent really used goes into the record.
pub(crate) fn finish(call: &mut HookCall<'_>, summary: String) -> Result<Response> {
    if let Some(subagent) = call.compacting_subagent() {
        call.session.change(|state| state.compacting.forget_subagent(subagent));
        return Ok(Response::default());
    }
    let env = call.session.env;
    let summary = call.session.without_hidden(summary);
    let how = Update::until(call.deadline).without_catching_up().with_layers(&call.config);
    let saved = sessions::update(&mut call.session, how, |open| {
        open.record_mut().file_summary(summary, env.now, SummarySource::Hook);
        Ok(())
    })?;
    problems::or_log(env, memories::hooks::close_retired(call, &saved.record));
    search_hooks::index_session(call);
    saved.written?;
    Ok(Response::default())
}

impl<'a> HookCall<'a> {
    /// Returns the subagent whose compaction this event belongs to.
    pub(crate) fn compacting_subagent(&self) -> Option<&'a str> {
        let unnamed = self.session.state.compacting.subagent(UNNAMED).map(|_| UNNAMED);
        self.input.subagent().or(unnamed)
    }

    /// Tells the state machine of the session, or of the subagent that the event names.
    pub(crate) fn step(&mut self, event: Event) {
        let now = self.session.env.now;
        self.session.change(|state| match self.input.subagent() {
            Some(name) => state.compacting.step_subagent(name, event, now),
            None => state.compacting.step(event, now),
        });
    }

    /// Brings the record up to date and writes the layers. A full disk does not keep it from being restored.
    pub(crate) fn save(&mut self) -> Result<Record> {
        let how = Update::until(self.deadline).with_git_and_layers(&self.config);
        let saved = how.run(&mut self.session)?;
        if problems::or_log(self.session.env, saved.written).is_some() {
            self.session.change(|state| state.is_saved = true);
        }
        Ok(saved.record)
    }

    /// Returns the record without the turns after the line `last`, which the user has rewound.
    pub(crate) fn read_summarised_up_to(&mut self, last: Option<&str>) -> Result<Record> {
        let session = self.session.clone();
        let deadline = self.deadline;
        let updated = sessions::update(&mut self.session, Update::until(deadline), |open| {
            if let Some(last) = last {
                open.note_summarised_up_to(&session, last, deadline);
            }
            Ok(())
        })?;
        Ok(updated.record)
    }

    /// Adds what long-term memory and the board hold now, and leaves out the files that are gone.
    pub(crate) fn ready_to_show(&self, mut record: Record) -> Record {
        let Describer { language, project } = self.describer();
        record.leave_out_gone(project);
        let env = self.session.env;
        let recalled = briefing::recall(env, &Worker::of(&self.session), project, language);
        briefing::add_to(&mut record, recalled, env, project);
        record
    }

    /// An automatic compaction comes right after a call or prompt of whoever is compacted.
    fn may_be_for_unnamed_subagent(&self) -> bool {
        let last_call = || journal::last(&self.session.state.layers.journal());
        !self.input.names_compacting_subagents()
            && last_call().is_some_and(|entry| entry.agent.is_some())
    }

    fn has_room(&self) -> bool {
        let state = &self.session.state;
        let gauge = self.input.measure(state).apply(&mut state.clone(), self.config.threshold);
        gauge.usage.tokens < gauge.window.compacts_at.share(NEARLY_FULL_PERCENT)
    }
}
