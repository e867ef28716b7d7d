//! Decides what becomes of a call that breaks rules, logs that, and counts the overrides.

use anyhow::Result;
use handoff_agents::hook_input::{Hold, Response};
use handoff_base::config::GuardMode;
use handoff_base::redact::redact;
use handoff_base::store::problems;
use handoff_base::text;
use handoff_rules::check::{Intent, Subject};
use handoff_session::record::Record;
use handoff_session::stops::{self, Stop, StopOutcome, TURN_END};

use super::{BrokenRule, wording};
use crate::hook::HookCall;
use crate::rules::storing::CheckStore;

const MAX_LOGGED_CALL_UNITS: usize = 300;

pub(super) struct Case<'a> {
    pub call: &'a HookCall<'a>,
    pub record: &'a Record,
    pub intent: &'a Intent,
    /// A hook has already made the model go on in this turn, so it is not held again.
    pub was_prolonged: bool,
}

impl Case<'_> {
    /// A stop that cannot be logged would be repeated for ever. So the call then runs, and the user
    /// is told.
    pub fn decide(&self, broken: &[BrokenRule<'_>]) -> Response {
        let describer = self.call.describer();
        let mut response = problems::or_log(self.call.session.env, self.try_to_decide(broken))
            .unwrap_or_else(|| Response::tell_user(wording::unlogged(broken, describer)));
        for text in response.for_model.iter_mut().chain(&mut response.for_user) {
            *text = self.call.session.without_private(std::mem::take(text));
        }
        response
    }

    fn try_to_decide(&self, broken: &[BrokenRule<'_>]) -> Result<Response> {
        let HookCall { session, config, input, .. } = self.call;
        let describer = self.call.describer();
        let is_turn_end = matches!(self.intent, Intent::EndTurn(_));
        let asks_user =
            config.guard == GuardMode::Ask && input.abilities().asks_user && !is_turn_end;
        let earlier = stops::read(session)?;
        let mut stops = Vec::from_iter(broken.iter().map(|broken| self.stop(broken)));
        let is_known =
            |stop: &Stop| stop.follows_reminder(&earlier) || stop.follows_override(&earlier);
        let was_held = |old: &Stop| old.call == TURN_END && old.message == stops[0].message;
        let is_held = match is_turn_end {
            true => !self.was_prolonged && !earlier.iter().any(was_held),
            false => asks_user || !stops.iter().all(is_known),
        };
        if is_held {
            let (outcome, hold) = match (is_turn_end, asks_user) {
                (true, _) => (StopOutcome::Stopped, Hold::GoOn),
                (false, true) => (StopOutcome::Asked, Hold::Ask),
                (false, false) => (StopOutcome::Stopped, Hold::Deny),
            };
            stops.iter_mut().for_each(|stop| stop.outcome = outcome);
            stops.iter().try_for_each(|stop| stops::add(session, stop))?;
            let reason = wording::reason(broken, outcome, describer);
            let notice = wording::notice(broken, outcome, describer);
            return Ok(Response { hold: Some(hold), ..Response::tell_both(reason, notice) });
        }
        let mut response = Response::default();
        for (stop, broken) in stops.iter().zip(broken) {
            let is_override = stop.follows_reminder(&earlier) && !stop.follows_override(&earlier);
            if is_turn_end && !is_override {
                continue;
            }
            stops::add(session, stop)?;
            let notice = wording::notice(std::slice::from_ref(broken), stop.outcome, describer);
            response = response.and(Response::tell_user(notice));
            // A message that no model has read yet may have asked for the call.
            let reader = &session.state.reader;
            if is_override && (reader.waiting == 0 || reader.failure.is_some()) {
                let counted = problems::or_log(session.env, self.count_override(broken));
                response = response.and(counted.unwrap_or_default());
            }
        }
        Ok(response)
    }

    /// Returns the line of the log for a call that is let through.
    fn stop(&self, broken: &BrokenRule<'_>) -> Stop {
        let session = &self.call.session;
        let breach = &broken.breach;
        // The same commit after a further change is a new breach of its duty.
        let (shown, whole) = match (self.intent, &breach.subject) {
            (Intent::Command(command), _) => {
                (&**command, format!("{} {}", command.trim(), breach.cause))
            }
            (_, Subject::TurnEnd) => (TURN_END, String::new()),
            (intent, subject) => (subject.file().unwrap_or_default(), format!("{intent:?}")),
        };
        Stop {
            at: session.env.now,
            rule: broken.rule.text.clone(),
            call: text::clip(&session.without_private(redact(shown)), MAX_LOGGED_CALL_UNITS),
            outcome: StopOutcome::Repeated,
            subagent: self.call.input.subagent().map(str::to_owned),
            message: self.record.conversation.latest_number(),
            compactions: self.record.summaries.len(),
            fingerprint: text::fingerprint(whole),
        }
    }

    fn count_override(&self, broken: &BrokenRule<'_>) -> Result<Response> {
        let HookCall { session, deadline, .. } = self.call;
        let mut stored = broken.rule.stored.clone();
        let is_off = stored.note_override(&broken.check.check);
        CheckStore::in_hook(session, *deadline).save(broken.rule, stored)?;
        let notice = is_off.then(|| wording::turned_off(broken, self.call.describer().language));
        Ok(Response { for_user: notice, ..Response::default() })
    }
}
