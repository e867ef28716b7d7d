//! Handles the guard's hooks: a tool call, a subagent's start, and a prompt that states a rule.

use anyhow::Result;
use handoff_agents::hook_input::{Hold, HookInput, Response};
use handoff_base::config::GuardMode;
use handoff_base::redact::redact;
use handoff_base::store::problems;
use handoff_base::text::phrase;
use handoff_base::{Environment, text};
use handoff_rules::check::{CallLocation, Intent};
use handoff_rules::{Rule, check};
use handoff_session::Session;
use handoff_session::record::Record;
use handoff_session::stops::{self, Stop, StopOutcome};

use super::active::{self, ActiveRule, Scope};
use super::check_cache::CheckCache;
use super::{Breach, breaches, dead_ends, wording};
use crate::hook::HookCall;
use crate::sessions;

/// A rule is offered for keeping if it has one of these.
const LASTING_WORDS: &str = "always|never|ever|from_now|going_forward|in_future|in_the_future|\
    every_time|以后|今后|往后|从现在|从今|永远|始终|一律|每次";
const MAX_SCANNED_UNITS: usize = 4_000;
const MAX_LOGGED_CALL_UNITS: usize = 300;

/// Opening the call is slow, so `open` is used only if the cached checks cannot clear the call.
pub(crate) fn before_tool_call<'a>(
    env: &Environment,
    input: &dyn HookInput,
    intent: &Intent,
    location: CallLocation<'_>,
    open: impl Fn() -> Result<HookCall<'a>>,
) -> Result<Response> {
    let mut session = Session::find(env, input.session_id()?)?;
    if let Some(session) = &mut session {
        problems::or_log(env, input.notice_unhooked_words(session));
    }
    let cache = match session.as_ref().map_or(Ok(None), CheckCache::load)? {
        Some(cache) => cache,
        None => open().and_then(|call| CheckCache::rebuild(&call.session, call.deadline))?,
    };
    let Some(attempt) = cache.screen(intent, location) else { return Ok(Response::default()) };
    let call = open()?;
    let (record, rules) = call.record_and_rules()?;
    let breaches = breaches(&rules, &attempt, &record);
    // What is still unread may lift the rule.
    let breach = breaches.first().filter(|breach| !breach.is_asked_for && !record.is_incomplete);
    let Some(breach) = breach else { return Ok(Response::default()) };
    let outcome = decide_and_log(&call, &record, intent, breach)?;
    let describer = call.describer();
    let notice = call.session.without_private(wording::notice(breach, outcome, describer));
    let hold = match outcome {
        StopOutcome::Stopped => Hold::Deny,
        StopOutcome::Asked => Hold::Ask,
        StopOutcome::Repeated => return Ok(Response::tell_user(notice)),
    };
    let reason = call.session.without_private(wording::reason(breach, outcome, describer));
    Ok(Response { hold: Some(hold), ..Response::tell_both(reason, notice) })
}

/// A stop that cannot be logged is an error, since the same call would then be stopped for ever.
fn decide_and_log(
    call: &HookCall<'_>,
    record: &Record,
    intent: &Intent,
    breach: &Breach<'_>,
) -> Result<StopOutcome> {
    let session = &call.session;
    let asks_user = call.config.guard == GuardMode::Ask && call.input.abilities().asks_user;
    let (shown, fingerprint) = match intent {
        Intent::Command(command) => (command, text::fingerprint(command.trim())),
        Intent::Edit { path, fingerprint, .. } => (path, *fingerprint),
        Intent::Patch { fingerprint, .. } => (&breach.subject, *fingerprint),
    };
    let mut stop = Stop {
        at: session.env.now,
        rule: breach.rule.text.clone(),
        call: text::clip(&session.without_private(redact(shown)), MAX_LOGGED_CALL_UNITS),
        outcome: if asks_user { StopOutcome::Asked } else { StopOutcome::Stopped },
        subagent: call.input.subagent().map(str::to_owned),
        message: record.conversation.latest_number(),
        compactions: record.summaries.len(),
        fingerprint,
    };
    if !asks_user && stop.follows_reminder(&stops::read(session)?) {
        stop.outcome = StopOutcome::Repeated;
    }
    stops::add(session, &stop)?;
    Ok(stop.outcome)
}

/// Marks the cached checks as stale if a prompt may state a rule. The prompt must be logged first.
pub(crate) fn note_prompt(call: &HookCall<'_>, words: &str) {
    if check::may_have_checks(words) {
        problems::or_log(call.session.env, call.session.note_rule_change());
    }
}

/// A rule that is said again keeps its first message, and so is offered once.
pub(crate) fn offer_to_keep(call: &HookCall<'_>, words: &str) -> Result<Response> {
    let lasts = |text: &str| phrase::matches(LASTING_WORDS, &phrase::normalize(text));
    let words = text::head(words, MAX_SCANNED_UNITS);
    if !lasts(words) || !handoff_rules::instructions(words).any(|it| lasts(&it)) {
        return Ok(Response::default());
    }
    let (record, mut rules) = call.record_and_rules()?;
    let conversation = &record.conversation;
    let is_new_and_lasting = |rule: &&Rule| {
        let is_new = rule.quote.message == conversation.latest_number();
        is_new && rule.is_lasting && !rule.is_pasted() && lasts(&rule.quote.text)
    };
    let ids =
        Vec::from_iter(conversation.rules.in_force().filter(is_new_and_lasting).map(Rule::id));
    rules.retain(|rule| rule.scope == Scope::Session && ids.contains(&rule.id));
    let offer = wording::offer(&rules, call.describer().language);
    Ok(offer.map(Response::tell_user).unwrap_or_default())
}

/// Runs at a subagent's start, and after its own compaction, which drops what it was told.
pub(crate) fn brief_subagent(call: &HookCall<'_>) -> Result<Response> {
    let (record, rules) = call.record_and_rules()?;
    let repeated = dead_ends::repeated(call.session.env, &call.session.state.project);
    Ok(Response::tell_model(wording::subagent_brief(&rules, &record, &repeated, call.describer())))
}

impl HookCall<'_> {
    fn record_and_rules(&self) -> Result<(Record, Vec<ActiveRule>)> {
        let record = sessions::read(&self.session, self.deadline)?;
        let kept = active::kept(self.session.env, &self.session.state.project)?;
        let rules = active::rules(&record, &kept);
        Ok((record, rules))
    }
}
